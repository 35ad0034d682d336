"""What a seat knows in Kill the Hippies, and what it does not."""

from typing import Annotated

import numpy as np

from bunny_envs.engine import (
    NO_CARD,
    UNKNOWN,
    Array,
    Axis,
    Fact,
    Grid,
    Record,
    Tally,
    clear,
    kernel,
    piles,
    seat_after,
    steps_to,
)
from bunny_envs.engine.ledger import erase_hand, forget_others, remembered
from bunny_envs.games.kill_the_hippies.hippies import is_doubled, needs, strength
from bunny_envs.games.kill_the_hippies.rules import census
from bunny_envs.games.kill_the_hippies.state import (
    CARDS_DRAWN,
    DECK,
    EVENT_KINDS,
    HELD_KINDS,
    HIPPIE_KINDS,
    MAIN_KINDS,
    MAX_IN_PLAY,
    MAX_PLAYERS,
    SPOTS,
    Hippies,
    Phase,
    Setup,
    Spot,
    State,
)

SEAT = Axis("players", MAX_PLAYERS)
OTHER = Axis("others", MAX_PLAYERS - 1)
RELIC = Axis("relics", HELD_KINDS, first_card=0)
HELD = Axis("relics_and_deeds", HELD_KINDS, first_card=0)
EVENT = Axis("events", EVENT_KINDS, first_card="relics_and_deeds")
MAIN = Axis("main_cards", MAIN_KINDS, first_card=0)
HIPPIE = Axis("hippies", HIPPIE_KINDS, first_card="main_cards")
SIDE = Axis("sides", Spot.TAKEN)
TAKEN = Axis("taken", MAX_IN_PLAY)
SPOT = Axis("spots", SPOTS)
PLACE = Axis("places", Spot.TAKEN + 1)
PHASE = Axis("phases", len(Phase))
MANY_CARDS = 12
BLOCK = 32  # kinds: a loop of this fixed length becomes a vector operation


class View(Record):
    hand: Annotated[Array[int], Fact("Your hand", "copies", HELD)]
    phase: Annotated[Array[int], Fact("The kind of decision at hand, one-hot", 1, PHASE)]
    in_play: Annotated[Array[int], Fact("The card whose choices are being made, one-hot", 1, HELD)]
    deeds_left: Annotated[int, Fact("Deeds that may still be played this turn", 1)]
    relics_left: Annotated[int, Fact("Relics that may still be played this turn", "relic_plays")]
    doubling: Annotated[int, Fact("A Deed is doubling this turn's next Relic", 1, told=True)]
    first_round: Annotated[int, Fact("It is the first round, in which nobody draws", 1, told=True)]
    active: Annotated[int, Fact("This turn will not count as idle", 1, told=True)]
    idle_turns: Annotated[int, Fact("Idle turns in a row", "idle_limit")]
    turns_left: Annotated[int, Fact("Turns until the game stalls", "max_turns")]
    deck_size: Annotated[int, Fact("Cards in the draw pile", "cards")]
    to_come: Annotated[int, Fact("Hippies left in their deck", "taken")]
    power: Annotated[int, Fact("The current Hippie's Flower Power", "power")]
    extra: Annotated[int, Fact("What it needs beyond that", "extra")]
    next_power: Annotated[int, Fact("The next Hippie's Flower Power, if a swap showed it", "power")]
    ahead: Annotated[int, Fact("Your lead over the best other score, capped", "margin")]
    behind: Annotated[int, Fact("The best other score's lead over yours, capped", "margin")]
    needs: Annotated[Array[int], Fact("The Convert and the Kill that it still needs", "need", SIDE)]
    best: Annotated[Array[int], Fact("Your strongest Relic for each side", "strength", SIDE)]
    adds: Annotated[Array[int], Fact("What the card in play would add, capped", "need", SIDE)]
    finishes: Annotated[Array[int], Fact("The card in play would finish that side", 1, SIDE)]
    finishers: Annotated[Grid[int], Fact("Your Relics that would finish that side", 1, SIDE, RELIC)]
    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    scores: Annotated[Array[int], Fact("Each seat's score", "score", SEAT)]
    hand_sizes: Annotated[Array[int], Fact("Cards in each hand, capped", MANY_CARDS, SEAT)]
    owes: Annotated[Array[int], Fact("Cards that each seat must now discard, capped", 4, SEAT)]
    misses_turn: Annotated[Array[int], Fact("Who will miss their next turn", 1, SEAT)]
    owners: Annotated[Grid[int], Fact("Who has each converted Hippie, one-hot", 1, SEAT, TAKEN)]
    taken_power: Annotated[Array[int], Fact("Each converted Hippie's Flower Power", "power", TAKEN)]
    taken_needs: Annotated[Array[int], Fact("The Kill that each still needs", "power", TAKEN)]
    chosen_spot: Annotated[Array[int], Fact("Where a Relic is being removed, one-hot", 1, SPOT)]
    laid: Annotated[
        Grid[int],
        Fact(
            "Relics on the Convert side, on the Kill side, and on converted Hippies",
            "copies",
            PLACE,
            RELIC,
        ),
    ]
    doubled: Annotated[Array[int], Fact("Those of them that count double", "copies", RELIC)]
    waiting: Annotated[Array[int], Fact("Events drawn and not yet resolved", "copies", EVENT)]
    discards: Annotated[Array[int], Fact("The discard pile", "copies", MAIN)]
    unseen: Annotated[
        Array[int], Fact("Cards whose place you do not know", "copies", HELD, told=True)
    ]
    unseen_hippies: Annotated[Array[int], Fact("Hippies not yet seen", "copies", HIPPIE, told=True)]
    known: Annotated[
        Grid[int], Fact("Cards that you know each other hand holds", "copies", OTHER, HELD)
    ]
    known_in_deck: Annotated[
        Array[int], Fact("Cards that you know the reshuffled draw pile holds", "copies", HELD)
    ]


