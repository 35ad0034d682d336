"""The memory behind `States`: rows of games, how they are dealt and copied, and their logs."""

import secrets
import threading
from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any, Self, TypeVar, cast

import numpy as np

from bunny_envs._support.memory import allocating
from bunny_envs._support.settings import whole_number
from bunny_envs.engine.jit import address_of, brief_driver
from bunny_envs.engine.jit.arrays import Ints
from bunny_envs.engine.records import Record, dtype_of, records_in
from bunny_envs.errors import InputError, ResetNeededError
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.arguments import one_for_each, row_numbers
from bunny_envs.runtime.state.store import RowLog, Slot, Stamp, Store
from bunny_envs.runtime.state.variant import CORE_RULES, Variant

T = TypeVar("T", bound="StateRows")
Rows = Sequence[int] | np.ndarray | None
"""Row numbers, a boolean for each row, or None for all."""
Numbers = int | Sequence[int] | np.ndarray
"""One number for all the chosen rows, or one for each."""

MAX_ROWS = 2**31 - 1
EVENTS_LOST = (
    "A game's events are missing, since they were not kept from its start. Before the first step, "
    "call make_agent(agent, env) or env.states.keep_log()."
)
_WORD = 8  # bytes
SERIAL_BITS = 30  # between two rows' serial numbers


