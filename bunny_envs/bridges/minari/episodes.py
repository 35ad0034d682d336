"""Plays games in blocks, and cuts each game into an episode for each seat."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bunny_envs._support.text import one_line
from bunny_envs.agents import Agent
from bunny_envs.agents.seating import Chooser, ask_seated, play_to_end, seat_agents
from bunny_envs.envs.encoders import Encoder
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.states import States

_MOST_EMPTY_GAMES = 2048
_BLOCK_BYTES = 32_000_000  # of observations


class Episode(NamedTuple):
    """One seat's part in one game. It has one more observation and mask than it has actions."""

    seat: int
    payoff: float
    stalled: bool
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray


class NamedAgent(NamedTuple):
    """An agent whose every failure is an error that names it."""

    name: str
    explicit_name: str  # with the set in the place of a plain `pretrained`
    agent: Agent
    chooser: Chooser  # the agent in all its seats

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        try:
            return states.check(self.chooser.choose(states, rows.copy()), rows)
        except (Exception, SystemExit) as error:
            reason = one_line(f"{type(error).__name__}: {error}")
            raise InputError(f"The agent {self.name} failed. {reason}") from error


@dataclass
class Quota:
    """How much to record, and how much has been."""

    unit: str  # "games" or "decisions"
    wanted: int
    games: int = 0
    decisions: int = 0

    @property
    def spent(self) -> int:
        return self.games if self.unit == "games" else self.decisions


class _Recorded(NamedTuple):
    """Decisions, and each seat's view of the end, where the mask is all zeros."""

    rows: np.ndarray
    seats: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray


@dataclass
class Recorder:
    """Plays the deals of one seed in order, with `players[seating[seat]]` in each seat."""

    encoder: Encoder
    players: Sequence[NamedAgent]
    seating: np.ndarray
    seed: int
    budget: Quota
    block_games: int  # the most to play at once, which is what a stop can lose
    progress: Callable[[int, int], object]

    def blocks(self) -> Iterator[list[list[Episode]]]:
        """Each game's episodes, some games at a time, until the budget is spent."""
        while self.budget.spent < self.budget.wanted:
            count = self._block_size()
            states = States(self.encoder.variant, count, log=self.encoder.events > 0)
            states.start(self.seed, episodes=self.budget.games + states.all_rows)
            seat_agents(states, [player.agent for player in self.players])
            yield self._episodes(states, self._play_out(states))
            if self.budget.games >= _MOST_EMPTY_GAMES and not self.budget.decisions:
                raise InputError(f"No seat had a choice to make in {self.budget.games:,} games.")

    def _block_size(self) -> int:
        """Blocks double from one game, so that a game's length is known before many are held."""
        budget, variant = self.budget, self.encoder.variant
        if not budget.games:
            return 1
        game_bytes = (budget.decisions / budget.games + variant.players) * self.encoder.size * 4
        needed = (budget.wanted - budget.spent) * budget.games / max(budget.spent, 1)
        return math.ceil(min(budget.games, needed, _BLOCK_BYTES / game_bytes, self.block_games))

    def _ask(self, states: States, rows: np.ndarray) -> np.ndarray:
        return ask_seated(states, rows, self.players, self.seating[states.movers[rows]])

    def _play_out(self, states: States) -> _Recorded:
        budget, variant = self.budget, states.variant
        steps, decisions = [], 0

        def report() -> None:
            more = int(states.over.sum()) if budget.unit == "games" else decisions
            self.progress(min(budget.spent + more, budget.wanted), budget.wanted)

        for live, actions in play_to_end(states, self._ask):
            seats = states.movers[live].astype(np.int64)
            seen = self.encoder.vectors(states, live, seats), states.masks(live)
            steps.append(_Recorded(live, seats, *seen, actions))
            decisions += len(live)
            report()
        report()

        rows, seats = np.divmod(np.arange(len(states) * variant.players), variant.players)
        masks = np.zeros((len(rows), variant.num_actions), np.int8)
        final = self.encoder.vectors(states, rows, seats)
        steps.append(_Recorded(rows, seats, final, masks, np.zeros_like(rows)))
        return _Recorded(*map(np.concatenate, zip(*steps, strict=True)))

    def _episodes(self, states: States, moves: _Recorded) -> list[list[Episode]]:
        """Games count in the order dealt, since those that finish first are the short ones."""
        budget, players = self.budget, states.variant.players
        owners = moves.rows * players + moves.seats
        order = np.argsort(owners, kind="stable")
        observations, masks = moves.observations[order], moves.masks[order]
        actions = moves.actions[order]
        counts = np.bincount(owners).reshape(-1, players).tolist()

        games, start = [], 0
        results = zip(counts, states.payoffs().tolist(), states.stalled.tolist(), strict=True)
        for lengths, payoffs, stalled in results:
            if budget.spent >= budget.wanted:
                break
            episodes = []
            for seat, (length, payoff) in enumerate(zip(lengths, payoffs, strict=True)):
                end = start + length
                if length > 1:  # Minari's tools expect a step in every episode
                    own = observations[start:end], masks[start:end], actions[start : end - 1]
                    episodes.append(Episode(seat, payoff, stalled, *own))
                start = end
            games.append(episodes)
            budget.games += 1
            budget.decisions += sum(lengths) - players
        return games
