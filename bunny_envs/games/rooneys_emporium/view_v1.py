"""What a seat observes in v1: v0's fields, and those that its further rules need."""

from typing import Annotated, Protocol

from bunny_envs.engine import NO_CARD, Array, Axis, Fact, Grid, kernel, seat_after, steps_to
from bunny_envs.games.rooneys_emporium import ring
from bunny_envs.games.rooneys_emporium.hidden import RUN
from bunny_envs.games.rooneys_emporium.rules import on_offer
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    DIE_SIDES,
    RUN_CARDS,
    TRAITS,
    TRIPLET,
    Phase,
    Setup,
    State,
    Supply,
)
from bunny_envs.games.rooneys_emporium.view import (
    DEFENSE,
    FEW,
    MANY,
    PLACE,
    SEAT,
    View,
    observe_ring,
    observe_table,
)
from bunny_envs.games.rooneys_emporium.weapons import is_exposed, owed_for

PHASE = Axis("phases", len(Phase))
TRAIT = Axis("traits", TRAITS)
FOOD = Axis("foods", 2)
OFFER = Axis("offers", BUNNIES_ON_OFFER)


class Summaries(Protocol):
    """The fields that the views of v1 and v2 fill alike."""

    lacks: Array[int]
    offer_clovers: Array[int]
    offer_hunger: Array[int]
    offer_matches: Array[int]


class ViewV1(View):
    phase: Annotated[Array[int], Fact("The step of the turn, one-hot", 1, PHASE)]
    ring_clovers: Annotated[
        Array[int],
        Fact(
            "Clovers, clockwise from that bunny or else the ring's first (capped)", DIE_SIDES, PLACE
        ),
    ]
    # Left out: most kinds have one copy, so the first unseen draw wipes this memory.
    in_deck: Annotated[Array[int], Fact("Not observed", 1, Axis("nothing", 0))]
    owed: Annotated[Array[int], Fact("Units still to pay to protect each seat", "level", SEAT)]
    defense: Annotated[
        Grid[int], Fact("Defense cards, from the smallest up", "defense_copies", SEAT, DEFENSE)
    ]

    behind: Annotated[
        Grid[int],
        Fact(
            "Bought weapons that cannot be in the Top Run yet, then in the Bottom Run (capped)",
            2,
            SEAT,
            RUN,
        ),
    ]
    ring_owners: Annotated[
        Array[int],
        Fact("Owners in the order of `ring_clovers`: 1 is you, 2 the next seat", "players", PLACE),
    ]
    ring_kinds: Annotated[Array[int], Fact("The kind at each place, from 1", "kinds", PLACE)]
    traits: Annotated[
        Grid[int], Fact("Bunnies of each colour, then of each breed (capped)", TRIPLET, SEAT, TRAIT)
    ]
    triplet: Annotated[Array[int], Fact("Who has a triplet", 1, SEAT)]
    played_twice: Annotated[int, Fact("This turn's second card is played", 1, told=True)]
    matches: Annotated[
        Array[int],
        Fact("Your bunnies that match your Top Run and your Bottom Run (capped)", TRIPLET, RUN),
    ]
    lacks: Annotated[
        Array[int],
        Fact("Cabbage and water that you lack to feed all your bunnies (capped)", FEW, FOOD),
    ]
    offer_clovers: Annotated[
        Array[int], Fact("Clovers of the bunnies on offer (capped)", DIE_SIDES, OFFER)
    ]
    offer_hunger: Annotated[Array[int], Fact("All the food that they owe (capped)", MANY, OFFER)]
    offer_matches: Annotated[
        Array[int],
        Fact("Their owner's bunnies that match them, with themselves (capped)", TRIPLET, OFFER),
    ]


@kernel
def observe(state: State, setup: Setup, viewer: int, view: ViewV1) -> None:
    observe_table(state, setup, viewer, view)
    if state.attached.count > 0 or state.card != NO_CARD:
        observe_ring(state, viewer, state.place, view)
    for place in range(state.bunnies):
        bunny, slot = state.ring[place], ring.clockwise(state, state.place, place)
        view.ring_owners[slot] = steps_to(state, viewer, bunny.owner) + 1
        view.ring_kinds[slot] = bunny.card + 1
    if state.attached.count > 0:
        observe_lacks(state, viewer, view)
    if state.phase == Phase.PICK_BUNNY:
        observe_offers(state, setup, view)

    view.played_twice = state.played_twice
    run = state.seats[viewer].run
    for slot in range(run.count):
        view.matches[slot] = ring.matches(state, setup, viewer, run.cards[slot])
    for step in range(state.players):
        seat = seat_after(state, viewer, step)
        if is_exposed(state.seats[seat]):
            view.owed[step] = owed_for(state, setup, seat)
        view.triplet[step] = ring.has_triplet(state, seat)
        for trait in range(TRAITS):
            view.traits[step, trait] = state.traits[seat, trait]
        for slot in range(RUN_CARDS):
            view.behind[step, slot] = state.seats[seat].behind[slot]


@kernel
def observe_lacks(state: State, viewer: int, view: Summaries) -> None:
    cabbage = water = 0
    for place in range(state.bunnies):
        if state.ring[place].owner == viewer:
            cabbage += state.ring[place].cabbage
            water += state.ring[place].water
    view.lacks[0] = max(cabbage - state.seats[viewer].units[Supply.CABBAGE], 0)
    view.lacks[1] = max(water - state.seats[viewer].units[Supply.WATER], 0)


@kernel
def observe_offers(state: State, setup: Setup, view: Summaries) -> None:
    left = state.seats[state.target].bunnies - ring.number_at(state, state.place)
    for offer in range(min(left, BUNNIES_ON_OFFER)):
        bunny = state.ring[on_offer(state, offer)]
        view.offer_clovers[offer] = bunny.clovers
        view.offer_hunger[offer] = bunny.cabbage + bunny.water
        view.offer_matches[offer] = ring.matches(state, setup, bunny.owner, bunny.card)
