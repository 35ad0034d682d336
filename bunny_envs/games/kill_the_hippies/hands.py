"""Cards moving between the draw pile, the hands and the discards, and who sees them."""

from bunny_envs.engine import emit, kernel, piles
from bunny_envs.engine.ledger import note_gain, note_loss, note_theft
from bunny_envs.games.kill_the_hippies.state import DECK, Event, Setup, State


@kernel
def draw(state: State, setup: Setup, seat: int, cards: int) -> None:
    """Draw as many of these as there are. An Event joins the chain, and is not replaced."""
    for _ in range(min(cards, state.deck.count + state.discards.count)):
        if state.deck.count == 0:
            reshuffle(state, setup)
        card = piles.take_top(state.deck)
        if card >= setup.held_kinds:
            state.chain.drawers[state.chain.count] = seat
            piles.put(state.chain, card)
            emit(state, Event.REVEAL, seat, card=card)
        else:
            piles.add(state.seats[seat].hand, card)
            emit(state, Event.DRAW, seat, card=card, seen_by=1 << seat)
            if state.reshuffled:  # until then nobody knows a card of the draw pile
                note_theft(state.ledger, seat, DECK, card, False)


@kernel
def reshuffle(state: State, setup: Setup) -> None:
    emit(state, Event.RESHUFFLE, amount=state.discards.count)
    for card in range(setup.held_kinds):
        note_gain(state.ledger, DECK, card, state.discards.of[card])
    piles.reshuffle(state.discards, state.deck, state.rng)
    state.reshuffled = True


@kernel
def give_up(state: State, seat: int, card: int) -> None:
    """Take a card out of a hand for all to see."""
    piles.remove(state.seats[seat].hand, card)
    note_loss(state.ledger, seat, card)


@kernel
def discard(state: State, seat: int, card: int) -> None:
    give_up(state, seat, card)
    piles.add(state.discards, card)
    emit(state, Event.DISCARD, seat, card=card)


@kernel
def discard_at_random(state: State, seat: int, cards: int) -> None:
    hand = state.seats[seat].hand
    for _ in range(min(cards, hand.count)):
        discard(state, seat, piles.random_card(hand, state.rng))


@kernel
def owe_discards(state: State, seat: int, cards: int) -> None:
    """The seat must discard this many cards of its choice, or all that it has."""
    state.seats[seat].owes = min(cards, state.seats[seat].hand.count)


@kernel
def steal(state: State, thief: int, victim: int, cards: int) -> None:
    hand = state.seats[victim].hand
    for _ in range(min(cards, hand.count)):
        card = piles.random_card(hand, state.rng)
        piles.move(hand, state.seats[thief].hand, card)
        note_theft(state.ledger, thief, victim, card, True)
        emit(state, Event.STEAL, thief, victim, card, seen_by=1 << thief | 1 << victim)


@kernel
def recover(state: State, seat: int, relic: int) -> None:
    piles.move(state.discards, state.seats[seat].hand, relic)
    note_gain(state.ledger, seat, relic)
    emit(state, Event.RECOVER, seat, card=relic)
