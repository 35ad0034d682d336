"""The rules of Badass Bunnies. The mover is always the seat whose turn it is."""

from bunny_envs.engine import (
    NO_CARD,
    Moves,
    Tally,
    allow,
    allow_if,
    clear,
    emit,
    kernel,
    piles,
    seat_after,
    stall,
)
from bunny_envs.engine.ledger import PUBLIC
from bunny_envs.games.badass_bunnies import memory
from bunny_envs.games.badass_bunnies.state import (
    AT_START,
    BUNNIES,
    CARROTS,
    COST,
    FOR_SALE,
    FOXES_TO_BUST,
    KINDS,
    SLEEPERS_TO_GIVE,
    SLEEPERS_TO_GIVE_OWN,
    Action,
    Event,
    Kind,
    Phase,
    Setup,
    State,
)


@kernel
def deal(state: State, setup: Setup) -> None:
    state.spare_sleepers = setup.copies[Kind.SLEEPING_FOX]
    for card in range(KINDS):
        piles.add(state.supply, card, setup.copies[card])
        for seat in range(state.players):
            take_from_supply(state, seat, card, AT_START[card])
    start_turn(state, setup)


@kernel
def legal(state: State, setup: Setup, moves: Moves) -> None:
    if state.phase == Phase.REVEALING:
        allow(moves, Action.REVEAL)
        allow(moves, Action.STOP)
    elif state.phase == Phase.BUYING:
        allow(moves, Action.STOP_BUYING)
        for card in range(FOR_SALE):
            allow_if(moves, can_buy(state, card), Action.BUY + card)
    elif state.phase == Phase.STEALING:
        allow(moves, Action.STOP_STEALING)
        for steps in range(1, state.players):
            allow_if(moves, can_rob(state, steps), Action.STEAL + steps - 1)
    else:
        for steps in range(1, state.players):
            allow(moves, Action.GIVE + steps - 1)


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    if code == Action.REVEAL:
        reveal_top_card(state, setup)
    elif code == Action.STOP:
        stop_revealing(state, Event.STOP)
    elif code == Action.STOP_STEALING:
        state.turn.steals = 0
        offer_purchase(state)
    elif code == Action.STOP_BUYING:
        state.phase = Phase.DONE
    elif code < Action.STEAL:
        buy(state, code - Action.BUY)
    elif code < Action.GIVE:
        steal(state, setup, seat_after(state, state.mover, code - Action.STEAL + 1))
    else:
        give_fox(state, seat_after(state, state.mover, code - Action.GIVE + 1))

    # A deck of one card, or of none, makes a whole turn with no decision.
    while state.phase == Phase.DONE and not state.over:
        end_turn(state, setup)
        if not state.over:
            start_turn(state, setup)


@kernel
def start_turn(state: State, setup: Setup) -> None:
    deck = state.seats[state.mover].deck
    if deck.count == 0:
        state.phase = Phase.DONE
        return
    state.phase = Phase.REVEALING
    state.top_card = piles.random_card(deck, state.rng)
    reveal_top_card(state, setup)  # the first card is no choice


@kernel
def reveal_top_card(state: State, setup: Setup) -> None:
    seat, card, turn = state.mover, state.top_card, state.turn
    deck = state.seats[seat].deck
    piles.move(deck, turn.row, card)
    memory.learn(state, setup, PUBLIC, card, turn.row.of[card])
    emit(state, Event.REVEAL, seat, card=card)

    turn.bunnies += BUNNIES[card]
    turn.carrots += CARROTS[card]
    turn.free_guns += card == Kind.GUN
    if card == Kind.NASTY_FOX:
        if turn.free_guns > 0:
            turn.free_guns -= 1
            emit(state, Event.COVER, seat)
        else:
            turn.live_foxes += 1

    if turn.live_foxes == FOXES_TO_BUST:
        bust(state)
    elif deck.count == 0:
        stop_revealing(state, Event.RUN_OUT)
    else:
        state.top_card = piles.random_card(deck, state.rng)
        if memory.is_scouting(state):
            peek(state, setup)
            emit(state, Event.PEEK, seat, card=state.top_card, seen_by=1 << seat)


@kernel
def peek(state: State, setup: Setup) -> None:
    memory.learn(state, setup, state.mover, state.top_card, state.turn.row.of[state.top_card] + 1)


