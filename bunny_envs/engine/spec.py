"""What a game's options fix: its cards, its actions, its sizes and its stakes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Literal, Self

Tone = Literal["plain", "red", "orange", "yellow", "green", "blue", "purple"]
"""The colour of a card."""


class Worded(IntEnum):
    """Codes that are declared together with their words: `DRAW = 4, "{seat} draws {card}"`."""

    words: str

    def __new__(cls, code: int, words: str = "") -> Self:
        member = int.__new__(cls, code)
        member._value_, member.words = code, words
        return member

    @classmethod
    def wordings(cls) -> dict[int, str]:
        """The words of each member that has any."""
        return {member: member.words for member in cls if member.words}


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
    caution: str = ""  # why the viewer cannot play it now


class CardAction(str):
    """The name of an action that names a card. `Variant.action_cards` is made from these.

    Args:
        name: The action's name, such as "play Zeal".
        card: The card's place in `GameSpec.cards`.
    """

    card: int

    def __new__(cls, name: str, card: int = -1) -> "CardAction":
        action = super().__new__(cls, name)
        action.card = int(card)
        return action


@dataclass(frozen=True)
class GameSpec:
    """What a game's `make_spec` works out from its options. It never changes during play."""

    setup: Any
    """The game's setup record, which every kernel receives."""
    max_turns: int
    """The default of the option `max_turns`, at which `state.turns_left` starts."""
    actions: Mapping[int, str]
    """Each action code that this table can use, and its unique name or `CardAction`."""
    cards: Sequence[Card] = ()
    """Each kind of card. The census and events that name a card need this."""
    copies: Sequence[int] = ()
    """How many cards of each kind `census` must always find."""
    sizes: Mapping[str, int] = field(default_factory=dict)
    """Named lengths of axes, and named highest values, for the fields of the view."""
    teams: Sequence[Sequence[int]] | None = None
    """The seats of each partnership, such as `[(0, 2), (1, 3)]`. Partners get the same payoff."""
    payoff_range: tuple[float, float] | None = None
    """The worst and the best payoff, such as `(-13, 13)` in a game of points."""
