"""The `lookahead:N` agent: a policy that tries its likeliest moves before it picks one."""

import copy
import math
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs.agents.base import Agent, Opinions
from bunny_envs.agents.search.playouts import Playouts, has_values
from bunny_envs.agents.search.race import ENOUGH_WORLDS, Race
from bunny_envs.agents.spec import MAX_WORLDS
from bunny_envs.engine.options import MAX_TURNS
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import InputError
from bunny_envs.runtime.sampling import masked_softmax
from bunny_envs.runtime.state.meters import metering
from bunny_envs.runtime.state.states import States, dealt

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

DEFAULT_WORLDS = 128
_FIRST_ROUND = 16  # it takes one in this many of the worlds
_DEPTHS = (1, 2, 3, 4, 6, 8, 12, 16)  # in turns
# A depth must keep within both of these.
_STANDARD_ERROR = 0.017  # of a move's gain over all the worlds
_ROLLOUT_DECISIONS = 50
_PILOT_GAMES, _PILOT_STRIDE = 96, 8
_TEMPERATURE = 0.015  # turns gains in payoff into an opinion's weights


class LookaheadAgent(Agent):
    """Searches with the policy of `player`, in up to `worlds` resamples for each move.

    `player` is an agent from `make_agent` whose policy estimates a value. Rollouts last `turns`
    turns. By default that is as long as the game's luck allows, which a brief trial finds out.
    `seed` fixes the resamples, and so the moves.
    """

    def __init__(
        self,
        player: Agent,
        seed: int | None = None,
        worlds: int = DEFAULT_WORLDS,
        turns: int | None = None,
    ) -> None:
        self.worlds = whole_number("The N of lookahead:N", worlds, 1, MAX_WORLDS)
        player.variant.game.require("resampling", purpose="search")
        if reason := why_no_search(player):
            raise InputError(reason)
        super().__init__(player.variant, seed)
        own: Any = copy.copy(player)  # so that its memory is the search's alone
        self.player, self.encoder = own, player.encoder
        self._values_are_payoffs = own.policy.learnt_payoffs
        self._playouts: Any = Playouts(own.policy)
        self.turns = self._depth() if turns is None else whole_number("turns", turns, 1, MAX_TURNS)

    def __copy__(self) -> "LookaheadAgent":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), player=copy.copy(self.player))
        return twin

    @property
    def remembers(self) -> bool:
        return bool(self.player.remembers)

    @property
    def user_code(self) -> Any:
        return self.player.user_code

    def begin(self, rows: np.ndarray) -> None:
        self.player.begin(rows)

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        race, memory = self._enter(states, rows)
        for count in _rounds(self.worlds):
            self._try(race, np.flatnonzero(race.unsettled), states, rows, memory, count)
            race.thin_out()
            if not race.unsettled.any():
                break
        if self.remembers:
            self.player.memories(states)[rows, states.movers[rows]] = memory
        return race.winners()

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        """The CPU draws the worlds, and the device plays the rollouts."""
        from bunny_envs.agents.policies.tensors import policy_on
        from bunny_envs.agents.search.device_playouts import DevicePlayouts

        on_cpu = self._playouts
        if self.acts_on_device:
            self._playouts = DevicePlayouts(policy_on(self.player, states.device))
        try:
            return super().choose_on_device(states, rows)
        finally:
            self._playouts = on_cpu

    @property
    def acts_on_device(self) -> bool:
        return super().acts_on_device and not self.remembers

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        """Weights that rise with each move's gain in all the worlds, and the best move's payoff."""
        race, memory = self._enter(states, rows)
        for count in _rounds(self.worlds):
            self._try(race, np.arange(len(rows)), states, rows, memory, count)
        gains, probabilities = race.estimates()[0], np.zeros((len(rows), self.variant.num_actions))
        weights = masked_softmax(gains / _TEMPERATURE, race.running)
        np.put_along_axis(probabilities, race.actions, weights, axis=1)
        values = np.clip(race.favourite_values() + gains.max(axis=1), -1, 1)
        return Opinions(probabilities, values * self.variant.payoff_scale)

    def _enter(self, states: States, rows: np.ndarray) -> tuple[Race, np.ndarray]:
        """The policy's likeliest moves, and what each mover will remember after this decision."""
        policy, observations = self.player.policy, self.observe(states, rows)
        if self.remembers:
            before = self.player.memories(states)[rows, states.movers[rows]]
            outputs, memory = policy.step(observations, before)
        else:
            outputs, memory = policy.outputs(observations), np.empty((len(rows), 0), np.float32)
        return Race(outputs[:, :-1], states.masks(rows)), memory

    def _try(
        self,
        race: Race,
        games: np.ndarray,
        states: States,
        rows: np.ndarray,
        memory: np.ndarray,
        count: int,
    ) -> None:
        """Play the running moves of these games of the race in `count` more worlds."""
        # The mean of three values along a rollout is steadier than the last alone.
        horizons = np.unique([math.ceil(self.turns * share) for share in (0.5, 0.75, 1)])
        at_once = self._playouts.worlds_at_once // count
        for start in range(0, len(games), at_once):
            part = games[start : start + at_once]
            # From here on only resamples are read: the real games would show hidden cards.
            seed = int(derive_seeds(self.seed, 1, self.next_call())[0])
            worlds = states.sample_worlds(rows[part], count, seed)
            places, moves = np.nonzero(race.running[part])
            with metering(self):
                values = self._playouts.values(
                    worlds,
                    (places[:, None] * count + np.arange(count)).ravel(),
                    np.repeat(race.actions[part[places], moves], count),
                    horizons,
                    np.repeat(memory[part], count, axis=0),
                )
            results = np.zeros((len(part), race.running.shape[1], count))
            results[places, moves] = values.mean(axis=1).reshape(-1, count)
            race.add(part, results)

    def _depth(self) -> int:
        """A longer rollout relies less on the value function, but lets in more of the cards' luck.

        This takes the longest whose noise the worlds can average away, in a fixed trial.
        """
        pilot = copy.copy(self)
        pilot.reseed(0)
        states, turn_length = self_play_positions(pilot.player)
        for shorter, turns in pairwise(_DEPTHS):
            if turns * turn_length > _ROLLOUT_DECISIONS:
                return shorter
            pilot.turns = turns
            race, memory = pilot._enter(states, states.all_rows)
            pilot._try(race, states.all_rows, states, states.all_rows, memory, ENOUGH_WORLDS)
            if race.noise() > _STANDARD_ERROR * math.sqrt(self.worlds):
                return shorter
        return _DEPTHS[-1]


