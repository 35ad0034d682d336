"""OpenSpiel's bots at our tables, and our heuristic in OpenSpiel's searches."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from open_spiel.python.algorithms import mcts

from bunny_envs.agents import Agent
from bunny_envs.bridges.chronicle import Chronicle, stepwise
from bunny_envs.bridges.openspiel.game import load
from bunny_envs.bridges.openspiel.state import SpielState, decision_line
from bunny_envs.engine.rng import check_seed
from bunny_envs.errors import InputError
from bunny_envs.play.story import Diary
from bunny_envs.runtime.state.drivers import play_out
from bunny_envs.runtime.state.rows import copy_rows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


class HeuristicEvaluator(mcts.Evaluator):  # type: ignore[misc]
    """For OpenSpiel's searches: one compiled playout, with the game's heuristic in every seat.

    These are the playouts of our `ismcts`. The prior is uniform. `seed` fixes the playouts.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = check_seed(seed)
        self._calls = 0

    def evaluate(self, state: Any) -> np.ndarray:
        """Each seat's payoff in one playout from a state that has been dealt."""
        if not isinstance(state, SpielState) or state.chronicle is None or state.is_chance_node():
            raise InputError("This evaluates only states of our games, after the chance nodes.")
        states = state.chronicle.states.take()
        states.variant.game.require("heuristic", purpose="HeuristicEvaluator")
        states.variant.link("heuristic")
        self._calls += 1
        play_out(states, states.all_rows, self.seed, self._calls)
        return np.asarray(states.payoffs()[0], np.float64)

    def prior(self, state: Any) -> list[tuple[int, float]]:
        """The same probability for each legal action."""
        legal = state.legal_actions()
        return [(action, 1 / len(legal)) for action in legal]


class _LastDecision(NamedTuple):
    """What one seat of one row knew at its last decision."""

    position: bytes
    diary: Diary  # before the decision
    decision: str


class BotAgent(Agent):
    """An OpenSpiel bot as one of our agents.

    `make_bot(game, player, seed)` is called once for each seat of the `variant`, and that bot's
    `step` then serves all games. It gets a state whose hidden cards are drawn afresh, so it cannot
    see the true ones. `seed` fixes those cards and the bots' seeds.
    """

    encoder = "history"  # so that whoever seats it keeps the events

    def __init__(
        self, variant: Variant, make_bot: Callable[[Any, int, int], Any], seed: int | None = None
    ) -> None:
        variant.game.require("resampling", purpose="seating an OpenSpiel bot")
        if not callable(make_bot):
            raise InputError(
                "Give a function make_bot(game, player, seed) that returns the bot; "
                f"got {type(make_bot).__name__}."
            )
        self.make_bot = make_bot
        super().__init__(variant, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._rng = np.random.default_rng(self.seed)
        self._game: Any = None
        self._bots: dict[int, Any] = {}
        self._memories: dict[tuple[int, int], _LastDecision] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_game": None, "_bots": {}}  # bots cannot be pickled

    def begin(self, rows: np.ndarray) -> None:
        for row in rows.tolist():
            for seat in range(self.variant.players):
                self._memories.pop((row, seat), None)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        states.require_log(rows)
        if self._game is None or self._game.variant is not states.variant:
            self._game, self._bots = load(states.variant), {}
        return np.array([self._ask(states, row) for row in rows.tolist()], np.int64)

    def _ask(self, states: States, row: int) -> int:
        seat = int(states.movers[row])
        world = States(stepwise(states.variant), 1, log=True)
        copy_rows(world, 0, states, row)  # `take` would keep the variant
        memory = self._recall(world, self._memories.get((row, seat)))

        guess = Chronicle.guess(states.variant, world.take(), memory.diary, self._new_seed(2**53))
        state = self._game.state_class(self._game, guess, origin=None)
        (action,) = world.check([self._bot(seat).step(state)], world.all_rows).tolist()
        decision = decision_line(world, world.legal(), action)
        self._memories[row, seat] = memory._replace(decision=decision)
        return int(action)

    def _recall(self, world: States, last: _LastDecision | None) -> _LastDecision:
        """The mover's memory now. To be asked twice about one position adds nothing."""
        position = world.records.tobytes()
        diary = last.diary if last else Diary(int(world.movers[0]))
        if last and last.position != position:
            diary = diary.copy()
            diary.lines.append(last.decision)
        diary.update(world)
        return _LastDecision(position, diary, "")

    def _bot(self, seat: int) -> Any:
        if seat not in self._bots:
            bot = self._bots[seat] = self.make_bot(self._game, seat, self._new_seed(2**31))
            # ISMCTSBot's own resampler has no seed, so its games could not be repeated.
            if getattr(bot, "_resampler_cb", True) is None:
                sampler = self._rng.random
                bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, sampler))
        return self._bots[seat]

    def _new_seed(self, limit: int) -> int:
        return int(self._rng.integers(limit))
