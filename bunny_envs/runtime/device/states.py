"""Games that live in a device's memory, in the same records as on the CPU."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.engine.jit import address_of
from bunny_envs.engine.records import Record, dtype_of
from bunny_envs.errors import DeviceError, IllegalActionError, InputError, ResetNeededError
from bunny_envs.runtime.device import kernels
from bunny_envs.runtime.device.names import usable_device
from bunny_envs.runtime.device.parallel import ParallelKernel
from bunny_envs.runtime.device.views import ViewWriter, view_filler
from bunny_envs.runtime.state.arguments import row_numbers, whole_actions
from bunny_envs.runtime.state.history import VectorEncoder
from bunny_envs.runtime.state.program import Program
from bunny_envs.runtime.state.rows import EVENTS_LOST, Rows, StateRows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import Stamp, Store

_ARRAYS = ("states", "slots", "stamps", "logs")  # a `Store`'s, in the order of a `States`' own
_WHOLE = (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8)


class DeviceStates:
    """A copy of some `states` on a PyTorch `device`, which plays on from there.

    Its methods take and give tensors on that device, and do not wait for it. They trust their
    `rows`, so pass a user's through `rows` first. `take` brings the games back to the CPU.
    """

    def __init__(self, states: States, device: Any) -> None:
        self.device, self.variant = usable_device(device, for_games=True), states.variant
        self.all_rows = torch.arange(len(states), device=self.device)
        self._failed = torch.zeros(1, dtype=torch.int64, device=self.device)
        self._setup = self._upload(self.variant.game_spec.setup)
        self._program = self._upload(self.variant.program, Program, setup=self._setup.data_ptr())
        self._writers = {
            "observe": ViewWriter(self.variant.view, self.device),
            "expose": ViewWriter(self.variant.secrets, self.device),
        }
        self._histories: dict[int, Tensor] = {}
        self.load(states)

    def load(self, states: States) -> None:
        """Replace the games with as many others, of the same variant."""
        if len(states) != len(self) or not self.variant.same_rules(states.variant):
            raise InputError(f"Expected {len(self)} games of {self.variant}, with its options.")
        with states.lock:
            self._starts = starts = states._starts
            self._start_tensors = self._upload_games(starts) if starts else {}
            self._tensors = self._upload_games(states, self._start_tensors.get("store"))
            self._dealt = bool(states.records["players"].all())
            self._all_logged = all(
                len(each.logs) and not each._stamps["unlogged"].any()
                for each in (states, starts or states)
            )
        self._failed.zero_()

    def _upload_games(self, states: StateRows, starts: Tensor | None = None) -> dict[str, Tensor]:
        arrays = zip(_ARRAYS, states._arrays(), strict=False)
        tensors = {name: torch.tensor(array, device=self.device) for name, array in arrays}
        addresses = {name: tensor.data_ptr() for name, tensor in tensors.items()}
        addresses["starts"] = 0 if starts is None else starts.data_ptr()
        # The CPU calls rules by their addresses, which are linked into the variant's own program.
        on_cpu = self.device.type == "cpu"
        program = address_of(self.variant.program) if on_cpu else self._program.data_ptr()
        return tensors | {"store": self._upload(states._store, Store, program=program, **addresses)}

    def _upload(self, record: Any, kind: type[Record] = Record, **addresses: int) -> Tensor:
        """A record's bytes, with new addresses in those of the named fields that held one."""
        data = np.frombuffer(record.tobytes() or b"\0", np.uint8).copy()
        for name, address in addresses.items():
            if record[name]:
                data.view(dtype_of(kind))[name] = address
        return torch.tensor(data, device=self.device)

    def __len__(self) -> int:
        return len(self.all_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        """Its records hold the addresses of its own tensors, so a copy is uploaded afresh."""
        states = self.take()
        states.draw_from(self._starts)
        return DeviceStates, (states, str(self.device))

    def take(self, rows: Rows = None) -> States:
        """A copy of the games in `rows` on the CPU; by default, of all. It waits for the device."""
        self.check()
        states = States(self.variant, len(self), log="logs" in self._tensors)
        for target, name in zip(states._arrays(), _ARRAYS, strict=False):
            target[:] = self._tensors[name].cpu().numpy()
        return states if rows is None else states.take(_on_host(rows))

    def check(self) -> None:
        """Wait for the device, and raise if a game's own code has raised there."""
        if self._failed.item():
            self._failed.zero_()
            raise DeviceError(
                f"The rules or the heuristic of {self.variant.game.id} raised an error on "
                f"{self.device}. Play the same games on the CPU to see it."
            )

    def keep_log(self) -> None:
        """Keep each game's events from now on. A game that is under way has none until it ends."""
        if "logs" not in self._tensors:
            states = self.take()
            states.draw_from(self._starts)
            states.keep_log()
            self.load(states)

    def rows(self, rows: Rows | Tensor) -> Tensor:
        """Checked numbers of games that have been dealt. Checking a tensor waits for it."""
        if not self._dealt:
            raise ResetNeededError("There is no game yet: call reset() first.")
        if rows is None or rows is self.all_rows:
            return self.all_rows
        return torch.from_numpy(row_numbers(_on_host(rows), len(self))).to(self.device)

    def actions(self, actions: Any) -> Tensor:
        """The actions as kernels take them, if there is one whole number for each game."""
        if isinstance(actions, Tensor):
            given = actions
        else:
            given = torch.from_numpy(whole_actions(actions, np.broadcast_to(0, len(self))))
        if given.shape != (len(self),) or given.dtype not in _WHOLE:
            raise IllegalActionError(
                f"Expected {len(self)} whole-number actions, one for each game; "
                f"got {given.dtype} values of shape {tuple(given.shape)}."
            )
        return given.to(self.device, torch.int64).contiguous()

    @property
    def movers(self) -> Tensor:
        """The seat to decide in each row. This and the next three are live views."""
        return self._field("states", self.variant.game.state, "mover", torch.int8)

    @property
    def over(self) -> Tensor:
        """Whether each game has ended."""
        return self._field("states", self.variant.game.state, "over", torch.bool)

    @property
    def turns_left(self) -> Tensor:
        """How many turns each game may still last."""
        return self._field("states", self.variant.game.state, "turns_left", torch.int16)

    @property
    def serials(self) -> Tensor:
        """A number for each row that changes whenever the row holds a new game."""
        return self._field("stamps", Stamp, "serial", torch.int64)

    def outcomes(self) -> list[Tensor]:
        """Room for what `play` reports: rewards, done, stalled and illegal, all zero."""
        rewards = self._floats(len(self), self.variant.players).zero_()
        return [rewards, *torch.zeros(3, len(self), dtype=torch.bool, device=self.device)]

    def play(
        self, actions: Tensor, outcomes: list[Tensor], *, forfeits: bool, restarts: bool
    ) -> None:
        """One action in each game. An illegal one is reported, and forfeits or changes nothing."""
        self._run(kernels.play_games, len(self), forfeits, restarts, actions, *outcomes)

    def restart_finished(self, outcomes: list[Tensor]) -> None:
        self.play(self.all_rows[:0], outcomes, forfeits=False, restarts=True)

    def observe(
        self,
        encoder: VectorEncoder,
        rows: Tensor,
        seats: Tensor | None = None,
        out: Tensor | None = None,
    ) -> Tensor:
        """A vector for each of these rows, as the seat beside it, or its mover, sees it."""
        seats = self.movers[rows].long() if seats is None else seats
        out = self._floats(len(rows), encoder.size) if out is None else out
        self._write("observe", self.variant.game.view, rows, seats, out)
        if encoder.events:
            self._require_log(rows)
            if encoder.events not in self._histories:
                self._histories[encoder.events] = self._upload(encoder.history)
            history = self._histories[encoder.events].data_ptr()
            self._run(kernels.add_history, len(rows), history, rows, seats, out)
        return out

    def expose(self, rows: Tensor) -> Tensor:
        """The flat secrets that each mover does not know."""
        self.variant.game.require("secrets", purpose="the state of the whole table")
        out = self._floats(len(rows), self.variant.secrets.size)
        self._write("expose", self.variant.game.secrets, rows, self.movers[rows].long(), out)
        return out

    def masks(self, rows: Tensor, out: Tensor | None = None) -> Tensor:
        """Each mover's action mask; all zero where the game is over."""
        if out is None:
            out = rows.new_empty(len(rows), self.variant.num_actions, dtype=torch.int8)
        self._run(kernels.mark_masks, len(rows), rows, out.zero_())
        return out

    def episode_uniforms(self, count: int) -> Tensor:
        """For each row, `count` uniform numbers below 1 that stay the same until its next deal."""
        out = self._floats(len(self), count)
        self._run(kernels.draw_uniforms, len(self), out)
        return out

    def move_draws(self, rows: Tensor, steps: Tensor) -> Tensor:
        """The `move_draw` of each of these rows, at these steps of their turns."""
        out = self._floats(len(rows))
        self._run(kernels.draw_for_moves, len(rows), rows, steps, out)
        return out

    def random_actions(self, rows: Tensor, seed: int, call: int) -> Tensor:
        return self._choose(kernels.random_actions, rows, seed, call)

    def heuristic_actions(self, rows: Tensor, seed: int, call: int) -> Tensor:
        return self._choose(kernels.heuristic_actions, rows, seed, call)

    def _choose(self, kernel: ParallelKernel, rows: Tensor, seed: int, call: int) -> Tensor:
        actions = torch.empty_like(rows)
        self._run(kernel, len(rows), rows, seed, call, actions)
        return actions

    def _run(self, kernel: ParallelKernel, count: int, *arguments: Any) -> None:
        address = self._tensors["store"].data_ptr()
        kernel(count, address, *arguments, variant=self.variant, failed=self._failed)

    def _write(self, rule: str, view: Any, rows: Tensor, seats: Tensor, out: Tensor) -> None:
        """Have the game fill in a record for each row, and flatten them."""
        writer = self._writers[rule]
        words = writer.room(len(rows))
        self._run(view_filler(view, rule), len(rows), rows, seats, writer.sources, words)
        writer.pack(words, out)

    def _require_log(self, rows: Tensor) -> None:
        self.keep_log()
        lost = self._field("stamps", Stamp, "unlogged", torch.bool)
        if not self._all_logged and lost[rows].any():
            raise InputError(EVENTS_LOST)

    def _floats(self, *shape: int) -> Tensor:
        return torch.empty(shape, dtype=torch.float32, device=self.device)

    def _field(self, array: str, record: type[Record], name: str, kind: torch.dtype) -> Tensor:
        fields: Any = dtype_of(record).fields
        return self._tensors[array].view(kind)[:, fields[name][1] // kind.itemsize]


def _on_host(rows: Any) -> Any:
    return rows.cpu().numpy() if isinstance(rows, Tensor) else rows
