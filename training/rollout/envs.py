"""The batch that an algorithm trains on. A checkpoint stores it as seeds and moves."""

from collections import deque
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from bunny_envs.agents.seating import seat_agents
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.envs.device_vec import DeviceVecEnv
from bunny_envs.envs.factories import make_vec
from bunny_envs.envs.vec import Batch
from bunny_envs.errors import IllegalActionError
from bunny_envs.runtime.state.states import States

from ..job import Job

_GAMES_A_THREAD = 1024  # with fewer, a step is over before another thread has woken


class TrainingEnvs:
    """This process's share of the games, under one stage of the curriculum, as tensors."""

    def __init__(self, job: Job, stage: int) -> None:
        count, self._device = job.envs_per_process, job.games_device
        self.vec = make_vec(
            job.stage_variant(stage),
            count,
            threads=max(min(job.threads, count // _GAMES_A_THREAD), 1),
            copy=False,
            encoder=job.vector_encoder,
            device=None if self._device.type == "cpu" else self._device,
        )
        self.states: Any = self.vec.states
        seat_agents(self.states, job.opponents)
        first = self.vec.reset(derive_seeds(job.config.seed, count, job.group.rank, stage))
        self.batch = Batch(*map(torch.as_tensor, first[:-1]))  # each step overwrites these
        self.all_games = torch.arange(count, device=self._device)
        self._ages = torch.zeros_like(self.all_games)  # decisions since each deal
        self._moves: deque[Tensor] = deque()  # back to the oldest deal
        self._outcomes: list[Tensor] = []  # whether each game ended, and stalled, in each step
        self._illegal = torch.zeros_like(self.batch.done)

    def step(self, actions: Tensor) -> Batch:
        self.vec.step(actions.numpy() if actions.is_cpu else actions)
        if isinstance(self.vec, DeviceVecEnv):
            self._illegal |= self.vec.illegal
        self._moves.append(actions.to(torch.int16))
        self._outcomes.append(torch.stack([self.batch.done, self.batch.stalled]))
        return self.batch

    def end_rollout(self) -> dict[str, float]:
        """Forget the moves of finished games, and give figures about the steps just played."""
        if isinstance(self.vec, DeviceVecEnv):  # it could not raise in a step
            self.states.check()
            if self._illegal.any():
                game = int(self._illegal.nonzero()[0])
                raise IllegalActionError(f"The actor chose an illegal action in game {game}.")
        outcomes, self._outcomes = torch.stack(self._outcomes, 1), []
        since_end = outcomes[0].flip(0).cumsum(0) == 0
        self._ages = self._ages * since_end[-1] + since_end.sum(0)
        for _ in range(len(self._moves) - int(self._ages.max())):
            self._moves.popleft()
        finished, stalled = outcomes.sum((1, 2)).tolist()
        steps = since_end.numel()
        return {"stall_rate": stalled / finished, "length": steps / finished} if finished else {}

    def observe(self, games: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The movers' observations, masks and seats, in these games."""
        observations, masks, seats = self.batch[:3]
        if games is self.all_games:
            return observations, masks, seats.clone()
        return observations.index_select(0, games), masks.index_select(0, games), seats[games]

    def expose(self, games: Tensor) -> Tensor:
        """What the movers do not know, in these games."""
        return torch.as_tensor(self.states.expose(games))

    def episode_uniforms(self, count: int) -> Tensor:
        """For each game, `count` uniform numbers below 1 that stay the same until its next deal."""
        return torch.as_tensor(self.states.episode_uniforms(count))

    def state_dict(self) -> dict[str, Tensor]:
        episodes = torch.from_numpy(self.states.take().slots["episode"].copy())
        none = torch.empty(0, len(episodes), dtype=torch.int16)
        moves = torch.stack(list(self._moves)) if self._moves else none
        return {"episodes": episodes, "ages": self._ages, "moves": moves}

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        self._ages.copy_(state["ages"])
        self._moves = deque(state["moves"].to(self._device))
        on_device = isinstance(self.vec, DeviceVecEnv)
        states = self.states.take() if on_device else self.states
        replay(states, self.vec.seeds, state)
        if on_device:
            self.states.load(states)
        seen = self.vec.encoder.vectors(states, states.all_rows, None)
        for live, values in zip(self.batch, (seen, states.masks(), states.movers), strict=False):
            live.copy_(torch.tensor(values))


def replay(states: States, seeds: Any, state: Mapping[str, Tensor]) -> None:
    """Deal a checkpoint's games again and replay them, so that a file never becomes raw memory."""
    episodes, ages, moves = (state[key].numpy() for key in ("episodes", "ages", "moves"))
    if ages.min() < 0 or ages.max() > len(moves):
        raise ValueError("its games' lengths do not match their moves")
    if (episodes < 0).any():
        raise ValueError("one of its deals has a negative number")
    states.start(seeds, episodes=episodes)
    for place, actions in enumerate(moves):
        begun = ages >= len(moves) - place
        states.play(actions[begun], begun)
    if states.over.any():
        raise ValueError("one of its games is already over")
