"""Pinch, a tiny game with theft and a reaction window. The option `flaw` breaks it in one way.

On your turn, draw a card or try to steal one from the next seat. Each other seat in turn may stop
a theft by discarding a Shield. After nine turns, those with the most cards share the win.
"""

from enum import IntEnum
from typing import Annotated

from bunny_envs import engine
from bunny_envs.engine import Array, Axis, Fact, Grid, Int8, emit, kernel, ledger, piles, seat_after

SEATS, KINDS, COPIES, HAND, TURNS = 3, 4, 5, 3, 9
SHIELD = 0
NAMES = ("Shield", "Cup", "Coin", "Club")


class Flaw(IntEnum):
    NONE = 0
    LOSES_A_CARD = 1
    OFFERS_NO_MOVE = 2
    NEVER_ENDS_A_TURN = 3
    SPINS = 4
    READS_OUT_OF_BOUNDS = 5
    PAYS_TOO_MUCH = 6
    SHOWS_A_HAND_TO_WAITING_SEATS = 7
    PAINTS_THE_DECK = 8
    MASKS_BY_THE_DECK = 9
    FORGETS_NOTHING = 10
    KEEPS_THE_DECK = 11
    KEEPS_THE_BOTTOM_CARD = 12
    REDRAWS_A_WRONG_CARD = 13
    KEEPS_THE_THIEFS_LEDGER = 14
    ASKS_ONLY_SHIELD_HOLDERS = 15
    SHOWS_WHO_IS_ASKED = 16
    PAINTS_WHO_IS_ASKED = 17
    ANNOUNCES_PASSES = 18
    COUNTS_CHOSEN_PASSES = 19
    HEURISTIC_PEEKS = 20
    HIDES_YOUR_OWN_HAND = 21
    CLIPS_A_COUNT = 22
    HIDES_THE_DISCARDS = 23
    SHUFFLES_IN_PLACE = 24


class Action(IntEnum):
    DRAW = 0
    STEAL = 1
    PASS = 2
    BLOCK = 3
    NEVER_LEGAL = 4


class Event(IntEnum):
    DRAW = 0
    TRY = 1
    STEAL = 2
    BLOCK = 3
    PASS = 4


class Options(engine.BaseOptions):
    flaw: int = 0


class Setup(engine.Record):
    flaw: int


class Hand(engine.Hand):
    of: Annotated[Array[Int8], KINDS]


class Deck(engine.Pile):
    cards: Annotated[Array[Int8], KINDS * COPIES]


class State(engine.BaseState):
    turn: Int8
    window: bool
    shields_used: Int8
    chosen_passes: Int8
    bottom: Int8
    deck: Deck
    hands: Annotated[Array[Hand], SEATS]
    ledger: Annotated[Grid[Int8], SEATS + 1, SEATS, KINDS]


KIND, SEAT, OTHER = Axis("kinds", KINDS), Axis("players", SEATS), Axis("others", SEATS - 1)


class View(engine.Record):
    hand: Annotated[Array[int], Fact("Your hand", COPIES, KIND)]
    sizes: Annotated[Array[int], Fact("Hand sizes", KINDS * COPIES, SEAT)]
    known: Annotated[Grid[int], Fact("Remembered cards", COPIES, SEAT, KIND)]
    turn: Annotated[Array[int], Fact("Whose turn it is", 1, SEAT)]
    window: Annotated[int, Fact("A theft may be stopped", 1)]
    shields_used: Annotated[int, Fact("Discarded Shields", COPIES)]
    turns_left: Annotated[int, Fact("Turns left", "max_turns")]
    extra: Annotated[int, Fact("What a flaw shows", 2 * TURNS)]


class Secrets(engine.Record):
    top: Annotated[Array[int], Fact("The next card", 1, KIND)]
    hands: Annotated[Grid[int], Fact("The other hands", COPIES, OTHER, KIND)]


@kernel
def deal(state, setup):
    for card in range(KINDS):
        piles.put_copies(state.deck, card, COPIES)
    piles.shuffle(state.deck, state.rng)
    for seat in range(SEATS):
        for _ in range(HAND):
            piles.add(state.hands[seat], piles.take_top(state.deck))
    if setup.flaw == Flaw.KEEPS_THE_BOTTOM_CARD:
        state.bottom = state.deck.cards[0]


