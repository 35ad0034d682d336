"""The rules of Dumb Bunny."""

from bunny_envs.engine import (
    Moves,
    Tally,
    allow,
    allow_held,
    allow_if,
    emit,
    kernel,
    loser_payoff,
    nonzero,
    piles,
    seat_after,
    stall,
)
from bunny_envs.engine.ledger import note_gain, note_loss
from bunny_envs.games.dumb_bunny.state import (
    CARDS_TO_CLEAR,
    MAX_COPIES,
    RANK_SLOTS,
    RANKS,
    SUITS,
    Action,
    Event,
    Phase,
    Rank,
    Ranks,
    Seat,
    Setup,
    State,
)


@kernel
def deal(state: State, setup: Setup) -> None:
    for rank in range(RANKS):
        piles.put_copies(state.deck, rank, setup.copies[rank])
    piles.shuffle(state.deck, state.rng)
    for seat in range(state.players):
        for _ in range(setup.table_cards):
            piles.put(state.seats[seat].face_down, piles.take_top(state.deck))
        for _ in range(setup.table_cards + setup.hand_cards):
            piles.add(state.seats[seat].hand, piles.take_top(state.deck))
    state.holders = state.players


@kernel
def fits(state: State, setup: Setup, rank: int) -> bool:
    return fitting_ranks(state, setup) >> rank & 1 == 1


@kernel
def fitting_ranks(state: State, setup: Setup) -> int:
    """The ranks that may be played now, as a set with one bit for each."""
    wild = 1 << Rank.TWO | 1 << Rank.EIGHT | setup.tens_always << Rank.TEN
    return wild | -1 << state.to_beat


@kernel
def playable_cards(player: Seat) -> Ranks:
    """The hand while it lasts, and then the face-up cards."""
    return player.hand if player.hand.count > 0 else player.face_up


@kernel
def play_code(rank: int, copies: int) -> int:
    return Action.PLAY + rank * MAX_COPIES + copies - 1


@kernel
def legal(state: State, setup: Setup, moves: Moves) -> None:
    player = state.seats[state.mover]
    if state.phase != Phase.PLAYING:
        choices = player.hand if state.phase == Phase.LAYING else player.face_up
        allow_held(moves, Action.TABLE, choices, 0, RANKS)
        return

    cards = playable_cards(player)
    if cards.count == 0:
        allow(moves, Action.FLIP)
    else:
        allow_plays(state, setup, cards, moves)
    if moves.count == 0 or (setup.voluntary_pickup and state.pile.count > 0):
        allow(moves, Action.PICK_UP)


@kernel
def allow_plays(state: State, setup: Setup, cards: Ranks, moves: Moves) -> None:
    for rank in nonzero(cards.of, 0, RANKS, fitting_ranks(state, setup)):
        held = cards.of[rank]
        allow(moves, play_code(rank, 1))
        for copies in range(2, SUITS + 1):  # with no branch, as more need a second deck
            allow_if(moves, held >= copies, play_code(rank, copies))
        for copies in range(SUITS + 1, held + 1):
            allow(moves, play_code(rank, copies))


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    seat = state.mover
    if code >= Action.PLAY:
        rank, extra_copies = divmod(code - Action.PLAY, MAX_COPIES)
        play(state, setup, seat, rank, extra_copies + 1)
    elif code == Action.FLIP:
        flip(state, setup, seat)
    elif code == Action.PICK_UP:
        pick_up(state, setup, seat)
    elif state.phase == Phase.LAYING:
        lay_face_up(state, setup, seat, code - Action.TABLE)
    else:
        take_table_card(state, setup, seat, code - Action.TABLE)


@kernel
def lay_face_up(state: State, setup: Setup, seat: int, rank: int) -> None:
    player = state.seats[seat]
    piles.move(player.hand, player.face_up, rank)
    emit(state, Event.LAY, seat, card=rank, seen_by=1 << seat)
    if player.face_up.count == setup.table_cards:
        state.mover = seat_after(state, seat)
        if state.mover == 0:
            turn_starter(state)


@kernel
def turn_starter(state: State) -> None:
    starter = piles.take_top(state.deck)
    piles.add(state.pile, starter)
    state.to_beat = state.top_card = starter  # a starter 10 clears nothing
    state.phase = Phase.PLAYING
    emit(state, Event.START, card=starter)


