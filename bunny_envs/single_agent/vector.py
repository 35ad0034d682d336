"""The Gymnasium vector environment for one seat, on the batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.envs.checks import batch_seeds
from bunny_envs.errors import InputError, ResetNeededError
from bunny_envs.single_agent.base import ASSIGNED_GENERATOR, BatchedBase, draw_seed, locked
from bunny_envs.single_agent.games import SingleAgentGames
from bunny_envs.single_agent.single import METADATA

Infos = dict[str, Any]

_NO_LIMIT = np.iinfo(np.int64).max


class SingleVectorEnv(BatchedBase, VectorEnv[Any, Any, Any]):
    """A vector of `games`, with Gymnasium's `autoreset_mode` and `max_episode_steps`."""

    def __init__(
        self,
        games: SingleAgentGames,
        autoreset_mode: AutoresetMode | str,
        max_episode_steps: int | None = None,
    ) -> None:
        super().__init__(games)
        if not isinstance(autoreset_mode, AutoresetMode):
            names = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(choice("autoreset_mode", autoreset_mode, names))
        self.autoreset_mode = autoreset_mode
        self.metadata = METADATA | {"autoreset_mode": autoreset_mode}
        self.render_mode = games.render_mode
        self.num_envs = games.count
        self.single_observation_space = self.encoder.space()
        self.single_action_space = spaces.Discrete(self.variant.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        limit = _NO_LIMIT if max_episode_steps in (None, -1) else max_episode_steps
        self._max_steps = whole_number("max_episode_steps", limit, 1, _NO_LIMIT)
        self._steps = np.zeros(self.num_envs, np.int64)
        self._ended = np.zeros(self.num_envs, np.bool_)  # and not yet dealt again
        self._won = np.zeros(self.num_envs, np.bool_)

    @locked
    def reset(self, *, seed: Any = None, options: Infos | None = None) -> tuple[Any, Infos]:
        """Deal in all the games, or in those of `options["reset_mask"]`.

        `seed` is one seed, or a list with one for each game. A game with None deals its next.
        """
        rows = self._masked_rows((options or {}).get("reset_mask"))
        if seed is None and self._np_random_seed == ASSIGNED_GENERATOR:
            self.games.deal(rows, self._seeds_by_row(draw_seed(self.np_random)))
        else:
            seeds = self._seeds_by_row(seed)
            self.games.deal(rows, seeds)
            self._seeded |= any(each is not None for each in np.ravel(np.array(seed, object)))
            if len(seeds) == len(rows) == self.num_envs:
                super().reset(seed=seeds[0] if seed is None or np.ndim(seed) else int(seed))
        self._begin(rows)
        return self._view()

    def _seeds_by_row(self, seed: Any) -> dict[int, int]:
        if seed is None and self._seeded:
            return {}
        seeds = dict(enumerate(batch_seeds(seed, self.num_envs)))
        if self._seeded and np.ndim(seed):
            return {row: each for row, each in seeds.items() if seed[row] is not None}
        return seeds

    def _masked_rows(self, mask: Any) -> np.ndarray:
        if mask is None:
            return self.states.all_rows
        mask = np.asarray(mask)
        if mask.dtype != np.bool_ or mask.shape != (self.num_envs,):
            raise InputError(
                f"A reset_mask must be {self.num_envs} booleans, one for each game; "
                f"got {mask.dtype} values of shape {mask.shape}."
            )
        return np.flatnonzero(mask)

    @locked
    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, Infos]:
        due = np.flatnonzero(self._ended)
        if len(due) and self.autoreset_mode == AutoresetMode.DISABLED:
            raise ResetNeededError(f"Game {due[0]} is over: reset it with a reset_mask first.")
        cut_short = self._ended & ~self.states.over
        rewards = self.games.play(actions, cut_short if cut_short.any() else None)
        rewards[due] = 0
        self._steps += 1
        terminations = self.states.over & ~self._ended
        truncations = (self._steps >= self._max_steps) & ~self._ended
        self._ended = terminations | truncations
        self._won[terminations] = self.variant.won(rewards[terminations])
        self._restart(due)
        finals = {}
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            finals = self._finals(self._ended.copy())
            self._restart(np.flatnonzero(self._ended))
        observations, infos = self._view()
        return observations, rewards, terminations, truncations, infos | finals

    def _restart(self, rows: np.ndarray) -> None:
        if len(rows):
            self.games.restart(rows)
            self._begin(rows)

    def _begin(self, rows: np.ndarray) -> None:
        self._steps[rows] = 0
        self._ended[rows] = self._won[rows] = False

    def _view(self) -> tuple[Any, Infos]:
        if self.render_mode == "human":
            self.games.render(0)
        infos = self._infos(self.games.masks(), np.ones(self.num_envs, np.bool_))
        return self.encoder.present(self.games.vectors()), infos

    def _infos(self, masks: np.ndarray, present: np.ndarray) -> Infos:
        """Gymnasium pairs each key with a `_key` that says which games have it."""
        infos = {
            "action_mask": masks,
            "seat": self.games.seats.copy(),
            "stalled": self.states.stalled & self._ended,
            "is_success": self._won.copy(),
        }
        return infos | {f"_{key}": present.copy() for key in infos}

    def _finals(self, ended: np.ndarray) -> Infos:
        rows, observations = np.flatnonzero(ended), np.full(self.num_envs, None, object)
        for row, vector in zip(rows, self.games.vectors(rows), strict=True):
            observations[row] = self.encoder.present(vector)
        masks = self.games.masks() * ended[:, None]
        finals = {"final_obs": observations, "final_info": self._infos(masks, ended)}
        return finals | {f"_{key}": ended.copy() for key in finals}

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """For each game, the attribute `name`, or its result for `args` and `kwargs`."""
        rows = range(self.num_envs)
        if callable(getattr(self, name, None)):
            return tuple(self._call_each(name, rows, *args, **kwargs))
        is_space = name in ("observation_space", "action_space")
        return tuple(self._get_each(f"single_{name}" if is_space else name, rows))

    def get_attr(self, name: str) -> tuple[Any, ...]:
        """The attribute `name`, for each game."""
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Set the attribute `name` to one value, or to a list of `values`, one for each game."""
        each = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(each) != self.num_envs:
            raise InputError(f"Expected one value, or {self.num_envs} of them; got {len(each)}.")
        self._set_each(name, dict(enumerate(each)))

    def render(self) -> tuple[Any, ...] | None:
        """A frame for each game. The `human` window shows the first."""
        if self.render_mode in (None, "human"):
            self.games.render(0)
            return None
        return tuple(self.games.render(row) for row in range(self.num_envs))

    def close_extras(self, **options: Any) -> None:
        self.games.close()
