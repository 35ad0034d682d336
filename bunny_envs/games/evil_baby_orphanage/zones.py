"""Moving cards among the decks, the Time Stream, hands and Orphanages."""

from bunny_envs.engine import NO_CARD, Tally, clear, copy, emit, kernel, nonzero, piles
from bunny_envs.games.evil_baby_orphanage.state import (
    HAND_SIZE,
    KIND_BITS,
    NOWHERE,
    STREAM,
    STREAM_SIZE,
    SYMBOLS,
    Effect,
    Event,
    Face,
    Line,
    Mark,
    Setup,
    State,
    Step,
    Totals,
    Type,
)

_USUAL_LINE = 16  # cards


@kernel
def kind_at(line: Line, place: int) -> int:
    return line.cards[place] & KIND_BITS


@kernel
def acting_place(line: Line) -> int:
    """Where the acting baby stands in this line, or NOWHERE."""
    for place in range(line.count):
        if line.cards[place] & Mark.ACTING:
            return place
    return NOWHERE


@kernel
def unmark(state: State, marks: int) -> None:
    """Take these marks off every card."""
    for seat in range(state.players):
        _unmark_first(state.lines[seat], state.lines[seat].count, marks)
    _unmark_first(state.lines[STREAM], state.lines[STREAM].count, marks)
    _unmark_first(state.baby_deck, state.buried, marks)


@kernel
def _unmark_first(line: Line, cards: int, marks: int) -> None:
    for place in range(_USUAL_LINE):  # no later card has a mark, and a fixed length is faster
        line.cards[place] &= ~marks
    for place in range(_USUAL_LINE, cards):
        line.cards[place] &= ~marks


@kernel
def recount(state: State, setup: Setup, seat: int) -> None:
    """Add up an Orphanage again, after any change to its babies or toys."""
    player, line = state.seats[seat], state.lines[seat]
    totals = player.totals
    clear(totals)
    totals.hand_size = HAND_SIZE
    bonus = 0
    for place in range(line.count):
        baby = setup.faces[kind_at(line, place)]
        totals.housed[kind_at(line, place) - setup.nanny_kinds] += 1
        totals.mischief += baby.mischief
        totals.spoils_toys |= baby.effect == Effect.SPOILS_TOYS
        bonus += baby.amount * (baby.effect == Effect.BAD_TOY_BONUS)
        for symbol in range(SYMBOLS):
            totals.symbols[symbol] += baby.symbols[symbol]
    for kind in nonzero(player.toys.of, 0, setup.toy_kinds):
        _count_toy(totals, setup.faces[kind], player.toys.of[kind])
    if player.machine != NO_CARD:
        totals.housed[player.machine - setup.nanny_kinds] += 1
        _count_toy(totals, setup.faces[player.machine], 1)
    totals.mischief += bonus * totals.bad_toys


@kernel
def _count_toy(totals: Totals, toy: Face, copies: int) -> None:
    totals.good_toys += copies * toy.good
    totals.bad_toys += copies * is_bad_toy(totals, toy)
    totals.supervises_leftmost |= toy.effect == Effect.SUPERVISE_LEFTMOST
    if toy.effect == Effect.HAND_SIZE:
        totals.hand_size = max(totals.hand_size, toy.amount)


@kernel
def is_bad_toy(totals: Totals, toy: Face) -> bool:
    return toy.bad or (toy.good and totals.spoils_toys)


@kernel
def draw(state: State, seat: int, wanted: int) -> int:
    """Draw that many Nanny cards, or as many as there are. Returns how many."""
    player = state.seats[seat]
    cards = min(wanted, state.nanny_deck.count + state.spent.count)
    for _ in range(cards):
        if state.nanny_deck.count == 0:
            reshuffle(state)
        card = piles.take_top(state.nanny_deck)
        piles.add(player.hand, card)
        if state.recycled.count > 0:
            piles.add(player.drawn, card)
    return cards


