"""A sensible player: keep a bunny and some Defense, rob the others, and buy carrots."""

from bunny_envs.engine import Moves, Rng, is_allowed, kernel, nonzero, random_below, seat_after
from bunny_envs.games.rooneys_emporium import ring
from bunny_envs.games.rooneys_emporium.rules import has_second_card
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    DEFENSE_FACES,
    Action,
    Bunny,
    Effect,
    Kind,
    Phase,
    Seat,
    Setup,
    State,
    Supply,
)
from bunny_envs.games.rooneys_emporium.weapons import owed_for

DEFENSE_TO_KEEP = 12
STRONG_LEVEL = 7
CHEAP_MEAL = 4  # units of food that it will buy for one bunny
MATCH_WORTH = 4  # for each of its bunnies that a new one would match
NOTHING = -1


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    phase, player = state.phase, state.seats[state.mover]
    if phase == Phase.RUN or has_second_card(state):
        return opening(state, setup, moves)
    if phase in (Phase.LAY, Phase.SHOP):
        purchase = best_purchase(state, setup, moves)
        if purchase != NOTHING:
            return purchase
        if is_allowed(moves, Action.END_SHOPPING):
            return Action.END_SHOPPING
    if phase in (Phase.SET_UP, Phase.LAY, Phase.CUT):
        return pick_card(state, setup)
    if phase == Phase.PICK_SEAT:
        return pick_seat(state, setup, moves, rng)
    if phase == Phase.PICK_BUNNY:
        return pick_bunny(state, setup)
    if phase == Phase.FEED:
        return Action.FEED if is_allowed(moves, Action.FEED) else Action.STARVE
    if phase == Phase.DEFEND:  # only for itself, and never counting on a pool
        affordable = player.units[Supply.DEFENSE] >= owed_for(state, setup, state.mover)
        return Action.PROTECT if affordable and is_allowed(moves, Action.PROTECT) else Action.PASS
    owed = min(owed_for(state, setup, state.ward), player.units[Supply.DEFENSE])
    return Action.PAY + cheapest_face(player, setup, owed) if owed > 0 else Action.PASS


@kernel
def opening(state: State, setup: Setup, moves: Moves) -> int:
    player = state.seats[state.turn]
    if player.run.count == 0:
        return Action.PASS
    if is_allowed(moves, Action.SAVE_RUN):
        return Action.SAVE_RUN
    kind = setup.cards[player.run.cards[0]]
    helps_others = kind.effect == Effect.CLOVER and player.bunnies == 0
    if is_allowed(moves, Action.PLAY_RUN) and not helps_others:
        return Action.PLAY_RUN
    return Action.DISCARD_RUN


@kernel
def pick_card(state: State, setup: Setup) -> int:
    """Lay the most urgent card, or cut the least."""
    player = state.seats[state.turn]
    bunnies = bunnies_in_sight(player, setup)
    action, sign = (Action.CUT, -1) if state.phase == Phase.CUT else (Action.LAY, 1)
    best, best_score = NOTHING, 0
    for card in nonzero(player.hand.of, 0, setup.held_kinds):
        score = sign * urgency(state, setup, card, bunnies)
        if best == NOTHING or score > best_score:
            best, best_score = card, score
    return action + best


@kernel
def bunnies_in_sight(player: Seat, setup: Setup) -> int:
    """Those in the ring, and those on their way through the Run."""
    bunnies = int(player.bunnies)
    for slot in range(player.run.count):
        bunnies += setup.cards[player.run.cards[slot]].effect == Effect.BUNNY
    return bunnies


@kernel
def urgency(state: State, setup: Setup, card: int, bunnies: int) -> int:
    """On the scale of weapon levels."""
    kind = setup.cards[card]
    if kind.effect == Effect.BUNNY:
        towards_triplet = MATCH_WORTH * ring.matches(state, setup, state.turn, card)
        return (400 if bunnies == 0 else 200 if bunnies == 1 else 4) + towards_triplet
    if kind.effect == Effect.CARROTS:
        return 300 + kind.amount
    if kind.effect in (Effect.WEAPON, Effect.FEED):
        return min(kind.rating, 100)
    if kind.effect in (Effect.BOOST, Effect.FREE_DEFENSE, Effect.FREE_FOOD):
        return 5
    if kind.effect == Effect.MARKET_PRICES and not state.prices.market_open:
        return 6
    if kind.effect == Effect.EMPORIUM_PRICES and not state.prices.emporium_open:
        return 6
    return 3 if kind.effect == Effect.CLOVER else 0


@kernel
def best_purchase(state: State, setup: Setup, moves: Moves) -> int:
    player = state.seats[state.turn]
    for card in nonzero(player.saved.of, setup.weapons, setup.specials_end):
        if is_allowed(moves, Action.USE_SAVED + card):
            return Action.USE_SAVED + card
    food = food_to_buy(state, setup)
    if food != NOTHING and is_allowed(moves, Action.BUY_SUPPLY + food):
        return Action.BUY_SUPPLY + food
    buy_defense = Action.BUY_SUPPLY + Supply.DEFENSE
    if player.units[Supply.DEFENSE] < DEFENSE_TO_KEEP and is_allowed(moves, buy_defense):
        return buy_defense
    if state.phase == Phase.LAY:
        return weapon_to_buy(state, setup, moves)
    # With no bunny, the last carrot would hand all its carrots to another.
    gives_away = state.carrots == 1 and player.bunnies == 0 and not setup.keeps_carrots
    return Action.BUY_CARROT if is_allowed(moves, Action.BUY_CARROT) and not gives_away else NOTHING


