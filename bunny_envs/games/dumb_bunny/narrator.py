"""Dumb Bunny's moves, events and ending, in words for people."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from bunny_envs.engine import GameSpec
from bunny_envs.engine.events import SeenEvent, say
from bunny_envs.engine.narrator import Account, Narrator, counted, listed, spelt, whom
from bunny_envs.games.dumb_bunny.rules import holds_cards
from bunny_envs.games.dumb_bunny.state import (
    CARDS_TO_CLEAR,
    MAX_COPIES,
    Action,
    Event,
    Phase,
    Rank,
    State,
)
from bunny_envs.games.dumb_bunny.wording import EVENTS, RANK_NAMES


class DumbBunnyNarrator(Narrator):
    def label(self, state: State, spec: GameSpec, code: int) -> str:
        if code == Action.PICK_UP:
            return f"Pick up the pile of {counted(state.pile.count, 'card')}"
        if code == Action.FLIP:
            return "Flip a face-down card"
        if code < Action.PLAY:
            card = _cards(code - Action.TABLE)
            return f"Lay {card} face up" if state.phase == Phase.LAYING else f"Take back {card}"
        rank, extra = divmod(code - Action.PLAY, MAX_COPIES)
        clears = rank == Rank.TEN or extra + 1 >= CARDS_TO_CLEAR
        return f"Play {_cards(rank, extra + 1)}" + " and clear the pile" * clears

    def wording(self, events: Account, spec: GameSpec) -> str:
        event = events[-1]
        if event.kind == Event.PLAY:
            return "{seat} plays " + _cards(event.card, event.amount)
        if event.kind == Event.PICK_UP and len(events) > 1:
            before = events[-2]
            if before.kind == Event.FLIP and before.seat == event.seat:
                return "{seat} picks up {amount} card{s}, as the flipped card does not fit"
        if event.card < 0:
            return ""
        return EVENTS[Event(event.kind)].replace("{card}", _cards(event.card))

    def piled(self, events: Sequence[SeenEvent], spec: GameSpec) -> Mapping[str, Sequence[int]]:
        pairs = pairwise(events)
        return {"Cleared": [play.card for play, then in pairs if then.kind == Event.CLEAR]}

    def verdict(self, state: State, spec: GameSpec, viewer: int | None) -> str:
        holders = [seat for seat in range(state.players) if holds_cards(state.seats[seat])]
        if state.stalled:
            names = listed(whom(seat, viewer) for seat in holders)
            return f"The turn limit was reached, so all who still hold cards lose: {names}."
        return say("{seat} is the Dumb Bunny: the last player left with cards.", viewer, holders[0])


def _cards(rank: int, copies: int = 1) -> str:
    """`an 8`, `two Kings`."""
    name = Rank(rank).name.title() if rank >= Rank.JACK else RANK_NAMES[rank]
    if copies > 1:
        return f"{spelt(copies)} {name}s"
    return f"{'an' if rank in (Rank.EIGHT, Rank.ACE) else 'a'} {name}"
