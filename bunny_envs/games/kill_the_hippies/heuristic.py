"""A sensible Kill the Hippies player: deal the final blow, and do not set it up for others."""

from bunny_envs.engine import NO_CARD, Moves, Rng, kernel, nonzero, seat_after, steps_to
from bunny_envs.games.kill_the_hippies.hippies import is_doubled, needs, strength
from bunny_envs.games.kill_the_hippies.state import (
    IDLE_ROUNDS,
    Action,
    Effect,
    Phase,
    Setup,
    Spot,
    State,
)

FULL_HAND = 6
SAFE_NEED = (5, 7)  # by side: a Hippie that still needs this much is hard to finish in a turn
USEFUL_DEEDS = (Effect.DRAW, Effect.STEAL, Effect.MISS_TURN)
CARD_COST = 1000  # so that fewer cards are always cheaper than weaker ones
NEVER = 100 * CARD_COST
NO_SPOT = -1


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    if state.phase == Phase.DRAW:
        return Action.DRAW
    if state.phase == Phase.PLAY:
        card = choose_card(state, setup)
        if card != NO_CARD:
            return Action.PLAY + card
        if must_play(state) and moves.count > 1:
            return cheapest_move(setup, moves, Action.PLAY)
        return Action.END_TURN
    if state.phase == Phase.AIM:
        return Action.SPOT + choose_spot(state, setup)
    if state.phase == Phase.VICTIM:
        return Action.PLAYER + steps_to(state, state.turn, leader(state))
    if state.phase == Phase.DISCARD:
        return cheapest_move(setup, moves, Action.DISCARD)
    return moves.codes[0]  # the choices of a Deed that was played only to avert a stall


@kernel
def cost(setup: Setup, card: int) -> int:
    return CARD_COST + setup.strength[Spot.CONVERT, card] + setup.strength[Spot.KILL, card]


@kernel
def cheapest_move(setup: Setup, moves: Moves, action: int) -> int:
    best, least = moves.codes[0], NEVER
    for place in range(moves.count):
        card = moves.codes[place] - action
        if card >= 0 and cost(setup, card) < least:
            best, least = moves.codes[place], cost(setup, card)
    return best


@kernel
def must_play(state: State) -> bool:
    """Whether passing would stall the game before this seat's next turn, if the others pass."""
    return not state.active and state.idle_turns >= (IDLE_ROUNDS - 1) * state.players


@kernel
def leader(state: State) -> int:
    """The other seat with the highest score; of equals, the next to play."""
    best = seat_after(state, state.turn)
    for step in range(2, state.players):
        seat = seat_after(state, state.turn, step)
        if state.seats[seat].score > state.seats[best].score:
            best = seat
    return best


@kernel
def attack_spot(state: State, setup: Setup) -> int:
    """The leader's converted Hippie that is nearest to death."""
    best, owner = NO_SPOT, leader(state)
    for place in range(state.taken_count):
        hippie, spot = state.taken[place], Spot.TAKEN + place
        is_target = hippie.alive and hippie.owner == owner
        if is_target and (best == NO_SPOT or needs(state, setup, spot) < needs(state, setup, best)):
            best = spot
    return best


@kernel
def cheapest_relics(
    state: State, setup: Setup, side: int, need: int, plays: int, doubled: bool
) -> tuple[int, int]:
    """The cost of the cheapest one or two Relics that reach a need, and the first of them."""
    hand = state.seats[state.turn].hand
    least, best = NEVER, NO_CARD
    for first in nonzero(hand.of, 0, setup.relic_kinds if plays > 0 else 0):
        if setup.strength[side, first] == 0:
            continue
        short = need - strength(setup, first, side, doubled)
        if short <= 0 and cost(setup, first) < least:
            least, best = cost(setup, first), first
        for second in nonzero(hand.of, 0, setup.relic_kinds if plays > 1 else 0):
            both = cost(setup, first) + cost(setup, second)
            held = hand.of[second] > (second == first)
            if held and setup.strength[side, second] >= short and both < least:
                least, best = both, first
    return least, best


@kernel
def finishing_card(state: State, setup: Setup, side: int, need: int, doubled: bool) -> int:
    """The first card of the cheapest combination that reaches a need this turn, or NO_CARD."""
    hand, plays = state.seats[state.turn].hand, state.relics_left
    least, best = cheapest_relics(state, setup, side, need, plays, doubled)
    for deed in nonzero(hand.of, setup.relic_kinds, setup.held_kinds if state.deeds_left else 0):
        short, total = need - setup.strength[side, deed], cost(setup, deed)
        if short > 0:
            more = setup.amount[deed] * (setup.effect[deed] == Effect.EXTRA_RELIC)
            doubles = setup.effect[deed] == Effect.DOUBLE_RELIC
            total += cheapest_relics(state, setup, side, short, plays + more, doubles)[0]
        if total < least:
            least, best = total, deed
    return best


@kernel
def leaves_safe(state: State, setup: Setup, card: int, side: int) -> bool:
    added = strength(setup, card, side, is_doubled(state, setup, card))
    return added > 0 and needs(state, setup, side) - added >= SAFE_NEED[side]


@kernel
def choose_card(state: State, setup: Setup) -> int:
    for side in range(Spot.TAKEN):
        card = finishing_card(state, setup, side, needs(state, setup, side), state.doubling)
        if card != NO_CARD:
            return card

    hand = state.seats[state.turn].hand
    target = attack_spot(state, setup)
    if target != NO_SPOT:
        # The cheapest Relic that kills, or else the cheapest that hurts.
        plays = min(state.relics_left, 1)
        for need in (needs(state, setup, target), 1):
            card = cheapest_relics(state, setup, Spot.KILL, need, plays, False)[1]
            if card != NO_CARD:
                return card

    for deed in nonzero(hand.of, setup.relic_kinds, setup.held_kinds):
        if state.deeds_left > 0 and setup.effect[deed] in USEFUL_DEEDS:
            return deed

    best = NO_CARD
    if hand.count >= FULL_HAND and state.relics_left > 0:
        for relic in nonzero(hand.of, 0, setup.relic_kinds):
            cheaper = best == NO_CARD or cost(setup, relic) < cost(setup, best)
            if cheaper and safe_side(state, setup, relic) != NO_SPOT:
                best = relic
    return best


@kernel
def safe_side(state: State, setup: Setup, card: int) -> int:
    for side in range(Spot.TAKEN):
        if leaves_safe(state, setup, card, side):
            return side
    return NO_SPOT


@kernel
def choose_spot(state: State, setup: Setup) -> int:
    """Where the card in play goes, by the same reasoning that chose it."""
    card = state.in_play
    for side in range(Spot.TAKEN):
        added = strength(setup, card, side, is_doubled(state, setup, card))
        short = needs(state, setup, side) - added
        if added > 0 and (
            short <= 0 or finishing_card(state, setup, side, short, False) != NO_CARD
        ):
            return side

    target = attack_spot(state, setup)
    if target != NO_SPOT and setup.strength[Spot.KILL, card] > 0:
        return target
    side = safe_side(state, setup, card)
    if side != NO_SPOT:
        return side
    return Spot.KILL if setup.strength[Spot.KILL, card] > 0 else Spot.CONVERT
