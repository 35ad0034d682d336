"""Games in which a learner has one seat and an opponent plays all the others."""

import copy
import warnings
from collections.abc import Mapping, Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.agents import Agent, make_seated
from bunny_envs.agents.baselines import HeuristicAgent, RandomAgent
from bunny_envs.agents.seating import ask_seated, seat_agents
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.game import Game
from bunny_envs.engine.play import NOBODY
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.envs.checks import MAX_ENVS, ON_ILLEGAL
from bunny_envs.envs.encoders import Encoder
from bunny_envs.errors import (
    ForfeitError,
    IllegalActionError,
    InputError,
    ResetNeededError,
    users_code,
)
from bunny_envs.games import make_variant
from bunny_envs.render.screen import RENDER_MODES, Screen
from bunny_envs.runtime.state.arguments import OwnsArrays, whole_actions
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.runtime.stepping import single_agent as drivers
from bunny_envs.runtime.stepping.single_agent import Style

MAX_POOL = 10_000
RETIRED = -1
_STYLES = {RandomAgent: Style.RANDOM, HeuristicAgent: Style.HEURISTIC}
_NO_ACTIONS = np.empty(0, np.int64)
_HOSTS: "WeakValueDictionary[int, SingleAgentGames]" = WeakValueDictionary()  # by an agent's id


