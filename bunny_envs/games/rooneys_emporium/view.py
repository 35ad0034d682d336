"""What a seat observes in Rooney's Weapons Emporium."""

from typing import Annotated

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Array,
    Axis,
    Fact,
    Grid,
    Record,
    kernel,
    seat_after,
    steps_to,
)
from bunny_envs.engine.ledger import remembered
from bunny_envs.games.rooneys_emporium.ring import clockwise, group_start, number_at
from bunny_envs.games.rooneys_emporium.state import (
    DEFENSE_FACES,
    DIE_SIDES,
    FACES,
    HAND_CARDS,
    MAX_BUNNIES,
    MAX_KINDS,
    MAX_PLAYERS,
    RUN_CARDS,
    SUPPLIES,
    Effect,
    Phase,
    Setup,
    State,
)
from bunny_envs.games.rooneys_emporium.weapons import owed_for

SEAT = Axis("players", MAX_PLAYERS)
KIND = Axis("kinds", MAX_KINDS, first_card=0)
HELD = Axis("held_kinds", MAX_KINDS, first_card=0)
WEAPON = Axis("weapons", MAX_KINDS, first_card=0)
SPECIAL = Axis("specials", MAX_KINDS, first_card="weapons")
PLACE = Axis("bunnies", MAX_BUNNIES)
PHASE = Axis("phases", Phase.PAY_MORE)  # those of v0
FACE = Axis("supply_faces", FACES, first_card="kinds")
DEFENSE = Axis("defense_faces", DEFENSE_FACES, first_card="kinds")
SUPPLY = Axis("supplies", SUPPLIES)
EFFECT = Axis("effects", Effect.DOLLA)  # a Dolla card is never in play
IN_PLAY = RUN_CARDS  # the slot after the Run's
SLOT = Axis("slots", IN_PLAY + 1)

# Caps keep everyday numbers large enough to learn from.
FEW = 6
MANY = 24


class ShopView(Record):
    """The fields that every version starts with."""

    phase: Annotated[Array[int], Fact("The step of the turn, one-hot", 1, PHASE)]
    turns_left: Annotated[int, Fact("Turns until the game stalls", "max_turns")]
    carrots_left: Annotated[int, Fact("Carrots in the market", "carrots")]
    deck_size: Annotated[int, Fact("Cards in the draw pile", "cards")]
    to_draw: Annotated[
        int, Fact("Cards still to draw after a Misfortune", HAND_CARDS + RUN_CARDS, told=True)
    ]
    keeps_run: Annotated[int, Fact("No card will be laid after that draw", 1, told=True)]
    market_open: Annotated[int, Fact("The market is open", 1)]
    emporium_open: Annotated[int, Fact("The Emporium is open", 1)]
    carrot_price: Annotated[int, Fact("The price of a carrot", "carrot_price")]
    weapon_percent: Annotated[
        int, Fact("A used weapon's price, in % of its level", "percent", told=True)
    ]
    weapon_markup: Annotated[int, Fact("Dolla added to a used weapon's price", "markup", told=True)]
    prices: Annotated[Array[int], Fact("The prices of Defense, cabbage and water", "price", SUPPLY)]
    unsold: Annotated[
        Array[int], Fact("The cards left in the supply decks", "supply_copies", FACE, told=True)
    ]


class View(ShopView):
    effects: Annotated[
        Grid[int],
        Fact(
            "Your Top Run, your Bottom Run and the card in play: effect, one-hot", 1, SLOT, EFFECT
        ),
    ]
    ratings: Annotated[
        Array[int], Fact("Their level, amount, total food or main price", "rating", SLOT)
    ]
    kinds: Annotated[Array[int], Fact("Their kind, from 1; 0 for no card", "kinds", SLOT)]
    hand: Annotated[Array[int], Fact("Your hand (capped)", FEW, HELD)]
    emporium: Annotated[Array[int], Fact("The used weapons on sale", "weapon_copies", WEAPON)]
    discards: Annotated[Array[int], Fact("The discards, with any set aside", "copies", KIND)]
    in_deck: Annotated[
        Array[int],
        Fact("Reshuffled cards that must still be in the draw pile", "copies", HELD, told=True),
    ]

    place: Annotated[int, Fact("Which of the target's bunnies is in question, from 0", "bunnies")]
    ring_clovers: Annotated[
        Array[int],
        Fact("Clovers, clockwise from that bunny or else from your own (capped)", DIE_SIDES, PLACE),
    ]
    ring_cabbage: Annotated[Array[int], Fact("Cabbage owed, in that order (capped)", MANY, PLACE)]
    ring_water: Annotated[Array[int], Fact("Water owed, in that order (capped)", MANY, PLACE)]

    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    target: Annotated[Array[int], Fact("Whose bunny is in question, one-hot", 1, SEAT)]
    hits: Annotated[Array[int], Fact("Bunnies that the weapon in play hits (capped)", FEW, SEAT)]
    risk: Annotated[
        Array[int], Fact("Their summed chances of dying, in twelfths (capped)", MANY, SEAT)
    ]
    protected: Annotated[Array[int], Fact("Protected from that weapon", 1, SEAT)]
    payer: Annotated[Array[int], Fact("Who has offered to pay for protection, one-hot", 1, SEAT)]
    owed: Annotated[Array[int], Fact("Units still to pay, at the seat they protect", "level", SEAT)]

    carrots: Annotated[Array[int], Fact("Each seat's carrots", "carrots", SEAT)]
    dolla: Annotated[Array[int], Fact("Each purse (capped)", "purse", SEAT)]
    bunnies: Annotated[Array[int], Fact("Each seat's bunnies", "bunnies", SEAT)]
    alive: Annotated[Array[int], Fact("Each seat's bunnies, capped low", 2, SEAT)]
    hunger: Annotated[Array[int], Fact("All the food that each seat owes (capped)", MANY, SEAT)]
    hand_sizes: Annotated[Array[int], Fact("Cards in each hand (capped)", MANY, SEAT)]
    run_sizes: Annotated[Array[int], Fact("Cards in each Run", RUN_CARDS, SEAT)]
    units: Annotated[
        Grid[int], Fact("Units of Defense, cabbage and water (capped)", 33, SEAT, SUPPLY)
    ]
    defense: Annotated[Grid[int], Fact("Defense cards of 1 to 11 units", 2, SEAT, DEFENSE)]
    saved: Annotated[Grid[int], Fact("Saved Specials", "special_copies", SEAT, SPECIAL)]
    bought: Annotated[
        Grid[int],
        Fact("Bought weapons not yet seen to leave", "weapon_copies", SEAT, WEAPON, told=True),
    ]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    observe_table(state, setup, viewer, view)
    for card in range(MAX_KINDS):
        view.in_deck[card] = remembered(state.reshuffled, viewer, 0, card)
    if state.attached.count > 0 or state.card != NO_CARD:
        start = group_start(state, viewer) if state.target == NOBODY else state.place
        observe_ring(state, viewer, start, view)
    if state.phase == Phase.PAY:
        view.owed[steps_to(state, viewer, state.ward)] = owed_for(state, setup, state.ward)


