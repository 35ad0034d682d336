"""The batch on a PyTorch device. It needs the `cuda` extra."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.envs.encoders import encoder_for
from bunny_envs.envs.vec import Batch, Seeds, VecEnv
from bunny_envs.errors import DeviceError
from bunny_envs.runtime.device.names import usable_device
from bunny_envs.runtime.device.states import DeviceStates
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import CORE_RULES, Variant

_CHECKED_GAMES, _CHECKED_STEPS = 16, 128
_sound: set[object] = set()  # what has been checked against the CPU


class DeviceVecEnv(VecEnv):
    """The batch on a `device`, in PyTorch tensors. `variant` and `settings` are as for `VecEnv`.

    A step never waits for the device, so it cannot raise on an illegal action: see `illegal`.
    """

    _reused: Any
    states: Any
    """A `DeviceStates`. Its `take()` gives a copy of the games on the CPU."""
    illegal: Tensor
    """Whether each game's last action was illegal. Unless it forfeited, that game did not move."""

    def __init__(self, variant: Variant, num_envs: int, device: Any, **settings: Any) -> None:
        self.device = usable_device(device, for_games=True)
        super().__init__(variant, num_envs, **settings)
        self.states = DeviceStates(self.states, self.device)
        self.illegal = self.states.outcomes()[-1]

    def reset(self, seed: Seeds = None, states: States | None = None) -> Batch:
        """Deal new games as `VecEnv.reset` does. The CPU deals them, so it waits for the device."""
        games = self.states.take()
        self._deal(games, seed, states)
        self.states.load(games)
        batch, outcomes = self._room()
        for outcome in outcomes:
            outcome.zero_()
        if batch.final_observation is not None:
            batch.final_observation.zero_()
        return self._observed(batch)

    def step(self, actions: Any) -> Batch:
        """Queue one action in each game."""
        states = self.states
        rows, actions = states.rows(None), states.actions(actions)
        batch, outcomes = self._room()
        finals, forfeits = batch.final_observation, self.on_illegal != "raise"
        states.play(actions, outcomes, forfeits=forfeits, restarts=finals is None)
        if finals is not None:
            for seat in range(self.num_players):
                seen = states.observe(self.encoder, rows, torch.full_like(rows, seat))
                torch.mul(seen, batch.done[:, None], out=finals[:, seat])
            states.restart_finished(outcomes)
        return self._observed(batch)

    def state(self) -> Any:
        states, rows = self.states, self.states.rows(None)
        seen = states.observe(encoder_for(self.variant, "flat"), rows)
        seats = states.movers[:, None] == torch.arange(self.num_players, device=self.device)
        return torch.cat([seen, states.expose(rows), seats.float()], 1)

    def _room(self) -> tuple[Batch, list[Tensor]]:
        """Tensors for the next result: fresh ones, unless `copy` is off."""
        if self._reused and not self.copy:
            return self._reused  # type: ignore[no-any-return]
        games, size = self.num_envs, self.encoder.size
        new = partial(torch.empty, dtype=torch.float32, device=self.device)
        masks = new(games, self.variant.num_actions, dtype=torch.int8)
        seats = new(games, dtype=torch.int64)
        finals = new(games, self.num_players, size) if self.final_observations else None
        rewards, done, stalled, self.illegal = outcomes = self.states.outcomes()
        batch = Batch(new(games, size), masks, seats, rewards, done, stalled, finals)
        self._reused = None if self.copy else (batch, outcomes)
        return batch, outcomes

    def _observed(self, batch: Batch) -> Batch:
        states = self.states
        batch.seat.copy_(states.movers)
        states.observe(self.encoder, states.all_rows, batch.seat, batch.observation)
        states.masks(states.all_rows, batch.action_mask)
        return self._presented(batch)


def make_device_vec(variant: Variant, num_envs: int, device: Any, **settings: Any) -> DeviceVecEnv:
    """At a game's first use on a GPU, this refuses if it plays differently there."""
    vec = DeviceVecEnv(variant, num_envs, device, **settings)
    rules = tuple(variant.rule(name)[0] for name in CORE_RULES)
    case = rules, variant.layout_key, vec.encoder.events, vec.device
    if vec.device.type != "cpu" and case not in _sound:
        _check_against_cpu(variant, vec.device, vec.encoder.name)
        _sound.add(case)
    return vec


def _check_against_cpu(variant: Variant, device: torch.device, encoder: str) -> None:
    """Play the same few games on both sides. Some forfeit, so that new games are dealt too."""
    settings: Any = {"on_illegal": "forfeit", "encoder": "flat" if encoder == "dict" else encoder}
    here = VecEnv(variant, _CHECKED_GAMES, **settings)
    there = DeviceVecEnv(variant, _CHECKED_GAMES, device, **settings)
    rng = np.random.default_rng(0)
    wanted, found = here.reset(0), there.reset(0)
    for step in range(_CHECKED_STEPS):
        for name, ours, theirs in zip(Batch._fields[:6], wanted, found, strict=False):
            if ours.tobytes() != theirs.cpu().numpy().tobytes():
                raise DeviceError(
                    f"{variant} plays differently on {device} and on the CPU: the {name} differs "
                    f"after {step} steps. Keep the games on the CPU."
                )
        scores = rng.random(wanted.action_mask.shape) + wanted.action_mask
        actions = scores.argmax(1)
        if step % _CHECKED_GAMES == 0:
            actions[0] = scores[0].argmin()
        wanted, found = here.step(actions), there.step(actions)
    there.states.check()
