"""A sensible player: keep a bunny and some Defense, rob the others, and buy carrots."""

from bunny_envs.engine import Moves, Rng, is_allowed, kernel, nonzero, random_below, seat_after
from bunny_envs.games.rooneys_emporium.ring import end_place, first_place
from bunny_envs.games.rooneys_emporium.state import (
    BUNNIES_ON_OFFER,
    DEFENSE_FACES,
    FACE_UNITS,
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

DEFENSE_TO_KEEP = 12
STRONG_LEVEL = 7
CHEAP_MEAL = 4  # units of food that it will buy for one bunny
NOTHING = -1


@kernel
def heuristic(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    phase = state.phase
    if phase in (Phase.LAY, Phase.SHOP):
        purchase = best_purchase(state, setup, moves)
        if purchase != NOTHING:
            return purchase
        if is_allowed(moves, Action.END_SHOPPING):
            return Action.END_SHOPPING
    if phase in (Phase.SET_UP, Phase.LAY, Phase.CUT):
        return pick_card(state, setup)
    if phase == Phase.RUN:
        return opening(state, setup, moves)
    if phase == Phase.PICK_SEAT:
        return pick_seat(state, setup, moves, rng)
    if phase == Phase.PICK_BUNNY:
        return pick_bunny(state, setup)
    if phase == Phase.PAY:
        return Action.PAY + cheapest_face(state.seats[state.mover], state.owed)
    if phase == Phase.DEFEND:
        return Action.PROTECT if is_allowed(moves, Action.PROTECT) else Action.PASS
    return Action.FEED if is_allowed(moves, Action.FEED) else Action.STARVE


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
        score = sign * urgency(state, setup.cards[card], bunnies)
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
def urgency(state: State, kind: Kind, bunnies: int) -> int:
    """On the scale of weapon levels."""
    if kind.effect == Effect.BUNNY:
        return 400 if bunnies == 0 else 200 if bunnies == 1 else 4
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
    food = food_to_buy(state)
    if food != NOTHING and is_allowed(moves, Action.BUY_SUPPLY + food):
        return Action.BUY_SUPPLY + food
    buy_defense = Action.BUY_SUPPLY + Supply.DEFENSE
    if player.units[Supply.DEFENSE] < DEFENSE_TO_KEEP and is_allowed(moves, buy_defense):
        return buy_defense
    if state.phase == Phase.LAY:
        return weapon_to_buy(state, setup, moves)
    # With no bunny, the last carrot would hand all its carrots to another.
    gives_away = state.carrots == 1 and player.bunnies == 0
    return Action.BUY_CARROT if is_allowed(moves, Action.BUY_CARROT) and not gives_away else NOTHING


@kernel
def food_to_buy(state: State) -> int:
    """What the first bunny lacks that is cheap to feed, once those before it have eaten."""
    player = state.seats[state.turn]
    cabbage, water = int(player.units[Supply.CABBAGE]), int(player.units[Supply.WATER])
    for place in range(first_place(state, state.turn), end_place(state, state.turn)):
        bunny = state.ring[place]
        lacking = max(bunny.cabbage - cabbage, 0) + max(bunny.water - water, 0)
        if lacking == 0:
            cabbage -= bunny.cabbage
            water -= bunny.water
        elif lacking <= CHEAP_MEAL:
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
        to_beat = max(to_beat, urgency(state, setup.cards[card], bunnies))
    best = NOTHING
    for card in nonzero(state.emporium.of, 0, setup.weapons):
        if setup.cards[card].level > to_beat and is_allowed(moves, Action.BUY_WEAPON + card):
            best, to_beat = Action.BUY_WEAPON + card, setup.cards[card].level
    return best


@kernel
def pick_seat(state: State, setup: Setup, moves: Moves, rng: Rng) -> int:
    """Itself for a Clover. Otherwise the undefended, with carrots, and then with few bunnies."""
    if is_allowed(moves, Action.TARGET):
        return Action.TARGET
    kind = setup.cards[state.card]
    best, best_score, ties = NOTHING, (False, False, 0, 0), 0
    for place in range(moves.count):
        player = state.seats[seat_after(state, state.turn, moves.codes[place] - Action.TARGET)]
        undefended = not can_resist(player, kind)
        score = (undefended, player.carrots > 0, -int(player.bunnies), int(player.carrots))
        if best == NOTHING or score > best_score:
            best, best_score, ties = moves.codes[place], score, 1
        elif score == best_score:
            ties += 1
            if random_below(rng, ties) == 0:
                best = moves.codes[place]
    return best


@kernel
def can_resist(player: Seat, kind: Kind) -> bool:
    if kind.effect == Effect.WEAPON:
        return player.units[Supply.DEFENSE] >= kind.level
    has_cabbage = player.units[Supply.CABBAGE] >= kind.cabbage
    return kind.effect == Effect.FEED and has_cabbage and player.units[Supply.WATER] >= kind.water


@kernel
def pick_bunny(state: State, setup: Setup) -> int:
    effect = setup.cards[state.card].effect
    best = int(state.place)
    for place in range(state.place + 1, end_place(state, state.target)):
        if appeal(state, state.ring[place], effect) > appeal(state, state.ring[best], effect):
            best = place
    offer = best - state.place
    return Action.BUNNY + offer if offer < BUNNIES_ON_OFFER else Action.MORE_BUNNIES


@kernel
def appeal(state: State, bunny: Bunny, effect: int) -> int:
    """A weapon goes for the fewest Clovers; its own Misfortune, for the bunny it misses least."""
    debt = bunny.cabbage + bunny.water
    if effect == Effect.MISFORTUNE and bunny.owner == state.turn:
        return debt - bunny.clovers
    return -bunny.clovers - debt if effect == Effect.WEAPON else bunny.clovers - debt


@kernel
def cheapest_face(player: Seat, owed: int) -> int:
    """The largest card of a set that reaches what is owed with the least to spare."""
    totals = 1  # bit n is set if some of the cards so far add up to n
    best, least = NOTHING, 0
    for face in range(DEFENSE_FACES):
        units = FACE_UNITS[face]
        for _ in range(player.defense[face]):
            for rest in range(max(owed - units, 0), owed):
                if totals >> rest & 1 and (best == NOTHING or rest + units <= least):
                    best, least = face, rest + units
            totals |= (totals & ((1 << owed) - 1)) << units
    return best
