"""A game's words for people: what a move does, what came of an event, and why the game ended."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bunny_envs.engine.events import SeenEvent, seat_name
from bunny_envs.engine.spec import GameSpec

TURN_LIMIT = """

"Turns left" counts down the turns that the game may still take, for all the players together. \
If it reaches 0 the game stalls, and all who are still playing lose."""
"""The last paragraph of the summary of a game that stalls at its turn limit."""

_NUMBERS = ("no", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth")


class Account(list[SeenEvent]):
    """The latest events that one viewer saw, up to the one that is being put into words.

    Attributes:
        later: The events that have followed, as far as the game has got.
        state: The game after those.
        before: The game before the move that caused the event. It is known where a game is
            followed move by move. In a picture or in `text_prompt` it is None.
    """

    def __init__(self, events: Sequence[SeenEvent], place: int, state: Any, before: Any) -> None:
        super().__init__(events[: place + 1])
        self.later, self.state, self.before = events[place + 1 :], state, before


class Narrator:
    """Plain Python that puts a game into words. Override any of the methods.

    Nothing here reaches an observation or a replay, so it may change within a game's version.
    A method that returns an empty text leaves the wording as it is by default.
    """

    def label(self, state: Any, spec: GameSpec, code: int) -> str:
        """What the legal move `code` does in `state`, for the mover. `spec` is the `GameSpec`."""
        return ""

    def wording(self, events: Account, spec: GameSpec) -> str:
        """A fuller wording of the last of these `events`, which one viewer saw in this order.

        `spec` is the `GameSpec`. Put a card's name in the wording with `literal`.
        """
        return ""

    def piled(self, events: Sequence[SeenEvent], spec: GameSpec) -> Mapping[str, Sequence[int]]:
        """The kinds of card in `spec` that these `events` put on each stack, by its name."""
        return {}

    def verdict(self, state: Any, spec: GameSpec, viewer: int | None) -> str:
        """Why the game in `state` ended as it did, said to the seat `viewer`, or to nobody.

        `spec` is the `GameSpec`. This is not asked about a forfeit.
        """
        return ""


def literal(text: str) -> str:
    """Text that can stand in a wording without being read as a placeholder."""
    return text.replace("{", "{{").replace("}", "}}")


def whom(seat: int, viewer: int | None) -> str:
    """A seat as the viewer would name it: "you", or else `player_1`."""
    return "you" if seat == viewer else seat_name(seat)


def whose(seat: int, viewer: int | None) -> str:
    """A seat as an owner: "your" for the viewer, or else "player_1's"."""
    return "your" if seat == viewer else f"{seat_name(seat)}'s"


def sentence(text: str) -> str:
    """The text with a capital at its start, unless a seat's name stands there."""
    return text if text.startswith("player_") else text[:1].upper() + text[1:]


def counted(number: int, noun: str, plural: str = "") -> str:
    """A number with its noun: `1 card`, `2 cards`."""
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def spelt(number: int) -> str:
    """A small number as a word."""
    return _NUMBERS[number] if number < len(_NUMBERS) else str(number)


def ordinal(number: int) -> str:
    """A number as a place in an order: `first` for 1."""
    if number <= len(_ORDINALS):
        return _ORDINALS[number - 1]
    endings = {} if number % 100 // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}
    return f"{number}{endings.get(number % 10, 'th')}"


def listed(parts: Iterable[str]) -> str:
    """The parts joined as in a sentence: `a, b and c`."""
    *most, last = list(parts) or [""]
    return f"{', '.join(most)} and {last}" if most else last


def standings(figures: Iterable[int], viewer: int | None) -> str:
    """A figure for each seat, highest first: `12 for you and 9 for player_1`."""
    ranked = sorted(enumerate(figures), key=lambda pair: -pair[1])
    return listed(f"{figure} for {whom(seat, viewer)}" for seat, figure in ranked)