@kernel
def food_to_buy(state: State, setup: Setup) -> int:
    """What the first bunny lacks that is worth feeding, once those before it have eaten."""
    player = state.seats[state.turn]
    cabbage, water = int(player.units[Supply.CABBAGE]), int(player.units[Supply.WATER])
    for place in range(state.bunnies if state.attached.count > 0 else 0):
        bunny = state.ring[place]
        if bunny.owner != state.turn:
            continue
        lacking = max(bunny.cabbage - cabbage, 0) + max(bunny.water - water, 0)
        if lacking == 0:
            cabbage -= bunny.cabbage
            water -= bunny.water
        elif lacking <= CHEAP_MEAL or (setup.loots_widely and setup.loot):  # it saves a carrot
            return Supply.CABBAGE if bunny.cabbage > cabbage else Supply.WATER
    return NOTHING


@kernel
def weapon_to_buy(state: State, setup: Setup, moves: Moves) -> int:
    """The strongest on sale, if it beats the weapons it holds and would be laid at once."""
    player = state.seats[state.turn]
    bunnies = bunnies_in_sight(player, setup)
    to_beat = STRONG_LEVEL - 1
    for slot in range(player.run.count):
        if player.run.cards[slot] < setup.weapons:
            to_beat = max(to_beat, setup.cards[player.run.cards[slot]].level)
    for card in nonzero(player.hand.of, 0, setup.held_kinds):
        to_beat = max(to_beat, urgency(state, setup, card, bunnies))
    best = NOTHING
    for card in nonzero(state.emporium.of, 0, setup.weapons):
        if setup.cards[card].level > to_beat and is_allowed(moves, Action.BUY_WEAPON + card):
            best, to_beat = Action.BUY_WEAPON + card, setup.cards[card].level
    return best


@kernel
def pick_seat(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    """Itself for a Clover. Otherwise the undefended, with carrots, and then with few bunnies.

    So a new bunny stands beside a rival's, which then shares any splash.
    """
    kind, own = setup.cards[state.card], state.seats[state.turn].bunnies
    if is_allowed(moves, Action.TARGET) and (kind.effect == Effect.CLOVER or own == state.bunnies):
        return Action.TARGET
    best, best_score, ties = NOTHING, (False, False, 0, 0), 0
    for step in range(1, state.players):
        player = state.seats[seat_after(state, state.turn, step)]
        if player.bunnies == 0:
            continue
        undefended = not can_resist(player, kind)
        score = (undefended, player.carrots > 0, -int(player.bunnies), int(player.carrots))
        if best == NOTHING or score > best_score:
            best, best_score, ties = Action.TARGET + step, score, 1
        elif score == best_score:
            ties += 1
            if random_below(rng, ties) == 0:
                best = Action.TARGET + step
    return best


@kernel
def can_resist(player: Seat, kind: Kind) -> bool:
    if kind.effect == Effect.WEAPON:
        return player.units[Supply.DEFENSE] >= kind.level
    has_cabbage = player.units[Supply.CABBAGE] >= kind.cabbage
    return kind.effect == Effect.FEED and has_cabbage and player.units[Supply.WATER] >= kind.water


@kernel
def pick_bunny(state: State, setup: Setup) -> int:
    best = int(state.place)
    for place in range(state.place + 1, state.bunnies):
        bunny = state.ring[place]
        better = appeal(state, setup, bunny) > appeal(state, setup, state.ring[best])
        if bunny.owner == state.target and better:
            best = place
    offer = ring.number_at(state, best) - ring.number_at(state, state.place)
    return Action.BUNNY + offer if offer < BUNNIES_ON_OFFER else Action.MORE_BUNNIES


@kernel
def appeal(state: State, setup: Setup, bunny: Bunny) -> int:
    """A weapon goes for the fewest Clovers; its own Misfortune, for the bunny it misses least."""
    effect, debt = setup.cards[state.card].effect, bunny.cabbage + bunny.water
    worth = ring.matches(state, setup, bunny.owner, bunny.card) - debt
    if effect == Effect.MISFORTUNE and bunny.owner == state.turn:
        return -worth - bunny.clovers
    return worth - bunny.clovers if effect == Effect.WEAPON else worth + bunny.clovers


@kernel
def cheapest_face(player: Seat, setup: Setup, owed: int) -> int:
    """The largest card of a set that reaches what is owed with the least to spare."""
    totals = 1  # bit n is set if some of the cards so far add up to n
    best, least = NOTHING, 0
    for face in range(DEFENSE_FACES):
        units = setup.faces[face].units
        for _ in range(player.defense[face]):
            for rest in range(max(owed - units, 0), owed):
                if totals >> rest & 1 and (best == NOTHING or rest + units <= least):
                    best, least = face, rest + units
            totals |= (totals & ((1 << owed) - 1)) << units
    return best