class SingleAgentGames(OwnsArrays):
    """Between calls, each game waits for the learner or is over. None restarts unless told to."""

    def __init__(
        self,
        game: str | Game | Variant,
        count: int,
        opponents: Any,
        log: bool,
        /,
        *,
        seat: int | str | None = None,
        encoder: str = "flat",
        on_illegal: str = "raise",
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        self.variant = variant = make_variant(game, **options)
        self.count = whole_number("num_envs", count, 1, MAX_ENVS)
        self.encoder = Encoder(variant, encoder)
        self.render_mode = render_mode and choice("render_mode", render_mode, RENDER_MODES)
        if render_mode:
            variant.game.require("scene", purpose="rendering")
        self.states = States(
            variant, self.count, log=bool(log or render_mode or self.encoder.events)
        )
        self._drivers = drivers.SeatDrivers(self.states, self.encoder)
        self.seeds: list[int] = []
        self.seats = np.zeros(self.count, np.int64)
        self.pool: list[Agent] = []
        self._seat = _seat_number(seat, variant.players)
        self._forfeits = choice("on_illegal", on_illegal, ON_ILLEGAL) == "forfeit"
        self._roster: list[Agent] = []  # the pool, then retired agents that still have a game
        self._drawn = np.zeros(self.count, np.int64)  # each game's place in the roster
        self._generators = np.zeros((self.count, 1), np.int64)
        self._swaps = 0
        self._settled = False  # also false after an opponent failed in mid-move
        self._screen = Screen()
        self.set_opponents(opponents)

    def set_opponents(self, opponents: Any) -> None:
        """Draw from these from now on. A game in progress keeps the opponent that it has."""
        given = opponents if isinstance(opponents, list | tuple) else [opponents]
        whole_number("The number of opponents", len(given), 1, MAX_POOL)
        pool = [self._own(make_seated(opponent, self.variant, 0)) for opponent in given]
        seat_agents(self.states, pool)
        self._swaps += 1
        if self.seeds:
            self._reseed([agent for agent in pool if agent not in self._roster])
        roster = pool.copy()
        if self._settled:
            busy, which = np.unique(self._drawn, return_inverse=True)
            agents = [self._roster[place] for place in busy]
            roster += [agent for agent in agents if agent not in pool]
            self._drawn = np.array([roster.index(agent) for agent in agents], np.int64)[which]
        self.pool, self._roster = pool, roster
        self._styles = np.array([_STYLES.get(type(a), Style.ASKED) for a in roster], np.int64)

    def _own(self, agent: Agent) -> Agent:
        """A second environment gets a copy, since each reseeds it and has rows of its own."""
        host = _HOSTS.get(id(agent), self)
        if host is not self and any(agent is each for each in host._roster):
            with users_code("Copying an opponent that already plays in another environment"):
                return copy.deepcopy(agent) if agent.remembers else copy.copy(agent)
        _HOSTS[id(agent)] = self
        return agent

    def _reseed(self, agents: list[Agent]) -> None:
        seeds = derive_seeds(self.seeds[0], len(agents), self._swaps)
        for agent, seed in zip(agents, seeds.tolist(), strict=True):
            agent.reseed(seed)

    @property
    def opponents(self) -> np.ndarray:
        """Each game's opponent as its place in the pool; `RETIRED` if it has left the pool."""
        return np.where(self._drawn < len(self.pool), self._drawn, RETIRED)

    def start(self, seeds: Sequence[int]) -> None:
        """Deal each seed's first game. The opponents' randomness starts afresh too."""
        self.seeds, self._swaps = list(seeds), 0
        self._reseed(self.pool)
        self.states.start(self.seeds)
        self._sit_down(self.states.all_rows)

    def restart(self, rows: np.ndarray | None = None) -> None:
        """Deal the next game in these rows, or in all."""
        if rows is not None:
            self._check_settled()
        self.states.restart(rows)
        self._sit_down(self.states.all_rows if rows is None else rows)

    def deal(self, rows: np.ndarray, seeds: Mapping[int, int]) -> None:
        """Deal in these rows: a new stream's first game where a row has a seed, or else the next.

        The games share their opponents, whose randomness starts afresh only if all are seeded.
        """
        seeded = {row: seeds[row] for row in rows.tolist() if row in seeds}
        if len(seeded) == self.count:
            self.start(list(seeded.values()))
            return
        if len(rows) < self.count:
            self._check_settled()
        self.states.restart(rows[~np.isin(rows, list(seeded))])
        if seeded:
            self.states.start(list(seeded.values()), list(seeded))
            self.seeds = [seeded.get(row, old) for row, old in enumerate(self.seeds)]
        self._sit_down(rows)

    def _sit_down(self, rows: np.ndarray) -> None:
        places = self.seats, self._drawn, self._generators
        drivers.draw_places(self.states, rows, self._seat, len(self.pool), *places)
        self._play_on(rows, _NO_ACTIONS)

    def play(self, actions: Any, idle: np.ndarray | None = None) -> np.ndarray:
        """Play the learner's actions and the replies. Returns its payoffs, 0 in unfinished games.

        If any action is refused, no game has moved. Games marked as `idle` ignore their actions.
        """
        self._check_settled()
        states = self.states
        rows = states.all_rows
        checked = whole_actions(actions, rows)
        if idle is not None:
            rows = np.flatnonzero(~idle)
            checked[idle] = self.masks()[idle].argmax(axis=1)
        row = self._drivers.first_refused(states.all_rows, checked, self._forfeits, True)
        if row >= 0:
            states.refuse(row, int(np.asarray(actions)[row]))
        self._play_on(rows, checked if idle is None else checked[rows])
        payoffs = np.empty(self.count, np.float32)
        self._drivers.write_payoffs(self.seats, payoffs)
        return payoffs

    def _play_on(self, rows: np.ndarray, actions: np.ndarray) -> None:
        self._settled = False
        places = self.seats, self._drawn, self._generators, self._styles
        while True:
            waiting = np.empty(len(rows), np.int64)
            count = self._drivers.play_on(rows, actions, *places, waiting)
            if not count:
                break
            rows, actions = self._replies(waiting[:count])
        self._settled = True

    def _replies(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The rows that go on, and the opponents' actions there."""
        try:
            try:
                actions = ask_seated(self.states, rows, self._roster, self._drawn[rows])
            except ForfeitError as error:
                warnings.warn(f"An opponent gave up. {error}", RuntimeWarning, stacklevel=2)
                given_up = np.isin(rows, list(error.reasons))
                self.states.forfeit(rows[given_up])
                rows, actions = rows[~given_up], error.actions[~given_up]
            return rows, self.states.check(actions, rows)
        except IllegalActionError as error:
            raise InputError(f"An opponent broke the rules, so call reset(). {error}") from error

    def _check_settled(self) -> None:
        if not self._settled:
            raise ResetNeededError("No game is in progress: call reset() first.")

    def vectors(self, rows: np.ndarray | None = None) -> np.ndarray:
        """The learner's observations, for `encoder.present`."""
        if rows is not None:
            return self.encoder.vectors(self.states, rows, self.seats[rows])
        self._check_settled()
        vectors = np.empty((self.count, self.encoder.size), np.float32)
        self._drivers.encode(self.states.all_rows, self.seats, vectors)
        return vectors

    def masks(self) -> np.ndarray:
        self._check_settled()
        masks = np.empty((self.count, self.variant.num_actions), np.int8)
        self._drivers.write_masks(self.states.all_rows, True, masks)
        return masks

    def render(self, row: int) -> Any:
        """One game as the learner sees it."""
        if self.render_mode is None:
            return None
        seat = int(self.seats[row])
        frame, moves = self.states.frame(seat, row), self.states.move_names(seat, row)
        return self._screen.show(self.render_mode, frame, moves)

    def close(self) -> None:
        self._screen.close()


def _seat_number(seat: int | str | None, players: int) -> int:
    if seat is None or seat == "random":
        return NOBODY
    if isinstance(seat, str):
        names = [seat_name(number) for number in range(players)]
        return names.index(choice("seat", seat, [*names, "random"]))
    return whole_number("seat", seat, 0, players - 1)
