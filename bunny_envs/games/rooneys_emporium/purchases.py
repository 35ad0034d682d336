"""What everybody knows of the weapons that a seat has bought, as lower bounds by kind.

In v0 one is forgotten as soon as a card of its kind is flipped. v1 follows it from the hand through
the Run, so a flip that comes too soon to be the bought card does not make anybody forget.
"""

from bunny_envs.engine import kernel
from bunny_envs.engine.ledger import note_gain, note_loss
from bunny_envs.games.rooneys_emporium.state import RUN_CARDS, Setup, State

TOP, BOTTOM = range(RUN_CARDS)


@kernel
def note_purchase(state: State, setup: Setup, card: int) -> None:
    note_gain(state.bought, state.turn, card)
    if setup.follows_purchases:
        note_gain(state.behind, state.turn, card)
        recount(state)


@kernel
def note_cut(state: State, setup: Setup, card: int) -> None:
    if card >= setup.weapons:
        return
    note_loss(state.bought, state.turn, card)
    if is_followed(state):
        note_loss(state.behind, state.turn, card)
        recount(state)


@kernel
def note_lay(state: State, slot: int) -> None:
    """Any one card of the hand may now be in this slot of the Run."""
    if is_followed(state):
        seat = state.turn
        for passed in range(slot, RUN_CARDS):
            for card in range(state.behind.shape[2]):
                state.behind[passed, seat, card] -= state.behind[passed, seat, card] > 0
        recount(state)


@kernel
def note_flip(state: State, setup: Setup, card: int) -> None:
    """The Top Run was this card, and the Bottom Run moves up."""
    seat = state.turn
    if card < setup.weapons:
        note_loss(state.bought, seat, card)
    if is_followed(state):
        if card < setup.weapons:
            known = max(state.bought[0, seat, card], state.behind[TOP, seat, card])
            state.bought[0, seat, card] = known
        for other in range(state.behind.shape[2]):
            state.behind[TOP, seat, other] = state.behind[BOTTOM, seat, other]
        recount(state)


@kernel
def is_followed(state: State) -> bool:
    """Whether the seat on turn has a bought weapon that cannot yet be its Top Run. Never in v0."""
    return state.seats[state.turn].behind[TOP] > 0


@kernel
def recount(state: State) -> None:
    for slot in range(RUN_CARDS):
        total = 0
        for card in range(state.behind.shape[2]):
            total += state.behind[slot, state.turn, card]
        state.seats[state.turn].behind[slot] = total


@kernel
def known_behind(state: State, slot: int, seat: int, card: int) -> int:
    """The bought copies of a weapon that cannot have reached this slot. Slot 2 is the hand."""
    is_known = slot < RUN_CARDS and state.seats[seat].behind[slot] > 0
    return state.behind[slot, seat, card] if is_known else 0
