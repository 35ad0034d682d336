"""One person at a table of agents."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bunny_envs._support.settings import whole_number
from bunny_envs.agents import Agent, make_agent, sees_hidden_cards
from bunny_envs.agents.seating import ask_seated
from bunny_envs.engine.events import seat_name
from bunny_envs.engine.rng import check_seed, derive_seeds
from bunny_envs.engine.scene import Frame
from bunny_envs.envs.factories import make
from bunny_envs.errors import ForfeitError, InputError, OutageError, ResetNeededError
from bunny_envs.play.recording import Recording
from bunny_envs.play.story import NarratedDiary
from bunny_envs.replays import Replay
from bunny_envs.runtime.state.variant import Variant

PERSON = "a person"
_PEEKS = " (sees hidden cards)"
_SAVE_SECONDS = 1.0  # between saves, while agents play


class Hint(NamedTuple):
    adviser: str  # its name, marked if it sees hidden cards
    moves: list[tuple[str, float]]  # each legal move and its probability, likeliest first
    value: float | None  # the seat's expected payoff, if the agent estimates one


def line_up(variant: Variant, opponents: Sequence[str], seat: int | None) -> list[str]:
    """Who sits at each seat. With a `seat` of None, agents play them all."""
    wanted = variant.players - (seat is not None)
    if len(opponents) not in (1, wanted):
        raise InputError(
            f"Name one agent, or one for each of the {wanted} seats that agents play; "
            f"got {len(opponents)}."
        )
    players = list(opponents) * (wanted // len(opponents))
    if seat is not None:
        players.insert(whole_number("The seat", seat, 0, variant.players - 1), PERSON)
    return players


class Session:
    """A dealt game. With `record`, it is saved there whenever the agents have played."""

    def __init__(
        self,
        variant: Variant,
        opponents: Sequence[str],
        seat: int | None,
        seed: int | None,
        record: Path | None = None,
    ) -> None:
        self.seat, names = seat, line_up(variant, opponents, seat)
        seed = check_seed(seed)
        *seeds, self._hint_seed = derive_seeds(seed, variant.players + 1, 1).tolist()
        self.env = make(variant)
        self._agents = {
            place: make_agent(name, variant, seeds[place])
            for place, name in enumerate(names)
            if place != seat
        }
        self.peekers = [place for place, agent in self._agents.items() if sees_hidden_cards(agent)]
        self.players = [f"{name}{_PEEKS * (n in self.peekers)}" for n, name in enumerate(names)]
        self._advisers: dict[str, Agent] = {}
        self.env.reset(seed)
        self.diary = NarratedDiary(seat, self.env.states)
        self.recording = Recording(record) if record else None
        self.trouble = ""  # why an agent forfeited, or has yet to move

    @property
    def over(self) -> bool:
        return bool(self.env.states.over[0])

    @property
    def unsaved(self) -> str:
        """Why the game could not be recorded; empty if it was, or need not be."""
        return self.recording.problem if self.recording else ""

    def frame(self) -> Frame:
        return self.env.states.frame(self.seat)

    def moves(self) -> list[str]:
        return self.env.states.move_names(self.seat)

    def play(self, action: int) -> None:
        self.env.step(action)
        self.diary.follow(action)

    def let_agents_play(self) -> None:
        """Play on until the person is asked, the game ends, or an agent's model is out of reach."""
        if not self.over:
            self.trouble = ""
        due = 0.0
        try:
            while not (self.over or self.trouble) and self.env.states.movers[0] != self.seat:
                if time.monotonic() > due:
                    self.save()
                    due = time.monotonic() + _SAVE_SECONDS
                self._let_agent_play()
        finally:
            self.save()

    def save(self) -> None:
        if self.recording:
            self.recording.save(self.replay())

    def hint(self, adviser: str) -> Hint:
        """An agent's opinion of the person's moves. Asking changes nothing that follows."""
        if not self.moves():
            raise ResetNeededError("You have no move to make.")
        if adviser not in self._advisers:
            self._advisers[adviser] = make_agent(adviser, self.env.variant, self._hint_seed)
        agent, variant = self._advisers[adviser], self.env.variant
        try:
            probs, value = agent.explain(self.env.states)
            moves = [(name, float(probs[variant.action(name)])) for name in self.moves()]
        except (Exception, SystemExit) as error:
            raise InputError(f"{adviser} gives no hint: it {self._failure(error)}") from None
        moves.sort(key=lambda move: -move[1])
        if not moves[0][1] > 0:
            raise InputError(f"{adviser} gives no hint: it chose an illegal move.")
        name = adviser + _PEEKS * sees_hidden_cards(agent)
        return Hint(name, moves, None if value is None else float(value))

    def replay(self) -> Replay:
        return Replay.of(self.env, self.players)

    def _let_agent_play(self) -> None:
        """As in the arena, an agent that fails or plays illegally forfeits."""
        states, mover = self.env.states, seat_name(int(self.env.states.movers[0]))
        try:
            action = int(ask_seated(states, states.all_rows, self._agents, states.movers)[0])
        except OutageError as error:
            if self.seat is None:
                raise
            self.trouble = f"The game waits for an opponent that {self._failure(error)}"
            return
        except (Exception, SystemExit) as error:
            self.trouble = f"{mover}'s agent {self._failure(error)}"
        else:
            if action in states.legal():
                self.play(action)
                return
            self.trouble = f"{mover}'s agent chose an illegal move."
        self.env.forfeit()

    def _failure(self, error: BaseException) -> str:
        """An agent's own words may name its cards, so only a spectator gets them."""
        what = f"raised {type(error).__name__}"
        if isinstance(error, OutageError):
            what = f"could not reach its model ({type(error.__cause__).__name__})"
        elif isinstance(error, ForfeitError):
            what = "gave up"
        return f"{what}: {error}" if self.seat is None else f"{what}. With --watch you see why."