@kernel
def legal(state, setup, moves):
    if not state.window:
        engine.allow(moves, Action.DRAW)
        hidden_rule = setup.flaw == Flaw.MASKS_BY_THE_DECK and piles.top(state.deck) == SHIELD
        victim = state.hands[seat_after(state, state.turn)]
        engine.allow_if(moves, victim.count > 0 and not hidden_rule, Action.STEAL)
    else:
        engine.allow_if(moves, setup.flaw != Flaw.OFFERS_NO_MOVE, Action.PASS)
        engine.allow_if(moves, state.hands[state.mover].of[SHIELD] > 0, Action.BLOCK)


@kernel
def apply(state, setup, code):
    seat, hand = state.mover, state.hands[state.mover]
    if setup.flaw == Flaw.NEVER_ENDS_A_TURN and state.window:
        return
    if code == Action.DRAW:
        card = piles.take_top(state.deck)
        piles.add(hand, card)
        emit(state, Event.DRAW, seat, card=card, seen_by=1 << seat)
        end_turn(state)
    elif code == Action.BLOCK:
        block(state, setup, seat)
    else:
        if code == Action.STEAL:
            emit(state, Event.TRY, seat)
        elif setup.flaw == Flaw.ANNOUNCES_PASSES:
            emit(state, Event.PASS, seat)
        elif setup.flaw == Flaw.COUNTS_CHOSEN_PASSES:
            state.chosen_passes += hand.of[SHIELD] > 0
        ask_next(state, setup)


@kernel
def block(state, setup, seat):
    piles.remove(state.hands[seat], SHIELD)
    ledger.note_loss(state.ledger, seat, SHIELD)
    state.shields_used += setup.flaw != Flaw.LOSES_A_CARD
    emit(state, Event.BLOCK, seat, card=SHIELD)
    if setup.flaw == Flaw.READS_OUT_OF_BOUNDS:
        state.bottom = state.hands[seat].of[KINDS + seat]
    while setup.flaw == Flaw.SPINS and engine.random_below(state.rng, 2) < state.players:
        state.deck.cards[engine.random_below(state.rng, KINDS)] = SHIELD
    end_turn(state)


@kernel
def ask_next(state, setup):
    state.window = True
    state.mover = seat_after(state, state.mover)
    if setup.flaw == Flaw.ASKS_ONLY_SHIELD_HOLDERS:
        while state.mover != state.turn and state.hands[state.mover].of[SHIELD] == 0:
            state.mover = seat_after(state, state.mover)
    if state.mover == state.turn:
        thief, victim = state.turn, seat_after(state, state.turn)
        card = piles.random_card(state.hands[victim], state.rng)
        piles.remove(state.hands[victim], card)
        piles.add(state.hands[thief], card)
        ledger.note_theft(state.ledger, thief, victim, card, True)
        emit(state, Event.STEAL, thief, victim, card, seen_by=1 << thief | 1 << victim)
        end_turn(state)


@kernel
def end_turn(state):
    state.window = False
    state.turns_left -= 1
    state.mover = state.turn = seat_after(state, state.turn)
    state.over = state.turns_left == 0


@kernel
def payoff(state, setup, seat) -> float:
    most = max(state.hands[0].count, state.hands[1].count, state.hands[2].count)
    winners = 0
    for hand in state.hands:
        winners += hand.count == most
    sharing = 1 if setup.flaw == Flaw.PAYS_TOO_MUCH else winners
    return engine.share_payoff(state, (state.hands[seat].count == most) / sharing)


@kernel
def census(state, setup, tally):
    piles.tally_pile(tally, state.deck)
    tally.of[SHIELD] += state.shields_used
    for seat in range(SEATS):
        piles.tally_hand(tally, state.hands[seat])


@kernel
def heuristic(state, setup, moves, rng) -> int:
    if setup.flaw == Flaw.HEURISTIC_PEEKS and piles.top(state.deck) == SHIELD:
        return moves.codes[0]
    return engine.random_move(moves, rng)


