"""The Stable-Baselines3 `VecEnv` for one seat, on the batch. Importing this imports torch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnv, VecEnvIndices

from bunny_envs.envs.checks import batch_seeds
from bunny_envs.single_agent.base import BatchedBase, locked
from bunny_envs.single_agent.games import SingleAgentGames
from bunny_envs.single_agent.single import METADATA

_UNFINISHED = {"stalled": False, "is_success": False}


class SB3Env(BatchedBase, VecEnv):
    """A `VecEnv` of `games`. The step that ends one deals the next, with `Monitor`'s info."""

    def __init__(self, games: SingleAgentGames) -> None:
        BatchedBase.__init__(self, games)
        self.render_mode = games.render_mode
        VecEnv.__init__(self, games.count, self.encoder.space(), self._new_action_space())
        self.metadata = METADATA.copy()
        self._next_seeds: list[int] = []
        self._actions: Any = None
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._began = time.time()

    def seed(self, seed: int | None = None) -> Sequence[int]:
        """Seed the next reset. SB3's own `seed + i` would give nearby seeds the same games."""
        self._next_seeds, self._seeded = batch_seeds(seed, self.num_envs), seed is not None
        return self._next_seeds.copy()

    @locked
    def reset(self) -> Any:
        seeds, self._next_seeds = self._next_seeds, []
        if seeds or not self._seeded:
            self.games.start(seeds or batch_seeds(None, self.num_envs))
        else:
            self.games.restart()
        self._reset_options()
        self._begin(self.states.all_rows)
        return self._view()

    def _begin(self, rows: np.ndarray) -> None:
        self._lengths[rows] = 0
        masks, seats = self.games.masks()[rows], self.games.seats[rows].tolist()
        for row, mask, seat in zip(rows.tolist(), masks, seats, strict=True):
            self.reset_infos[row] = {"action_mask": mask, "seat": seat, **_UNFINISHED}

    def _view(self) -> Any:
        if self.render_mode == "human":
            self.games.render(0)
        return self.encoder.present(self.games.vectors())

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    @locked
    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        rewards = self.games.play(self._actions)
        dones = self.states.over.copy()
        self._lengths += 1
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(dones)
        if len(ended):
            for row, info in zip(ended.tolist(), self._endings(ended, rewards), strict=True):
                infos[row] = info
            self.games.restart(ended)
            self._begin(ended)
        return self._view(), rewards, dones, infos

    def _endings(self, rows: np.ndarray, rewards: np.ndarray) -> list[dict[str, Any]]:
        games, seconds = self.games, round(time.time() - self._began, 6)
        won = self.variant.won(rewards)
        columns = rewards, self._lengths, won, self.states.stalled, games.seats, games.opponents
        return [
            {
                "terminal_observation": self.encoder.present(vector),
                "TimeLimit.truncated": False,
                "episode": {"r": reward, "l": length, "t": seconds},
                "is_success": success,
                "stalled": stalled,
                "seat": seat,
                "opponent": opponent,
            }
            for vector, reward, length, success, stalled, seat, opponent in zip(
                games.vectors(rows), *(column[rows].tolist() for column in columns), strict=True
            )
        ]

    def _rows(self, indices: VecEnvIndices) -> Sequence[int]:
        rows = range(self.num_envs)
        return rows if indices is None else [rows[index] for index in self._get_indices(indices)]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """The games share the batch's attributes. Those added by `set_attr` may differ."""
        return self._get_each(attr_name, self._rows(indices))

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        self._set_each(attr_name, dict.fromkeys(self._rows(indices), value))

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call a method once for the whole batch, and give each game its part of the result."""
        return self._call_each(method_name, self._rows(indices), *args, **kwargs)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Saying yes for `Monitor` makes `evaluate_policy` read our episode records."""
        return [wrapper_class is Monitor for _ in self._rows(indices)]

    def get_images(self) -> Sequence[np.ndarray | None]:
        if self.render_mode != "rgb_array":
            return [None] * self.num_envs
        return self.env_method("render")

    def close(self) -> None:
        self.games.close()