class Secrets(Record):
    hands: Annotated[Grid[int], Fact("The other hands", "copies", OTHER, HELD)]
    next_draws: Annotated[
        Grid[int], Fact("The top of the draw pile, one-hot", 1, Axis("depth", CARDS_DRAWN), MAIN)
    ]
    next_hippies: Annotated[
        Array[int], Fact("The Flower Power of the Hippies to come, in order", "power", TAKEN)
    ]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    view.phase[state.phase] = 1
    view.deeds_left = state.deeds_left
    view.relics_left = state.relics_left
    view.doubling = state.doubling
    view.first_round = state.first_round
    view.active = state.active
    view.idle_turns = state.idle_turns
    view.turns_left = state.turns_left
    view.deck_size = state.deck.count
    if state.phase >= Phase.REMOVE:
        view.chosen_spot[state.chosen_spot] = 1
    observe_seats(state, viewer, view)
    observe_cards(state, setup, viewer, view)
    observe_hippies(state, setup, viewer, view)
    if state.current != NO_CARD:
        observe_current(state, setup, viewer, view)


@kernel
def observe_seats(state: State, viewer: int, view: View) -> None:
    view.turn[steps_to(state, viewer, state.turn)] = 1
    rival = 0
    for step in range(state.players):
        player = state.seats[seat_after(state, viewer, step)]
        view.scores[step] = player.score
        view.hand_sizes[step] = player.hand.count
        view.owes[step] = player.owes
        view.misses_turn[step] = player.misses_turn
        rival = max(rival, player.score * (step > 0))
    view.ahead = max(state.seats[viewer].score - rival, 0)
    view.behind = max(rival - state.seats[viewer].score, 0)


@kernel
def observe_cards(state: State, setup: Setup, viewer: int, view: View) -> None:
    for start in range(0, setup.main_kinds, BLOCK):
        for card in range(BLOCK):
            view.discards[start + card] = state.discards.of[start + card]
    for start in range(0, setup.held_kinds, BLOCK):
        observe_block(state, setup, viewer, min(start, HELD_KINDS - BLOCK), view)

    for place in range(state.laid_count):
        laid = state.laid[place]
        view.laid[min(laid.spot, Spot.TAKEN), laid.card] += 1  # Deeds fall outside the Relic axis
        view.doubled[laid.card] += laid.doubled
        view.unseen[laid.card] -= 1
    if state.in_play != NO_CARD:
        view.in_play[state.in_play] = 1
        view.unseen[state.in_play] -= 1
    for place in range(state.resolved, state.chain.count):
        view.waiting[state.chain.cards[place] - setup.held_kinds] += 1


@kernel
def observe_block(state: State, setup: Setup, viewer: int, start: int, view: View) -> None:
    """Where `BLOCK` kinds of card are known to be. Kinds past the table's are not packed."""
    hand = state.seats[viewer].hand
    for card in range(start, start + BLOCK):
        in_deck = remembered(state.ledger, viewer, DECK, card)
        view.hand[card] = hand.of[card]
        view.known_in_deck[card] = in_deck
        view.unseen[card] = setup.copies[card] - hand.of[card] - state.discards.of[card] - in_deck
    for other in range(state.players - 1):
        seat = seat_after(state, viewer, other + 1)
        for card in range(start, start + BLOCK):
            known = remembered(state.ledger, viewer, seat, card)
            view.known[other, card] = known
            view.unseen[card] -= known


