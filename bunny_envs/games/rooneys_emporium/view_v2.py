"""What a seat observes in v2: all that it knows, with a place for each kind of card."""

from typing import Annotated

from bunny_envs.engine import (
    NO_CARD,
    NOBODY,
    Array,
    Axis,
    Fact,
    Grid,
    kernel,
    seat_after,
    steps_to,
)
from bunny_envs.games.rooneys_emporium import ring
from bunny_envs.games.rooneys_emporium.hidden import RUN
from bunny_envs.games.rooneys_emporium.purchases import BOTTOM, TOP
from bunny_envs.games.rooneys_emporium.state import (
    DEFENSE_FACES,
    DIE_SIDES,
    MAX_KINDS,
    OBSERVED_ATTACHMENTS,
    OBSERVED_BUNNIES,
    OBSERVED_SPECIALS,
    OBSERVED_WEAPONS,
    RUN_CARDS,
    SUPPLIES,
    TRIPLET,
    Phase,
    Setup,
    State,
)
from bunny_envs.games.rooneys_emporium.view import (
    FEW,
    HELD,
    MANY,
    SEAT,
    SUPPLY,
    ShopView,
    observe_shops,
)
from bunny_envs.games.rooneys_emporium.view_v1 import (
    FOOD,
    OFFER,
    PHASE,
    observe_lacks,
    observe_offers,
)
from bunny_envs.games.rooneys_emporium.weapons import is_exposed, owed_for

KIND = Axis("kinds", MAX_KINDS, first_card=0)
WEAPON = Axis("weapons", OBSERVED_WEAPONS, first_card=0)
SPECIAL = Axis("specials", OBSERVED_SPECIALS, first_card="weapons")
BUNNY = Axis("bunnies", OBSERVED_BUNNIES, first_card="specials_end")
ATTACHED = Axis("attachments", OBSERVED_ATTACHMENTS, first_card="first_attachment")
HUNGRY = Axis("hungry", OBSERVED_ATTACHMENTS)
DEFENSE = Axis("defense_faces", DEFENSE_FACES, first_card="kinds")


class ViewV2(ShopView):
    phase: Annotated[Array[int], Fact("The step of the turn, one-hot", 1, PHASE)]
    played_twice: Annotated[int, Fact("This turn's second card is played", 1, told=True)]

    run: Annotated[Grid[int], Fact("Your Top Run and Bottom Run, one-hot", 1, RUN, HELD)]
    in_play: Annotated[Array[int], Fact("The card in play, one-hot", 1, KIND)]
    hand: Annotated[Array[int], Fact("Your hand", "held_copies", HELD)]
    emporium: Annotated[Array[int], Fact("The used weapons on sale", "weapon_copies", WEAPON)]
    discards: Annotated[Array[int], Fact("The discards, with any set aside", "copies", KIND)]

    owners: Annotated[Grid[int], Fact("Whose each bunny in the ring is, one-hot", 1, SEAT, BUNNY)]
    places: Annotated[Array[int], Fact("Its place, clockwise from 1", "bunnies", BUNNY)]
    clovers: Annotated[Array[int], Fact("Its Clovers", "clovers", BUNNY)]
    debts: Annotated[Grid[int], Fact("The cabbage and water that it needs", "food", FOOD, BUNNY)]
    starvers: Annotated[
        Grid[int], Fact("Who loots if each hungry bunny starves, clockwise", 1, SEAT, HUNGRY)
    ]
    attached: Annotated[
        Array[int], Fact("The Feed and Clover cards in the ring", "copies", ATTACHED, told=True)
    ]
    place: Annotated[int, Fact("Which of the target's bunnies is in question, from 0", "bunnies")]
    offer_clovers: Annotated[Array[int], Fact("Clovers of the bunnies on offer", "clovers", OFFER)]
    offer_hunger: Annotated[Array[int], Fact("All the food that they need (capped)", MANY, OFFER)]
    offer_matches: Annotated[
        Array[int],
        Fact("Their owner's bunnies that match them, with themselves (capped)", TRIPLET, OFFER),
    ]
    matches: Annotated[
        Array[int], Fact("Your bunnies that match each card of your Run (capped)", TRIPLET, RUN)
    ]
    lacks: Annotated[
        Array[int], Fact("Cabbage and water that you lack to feed your bunnies (capped)", FEW, FOOD)
    ]

    turn: Annotated[Array[int], Fact("Whose turn it is, one-hot", 1, SEAT)]
    target: Annotated[Array[int], Fact("Whose bunny is in question, one-hot", 1, SEAT)]
    payer: Annotated[Array[int], Fact("Who is paying for protection, one-hot", 1, SEAT)]
    ward: Annotated[Array[int], Fact("Whom the payer is protecting, one-hot", 1, SEAT)]
    protected: Annotated[Array[int], Fact("Protected from the weapon in play", 1, SEAT)]
    owed: Annotated[Array[int], Fact("Units still to pay to protect each seat", "level", SEAT)]
    risk: Annotated[
        Array[int], Fact("Its bunnies' summed chances of dying, in twelfths (capped)", MANY, SEAT)
    ]
    carrots: Annotated[Array[int], Fact("Each seat's carrots", "carrots", SEAT)]
    dolla: Annotated[Array[int], Fact("Each purse (capped)", "purse", SEAT)]
    alive: Annotated[Array[int], Fact("Each seat's bunnies (capped)", TRIPLET, SEAT)]
    triplet: Annotated[Array[int], Fact("Who has a triplet", 1, SEAT)]
    hand_sizes: Annotated[Array[int], Fact("Cards in each hand", "hand", SEAT)]
    run_sizes: Annotated[Array[int], Fact("Cards in each Run", RUN_CARDS, SEAT)]
    units: Annotated[
        Grid[int], Fact("Units of Defense (capped), cabbage and water", "stock", SEAT, SUPPLY)
    ]
    defense: Annotated[Grid[int], Fact("Defense cards", "defense_copies", SEAT, DEFENSE)]
    saved: Annotated[Grid[int], Fact("Saved Specials", "special_copies", SEAT, SPECIAL)]
    bought: Annotated[
        Grid[int],
        Fact("Bought weapons not yet seen to leave", "weapon_copies", SEAT, WEAPON, told=True),
    ]
    behind: Annotated[
        Grid[int],
        Fact("The slots of the Run that they cannot be in yet, summed", "barred", SEAT, WEAPON),
    ]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: ViewV2) -> None:
    observe_shops(state, view)
    observe_cards(state, setup, viewer, view)
    observe_ring(state, setup, viewer, view)
    for step in range(state.players):
        observe_seat(state, setup, seat_after(state, viewer, step), step, view)

    view.played_twice = state.played_twice
    view.turn[steps_to(state, viewer, state.turn)] = 1
    if state.target != NOBODY:
        view.target[steps_to(state, viewer, state.target)] = 1
        view.place = ring.number_at(state, state.place)
    if state.ward != NOBODY:  # the offer was made aloud; who else is asked stays unseen
        view.payer[steps_to(state, viewer, state.mover)] = 1
        view.ward[steps_to(state, viewer, state.ward)] = 1


