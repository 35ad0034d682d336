"""Games for Stable-Baselines3 that outlive an update. Importing this imports that library."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents import Agent, make_seated
from bunny_envs.agents.seating import ask_seated, seat_agents
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import ForfeitError, InputError
from bunny_envs.runtime.state.states import States
from bunny_envs.single_agent.games import SingleAgentGames
from bunny_envs.single_agent.sb3 import SB3Env

from ..job import Job
from .envs import replay
from .league import League


class LeagueEnv(SB3Env):
    """One seat against a `league`, under one `stage` of the curriculum.

    It notes every seat's moves, to count them and to store its games in a checkpoint.
    """

    def __init__(self, job: Job, stage: int, league: League) -> None:
        count, self.stage, self._league = job.config.num_envs, stage, league
        self._played = 0
        self._moves: list[list[int]] = [[] for _ in range(count)]
        self._episodes = np.zeros(count, np.int64)  # that those moves belong to
        variant, encoder = job.stage_variant(stage), job.vector_encoder
        super().__init__(
            SingleAgentGames(variant, count, _Seated(self, league), False, encoder=encoder)
        )
        seat_agents(self.states, job.opponents)
        self.seed(int(derive_seeds(job.config.seed, 1, 0, stage)[0]))
        super().reset()

    def reset(self) -> Any:
        """Each call of `learn` asks for this, and would cut every long game off from its payoff."""
        return self._view()

    def step_async(self, actions: np.ndarray) -> None:
        self.note(self.states.all_rows, actions)
        super().step_async(actions)

    def note(self, rows: np.ndarray, actions: np.ndarray) -> None:
        self._forget_finished()
        self._played += len(rows)
        for row, action in zip(rows.tolist(), actions.tolist(), strict=True):
            self._moves[row].append(action)

    def count_steps(self) -> int:
        """The decisions of all seats since the last call."""
        played, self._played = self._played, 0
        return played

    def _forget_finished(self) -> None:
        episodes = self.states.slots["episode"]
        for row in np.flatnonzero(episodes != self._episodes).tolist():
            self._moves[row].clear()
        self._episodes[:] = episodes

    def state_dict(self) -> dict[str, Tensor]:
        self._forget_finished()
        ages = np.array([len(each) for each in self._moves])
        moves = np.array([np.pad(x, (ages.max() - len(x), 0)) for x in self._moves], np.int16).T
        arrays = {"stage": self.stage, "episodes": self._episodes, "ages": ages, "moves": moves}
        return {key: torch.tensor(x) for key, x in arrays.items()} | self._league.memories(
            self.states
        )

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        replay(self.states, self.seeds, state)
        self.games.seats[:] = self.states.movers  # every game was waiting for the learner
        self._episodes[:], self._played = state["episodes"].numpy(), 0
        columns = zip(state["moves"].T.tolist(), state["ages"].tolist(), strict=True)
        self._moves = [moves[len(moves) - age :] for moves, age in columns]
        for name, memory in self._league.memories(self.states).items():
            memory.copy_(state[name])


class _Seated(Agent):
    """Hands each game to one member of the league."""

    def __init__(self, env: LeagueEnv, league: League) -> None:
        super().__init__(league.variant, 0)
        self._env, self._league = env, league
        self._opener = make_seated(
            "random", league.variant, 0
        )  # the first deals precede the league

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        members = self._league.members or [self._opener]
        chosen = (states.episode_uniforms(1)[rows, 0] * len(members)).astype(np.int64)
        try:
            actions = ask_seated(states, rows, members, chosen)
        except ForfeitError as error:  # the environment would reward the learner for it
            raise InputError(f"An opponent gave up in training. {error}") from error
        self._env.note(rows, actions)
        return actions