def why_no_search(player: Agent) -> str:
    """Why `lookahead` cannot search with this agent; empty if it can."""
    if not has_values(player):
        return (
            "lookahead needs a policy with a value function, such as pretrained or a run of ppo or "
            "mmd. This agent has none that it can use."
        )
    game = player.variant.game
    return "" if game.has("resampling") else f"{game.title} has no resampling, which search needs."


def _rounds(worlds: int) -> list[int]:
    """The worlds of each round. Each doubles the total, while they fit in memory at once."""
    first = max(worlds // _FIRST_ROUND, ENOUGH_WORLDS)
    counts: list[int] = []
    while (tried := sum(counts)) < worlds:
        counts.append(min(max(tried, first), worlds - tried, Playouts.worlds_at_once))
    return counts


def self_play_positions(player: Agent) -> tuple[States, float]:
    """Positions from all stages of the player's games against itself, and the decisions a turn."""
    player.reseed(0)
    states = dealt(player.variant, derive_seeds(0, _PILOT_GAMES), log=player.reads_history)
    turns_left, decisions, turns = states.records["turns_left"], 0, 0
    for step in range(_PILOT_GAMES * _PILOT_STRIDE):
        rows = states.all_rows[step // _PILOT_STRIDE :]
        before = turns_left[rows]
        states.play(player.choose(states, rows), rows)
        decisions, turns = decisions + len(rows), turns + int((before - turns_left[rows]).sum())
        if states.over.any():
            states.restart(states.over)
    return states, decisions / max(turns, 1)
