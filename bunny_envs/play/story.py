"""A game told from one point of view, a moment at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from bunny_envs.engine.events import seat_name
from bunny_envs.engine.narrator import sentence, whom
from bunny_envs.engine.scene import Frame
from bunny_envs.games import make_variant
from bunny_envs.replays import Replay
from bunny_envs.runtime.state.frames import event_lines, move_labels
from bunny_envs.runtime.state.states import States

_PASS = "pass"  # a forced one comes in most reaction windows, and is not worth a line


def since_last_decision(states: States, seat: int, row: int, at_least: int) -> list[str]:
    """The events since a seat last decided, or else its `at_least` latest, in words."""
    log = states.logs[row]
    since = max(min(int(log["decided"][seat]), int(log["count"]) - at_least), 0)
    return events_since(states, seat, row, since)


def events_since(states: States, seat: int, row: int, since: int) -> list[str]:
    """The events from number `since` on, as the seat saw them, in words."""
    return _owning_up(event_lines(states, seat, row, since), since)


def _owning_up(lines: dict[int, str], since: int) -> list[str]:
    """Lines for the events from number `since` on, after one for any that the log has lost."""
    missed = min(lines, default=since) - since
    return [f"({missed} events are left out)"] * bool(missed) + list(lines.values())


class Diary:
    """All the events of one game as a viewer saw them. The engine's log keeps only the latest."""

    def __init__(self, viewer: int | None, since: int = 0) -> None:
        self.viewer = viewer
        self.lines: list[str] = []
        self.next_event = since

    def copy(self) -> "Diary":
        twin = Diary(self.viewer, self.next_event)
        twin.lines = self.lines.copy()
        return twin

    def update(self, states: States) -> None:
        """Take in what is new. Call this after every action."""
        if states.logs["count"][0] == self.next_event:
            return
        self.lines += _owning_up(self._news(states), self.next_event)
        self.next_event = int(states.logs["count"][0])

    def _news(self, states: States) -> dict[int, str]:
        events = states.events(self.viewer, since=self.next_event)
        return {event.number: states.variant.word(event) for event in events}


class NarratedDiary(Diary):
    """A diary for a person, kept from the deal in the narrator's words.

    The viewer's own forced moves are marked. A rival's are not, since that would show their hand.
    """

    def __init__(self, viewer: int | None, dealt: States) -> None:
        super().__init__(viewer)
        self._game, slot = dealt, dealt.slots[0]
        # The same game, stopping at forced moves too, so that the narrator sees each position.
        self._twin = States(make_variant(dealt.variant, skip_forced=False), 1, log=True)
        self._twin.start(int(slot.seed), episodes=int(slot.episode))
        self._before = None
        self.update(self._twin)
        self._catch_up()

    def follow(self, action: int) -> None:
        """Take in an action that has just been played in the game."""
        self._play(action)
        self._catch_up()

    def _play(self, action: int) -> None:
        self._before = self._twin.records.copy()[0]
        self._twin.play([action])
        self.update(self._twin)

    def _news(self, states: States) -> dict[int, str]:
        return event_lines(states, self.viewer, 0, self.next_event, self._before)

    def _catch_up(self) -> None:
        game = self._twin
        # A game that forced moves alone would end stops at the first of them.
        while len(game.legal()) == 1 != len(self._game.legal()):
            (name,), first = game.move_names(), len(self.lines)
            own = game.movers[0] == self.viewer and name != _PASS
            label = move_labels(game).get(name, name) if own else ""
            self._play(game.legal()[0])
            if own and self.lines[first:] and self.lines[first].startswith(("You ", "Your ")):
                self.lines[first] += " (your only move)"
            elif own:
                self.lines.insert(first, f"Your only move: {label}")


class Moment(NamedTuple):
    step: int  # how many moments came before
    news: list[str]  # the events since the last moment
    states: States  # a copy of the position
    viewer: int | None
    choice: str  # who decides here, and the move in words; empty at the end

    def frame(self) -> Frame:
        return self.states.frame(self.viewer)

    def moves(self) -> list[str]:
        return self.states.move_names(self.viewer)


def moments(replay: Replay, viewer: int | None) -> Iterator[Moment]:
    """Each decision and the end. A seat gets only its own decisions, as it did at the table."""
    choices = [replay.variant.action_names[action] for action in replay.actions]
    choices += ["forfeits"] * replay.forfeit + [""]
    positions = replay.positions()
    states = next(positions)  # the one object that the rest of them move on
    diary, told, step = NarratedDiary(viewer, states), 0, 0
    for place, choice in enumerate(choices):
        if place:
            next(positions)
        if 0 < place <= len(replay.actions):
            diary.follow(replay.actions[place - 1])
        mover = int(states.movers[0])
        if not choice or viewer in (None, mover):
            who = sentence(whom(mover, viewer))
            said = choice and f"{who}: {move_labels(states).get(choice, choice)}"
            yield Moment(step, diary.lines[told:], states.take(), viewer, said)
            told, step = len(diary.lines), step + 1


def heading(replay: Replay) -> str:
    names = [f"{seat_name(seat)} is {name}" for seat, name in enumerate(replay.players)]
    title = f"{replay.variant.game.title}, {replay.variant.players} players"
    return f"{title}: {', '.join(names)}" if names else title
