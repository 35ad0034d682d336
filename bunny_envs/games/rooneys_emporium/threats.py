"""What a weapon will do, in words. The figures come from the rules' own functions."""

from collections.abc import Collection

from bunny_envs.engine import GameSpec
from bunny_envs.engine.narrator import counted, listed, whose
from bunny_envs.games.rooneys_emporium.ring import distance
from bunny_envs.games.rooneys_emporium.state import DIE_SIDES, Bunny, Effect, Seat, State
from bunny_envs.games.rooneys_emporium.weapons import BOOST_REACH, is_boosted, owed_for, strength_at


def hits(state: State, spec: GameSpec, target: int) -> dict[int, tuple[Bunny, int]]:
    """By place, each bunny that the weapon in play hits if aimed at this one, and how hard."""
    weapon = spec.setup.cards[state.card]
    boosted = is_boosted(state.seats[state.turn], spec.setup, weapon)
    strengths = {
        place: int(strength_at(weapon, boosted, distance(state, place, target)))
        for place in range(state.bunnies)
    }
    return {place: (state.ring[place], hit) for place, hit in strengths.items() if hit}


def danger(bunny: Bunny, strength: int) -> str:
    deadly = strength - bunny.clovers
    if deadly <= 0:
        return "survives any roll"
    return "dies on any roll" if deadly >= DIE_SIDES else f"dies on a roll of {deadly} or less"


def victims(struck: Collection[tuple[Bunny, int]], viewer: int | None) -> str:
    """`2 of your bunnies at strength 10 and 9, and 1 of player_1's bunnies at strength 9`."""
    parts = []
    for seat in dict.fromkeys(int(bunny.owner) for bunny, _ in struck):
        own = sorted((strength for bunny, strength in struck if bunny.owner == seat), reverse=True)
        strengths = listed(map(str, dict.fromkeys(own)))
        parts.append(f"{len(own)} of {whose(seat, viewer)} bunnies at strength {strengths}")
    return ", and ".join(parts)


def boost(player: Seat, spec: GameSpec, card: int) -> str:
    """How the player's saved cards change a weapon; empty if they do not, or if it is none."""
    setup, weapon = spec.setup, spec.setup.cards[card]
    if weapon.effect != Effect.WEAPON or not is_boosted(player, setup, weapon):
        return ""
    saved = (kind for kind in range(setup.specials_end) if player.saved.of[kind])
    booster = max(saved, key=lambda kind: setup.cards[kind].level)
    further = ", and further away as printed" * bool(weapon.reach > BOOST_REACH)
    return (
        f"with {spec.cards[booster].name} it hits at strength {strength_at(weapon, True, 0)}, "
        f"both the target and the bunnies beside it, whoever owns them{further}"
    )


def price(state: State, spec: GameSpec, ward: int) -> str:
    """What protecting a seat still costs."""
    paid = state.seats[ward].paid
    return counted(owed_for(state, spec.setup, ward), "more " * bool(paid) + "Defense unit")
