"""A seat's view as areas, zones and cards. Text, pictures and the web page all paint this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from bunny_envs.engine.spec import Card as Card
from bunny_envs.engine.spec import GameSpec
from bunny_envs.engine.spec import Tone as Tone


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
    situation: str = ""  # what led to that question, shown with it

    def cards(self) -> list[Card]:
        """Every face-up card."""
        return [c for area in (self.table, *self.seats) for zone in area.zones for c in zone.cards]


@dataclass(frozen=True)
class Frame:
    """A scene with its captions: all that a painter needs."""

    title: str
    scene: Scene
    viewer: int | None  # None: every card is shown
    recent: Sequence[str] = ()  # the latest events, oldest first
    result: str = ""  # how the game ended; empty while it goes on
    labels: Mapping[str, str] = field(default_factory=dict)  # of the viewer's moves, by name
    headline: str = ""  # who won
    verdict: str = ""  # and why

    def label(self, move: str) -> str:
        """The words for the legal move whose name is `move`, or else that name."""
        return self.labels.get(move, move)


def grouped(cards: Iterable[Card]) -> list[Card]:
    """The `cards` in their order, with each run of equal ones merged into one that has `copies`."""
    return [replace(card, copies=len(list(run))) for card, run in groupby(cards)]


def on_top(cards: Sequence[Card], name: str) -> list[Card]:
    """A stack of `grouped` `cards`, with one that has this `name` moved to the top."""
    top = next(card for card in cards if card.name == name)
    rest = (replace(card, copies=card.copies - (card is top)) for card in cards)
    return [*(card for card in rest if card.copies), replace(top, copies=1)]


def card_face(spec: GameSpec, kind: int, codes: Iterable[int] = (), note: str = "") -> Card:
    """The card of this `kind` in `spec`, with a `note`, and with the action `codes` as moves."""
    moves = tuple(spec.actions[code] for code in codes if code in spec.actions)
    return replace(spec.cards[kind], moves=moves, note=note or spec.cards[kind].note)


def card_faces(spec: GameSpec, kinds: Iterable[int], actions: Sequence[int] = ()) -> list[Card]:
    """The cards of these `kinds` in `spec`. Each one's moves are `actions` plus its kind."""
    return grouped(card_face(spec, kind, [action + kind for action in actions]) for kind in kinds)


def face_down(
    name: str, spec: GameSpec, kinds: Sequence[int], viewer: int | None, *, stack: bool = True
) -> Zone:
    """A zone whose cards are hidden from every seat.

    Args:
        name: The zone's name.
        spec: The `GameSpec` that describes the cards.
        kinds: The kind of each card in the zone.
        viewer: The seat that is looking. None sees every card.
        stack: Whether a picture shows only the last card.
    """
    if viewer is None:
        return Zone(name, [spec.cards[kind] for kind in kinds], stack=stack)
    return Zone(name, hidden=len(kinds), stack=stack)