@kernel
def bust(state: State) -> None:
    player = state.seats[state.mover]
    state.top_card = NO_CARD
    state.turn.carrots = 0
    state.spare_sleepers -= 1
    player.sleeping_foxes += 1
    emit(state, Event.BUST, state.mover, card=Kind.SLEEPING_FOX)
    needed = SLEEPERS_TO_GIVE if state.supply.of[Kind.NASTY_FOX] > 0 else SLEEPERS_TO_GIVE_OWN
    state.phase = Phase.GIVING if player.sleeping_foxes >= needed else Phase.DONE


@kernel
def give_fox(state: State, receiver: int) -> None:
    giver = state.mover
    state.spare_sleepers += state.seats[giver].sleeping_foxes
    state.seats[giver].sleeping_foxes = 0
    if state.supply.of[Kind.NASTY_FOX] > 0:
        take_from_supply(state, receiver, Kind.NASTY_FOX, 1)
        emit(state, Event.GIVE, giver, receiver)
    else:
        piles.remove(state.turn.row, Kind.NASTY_FOX)
        memory.learn_of_loss(state, giver, Kind.NASTY_FOX)
        gain(state, receiver, Kind.NASTY_FOX, 1)
        emit(state, Event.GIVE_OWN, giver, receiver)
    state.phase = Phase.DONE


@kernel
def stop_revealing(state: State, why: int) -> None:
    turn = state.turn
    state.top_card = NO_CARD
    emit(state, why, state.mover, amount=turn.carrots)
    babies = min(turn.row.of[Kind.IN_LOVE], state.supply.of[Kind.BABY])
    if babies > 0:
        take_from_supply(state, state.mover, Kind.BABY, babies)
        emit(state, Event.BABIES, state.mover, amount=babies)
    turn.steals = turn.row.of[Kind.STEALING]
    offer_theft(state)


@kernel
def can_rob(state: State, steps: int) -> bool:
    return state.seats[seat_after(state, state.mover, steps)].deck.count > 0


@kernel
def offer_theft(state: State) -> None:
    if state.turn.steals > 0:
        for steps in range(1, state.players):
            if can_rob(state, steps):
                state.phase = Phase.STEALING
                return
        state.turn.steals = 0
    offer_purchase(state)


@kernel
def steal(state: State, setup: Setup, victim: int) -> None:
    thief = state.mover
    card = piles.random_card(state.seats[victim].deck, state.rng)
    piles.move(state.seats[victim].deck, state.seats[thief].deck, card)
    memory.learn_of_theft(state, setup, victim, card)
    emit(state, Event.STEAL, thief, victim, card, seen_by=1 << thief)
    state.turn.steals -= 1
    offer_theft(state)


@kernel
def can_buy(state: State, card: int) -> bool:
    return bool((state.supply.of[card] > 0) & (state.turn.carrots >= COST[card]))


@kernel
def offer_purchase(state: State) -> None:
    affordable = False
    for card in range(FOR_SALE):
        affordable |= can_buy(state, card)
    state.phase = Phase.BUYING if affordable else Phase.DONE


@kernel
def buy(state: State, card: int) -> None:
    state.turn.carrots -= COST[card]
    take_from_supply(state, state.mover, card, 1)
    emit(state, Event.BUY, state.mover, card=card)
    offer_purchase(state)


@kernel
def take_from_supply(state: State, seat: int, card: int, copies: int) -> None:
    piles.remove(state.supply, card, copies)
    gain(state, seat, card, copies)


@kernel
def gain(state: State, seat: int, card: int, copies: int) -> None:
    """Cards go into a deck while everyone looks on."""
    piles.add(state.seats[seat].deck, card, copies)
    memory.learn_of_gain(state, seat, card, copies)


@kernel
def end_turn(state: State, setup: Setup) -> None:
    seat, turn = state.mover, state.turn
    player = state.seats[seat]
    forfeited = setup.bust_scores_zero and turn.live_foxes == FOXES_TO_BUST
    player.score = 0 if forfeited else turn.bunnies
    emit(state, Event.SCORE, seat, amount=player.score)
    if player.score >= setup.target:
        if state.best == 0:
            emit(state, Event.LAST_ROUND, seat)
        state.best = max(state.best, player.score)

    piles.merge(turn.row, player.deck)
    clear(turn)

    state.turns_left -= 1
    if state.best > 0 and seat == state.players - 1:
        state.over = True
    elif state.turns_left == 0:
        stall(state)
    else:
        state.mover = seat_after(state, seat)


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_hand(tally, state.supply)
    piles.tally_hand(tally, state.turn.row)
    tally.of[Kind.SLEEPING_FOX] += state.spare_sleepers
    for seat in range(state.players):
        piles.tally_hand(tally, state.seats[seat].deck)
        tally.of[Kind.SLEEPING_FOX] += state.seats[seat].sleeping_foxes