@kernel
def play(state: State, setup: Setup, seat: int, rank: int, copies: int) -> None:
    player = state.seats[seat]
    piles.remove(playable_cards(player), rank, copies)
    note_loss(state.ledger, seat, rank, copies)
    emit(state, Event.PLAY, seat, card=rank, amount=copies)
    land_on_pile(state, setup, seat, rank, copies)


@kernel
def flip(state: State, setup: Setup, seat: int) -> None:
    rank = piles.take_top(state.seats[seat].face_down)
    emit(state, Event.FLIP, seat, card=rank)
    if fits(state, setup, rank):
        land_on_pile(state, setup, seat, rank, 1)
    else:
        piles.add(state.pile, rank)
        take_pile(state, seat)
        end_turn(state, setup, seat, again=False)


@kernel
def land_on_pile(state: State, setup: Setup, seat: int, rank: int, copies: int) -> None:
    mirrors = rank == Rank.EIGHT and state.pile.count > 0
    if not mirrors:
        state.to_beat = rank
    state.top_card = rank
    piles.add(state.pile, rank, copies)

    clears = rank == Rank.TEN or copies >= CARDS_TO_CLEAR
    if clears:
        emit(state, Event.CLEAR, seat, amount=state.pile.count)
        move_pile(state, state.cleared)

    hand = state.seats[seat].hand
    while hand.count < setup.hand_cards and state.deck.count > 0:
        piles.add(hand, piles.take_top(state.deck))
    end_turn(state, setup, seat, again=clears)


@kernel
def pick_up(state: State, setup: Setup, seat: int) -> None:
    owes_card = setup.pickup_takes_table_card and is_stuck_on_face_up(state, setup, seat)
    take_pile(state, seat)
    if owes_card:
        state.phase = Phase.TAKING
    else:
        end_turn(state, setup, seat, again=False)


@kernel
def is_stuck_on_face_up(state: State, setup: Setup, seat: int) -> bool:
    player = state.seats[seat]
    stuck = player.hand.count == 0 and player.face_up.count > 0
    for rank in nonzero(player.face_up.of, 0, RANKS):
        if fits(state, setup, rank):
            stuck = False
    return stuck


@kernel
def take_table_card(state: State, setup: Setup, seat: int, rank: int) -> None:
    piles.move(state.seats[seat].face_up, state.seats[seat].hand, rank)
    note_gain(state.ledger, seat, rank)
    emit(state, Event.TAKE, seat, card=rank)
    state.phase = Phase.PLAYING
    end_turn(state, setup, seat, again=False)


@kernel
def take_pile(state: State, seat: int) -> None:
    emit(state, Event.PICK_UP, seat, amount=state.pile.count)
    for rank in range(RANK_SLOTS):
        note_gain(state.ledger, seat, rank, state.pile.of[rank])
    move_pile(state, state.seats[seat].hand)


@kernel
def move_pile(state: State, target: Ranks) -> None:
    piles.merge(state.pile, target)
    state.to_beat = state.top_card = Rank.TWO


@kernel
def cards_held(player: Seat) -> int:
    return player.hand.count + player.face_up.count + player.face_down.count


@kernel
def holds_cards(player: Seat) -> bool:
    return cards_held(player) > 0


@kernel
def end_turn(state: State, setup: Setup, seat: int, again: bool) -> None:
    state.turns_left -= 1
    went_out = not holds_cards(state.seats[seat])
    if went_out:
        state.holders -= 1
        emit(state, Event.OUT, seat)

    if state.holders == 1 or (state.turns_left == 0 and setup.counts_at_limit):
        state.over = True
    elif state.turns_left == 0:
        stall(state)
    elif went_out or not again:
        state.mover = seat_after(state, seat)
        while not holds_cards(state.seats[state.mover]):
            state.mover = seat_after(state, state.mover)


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    return loser_payoff(state, holds_cards(state.seats[seat]))


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_pile(tally, state.deck)
    piles.tally_hand(tally, state.pile)
    piles.tally_hand(tally, state.cleared)
    for seat in range(state.players):
        piles.tally_hand(tally, state.seats[seat].hand)
        piles.tally_hand(tally, state.seats[seat].face_up)
        piles.tally_pile(tally, state.seats[seat].face_down)
