"""A seat's view as areas, zones and cards. Text, pictures and the web page all paint this."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

Tone = Literal["plain", "red", "orange", "yellow", "green", "blue", "purple"]


@dataclass(frozen=True)
class Card:
    """A face-up card, or several alike."""

    name: str
    text: str = ""  # what it does, in a sentence or two
    badge: str = ""  # its printed numbers, in a few characters
    tone: Tone = "plain"
    note: str = ""  # how it stands now, in a few words: "owes 2 water"
    copies: int = 1
    moves: tuple[str, ...] = ()  # the names of the viewer's actions that use it, legal or not


@dataclass(frozen=True)
class Zone:
    """Face-up cards, then `hidden` face-down ones. Of a `stack`, a picture shows the last card."""

    name: str
    cards: Sequence[Card] = ()
    hidden: int = 0
    stack: bool = False


@dataclass(frozen=True)
class Area:
    """The middle of the table, or what lies before one seat."""

    zones: Sequence[Zone]
    stats: dict[str, int | str] = field(default_factory=dict)


@dataclass(frozen=True)
class Scene:
    """All that one viewer may know."""

    table: Area
    seats: Sequence[Area]  # from seat 0
    turn: int  # whose turn it publicly is, which need not be who is asked
    prompt: str = ""  # the question put to the viewer, shown only while the viewer is the mover


@dataclass(frozen=True)
class Frame:
    """A scene with its captions: all that a painter needs."""

    title: str
    scene: Scene
    viewer: int | None  # None: every card is shown
    recent: Sequence[str] = ()  # the latest events, oldest first
    result: str = ""  # how the game ended; empty while it goes on


def grouped(cards: Iterable[Card]) -> list[Card]:
    """Merge runs of equal cards."""
    return [replace(card, copies=len(list(run))) for card, run in groupby(cards)]
