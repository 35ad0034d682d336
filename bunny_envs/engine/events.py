"""The optional log of what happened, kept outside the state."""

import re
from collections.abc import Mapping, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

from bunny_envs.engine.jit import kernel
from bunny_envs.engine.jit.log import LOG_LENGTH, Entry, Log, next_entry
from bunny_envs.engine.piles import NO_CARD, UNKNOWN
from bunny_envs.engine.play import NOBODY, BaseState

EVERYONE = -1

_SEAT = re.compile(r"(?<!\{)\{(seat|target)\}('s)?")
_VERB = re.compile(r" ([a-z]+s)\b")
_SECOND_VERB = re.compile(r" and [a-z]+s\b")
_IRREGULAR = {
    "is": "are",
    "was": "were",
    "has": "have",
    "dies": "die",
    "ties": "tie",
    "lies": "lie",
}


@kernel
def emit(
    state: BaseState,
    kind: int,
    seat: int = NOBODY,
    target: int = NOBODY,
    card: int = NO_CARD,
    other: int = NO_CARD,
    amount: int = 0,
    seen_by: int = EVERYONE,
) -> None:
    """Log an event, if a log is attached.

    Everyone learns that the event happened, so a pass in a reaction window emits nothing.

    Args:
        state: The game's state.
        kind: The kind of event, which is a key of `Game.events`.
        seat: The seat that acts.
        target: The seat that is acted on.
        card: The card concerned.
        other: A second card.
        amount: A number, such as a count of cards.
        seen_by: Who sees the cards, with one bit for each seat, as in `1 << seat`.
    """
    if state.log == 0:
        return
    entry = next_entry(state.log)
    entry.kind = kind
    entry.seat = seat
    entry.target = target
    entry.card = card
    entry.other = other
    entry.amount = amount
    entry.seen_by = seen_by


@kernel
def card_seen(entry: Entry, card: int, viewer: int) -> int:
    """One of an entry's cards as the viewer saw it."""
    return card if card == NO_CARD or entry.seen_by >> viewer & 1 else UNKNOWN


@kernel
def scrub(log: Log, viewer: int) -> None:
    """Erase the cards that the viewer did not see."""
    for place in range(min(log.count, LOG_LENGTH)):
        entry = log.entries[place]
        entry.card = card_seen(entry, entry.card, viewer)
        entry.other = card_seen(entry, entry.other, viewer)


class SeenEvent(NamedTuple):
    """An event as one viewer saw it. `number` counts the game's events from 0."""

    number: int
    kind: int
    seat: int
    target: int
    card: int
    other: int
    amount: int


def read_log(log: Log, viewer: int | None, since: int = 0) -> list[SeenEvent]:
    """The events still in the log from number `since` on. A viewer of None sees every card."""
    events = []
    entries: Any = log.entries
    count, names = int(log.count), entries.dtype.names
    for number in range(max(since, count - LOG_LENGTH, 0), count):
        # NumPy is far slower at reading a record's fields one by one.
        fields = zip(names, entries[number % LOG_LENGTH].item(), strict=True)
        entry: Any = SimpleNamespace(**dict(fields))
        cards = [int(entry.card), int(entry.other)]
        if viewer is not None:
            cards = [card_seen(entry, card, viewer) for card in cards]
        kind, seat, target = int(entry.kind), int(entry.seat), int(entry.target)
        events.append(SeenEvent(number, kind, seat, target, cards[0], cards[1], int(entry.amount)))
    return events


def seat_name(seat: int) -> str:
    """The name that PettingZoo gives to `seat`: `player_0` and so on."""
    return "nobody" if seat == NOBODY else f"player_{seat}"


def word_event(
    event: SeenEvent, templates: Mapping[int, str], cards: Sequence[str], viewer: int | None = None
) -> str:
    """Fill in `{seat}`, `{target}`, `{card}`, `{other}`, `{amount}` and its plural `{s}`."""
    card, other = (cards[c] if c >= 0 else "a card" for c in (event.card, event.other))
    words = {"card": card, "other": other, "amount": event.amount, "s": "s" * (event.amount != 1)}
    return say(templates[event.kind], viewer, event.seat, event.target, **words)


def say(wording: str, viewer: int | None, seat: int, target: int = NOBODY, **words: object) -> str:
    """Fill in a wording, calling the viewer "you" wherever the grammar is plain to see."""
    seats = {"seat": seat, "target": target}
    opens = wording.startswith("{seat} ")
    verb = _VERB.match(wording, len("{seat}")) if opens else None
    if verb and seat == viewer and not _SECOND_VERB.search(wording):
        wording = f"You {_plain_verb(verb[1])}{wording[verb.end() :]}"

    def person(found: re.Match[str]) -> str:
        own = seats[found[1]] == viewer
        if opens and found[1] == "target" and target == seat != NOBODY:
            if found[2]:
                return "your own" if own else "their own"
            return "yourself" if own else "themselves"
        if own and found[2]:
            return "your" if found.start() else "Your"
        is_subject = not found.start() or _VERB.match(found.string, found.end())
        return "you" if own and not is_subject else found[0]

    return _SEAT.sub(person, wording).format(
        seat=seat_name(seat), target=seat_name(target), **words
    )


def _plain_verb(verb: str) -> str:
    """The form of a verb that follows "you": `play` for `plays`."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if verb.endswith("ies"):
        return verb.removesuffix("ies") + "y"
    return verb[:-2] if verb.endswith(("sses", "shes", "ches", "xes", "oes")) else verb[:-1]
