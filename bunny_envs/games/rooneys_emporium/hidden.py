"""What a seat does not know: the other hands and Runs, and the order of every deck."""

from typing import Annotated

from bunny_envs.engine import (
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
)
from bunny_envs.engine.ledger import PUBLIC, forget_others, remembered
from bunny_envs.games.rooneys_emporium.purchases import TOP, known_behind
from bunny_envs.games.rooneys_emporium.rules import census
from bunny_envs.games.rooneys_emporium.shops import stack_supplies
from bunny_envs.games.rooneys_emporium.state import (
    MAX_PLAYERS,
    RUN_CARDS,
    SUPPLIES,
    Deck,
    Setup,
    State,
)
from bunny_envs.games.rooneys_emporium.view import FEW, HELD, KIND, SUPPLY

OTHER = Axis("others", MAX_PLAYERS - 1)
RUN = Axis("run", RUN_CARDS)
NEXT_DRAWS = 2
DEPTH = Axis("depth", NEXT_DRAWS)


class Secrets(Record):
    next_draws: Annotated[Grid[int], Fact("The top of the draw pile, one-hot", 1, DEPTH, KIND)]
    next_supplies: Annotated[
        Array[int], Fact("Units on top of each supply deck", "supply_units", SUPPLY)
    ]
    hands: Annotated[Grid[int], Fact("The other hands (capped)", FEW, OTHER, HELD)]
    runs: Annotated[Grid[int], Fact("The other Runs, one-hot", 1, OTHER, RUN, HELD)]


@kernel
def expose(state: State, setup: Setup, viewer: int, secrets: Secrets) -> None:
    for depth in range(min(NEXT_DRAWS, state.deck.count)):
        secrets.next_draws[depth, piles.top(state.deck, depth)] = 1
    for supply in range(SUPPLIES):
        if state.supplies[supply].count > 0:
            secrets.next_supplies[supply] = setup.faces[piles.top(state.supplies[supply])].units
    for other in range(state.players - 1):
        player = state.seats[seat_after(state, viewer, other + 1)]
        for card in range(setup.held_kinds):
            secrets.hands[other, card] = player.hand.of[card]
        for slot in range(player.run.count):
            secrets.runs[other, slot, player.run.cards[slot]] = 1


@kernel
def forget(state: State, setup: Setup, viewer: int) -> None:
    """The decks are emptied: what they hold follows from where everything else is."""
    clear(state.deck)
    clear(state.supplies)
    forget_others(state.reshuffled, viewer)
    for seat in range(state.players):
        if seat != viewer:
            clear(state.seats[seat].hand.of)
            piles.erase(state.seats[seat].run)


@kernel
def redraw(state: State, setup: Setup, viewer: int) -> None:
    placed, unseen = Tally.new(), Deck.new()
    census(state, setup, placed)
    for seat in range(state.players):
        if seat != viewer:
            for card in range(setup.weapons):
                placed.of[card] += remembered(state.bought, viewer, seat, card)
    for card in range(setup.kinds):
        missing = setup.cards[card].count - placed.of[card]
        in_deck = missing if card >= setup.held_kinds else 0
        if card < setup.held_kinds and not setup.forgets_reshuffles:
            in_deck = remembered(state.reshuffled, viewer, 0, card)
        piles.put_copies(state.deck, card, in_deck)
        piles.put_copies(unseen, card, missing - in_deck)

    for seat in range(state.players):
        if seat != viewer:
            redeal(state, setup, seat, unseen)
    piles.move_all(unseen, state.deck)
    piles.shuffle(state.deck, state.rng)
    stack_supplies(state, setup)


@kernel
def redeal(state: State, setup: Setup, seat: int, unseen: Deck) -> None:
    """Deal a Run and a hand as one. A bought weapon joins in at the first slot it can be in."""
    player, held = state.seats[seat], Deck.new()
    unknown = player.hand.count + player.run.count
    for card in range(setup.weapons):
        bought = remembered(state.bought, PUBLIC, seat, card)
        piles.put_copies(held, card, bought - known_behind(state, TOP, seat, card))
        unknown -= bought
    for _ in range(unknown):
        piles.put(held, piles.take_random(unseen, state.rng))
    for slot in range(RUN_CARDS):
        if slot < player.run.count:
            player.run.cards[slot] = piles.take_random(held, state.rng)
        for card in range(setup.weapons if player.behind[slot] > 0 else 0):
            later = known_behind(state, slot + 1, seat, card)
            piles.put_copies(held, card, state.behind[slot, seat, card] - later)
    piles.refill_hand(player.hand, held, state.rng)


@kernel
def shuffle_unseen(state: State, setup: Setup) -> None:
    piles.shuffle(state.deck, state.rng)
    for supply in range(SUPPLIES):
        piles.shuffle(state.supplies[supply], state.rng)