@kernel
def observe_hippies(state: State, setup: Setup, viewer: int, view: View) -> None:
    first = setup.main_kinds
    for kind in range(HIPPIE_KINDS):
        view.unseen_hippies[kind] = setup.copies[first + kind]
    for place in range(state.taken_count):
        hippie = state.taken[place]
        view.unseen_hippies[hippie.card - first] -= 1
        view.owners[steps_to(state, viewer, hippie.owner), place] = hippie.alive
        view.taken_power[place] = setup.power[hippie.card] * hippie.alive
        view.taken_needs[place] = needs(state, setup, Spot.TAKEN + place) * hippie.alive
    view.to_come = state.to_come
    if state.next_known:
        view.next_power = setup.power[piles.top(state.hippies)]
        view.unseen_hippies[piles.top(state.hippies) - first] -= 1


@kernel
def observe_current(state: State, setup: Setup, viewer: int, view: View) -> None:
    """The current Hippie, and the sums that a player would do about it."""
    view.unseen_hippies[state.current - setup.main_kinds] -= 1
    view.power = setup.power[state.current]
    view.extra = state.extra
    doubling = int(state.doubling & (viewer == state.turn))
    for side in range(Spot.TAKEN):
        need = view.needs[side] = needs(state, setup, side)
        enough = (need + doubling) >> doubling
        for start in range(0, setup.relic_kinds, BLOCK):
            observe_relics(state, setup, viewer, side, enough, min(start, HELD_KINDS - BLOCK), view)
        if state.in_play != NO_CARD:
            added = strength(setup, state.in_play, side, is_doubled(state, setup, state.in_play))
            view.adds[side] = added
            view.finishes[side] = added >= need


@kernel
def observe_relics(
    state: State, setup: Setup, viewer: int, side: int, enough: int, start: int, view: View
) -> None:
    """What the held Relics among `BLOCK` kinds could do on one side, worked out in 16 bits."""
    hand, best = state.seats[viewer].hand, np.int16(view.best[side])
    for card in range(start, start + BLOCK):
        is_held = (hand.of[card] > 0) & (np.int16(card) < setup.relic_kinds)
        power = np.int16(setup.strength[side, card] * is_held)
        view.finishers[side, card] = bool(power >= np.int16(enough))
        best = max(best, power)
    view.best[side] = int(best)


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    for other in range(state.players - 1):
        hand = state.seats[seat_after(state, viewer, other + 1)].hand
        for card in range(setup.held_kinds):
            secrets.hands[other, card] = hand.of[card]
    for depth in range(min(CARDS_DRAWN, state.deck.count)):
        secrets.next_draws[depth, piles.top(state.deck, depth)] = 1
    for depth in range(state.to_come):
        secrets.next_hippies[depth] = setup.power[piles.top(state.hippies, depth)]


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    piles.erase(state.deck)
    for place in range(state.hippies.count - state.next_known):
        state.hippies.cards[place] = UNKNOWN
    for seat in range(state.players):
        if seat != viewer:
            erase_hand(state.seats[seat].hand, state.ledger, viewer, seat)
    forget_others(state.ledger, viewer)


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    placed, hippies = Tally.new(), Hippies.new()
    census(state, setup, placed)
    for card in range(setup.main_kinds, setup.kinds):
        piles.put_copies(hippies, card, setup.copies[card] - placed.of[card])
    piles.refill_pile(state.hippies, hippies, state.rng)

    # No hand holds an Event, or a card known to be in the draw pile: those go back afterwards.
    deck = state.deck
    clear(deck)
    for card in range(setup.held_kinds):
        in_deck = remembered(state.ledger, viewer, DECK, card)
        piles.put_copies(deck, card, setup.copies[card] - placed.of[card] - in_deck)
    for seat in range(state.players):
        piles.refill_hand(state.seats[seat].hand, deck, state.rng)
    for card in range(setup.held_kinds):
        piles.put_copies(deck, card, remembered(state.ledger, viewer, DECK, card))
    for card in range(setup.held_kinds, setup.main_kinds):
        piles.put_copies(deck, card, setup.copies[card] - placed.of[card])
    piles.shuffle(deck, state.rng)


@kernel
def shuffle_unseen(state: State, setup: Setup) -> None:
    piles.shuffle(state.deck, state.rng)
    piles.shuffle_between(state.hippies, 0, state.hippies.count - state.next_known, state.rng)
