"""One person at a table of agents."""

import warnings
from collections.abc import Sequence
from typing import NamedTuple

from bunny_envs._support.settings import whole_number
from bunny_envs.agents import Agent, make_agent
from bunny_envs.agents.seating import ask_seated
from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.engine.scene import Frame
from bunny_envs.envs.factories import make
from bunny_envs.errors import ForfeitError, InputError, ResetNeededError
from bunny_envs.play.story import NarratedDiary
from bunny_envs.replays import Replay
from bunny_envs.runtime.state.variant import Variant

PERSON = "a person"


class Hint(NamedTuple):
    moves: list[tuple[str, float]]  # each legal move and its probability, likeliest first
    value: float | None  # the seat's expected payoff, if the agent estimates one


class Session:
    """A dealt game. With a `seat` of None, agents play all the seats."""

    def __init__(
        self, variant: Variant, opponents: Sequence[str], seat: int | None, seed: int | None
    ) -> None:
        if seat is not None:
            whole_number("The seat", seat, 0, variant.players - 1)
        wanted = variant.players - (seat is not None)
        if len(opponents) not in (1, wanted):
            raise InputError(
                f"Name one agent, or one for each of the {wanted} seats that agents play; "
                f"got {len(opponents)}."
            )
        self.seat = seat
        self.players = list(opponents) * (wanted // len(opponents))
        if seat is not None:
            self.players.insert(seat, PERSON)

        seed = check_seed(seed)
        *seeds, self._hint_seed = derive_seeds(seed, variant.players + 1, 1).tolist()
        self.env = make(variant)
        self._agents = {
            place: make_agent(name, self.env, seeds[place])
            for place, name in enumerate(self.players)
            if place != seat
        }
        self._advisers: dict[str, Agent] = {}
        self.env.reset(seed)
        self.diary = NarratedDiary(seat, self.env.states)

    @property
    def over(self) -> bool:
        return bool(self.env.states.over[0])

    def frame(self) -> Frame:
        return self.env.states.frame(self.seat)

    def moves(self) -> list[str]:
        return self.env.states.move_names(self.seat)

    def play(self, action: int) -> None:
        self.env.step(action)
        self.diary.follow(action)

    def let_agents_play(self) -> None:
        """Play on until the person is asked, or the game ends."""
        states = self.env.states
        while not self.over and states.movers[0] != self.seat:
            try:
                self.play(int(ask_seated(states, states.all_rows, self._agents, states.movers)[0]))
            except ForfeitError as error:
                warnings.warn(f"{self.env.agent_selection} gave up. {error}", RuntimeWarning, 2)
                self.env.forfeit()

    def hint(self, adviser: str) -> Hint:
        """An agent's opinion of the person's moves. Asking changes nothing that follows."""
        if self.over:
            raise ResetNeededError("The game is over, so there is no move to make.")
        if adviser not in self._advisers:
            self._advisers[adviser] = make_agent(adviser, self.env, self._hint_seed)
        probs, value = self._advisers[adviser].explain(self.env.states)
        moves = [(name, float(probs[self.env.variant.action(name)])) for name in self.moves()]
        moves.sort(key=lambda move: -move[1])
        return Hint(moves, None if value is None else float(value))

    def replay(self) -> Replay:
        return Replay.of(self.env, self.players)
