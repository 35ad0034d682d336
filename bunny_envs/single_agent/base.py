"""What the three single-seat environments offer alike."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numpy as np
from gymnasium import spaces

from bunny_envs.agents import Agent
from bunny_envs.engine.rng import SEED_BITS
from bunny_envs.envs.encoders import unit_box
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.arguments import OwnsArrays
from bunny_envs.single_agent.games import SingleAgentGames

Method = TypeVar("Method", bound=Callable[..., Any])

ASSIGNED_GENERATOR = -1  # Gymnasium's `np_random_seed` once the user has set `np_random`
_BY_GAME = ("action_masks", "state")


def draw_seed(generator: np.random.Generator) -> int:
    return int(generator.integers(2**SEED_BITS))


def locked(method: Method) -> Method:
    """Hold the games' lock throughout, so that no thread moves between a check and its move."""

    @functools.wraps(method)
    def holding(self: "SingleAgentBase", *args: Any, **kwargs: Any) -> Any:
        with self.states.lock:
            return method(self, *args, **kwargs)

    return cast(Method, holding)


class SingleAgentBase(OwnsArrays):
    """The part of an environment that does not depend on the library it serves."""

    def __init__(self, games: SingleAgentGames) -> None:
        self.games = games
        self._seeded = False  # until then each reset draws seeds, so that copies deal differently
        self.variant = games.variant
        self.states = games.states
        self.encoder = games.encoder
        self.action_names = games.variant.action_names
        self.state_space = unit_box(games.variant.state_size)

    @property
    def opponents(self) -> list[Agent]:
        return self.games.pool.copy()

    @property
    def seeds(self) -> list[int]:
        return self.games.seeds

    @locked
    def set_opponents(self, opponents: Any) -> None:
        """Draw from these `opponents`, one or a list. A game in progress keeps the one it has."""
        self.games.set_opponents(opponents)

    @locked
    def action_masks(self) -> np.ndarray:
        """The learner's legal actions as booleans, a row for each game."""
        return self.games.masks().view(np.bool_)

    def state(self) -> np.ndarray:
        """Each game's whole table, hidden cards included, for a centralised critic."""
        return self.states.whole_table()

    def _new_action_space(self) -> spaces.Space[Any]:
        """Stable-Baselines3 saves a space's attributes, so its files then name their cards."""
        space: Any = spaces.Discrete(self.variant.num_actions)
        space.layout_key = self.variant.layout_key
        return cast(spaces.Space[Any], space)


class BatchedBase(SingleAgentBase):
    """Answers for each game of a batch, where a library expects a list of environments."""

    def __init__(self, games: SingleAgentGames) -> None:
        super().__init__(games)
        self._attributes: dict[str, dict[int, Any]] = {}  # what users have set, by game

    def _get_each(self, name: str, rows: Sequence[int]) -> list[Any]:
        own = self._attributes.get(name, {})
        return [own[row] if row in own else getattr(self, name) for row in rows]

    def _set_each(self, name: str, values: dict[int, Any]) -> None:
        shared = hasattr(self, name) and name not in self._attributes
        alike = len(values) == self.games.count and all(v is values[0] for v in values.values())
        if shared and not alike:
            raise InputError(f"All the games share {name}, so it cannot differ between them.")
        if alike:
            setattr(self, name, values[0])
        if not shared:
            self._attributes.setdefault(name, {}).update(values)

    def _call_each(self, name: str, rows: Sequence[int], /, *args: Any, **kwargs: Any) -> list[Any]:
        if name == "render":
            human = self.games.render_mode == "human"  # its one window shows the first game
            return [self.games.render(row) if row == 0 or not human else None for row in rows]
        method = getattr(self, name)
        if name in _BY_GAME:
            results = method(*args, **kwargs)
            return [results[row] for row in rows]
        if len(set(rows)) < self.games.count:
            raise InputError(f"{name} acts on all the games, so it cannot be called for only some.")
        return [method(*args, **kwargs)] * len(rows)