class StateRows:
    """The part of `States` that owns its arrays. Compiled code points into them."""

    variant: Variant
    """The game, options and card table of every row."""
    all_rows: np.ndarray
    """The numbers from 0 to `count - 1`."""
    lock: "threading.RLock"
    """Held during every call. Hold it yourself to keep other threads out between two calls."""
    _shares_serials = False  # with the games that it was copied from
    _resampled = False  # then what is played in it, or in a copy, counts as simulated

    def __init__(self, variant: Variant, count: int, *, log: bool = False) -> None:
        if not isinstance(variant, Variant):
            raise InputError(f"States needs a Variant, such as env.variant; got {variant!r:.80}.")
        count = whole_number("The number of games", count, 0, MAX_ROWS)
        variant.link(*CORE_RULES)
        self.variant = variant
        with allocating(count * row_bytes(variant, log), f"A batch of {count:,} games (num_envs)"):
            self._memory = _zeroed(dtype_of(Store).itemsize + count * row_bytes(variant, False))
            self.all_rows = read_only(np.arange(count))
        self._log_memory = _zeroed(0)
        self.lock = threading.RLock()
        self._all_dealt = False
        self._starts: StateRows | None = None
        self._stamps["serial"] = _new_serials(self.all_rows)

        store = self._store
        store.program = address_of(variant.program)
        store.states = address_of(self.records)
        store.slots = address_of(self.slots)
        store.stamps = address_of(self._stamps)
        self.address = address_of(store)
        if log:
            self._attach_logs()

    def _attach_logs(self) -> None:
        count = len(self)
        with allocating(count * dtype_of(RowLog).itemsize, f"A log for {count:,} games (num_envs)"):
            self._log_memory = _zeroed(count * dtype_of(RowLog).itemsize)
        vars(self).pop("logs", None)
        if self.variant.game.has("events"):
            self._store.logs = address_of(self.logs)

    def __setattr__(self, name: str, value: Any) -> None:
        is_set = name in vars(self) or isinstance(getattr(type(self), name, None), cached_property)
        if is_set and not name.startswith("_"):  # compiled code points into them
            raise AttributeError(f"The {name} of a States cannot be replaced.")
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(self.all_rows)

    def __reduce__(self) -> tuple[Any, ...]:
        with self.lock:
            arrays = [array.tobytes() for array in self._arrays()]
        make = partial(type(self), log=len(self.logs) > 0)
        return make, (self.variant, len(self)), (arrays, self._starts)

    def __setstate__(self, state: tuple[list[bytes], "StateRows | None"]) -> None:
        self.draw_from(state[1])
        self._shares_serials = True
        for target, data in zip(self._arrays(), state[0], strict=True):
            target[:] = np.frombuffer(data, np.uint8).reshape(target.shape)

    # All but the logs lie in one block, and are viewed only when first used: a copy is then cheap.

    @cached_property
    def _store(self) -> Store:
        return cast("Store", records_in(self._memory, Store, 1)[0])

    def _part(self, record: type[Record], *earlier: type[Record]) -> np.ndarray:
        start = dtype_of(Store).itemsize + len(self) * sum(dtype_of(r).itemsize for r in earlier)
        return records_in(self._memory, record, len(self), start)

    @cached_property
    def _stamps(self) -> np.ndarray:
        return self._part(Stamp)

    @cached_property
    def slots(self) -> np.ndarray:
        return self._part(Slot, Stamp)

    @cached_property
    def records(self) -> np.ndarray:
        """Each row's state. The rules trust it, so an edit that no play reaches may crash them."""
        return self._part(self.variant.game.state, Stamp, Slot)

    @cached_property
    def logs(self) -> np.ndarray:
        return records_in(self._log_memory, RowLog, len(self) if len(self._log_memory) else 0)

    def _arrays(self) -> list[np.ndarray]:
        """The arrays as rows of bytes, which NumPy copies far faster than records."""
        kept = [
            array for array in (self.records, self.slots, self._stamps, self.logs) if len(array)
        ]
        return [array.view(np.uint8).reshape(len(array), -1) for array in kept]

    def take(self, rows: Rows = None) -> Self:
        """An exact copy of these `rows`, which may repeat."""
        if rows is None and type(self).__init__ is StateRows.__init__:
            return self._take_all()
        chosen = self._numbers(rows)
        with self.lock:
            taken = type(self)(self.variant, len(chosen), log=len(self.logs) > 0)
            copy_rows(taken, slice(None), self, chosen)
        taken._resampled, taken._shares_serials = self._resampled, True
        return taken

    def _take_all(self) -> Self:
        with self.lock:
            memory, log_memory = self._memory.copy(), self._log_memory.copy()
            all_dealt = self._all_dealt
        taken = object.__new__(type(self))
        attributes = {
            "variant": self.variant,
            "all_rows": self.all_rows,
            "lock": threading.RLock(),
            "address": _relocate.unchecked(self.address, memory, log_memory),
            "_memory": memory,
            "_log_memory": log_memory,
            "_all_dealt": all_dealt,
            "_starts": None,
            "_resampled": self._resampled,
            "_shares_serials": True,
        }
        object.__setattr__(taken, "__dict__", attributes)
        return taken

    @cached_property
    def serials(self) -> np.ndarray:
        """A number for each row that changes whenever the row holds a new game."""
        return read_only(self._stamps["serial"])

    @cached_property
    def movers(self) -> np.ndarray:
        """The seat to decide in each row. This and the next three are live, read-only views."""
        return read_only(self.records["mover"])

    @cached_property
    def over(self) -> np.ndarray:
        """Whether each game has ended."""
        return read_only(self.records["over"])

    @cached_property
    def stalled(self) -> np.ndarray:
        """Whether each game ended with no result."""
        return read_only(self.records["stalled"])

    @cached_property
    def forfeiters(self) -> np.ndarray:
        """The seat that forfeited each game, or -1."""
        return read_only(self.records["forfeiter"])

    def start(self, seeds: Numbers, rows: Rows = None, episodes: Numbers = 0) -> None:
        """In these `rows`, deal game number `episodes` of the sequences that `seeds` fix."""
        chosen = self._numbers(rows)
        streams = one_for_each("Seeds", seeds, chosen), one_for_each("Episodes", episodes, chosen)
        self._before_deal(chosen)
        drivers.start_rows.unchecked(self, chosen, *streams)

    def restart(self, rows: Rows = None) -> None:
        """In each of these `rows`, deal the next game of its sequence."""
        chosen = self.rows(rows)
        with self.lock:
            slots = self.slots
            self._before_deal(chosen)
            drivers.start_rows.unchecked(
                self, chosen, slots["seed"][chosen], slots["episode"][chosen] + 1
            )

    def _before_deal(self, rows: np.ndarray) -> None:
        """A copy's next games are not its original's, and an agent's memory must know it."""
        if self._shares_serials:
            self._stamps["serial"][rows] = _new_serials(rows)
            self._shares_serials = rows is not self.all_rows

    def draw_from(self, positions: "StateRows | None") -> None:
        """From now on, start each new game at one of these `positions`; or, given None, deal it.

        The row's seed and episode decide which. Positions are copied exactly, hidden cards too.
        """
        starts = None if positions is None else self.checked_starts(positions)
        with self.lock:
            self._store.starts = 0  # so that an interrupt never leaves it pointing at freed memory
            self._starts = starts
            if starts:
                self._store.start_count, self._store.starts = len(starts), starts.address

    def spread_starts(self) -> None:
        """Put position `i % count` of those given to `draw_from` in each row `i`."""
        with self.lock:
            if self._starts:
                rows = self.rows(None)
                drivers.place_starts.unchecked(self, rows, rows % len(self._starts))

    def checked_starts(self, positions: T) -> T:
        """A copy of these positions, if games here can start from them."""
        if not isinstance(positions, StateRows) or not len(positions):
            raise InputError(
                "Positions must be a States with a row or more, such as env.states; "
                f"got {positions!r:.80}."
            )
        if not self.variant.same_rules(positions.variant):
            raise InputError(
                f"These positions are from {positions.variant}, whose game, options or cards "
                f"differ from those of this {self.variant}."
            )
        starts = positions.take(positions.rows(None))
        if starts.over.any():
            raise InputError(f"Position {starts.over.argmax()} is a finished game.")
        return starts

    def keep_log(self) -> None:
        """Keep each game's events from now on. A game that is under way has none until it ends."""
        with self.lock:
            if len(self.logs) == len(self):
                return
            # A game that is still at its deal gets its first events by being dealt again.
            again = type(self)(self.variant, len(self), log=True)
            again.draw_from(self._starts)
            again.start(self.slots["seed"], episodes=self.slots["episode"])
            fresh = (self._arrays()[0] == again._arrays()[0]).all(axis=1)
            self._stamps["unlogged"] = ~fresh | again._stamps["unlogged"]
            self._attach_logs()
            self.logs[fresh] = again.logs[fresh]

    def require_log(self, rows: np.ndarray) -> None:
        """Keep events from now on, and refuse these checked rows if some of theirs were lost."""
        if not self._has_log(rows):
            raise InputError(EVENTS_LOST)

    def _has_log(self, rows: np.ndarray | int) -> bool:
        self.keep_log()
        return not (self.variant.game.has("events") and self._stamps["unlogged"][rows].any())

    def rows(self, rows: Rows) -> np.ndarray:
        """These `rows` as checked numbers of games that have been dealt."""
        chosen = self.all_rows if rows is None or rows is self.all_rows else self._numbers(rows)
        if not self._all_dealt:
            dealt = self.records["players"] > 0
            if not dealt[chosen].all():
                raise ResetNeededError("There is no game yet: call reset() first.")
            self._all_dealt = bool(dealt.all())
        return chosen

    def _numbers(self, rows: Rows) -> np.ndarray:
        if rows is None or rows is self.all_rows:
            return self.all_rows
        return row_numbers(rows, len(self))


