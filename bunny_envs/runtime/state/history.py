"""Observations as vectors, with a seat's latest events for the `history` encoder."""

from typing import Annotated

import numpy as np

from bunny_envs.engine.events import card_seen
from bunny_envs.engine.jit import address_of, clear, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Floats, Ints
from bunny_envs.engine.jit.log import LOG_LENGTH, Log
from bunny_envs.engine.play import steps_to
from bunny_envs.engine.records import Array, Int32, Record
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.program import write_view
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.store import Store, StoreDriver, log_address, program_of, state_at
from bunny_envs.runtime.state.variant import Variant

MAX_EVENT_KINDS = 128
HALF_AMOUNT = 4  # amounts have no bound, so `a` is written as a / (a + 4)
LEFT_OUT = 0  # no part but the kind starts there


class Parts(Record):
    """Where each part of one kind of event starts within the event's numbers."""

    kind: int
    seat: int
    target: int
    card: int
    other: int
    amount: int


class History(Record):
    start: Int32
    events: Int32
    width: Int32
    parts: Annotated[Array[Parts], MAX_EVENT_KINDS]


def event_parts(variant: Variant) -> dict[str, int]:
    """The length of each part of an event. A part that the game never words takes no room."""
    players, cards = variant.players, len(variant.game_spec.cards)
    lengths = {"seat": players, "target": players, "card": cards, "other": cards, "amount": 1}
    wordings = "".join(variant.game.events.values())
    used = {part: length for part, length in lengths.items() if f"{{{part}" in wordings}
    return {"kind": len(variant.game.events)} | used


def plan_history(variant: Variant, events: int) -> History:
    """Lay out that many events after the flat vector. Each tells what its wording tells."""
    if not all(0 <= kind < MAX_EVENT_KINDS for kind in variant.game.events):
        raise InputError(f"The kinds of event must be numbers below {MAX_EVENT_KINDS}.")
    history = History.new()
    history.start, history.events = variant.observation_size, events
    for part, length in event_parts(variant).items():
        for place, (kind, wording) in enumerate(variant.game.events.items()):
            if part == "kind":
                history.parts[kind].kind = place
            elif f"{{{part}" in wording:
                setattr(history.parts[kind], part, history.width)
        history.width += length
    return history


@kernel
def write_history(store: Store, history: History, row: int, viewer: int, out: Floats) -> None:
    clear(out[history.start :])
    mark_history(store, history, row, viewer, out)


@kernel
def mark_history(store: Store, history: History, row: int, viewer: int, out: Floats) -> None:
    """The newest event comes first. Seats count from the viewer; unseen cards stay zero."""
    state, log = state_at(store, row), Log.at(log_address(store, row))
    for age in range(min(history.events, log.count)):
        entry = log.entries[(log.count - 1 - age) % LOG_LENGTH]
        parts, start = history.parts[entry.kind], history.start + age * history.width
        out[start + parts.kind] = 1
        if entry.seat >= 0:
            _mark(out, start, parts.seat, steps_to(state, viewer, entry.seat))
        if entry.target >= 0:
            _mark(out, start, parts.target, steps_to(state, viewer, entry.target))
        _mark(out, start, parts.card, card_seen(entry, entry.card, viewer))
        _mark(out, start, parts.other, card_seen(entry, entry.other, viewer))
        if parts.amount != LEFT_OUT and entry.amount > 0:
            out[start + parts.amount] = entry.amount / (entry.amount + HALF_AMOUNT)


@kernel
def _mark(out: Floats, start: int, part: int, place: int) -> None:
    if part != LEFT_OUT and place >= 0:
        out[start + part + place] = 1


@kernel
def write_observation(store: Store, history: int, row: int, seat: int, out: Floats) -> None:
    """A seat's flat vector, then its events if `history` is the address of a `History`."""
    write_view(program_of(store), state_at(store, row), seat, address_of(out))
    if history:
        write_history(store, History.at(history), row, seat, out)


@StoreDriver
def encode_rows(address: int, history: int, rows: Ints, seats: Ints, out: FloatRows) -> None:
    for place in range(len(rows)):
        write_observation(Store.at(address), history, rows[place], seats[place], out[place])


class VectorEncoder:
    """Writes a seat's flat observation, followed by its latest `events` events."""

    def __init__(self, variant: Variant, events: int) -> None:
        if events:
            variant.game.require("events", purpose="the history encoder")
        self.variant = variant
        self.events = events
        self.history = plan_history(variant, events)
        self.history_address = address_of(self.history) if events else 0
        self.event_size = int(self.history.width)
        self._size = variant.observation_size + events * self.event_size

    @property
    def size(self) -> int:
        return self._size

    def check(self, states: States) -> None:
        """Refuse `states` that this cannot encode."""
        ours, theirs = self.variant, states.variant
        if not ours.same_layout(theirs):
            raise InputError(f"This encoder is for {ours}, not for another table ({theirs}).")
        if self.events:
            states.keep_log()

    def logged(self, positions: States) -> States:
        """These `positions`, if they have all the events that this encoder needs."""
        if self.events:
            positions.require_log(positions.all_rows)
        return positions

    def vectors(self, states: States, rows: np.ndarray, seats: np.ndarray | None) -> np.ndarray:
        """A new vector for these `rows` of `states`, as `seats` see them; None is the movers."""
        self.check(states)
        rows = states.rows(rows)
        seats = states.seats(seats, rows)
        if self.events:
            states.require_log(rows)
        out = np.empty((len(rows), self.size), np.float32)
        encode_rows.unchecked(states, self.history_address, rows, seats, out)
        return out
