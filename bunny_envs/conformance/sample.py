"""The positions that the checks look at, gathered from seeded games."""

from functools import cached_property

import numpy as np

from bunny_envs.agents import make_agent
from bunny_envs.agents.seating import play_to_end
from bunny_envs.conformance.faults import Fault, Line, first_difference
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.rows import copy_rows
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_NOISES = (0.0, 0.1, 0.3, 0.6)
_FOR_EACH_ACTION = 3  # positions kept before it, and after it
_FOR_EACH_GAME = 24  # positions kept at random


class Player:
    """The game's heuristic, if any, with a chance of a random move that differs by row."""

    def __init__(self, variant: Variant, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._heuristic = make_agent(
            "heuristic" if variant.game.heuristic else "random", variant, seed
        )
        self._random = make_agent("random", variant, seed)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        noisy = self._rng.random(len(rows)) < np.take(_NOISES, rows % len(_NOISES))
        sensible = self._heuristic.choose(states, rows)
        return np.where(noisy, self._random.choose(states, rows), sensible)


def resampled(states: States, seats: np.ndarray | int, seeds: np.ndarray | int) -> States:
    twins = states.take()
    twins.resample(seats, seeds)
    return twins


class Sample:
    """Positions from whole games, with forced moves asked, so that every phase is a stop.

    It holds each game's start and end, a few positions before and after each action that was
    played, however rare, and others at random.
    """

    def __init__(self, variant: Variant, games: int, seed: int) -> None:
        self.chosen = variant
        """The variant as the user chose it."""
        self.variant = make_variant(variant, skip_forced=False)
        self.skipping = make_variant(variant, skip_forced=True)
        self.seed = seed
        self.seeds = seed + np.arange(games)
        self.notes: dict[str, list[str]] = {}
        """Fields that deserve a look but may be as they should, under a title."""
        self.skipped: dict[str, list[str]] = {}

    def can(self, check: str, *parts: str) -> bool:
        """Whether the game has the optional parts for a check. If not, note it as skipped."""
        missing = [part for part in parts if not self.variant.game.has(part)]
        if missing:
            self.skipped[check] = missing
        return not missing

    def rng(self) -> np.random.Generator:
        """A fresh generator, so that a check draws the same numbers when it is run alone."""
        return np.random.default_rng(self.seed)

    @cached_property
    def games(self) -> list[Line]:
        """Each game, played to its end."""
        states = dealt(self.variant, self.seeds, log=True)
        played = []
        for live, actions in play_to_end(states, Player(self.variant, self.seed).choose):
            played.append(np.full(len(states), -1))
            played[-1][live] = actions
        return [
            Line(self.variant, int(seed), actions[actions >= 0].tolist())
            for seed, actions in zip(self.seeds, np.transpose(played), strict=True)
        ]

    @property
    def shortest(self) -> Line:
        return min(self.games, key=lambda game: len(game.actions))

    @cached_property
    def places(self) -> np.ndarray:
        """The game and the number of moves played, for each position."""
        rng = self.rng()
        places = set()
        moves_by_action: dict[int, list[tuple[int, int]]] = {}
        for game, line in enumerate(self.games):
            length = len(line.actions)
            places |= {(game, int(n)) for n in (0, length, *rng.choice(length, _FOR_EACH_GAME))}
            for move, action in enumerate(line.actions):
                moves_by_action.setdefault(action, []).append((game, move))
        for moves in moves_by_action.values():
            for game, move in rng.choice(moves, _FOR_EACH_ACTION).tolist():
                places |= {(game, move), (game, move + 1)}
        return rng.permutation(sorted(places))

    @cached_property
    def states(self) -> States:
        """The positions, in random order. Checks copy them before they change anything."""
        return self.gather(self.places)

    def gather(self, places: np.ndarray) -> States:
        """The positions at these pairs of a game and a number of moves."""
        kept = States(self.variant, len(places), log=True)
        states = dealt(self.variant, self.seeds, log=True)
        games, moves = places.T
        actions = np.full((moves.max() + 1, len(self.games)), -1)
        for game, line in enumerate(self.games):
            played = line.actions[: len(actions)]
            actions[: len(played), game] = played
        for move, row in enumerate(actions):
            if len(due := np.flatnonzero(moves == move)):
                copy_rows(kept, due, states, games[due])
            states.play(row[row >= 0], row >= 0)
        return kept

    def line(self, row: int, places: np.ndarray | None = None) -> Line:
        game, moves = (self.places if places is None else places)[row]
        whole = self.games[game]
        return Line(self.variant, whole.seed, whole.actions[:moves])

    @cached_property
    def next_actions(self) -> np.ndarray:
        """The action that was played at each position, or -1."""
        return np.array([(*self.games[g].actions[n : n + 1], -1)[0] for g, n in self.places])

    def varied_rows(self, count: int) -> np.ndarray:
        """For slow checks: one position before each action, rarest first, then any others."""
        _, firsts, times = np.unique(self.next_actions, return_index=True, return_counts=True)
        ends = np.flatnonzero(self.next_actions < 0)[:1]
        rows = [*ends, *firsts[np.argsort(times, kind="stable")], *self.states.all_rows]
        return np.array(list(dict.fromkeys(rows))[:count])

    def viewers(self) -> list[np.ndarray]:
        """Seats to look from, for each position: the mover, then up to three who wait."""
        players, movers = self.variant.players, self.states.movers.astype(np.int64)
        waiting = self.rng().permuted(np.tile(np.arange(1, players), (len(movers), 1)), axis=1)
        return [movers, *((movers + steps) % players for steps in waiting.T[:3])]

    def require_same(
        self, differences: dict[str, np.ndarray], seats: np.ndarray, problem: str
    ) -> None:
        """Raise a fault if any position differs. `problem` may name `{seat}` and `{fields}`."""
        if found := first_difference(differences):
            row, fields = found
            raise Fault(problem.format(seat=f"player_{seats[row]}", fields=fields), self.line(row))
