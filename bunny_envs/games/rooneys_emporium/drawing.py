"""The draw pile: Dolla cards, Misfortunes and reshuffles."""

from bunny_envs.engine import NO_CARD, emit, kernel, piles
from bunny_envs.games.rooneys_emporium.state import MAX_KINDS, Effect, Event, Phase, Setup, State


@kernel
def draw(state: State, setup: Setup, seat: int) -> int:
    """Draw until `to_draw` cards are in hand, or nothing is left; then return `NO_CARD`.

    A Misfortune that has a bunny to kill interrupts the draw, and is returned.
    """
    player = state.seats[seat]
    while state.to_draw > 0 and (state.deck.count > 0 or reshuffle(state, setup)):
        card = piles.take_top(state.deck)
        kind = setup.cards[card]
        if kind.effect == Effect.DOLLA:
            player.dolla += kind.amount
            piles.add(state.aside, card)
            emit(state, Event.DOLLA, seat, card=card)
        elif kind.effect == Effect.MISFORTUNE:
            emit(state, Event.MISFORTUNE, seat, card=card)
            if state.bunnies > 0:  # so never in the deal
                return card
            piles.add(state.aside, card)
        else:
            piles.add(player.hand, card)
            state.to_draw -= 1
            if state.phase != Phase.SET_UP:
                if not setup.forgets_reshuffles:
                    note_draw(state, seat, card)
                emit(state, Event.DRAW, seat, card=card, seen_by=1 << seat)

    # Discarded any sooner, a Dolla card could be reshuffled and drawn for ever.
    if state.aside.count > 0:
        piles.merge(state.aside, state.discards)
    state.to_draw = 0
    return NO_CARD


@kernel
def reshuffle(state: State, setup: Setup) -> bool:
    """Make a new draw pile of the discards and the Emporium's weapons, if there are any."""
    if state.discards.count + state.emporium.count == 0:
        return False
    piles.merge(state.emporium, state.discards)
    for page in range(0 if setup.forgets_reshuffles else state.players + 1):
        for card in range(setup.held_kinds):
            state.reshuffled[page, 0, card] = state.discards.of[card]
    piles.reshuffle(state.discards, state.deck, state.rng)
    emit(state, Event.RESHUFFLE, amount=state.deck.count)
    return True


@kernel
def note_draw(state: State, seat: int, card: int) -> None:
    """The drawer knows which card left the draw pile. To the others it may have been any."""
    ledger = state.reshuffled
    for page in range(state.players + 1):
        if page == seat + 1:
            ledger[page, 0, card] -= ledger[page, 0, card] > 0
        else:
            for other in range(MAX_KINDS):
                ledger[page, 0, other] -= ledger[page, 0, other] > 0
