"""The batch: many games stepped by one compiled call."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from bunny_envs._support.memory import allocating
from bunny_envs._support.settings import choice, whole_number
from bunny_envs._support.threads import MAX_THREADS
from bunny_envs.envs.checks import MAX_ENVS, ON_ILLEGAL, batch_seeds
from bunny_envs.envs.encoders import Encoder, unit_box
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.runtime.stepping.batch import BatchArrays, batch_bytes
from bunny_envs.runtime.stepping.crew import Crew

Seeds = int | Sequence[int] | np.ndarray | None


class Batch(NamedTuple):
    """The first three fields are about the seat to decide; the rest, the game just stepped."""

    observation: Any
    action_mask: Any
    seat: Any
    rewards: Any
    done: Any
    stalled: Any
    final_observation: Any = None  # (games, players, size); zero where not done


class VecEnv:
    """`num_envs` games of `variant`, stepped together. Its options are as for `make_vec`."""

    def __init__(
        self,
        variant: Variant,
        num_envs: int,
        *,
        threads: int = 1,
        copy: bool = True,
        final_observations: bool = False,
        on_illegal: str = "raise",
        encoder: str = "flat",
    ) -> None:
        self.variant = variant
        self.num_envs = whole_number("num_envs", num_envs, 1, MAX_ENVS)
        self.threads = whole_number("threads", threads, 1, MAX_THREADS)
        self.copy = copy
        self.final_observations = final_observations
        self.on_illegal = choice("on_illegal", on_illegal, ON_ILLEGAL)
        self.num_players = variant.players
        self.action_names = variant.action_names
        self.encoder = Encoder(variant, encoder)
        self.observation_space = self.encoder.space()
        self.action_space: spaces.Discrete[np.int64] = spaces.Discrete(variant.num_actions)
        self.state_space = unit_box(variant.state_size)
        needed = batch_bytes(self.encoder, self.num_envs, bool(final_observations))
        with allocating(needed, f"num_envs={self.num_envs:,}"):
            self.states = States(variant, self.num_envs, log=self.encoder.events > 0)
        self.seeds: list[int] = []
        """Game `i` is the AEC environment's game at `seeds[i]`."""
        self._seeded = False  # until then each reset draws seeds, so that copies deal differently
        self._reused: BatchArrays | None = None
        self._crew: Crew | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_reused": None, "_crew": None}

    def reset(self, seed: Seeds = None, states: States | None = None) -> Batch:
        """Deal every game from one `seed`, or one each. None goes on with the same streams.

        With `states`, game `i` starts at its row `i % len(states)`, and until the next `reset`
        each game that ends restarts at a random one of its rows.
        """
        with self.states.lock:
            arrays = self._arrays()
            self._deal(self.states, seed, states)
            arrays.observe()
        return self._presented(Batch(*arrays.views))

    def _deal(self, games: States, seed: Seeds, positions: States | None) -> None:
        starts = None if positions is None else self.encoder.logged(games.checked_starts(positions))
        seeds = None if seed is None and self._seeded else batch_seeds(seed, len(games))
        games.draw_from(starts)
        if seeds is None:
            games.restart()
        else:
            games.start(seeds)
            self.seeds, self._seeded = seeds, seed is not None
        games.spread_starts()

    def step(self, actions: Any) -> Batch:
        """Play these `actions`, one in each game. If any is refused, no game has moved."""
        with self.states.lock:
            arrays = self._arrays()
            arrays.step(actions, self._threads() if self.threads > 1 else None)
        return self._presented(Batch(*arrays.views))

    def state(self) -> np.ndarray:
        """Each game's whole table, hidden cards included, for a centralised critic."""
        return self.states.whole_table()

    def close(self) -> None:
        self._reused = None

    def _arrays(self) -> BatchArrays:
        """Arrays for the next result: fresh ones, unless `copy` is off."""
        forfeits = self.on_illegal != "raise"
        wanted = self.states, self.encoder, bool(self.final_observations), forfeits, not self.copy
        if self._reused and self._reused.made_for == wanted:
            return self._reused
        arrays = BatchArrays(*wanted)
        self._reused = None if self.copy else arrays
        return arrays

    def _threads(self) -> Crew:
        if not (self._crew and self._crew.serves(self.threads)):
            self._crew = Crew(self.threads)
        return self._crew

    def _presented(self, batch: Batch) -> Batch:
        """With `encoder="dict"`, observations are named views of the flat arrays."""
        if self.encoder.name != "dict":
            return batch
        present, finals = self.encoder.present, batch.final_observation
        return batch._replace(
            observation=present(batch.observation),
            final_observation=None if finals is None else present(finals),
        )