@kernel
def observe_cards(state: State, setup: Setup, viewer: int, view: ViewV2) -> None:
    player = state.seats[viewer]
    for card in range(MAX_KINDS):  # a fixed length compiles to a few vector moves
        view.hand[card] = player.hand.of[card]
        view.discards[card] = state.discards.of[card] + state.aside.of[card]
    for card in range(OBSERVED_WEAPONS):
        view.emporium[card] = state.emporium.of[card]
    for slot in range(player.run.count):
        card = player.run.cards[slot]
        view.run[slot, card] = 1
        view.matches[slot] = ring.matches(state, setup, viewer, card)
    if state.card != NO_CARD:
        view.in_play[state.card] = 1


@kernel
def observe_ring(state: State, setup: Setup, viewer: int, view: ViewV2) -> None:
    for place in range(state.bunnies):
        bunny = state.ring[place]
        step, which = steps_to(state, viewer, bunny.owner), bunny.card - setup.specials_end
        view.owners[step, which] = 1
        view.places[which] = place + 1
        view.risk[step] += min(max(bunny.strength - bunny.clovers, 0), DIE_SIDES)
    if state.attached.count > 0:
        observe_attached(state, setup, viewer, view)
        observe_lacks(state, viewer, view)
    if state.phase == Phase.PICK_BUNNY:
        observe_offers(state, setup, view)


@kernel
def observe_attached(state: State, setup: Setup, viewer: int, view: ViewV2) -> None:
    hungry = 0
    for place in range(state.bunnies):
        bunny = state.ring[place]
        which = bunny.card - setup.specials_end
        view.clovers[which] = bunny.clovers
        view.debts[0, which], view.debts[1, which] = bunny.cabbage, bunny.water
        if ring.is_hungry(bunny):
            view.starvers[steps_to(state, viewer, bunny.starver), hungry] = setup.loot
            hungry += 1
    for slot in range(state.attached.count):
        view.attached[state.attached.cards[slot] - setup.first_attachment] += 1


@kernel
def observe_seat(state: State, setup: Setup, seat: int, step: int, view: ViewV2) -> None:
    player = state.seats[seat]
    if player.hit:
        view.protected[step] = player.protected
        view.owed[step] = owed_for(state, setup, seat) * is_exposed(player)
    view.carrots[step], view.dolla[step] = player.carrots, min(player.dolla, 2**15 - 1)
    view.alive[step] = player.bunnies
    view.triplet[step] = ring.has_triplet(state, seat)
    view.hand_sizes[step], view.run_sizes[step] = player.hand.count, player.run.count
    for supply in range(SUPPLIES):
        view.units[step, supply] = player.units[supply]
    for face in range(DEFENSE_FACES):
        view.defense[step, face] = player.defense[face]
    for special in range(OBSERVED_SPECIALS):  # mostly zeros, but a copy is quicker than a branch
        view.saved[step, special] = player.saved.of[setup.weapons + special]
    for card in range(OBSERVED_WEAPONS):
        view.bought[step, card] = state.bought[0, seat, card]
        view.behind[step, card] = state.behind[TOP, seat, card] + state.behind[BOTTOM, seat, card]