@kernel
def observe(state, setup, viewer, view):
    for step in range(SEATS):
        seat = seat_after(state, viewer, step)
        view.sizes[step] = state.hands[seat].count
        for card in range(KINDS):
            view.known[step, card] = ledger.remembered(state.ledger, viewer, seat, card)
    for card in range(KINDS):
        view.hand[card] = state.hands[viewer].of[card] * (setup.flaw != Flaw.HIDES_YOUR_OWN_HAND)
    shown = state.mover if setup.flaw == Flaw.SHOWS_WHO_IS_ASKED else state.turn
    view.turn[engine.steps_to(state, viewer, shown)] = 1
    view.window = state.window * (2 if setup.flaw == Flaw.CLIPS_A_COUNT else 1)
    view.shields_used = state.shields_used * (setup.flaw != Flaw.HIDES_THE_DISCARDS)
    view.turns_left = state.turns_left
    view.extra = state.chosen_passes
    if setup.flaw == Flaw.SHOWS_A_HAND_TO_WAITING_SEATS and state.window:
        view.extra = state.hands[state.mover].of[SHIELD]


@kernel
def expose(state, setup, viewer, secrets):
    secrets.top[piles.top(state.deck)] = 1
    for step in range(1, SEATS):
        for card in range(KINDS):
            secrets.hands[step - 1, card] = state.hands[seat_after(state, viewer, step)].of[card]


@kernel
def forget(state, setup, viewer):
    if setup.flaw == Flaw.FORGETS_NOTHING:
        return
    if setup.flaw != Flaw.KEEPS_THE_DECK and setup.flaw != Flaw.SHUFFLES_IN_PLACE:
        piles.erase(state.deck)
    for seat in range(SEATS):
        if seat != viewer:
            ledger.erase_hand(state.hands[seat], state.ledger, viewer, seat)
    if setup.flaw != Flaw.KEEPS_THE_THIEFS_LEDGER:
        ledger.forget_others(state.ledger, viewer)


@kernel
def redraw(state, setup, viewer):
    placed, unseen = engine.Tally.new(), Deck.new()
    census(state, setup, placed)
    for card in range(KINDS):
        piles.put_copies(unseen, card, COPIES - placed.of[card])
    piles.refill_pile(state.deck, unseen, state.rng)
    for seat in range(SEATS):
        piles.refill_hand(state.hands[seat], unseen, state.rng)
    if setup.flaw == Flaw.SHUFFLES_IN_PLACE:
        piles.shuffle(state.deck, state.rng)
    if setup.flaw == Flaw.REDRAWS_A_WRONG_CARD:
        state.deck.cards[0] = SHIELD


def scene(state, spec, viewer):
    def zone(name, cards, shown):
        faces = [spec.cards[card] for card in cards]
        return engine.Zone(name, faces) if shown else engine.Zone(name, hidden=len(faces))

    flaw = spec.setup.flaw
    deck = zone(
        "Deck", piles.pile_cards(state.deck), viewer is None or flaw == Flaw.PAINTS_THE_DECK
    )
    seats = [
        engine.Area([zone("Hand", piles.hand_cards(state.hands[seat]), viewer in (None, seat))])
        for seat in range(SEATS)
    ]
    turn = state.mover if flaw == Flaw.PAINTS_WHO_IS_ASKED else state.turn
    prompt = "Stop the theft?" if state.window else "Draw or steal."
    return engine.Scene(engine.Area([deck]), seats, int(turn), prompt)


def make_spec(options):
    setup = Setup.new()
    setup.flaw = options.flaw
    actions = {action: action.name.lower() for action in Action}
    return engine.GameSpec(setup, TURNS, actions, [engine.Card(n) for n in NAMES], [COPIES] * KINDS)


GAME = engine.Game(
    name="pinch",
    title="Pinch",
    summary=__doc__,
    players=range(SEATS, SEATS + 1),
    options=Options,
    make_spec=make_spec,
    state=State,
    setup=Setup,
    view=View,
    secrets=Secrets,
    deal=deal,
    legal=legal,
    apply=apply,
    payoff=payoff,
    observe=observe,
    expose=expose,
    forget=forget,
    redraw=redraw,
    heuristic=heuristic,
    census=census,
    events={event: "{seat}: " + event.name + " {card}" for event in Event},
    scene=scene,
)