@kernel
def observe_table(state: State, setup: Setup, viewer: int, view: View) -> None:
    """What v0 and v1 observe alike."""
    observe_shops(state, view)
    observe_cards(state, setup, viewer, view)
    observe_seats(state, setup, viewer, view)

    view.turn[steps_to(state, viewer, state.turn)] = 1
    if state.target != NOBODY:
        view.target[steps_to(state, viewer, state.target)] = 1
        view.place = number_at(state, state.place)
    if state.ward != NOBODY:  # the offer was made aloud; who else is asked stays unseen
        view.payer[steps_to(state, viewer, state.mover)] = 1


@kernel
def observe_shops(state: State, view: ShopView) -> None:
    view.phase[state.phase] = 1
    view.turns_left = state.turns_left
    view.deck_size = state.deck.count
    view.to_draw = state.to_draw
    view.keeps_run = state.keeps_run
    prices = state.prices
    view.carrots_left = state.carrots
    view.market_open = prices.market_open
    view.emporium_open = prices.emporium_open
    view.carrot_price = prices.carrot
    view.weapon_percent = prices.percent
    view.weapon_markup = prices.markup
    for supply in range(SUPPLIES):
        view.prices[supply] = prices.supplies[supply]
    for face in range(FACES):
        view.unsold[face] = state.unsold[face]


@kernel
def observe_cards(state: State, setup: Setup, viewer: int, view: View) -> None:
    player = state.seats[viewer]
    for card in range(MAX_KINDS):  # a fixed length compiles to a few vector moves
        view.hand[card] = player.hand.of[card]
        view.discards[card] = state.discards.of[card] + state.aside.of[card]
        view.emporium[card] = state.emporium.of[card]
    for slot in range(player.run.count):
        observe_card(setup, player.run.cards[slot], slot, view)
    if state.card != NO_CARD:
        observe_card(setup, state.card, IN_PLAY, view)


@kernel
def observe_card(setup: Setup, card: int, slot: int, view: View) -> None:
    view.effects[slot, setup.cards[card].effect] = 1
    view.ratings[slot] = setup.cards[card].rating
    view.kinds[slot] = card + 1


@kernel
def observe_ring(state: State, viewer: int, start: int, view: View) -> None:
    for place in range(state.bunnies):
        bunny = state.ring[place]
        slot = clockwise(state, start, place)
        view.ring_clovers[slot] = bunny.clovers
        view.ring_cabbage[slot] = bunny.cabbage
        view.ring_water[slot] = bunny.water
        step = steps_to(state, viewer, bunny.owner)
        view.hunger[step] += bunny.cabbage + bunny.water
        if bunny.strength > 0:
            view.hits[step] += 1
            view.risk[step] += min(max(bunny.strength - bunny.clovers, 0), DIE_SIDES)


@kernel
def observe_seats(state: State, setup: Setup, viewer: int, view: View) -> None:
    for step in range(state.players):
        seat = seat_after(state, viewer, step)
        player = state.seats[seat]
        view.protected[step] = player.protected
        view.carrots[step] = player.carrots
        view.dolla[step] = min(player.dolla, 2**15 - 1)  # a view holds 16-bit numbers
        view.bunnies[step] = view.alive[step] = player.bunnies
        view.hand_sizes[step] = player.hand.count
        view.run_sizes[step] = player.run.count
        for supply in range(SUPPLIES):
            view.units[step, supply] = player.units[supply]
        for face in range(DEFENSE_FACES):
            view.defense[step, face] = player.defense[face]
        if player.saved.count > 0:
            for card in range(setup.weapons, setup.specials_end):
                view.saved[step, card - setup.weapons] = player.saved.of[card]
        for card in range(MAX_KINDS):
            view.bought[step, card] = remembered(state.bought, viewer, seat, card)
