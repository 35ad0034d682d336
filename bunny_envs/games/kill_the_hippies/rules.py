"""The rules of Kill the Hippies: the deal, the turn, and the end."""

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Moves,
    Tally,
    allow,
    allow_held,
    allow_if,
    allow_once,
    clear,
    emit,
    kernel,
    piles,
    seat_after,
)
from bunny_envs.games.kill_the_hippies import effects
from bunny_envs.games.kill_the_hippies.hands import discard, draw, give_up, owe_discards, recover
from bunny_envs.games.kill_the_hippies.hippies import find_laid, next_hippie, remove_relic
from bunny_envs.games.kill_the_hippies.state import (
    IDLE_ROUNDS,
    Action,
    Event,
    Phase,
    Setup,
    Spot,
    State,
)


@kernel
def deal(state: State, setup: Setup) -> None:
    for card in range(setup.main_kinds):
        piles.put_copies(state.deck, card, setup.copies[card])
    for card in range(setup.main_kinds, setup.kinds):
        piles.put_copies(state.hippies, card, setup.copies[card])
    piles.shuffle(state.deck, state.rng)
    piles.shuffle(state.hippies, state.rng)
    for seat in range(state.players):
        draw(state, setup, seat, setup.opening_hand)
    state.to_come = setup.hippies
    next_hippie(state)

    state.in_play = NO_CARD
    state.first_round = True
    start_turn(state, setup)
    run_on(state, setup)


@kernel
def legal(state: State, setup: Setup, moves: Moves) -> None:
    hand = state.seats[state.mover].hand
    if state.phase == Phase.PLAY:
        allow(moves, Action.END_TURN)
        if state.relics_left > 0:
            allow_held(moves, Action.PLAY, hand, 0, setup.relic_kinds)
        if state.deeds_left > 0:
            allow_held(moves, Action.PLAY, hand, setup.relic_kinds, setup.held_kinds)
    elif state.phase == Phase.DRAW:
        allow(moves, Action.DRAW)
        allow(moves, Action.NO_DRAW)
    elif state.phase == Phase.AIM:
        allow_aims(state, setup, moves)
    elif state.phase == Phase.DISCARD:
        allow_held(moves, Action.DISCARD, hand, 0, setup.held_kinds)
    elif state.phase == Phase.VICTIM:
        for step in range(1, state.players):
            allow(moves, Action.PLAYER + step)
    elif state.phase == Phase.RECOVER:
        allow_held(moves, Action.PICK, state.discards, 0, setup.relic_kinds)
    elif state.phase == Phase.REMOVE_COPY:
        allow(moves, Action.PLAIN)
        allow(moves, Action.DOUBLED)
    else:
        allow_removals(state, setup, moves)


@kernel
def allow_aims(state: State, setup: Setup, moves: Moves) -> None:
    allow_if(moves, setup.strength[Spot.CONVERT, state.in_play] > 0, Action.SPOT + Spot.CONVERT)
    if setup.strength[Spot.KILL, state.in_play] > 0:
        allow(moves, Action.SPOT + Spot.KILL)
        for place in range(state.taken_count):
            hippie = state.taken[place]
            open_to_attack = hippie.alive & (hippie.owner != state.turn)
            allow_if(moves, open_to_attack, Action.SPOT + Spot.TAKEN + place)


@kernel
def allow_removals(state: State, setup: Setup, moves: Moves) -> None:
    """The spots where a Relic lies, or the Relics at the chosen spot."""
    any_spot = state.phase == Phase.REMOVE_FROM
    for place in range(state.laid_count):
        laid = state.laid[place]
        if laid.card < setup.relic_kinds and (any_spot or laid.spot == state.chosen_spot):
            allow_once(moves, Action.SPOT + laid.spot if any_spot else Action.PICK + laid.card)


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    if state.phase == Phase.PLAY:
        if code == Action.END_TURN:
            emit(state, Event.END_TURN, state.turn)
            state.deeds_left = state.relics_left = 0
        else:
            play(state, setup, code - Action.PLAY)
    elif state.phase == Phase.DRAW:
        if code == Action.DRAW:
            draw(state, setup, state.turn, cards_on_offer(state, setup))
        else:
            emit(state, Event.NO_DRAW, state.turn)
        state.may_draw = False
    elif state.phase == Phase.AIM:
        effects.lay_card_in_play(state, setup, code - Action.SPOT)
    elif state.phase == Phase.DISCARD:
        discard(state, state.mover, code - Action.DISCARD)
        state.seats[state.mover].owes -= 1
    elif state.phase == Phase.VICTIM:
        effects.play_deed_on(state, setup, seat_after(state, state.turn, code - Action.PLAYER))
    elif state.phase == Phase.RECOVER:
        recover(state, state.turn, code - Action.PICK)
        effects.finish_deed(state)
    else:
        choose_removal(state, setup, code)

    if state.in_play == NO_CARD:
        run_on(state, setup)