def copy_rows(target: StateRows, rows: Any, source: StateRows, others: Any) -> None:
    """Overwrite rows of one array of games with rows of another, whose state is laid out alike."""
    for mine, theirs in zip(target._arrays(), source._arrays(), strict=False):
        mine[rows] = theirs[others]


def row_bytes(variant: Variant, log: bool) -> int:
    """The memory that one game takes."""
    records = variant.game.state, Slot, Stamp, *[RowLog] * bool(log)
    return sum(dtype_of(record).itemsize for record in records)


def _new_serials(rows: np.ndarray) -> np.ndarray:
    return np.asarray(secrets.randbits(62) + (rows << SERIAL_BITS))


def _zeroed(size: int) -> np.ndarray:
    return np.zeros(size // _WORD, np.int64)


@brief_driver
def _relocate(original: int, memory: Ints, log_memory: Ints) -> int:
    """Point the store at the start of copied memory to that copy, and give its address."""
    store, shift = Store.at(address_of(memory)), address_of(memory) - original
    store.states += shift
    store.slots += shift
    store.stamps += shift
    store.logs = address_of(log_memory) if store.logs else 0
    store.starts = 0
    return address_of(store)


def read_only(array: np.ndarray) -> np.ndarray:
    array.flags.writeable = False
    return array