@kernel
def draw_aloud(state: State, seat: int, wanted: int) -> None:
    cards = draw(state, seat, wanted)
    if cards > 0:
        emit(state, Event.DRAW, seat, amount=cards)


@kernel
def reshuffle(state: State) -> None:
    emit(state, Event.RESHUFFLE, amount=state.spent.count)
    copy(state.recycled, state.spent)
    piles.reshuffle(state.spent, state.nanny_deck, state.rng)
    for seat in range(state.players):
        clear(state.seats[seat].drawn)


@kernel
def discard(state: State, seat: int, card: int) -> None:
    """From a hand to the Spent Pile."""
    piles.move(state.seats[seat].hand, state.spent, card)


@kernel
def take_from_baby_deck(state: State) -> int:
    card = piles.take_top(state.baby_deck)
    state.buried = min(state.buried, state.baby_deck.count)
    return card


@kernel
def bury(state: State, card: int) -> None:
    """Put a card under the Baby Deck."""
    piles.put_at(state.baby_deck, 0, card)
    state.buried += 1
    emit(state, Event.BURY, card=card & KIND_BITS)


@kernel
def refill_stream(state: State) -> None:
    stream = state.lines[STREAM]
    while stream.count < STREAM_SIZE and state.baby_deck.count > 0:
        card = take_from_baby_deck(state)
        piles.put(stream, card)
        emit(state, Event.REVEAL, card=card & KIND_BITS)


@kernel
def receive(state: State, setup: Setup, seat: int, card: int) -> None:
    """A card comes to an Orphanage. A baby then waits for its end, a second machine for a home."""
    player = state.seats[seat]
    kind = card & KIND_BITS
    if setup.faces[kind].type == Type.BABY:
        player.arriving = card
        state.arrivals += 1
        return
    if setup.faces[kind].type == Type.TOY:
        piles.add(player.toys, kind)
    elif player.machine == NO_CARD:
        player.machine = kind
    else:
        state.spare_machine = kind
        state.spare_holder = seat
    recount(state, setup, seat)


@kernel
def join_line(state: State, setup: Setup, seat: int, on_left: bool) -> None:
    """Put a seat's arriving baby on one end of its line."""
    player, line = state.seats[seat], state.lines[seat]
    baby = player.arriving
    if on_left and seat == state.turn and state.step == Step.SUPERVISE:
        baby |= Mark.RESOLVED  # the walk has already passed that end
    piles.put_at(line, 0 if on_left else line.count, baby)
    player.arriving = NO_CARD
    state.arrivals -= 1
    recount(state, setup, seat)


@kernel
def leave_line(state: State, setup: Setup, seat: int, place: int) -> int:
    baby = piles.take_at(state.lines[seat], place)
    recount(state, setup, seat)
    return baby


@kernel
def lose_toy(state: State, setup: Setup, seat: int, kind: int) -> None:
    """Take a toy or the Time Machine out of an Orphanage."""
    player = state.seats[seat]
    if kind == player.machine:
        player.machine = NO_CARD
    else:
        piles.remove(player.toys, kind)
    recount(state, setup, seat)


@kernel
def spend_toy(state: State, setup: Setup, seat: int, kind: int) -> None:
    emit(state, Event.SPEND, seat, card=kind)
    lose_toy(state, setup, seat, kind)
    if setup.faces[kind].type == Type.TIME_MACHINE:
        state.machine_spent = True
        bury(state, kind)
        refill_stream(state)
    else:
        piles.add(state.spent, kind)


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_pile(tally, state.nanny_deck)
    piles.tally_hand(tally, state.spent)
    piles.tally_pile(tally, state.baby_deck)
    piles.tally_pile(tally, state.lines[STREAM])
    piles.tally_card(tally, state.spare_machine)
    for seat in range(state.players):
        player = state.seats[seat]
        piles.tally_hand(tally, player.hand)
        piles.tally_hand(tally, player.toys)
        piles.tally_pile(tally, state.lines[seat])
        piles.tally_card(tally, player.machine)
        piles.tally_card(tally, player.arriving)