@kernel
def play(state: State, setup: Setup, card: int) -> None:
    give_up(state, state.turn, card)
    emit(state, Event.PLAY, state.turn, card=card)
    state.in_play = card
    state.active = True
    if card < setup.relic_kinds:
        state.relics_left -= 1
        state.phase = Phase.AIM
    else:
        state.deeds_left -= 1
        effects.start_deed(state, setup)


@kernel
def choose_removal(state: State, setup: Setup, code: int) -> None:
    if state.phase == Phase.REMOVE_FROM:
        state.chosen_spot = code - Action.SPOT
        state.phase = Phase.REMOVE
        return
    doubled = code == Action.DOUBLED
    if state.phase == Phase.REMOVE:
        state.chosen_relic = code - Action.PICK
        doubled = find_laid(state, state.chosen_relic, state.chosen_spot, True) >= 0
        if doubled and find_laid(state, state.chosen_relic, state.chosen_spot, False) >= 0:
            state.phase = Phase.REMOVE_COPY
            return
    remove_relic(state, setup, state.chosen_relic, state.chosen_spot, doubled)
    state.chosen_spot = state.chosen_relic = 0
    effects.finish_deed(state)


@kernel
def run_on(state: State, setup: Setup) -> None:
    """Do all that needs no choice, and stop at the next decision or the end."""
    state.phase = Phase.PLAY
    state.mover = state.turn
    while not state.over:
        debtor = next_debtor(state)
        if debtor != NOBODY:
            state.phase, state.mover = Phase.DISCARD, debtor
            return
        if state.chain.count > 0:
            advance_chain(state, setup)
        elif state.may_draw and cards_on_offer(state, setup) > 0:
            state.phase, state.active = Phase.DRAW, True
            return
        elif state.deeds_left + state.relics_left > 0:
            state.may_draw = False
            return
        else:
            end_turn(state, setup)


@kernel
def next_debtor(state: State) -> int:
    for step in range(state.players):
        seat = seat_after(state, state.first_debtor, step)
        if state.seats[seat].owes > 0:
            return seat
    return NOBODY


@kernel
def advance_chain(state: State, setup: Setup) -> None:
    """Events are discarded only after the last, so that a reshuffle cannot feed the chain."""
    chain = state.chain
    if state.resolved < chain.count:
        effects.resolve_event(
            state, setup, chain.cards[state.resolved], chain.drawers[state.resolved]
        )
        state.resolved += 1
    else:
        for place in range(chain.count):
            piles.add(state.discards, chain.cards[place])
        clear(chain)
        state.resolved = 0


@kernel
def cards_on_offer(state: State, setup: Setup) -> int:
    room = setup.hand_limit - state.seats[state.turn].hand.count
    return min(setup.cards_drawn, room, state.deck.count + state.discards.count)


@kernel
def start_turn(state: State, setup: Setup) -> None:
    player = state.seats[state.turn]
    state.mover = state.turn
    if player.misses_turn:
        player.misses_turn = False
        emit(state, Event.MISS_TURN, state.turn)
        return
    state.deeds_left = state.relics_left = 1
    if not state.first_round:
        owe_discards(state, state.turn, max(player.hand.count - setup.hand_limit, 0))
        state.may_draw = True


@kernel
def end_turn(state: State, setup: Setup) -> None:
    state.turns_left -= 1
    state.idle_turns = 0 if state.active else state.idle_turns + 1
    state.active = state.doubling = False
    if state.turns_left == 0 or state.idle_turns == IDLE_ROUNDS * state.players:
        state.over, state.stalled = True, not setup.scores_at_limit
        return
    state.turn = seat_after(state, state.turn)
    if state.turn == 0:
        state.first_round = False
    start_turn(state, setup)


@kernel
def census(state: State, setup: Setup, tally: Tally) -> None:
    piles.tally_pile(tally, state.deck)
    piles.tally_pile(tally, state.chain)
    piles.tally_pile(tally, state.hippies)
    piles.tally_hand(tally, state.discards)
    for seat in range(state.players):
        piles.tally_hand(tally, state.seats[seat].hand)
    for place in range(state.laid_count):
        piles.tally_card(tally, state.laid[place].card)
    for place in range(state.taken_count):
        piles.tally_card(tally, state.taken[place].card)
    piles.tally_card(tally, state.current)
    piles.tally_card(tally, state.in_play)
