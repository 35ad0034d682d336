"""A weapon from launch to loot, and the defense window in between."""

from bunny_envs.engine import (
    NOBODY,
    Moves,
    allow_if,
    emit,
    kernel,
    piles,
    random_below,
    seat_after,
)
from bunny_envs.engine.windows import ask_next, open_window
from bunny_envs.games.rooneys_emporium.ring import distance, kill
from bunny_envs.games.rooneys_emporium.shops import loot
from bunny_envs.games.rooneys_emporium.state import (
    DEFENSE_FACES,
    DIE_SIDES,
    Action,
    Effect,
    Event,
    Kind,
    Phase,
    Seat,
    Setup,
    State,
    Supply,
)

BOOST_REACH = 1
BOOST_FACTOR = 2


@kernel
def is_boosted(player: Seat, setup: Setup, weapon: Kind) -> bool:
    for card in range(setup.weapons, setup.specials_end):
        kind = setup.cards[card]
        if player.saved.of[card] > 0 and kind.effect == Effect.BOOST and weapon.level <= kind.level:
            return True
    return False


@kernel
def strength_at(weapon: Kind, boosted: bool, places: int) -> int:
    """A weapon's strength that many places from its target; 0 where it does not hit."""
    if boosted and places <= BOOST_REACH:
        return BOOST_FACTOR * weapon.level
    return max(weapon.level - weapon.fade * places, 0) if places <= weapon.reach else 0


@kernel
def launch(state: State, setup: Setup) -> None:
    """Fix the strength of the weapon in play at every bunny. Deaths do not change it."""
    weapon = setup.cards[state.card]
    boosted = is_boosted(state.seats[state.turn], setup, weapon)
    for place in range(state.bunnies):
        bunny = state.ring[place]
        bunny.strength = strength_at(weapon, boosted, distance(state, place, state.place))
        if bunny.strength > 0:
            state.seats[bunny.owner].hit = True


@kernel
def is_exposed(player: Seat) -> bool:
    return player.hit and not player.protected


@kernel
def owed_for(state: State, setup: Setup, seat: int) -> int:
    """What protecting a seat still costs. It starts at the printed level, whatever the strength."""
    return setup.cards[state.card].level - state.seats[seat].paid


@kernel
def can_protect(state: State, setup: Setup, payer: int, ward: int) -> bool:
    """Whether the payer has a Defense card, and the price is within reach."""
    units = int(state.seats[payer].units[Supply.DEFENSE])
    if units == 0 or not is_exposed(state.seats[ward]):
        return False
    if setup.pools_defense:
        for step in range(1, state.players):
            units += state.seats[seat_after(state, payer, step)].units[Supply.DEFENSE]
    return units >= owed_for(state, setup, ward)


@kernel
def can_defend(state: State, setup: Setup, seat: int) -> bool:
    """Whether the window asks this seat."""
    player = state.seats[seat]
    if not setup.pools_defense:
        return player.units[Supply.DEFENSE] >= setup.cards[state.card].level
    if seat != state.turn:  # what the attacker buys meanwhile may bring a pool within reach
        return player.units[Supply.DEFENSE] > 0
    asked = is_exposed(player) and player.dolla + player.saved.count > 0  # it may get Defense now
    for ward in range(state.players):
        asked |= can_protect(state, setup, seat, ward)
    return asked


@kernel
def ask_group(state: State, setup: Setup, hit: bool) -> bool:
    """Ask the first able defender among those who are hit, or among the others."""
    group = 0
    for seat in range(state.players):
        if state.seats[seat].hit == hit and can_defend(state, setup, seat):
            group |= 1 << seat
    return open_window(state, state.window, state.turn, group)


@kernel
def open_defense(state: State, setup: Setup) -> bool:
    """False if nobody can defend."""
    state.phase = Phase.DEFEND
    state.asks_again = False
    return ask_group(state, setup, hit=True) or ask_group(state, setup, hit=False)


@kernel
def ask_next_defender(state: State, setup: Setup) -> bool:
    if ask_next(state, state.window):
        return True
    if state.seats[state.mover].hit and ask_group(state, setup, hit=False):
        return True
    return state.asks_again and open_defense(state, setup)


@kernel
def allow_defense(state: State, setup: Setup, moves: Moves) -> None:
    allow_if(moves, state.phase != Phase.PAY, Action.PASS)
    if state.phase == Phase.DEFEND:
        for step in range(state.players):
            ward = seat_after(state, state.mover, step)
            allow_if(moves, can_protect(state, setup, state.mover, ward), Action.PROTECT + step)
    else:
        for face in range(DEFENSE_FACES):
            allow_if(moves, state.seats[state.mover].defense[face] > 0, Action.PAY + face)


@kernel
def defend(state: State, setup: Setup, code: int) -> bool:
    """Take one decision in the window; False once it closes."""
    if code == Action.PASS:
        state.asks_again |= state.phase == Phase.PAY_MORE  # so that those before may add the rest
        state.ward = NOBODY
        state.phase = Phase.DEFEND
        return ask_next_defender(state, setup)
    if state.phase == Phase.DEFEND:
        state.ward = seat_after(state, state.mover, code - Action.PROTECT)
        state.phase = Phase.PAY
        emit(state, Event.PROTECT, state.mover, state.ward)
        return True

    pay(state, setup, code - Action.PAY)
    if owed_for(state, setup, state.ward) > 0:
        state.phase = Phase.PAY_MORE if setup.pools_defense else Phase.PAY
        return True
    state.seats[state.ward].protected = True  # no change is given
    state.ward = NOBODY
    state.phase = Phase.DEFEND
    for seat in range(state.players):
        if is_exposed(state.seats[seat]):
            return can_defend(state, setup, state.mover) or ask_next_defender(state, setup)
    return False


@kernel
def pay(state: State, setup: Setup, face: int) -> None:
    player, units = state.seats[state.mover], setup.faces[face].units
    player.defense[face] -= 1
    player.units[Supply.DEFENSE] -= units
    state.seats[state.ward].paid += units
    state.used[face] += 1
    emit(state, Event.PAY, state.mover, card=setup.kinds + face)


@kernel
def resolve(state: State, setup: Setup) -> None:
    """Each owner rolls and is looted, and the weapon goes to the Emporium."""
    for seat in range(state.players):
        player = state.seats[seat]
        if not player.hit:
            continue
        before, place = player.bunnies, 0
        while place < state.bunnies:
            place += state.ring[place].owner != seat or survives(state, setup, place)
        if player.bunnies < before and seat != state.turn:
            loot(state, setup, state.turn, seat)
        player.hit = player.protected = False
        player.paid = 0
    piles.add(state.emporium, state.card)
    state.window.waiting = 0
    state.asks_again = False
    state.mover = state.turn


@kernel
def survives(state: State, setup: Setup, place: int) -> bool:
    """Roll for a bunny if it is hit and not protected, and kill it if the roll fails."""
    bunny = state.ring[place]
    strength = bunny.strength
    bunny.strength = 0
    if strength == 0 or state.seats[bunny.owner].protected:
        return True
    roll = 1 + random_below(state.rng, DIE_SIDES)
    lives = roll > strength - bunny.clovers
    emit(state, Event.SURVIVE if lives else Event.FALL, bunny.owner, card=bunny.card, amount=roll)
    if not lives:
        kill(state, setup, place)
    return lives
