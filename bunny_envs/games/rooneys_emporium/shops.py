"""The market and the Emporium: prices, purchases, free supplies, loot and the last carrot."""

from bunny_envs.engine import (
    NOBODY,
    Moves,
    allow_if,
    copy,
    emit,
    kernel,
    nonzero,
    piles,
    random_below,
    seat_after,
)
from bunny_envs.games.rooneys_emporium.purchases import note_purchase
from bunny_envs.games.rooneys_emporium.state import (
    FACES,
    FULL_PRICE,
    SUPPLIES,
    Action,
    Effect,
    Event,
    Kind,
    Prices,
    Setup,
    State,
    Supply,
)


@kernel
def open_shops(state: State, setup: Setup) -> None:
    copy(state.prices, setup.prices)
    state.carrots = setup.carrots
    for face in range(FACES):
        state.unsold[face] = setup.faces[face].copies
    stack_supplies(state, setup)


@kernel
def stack_supplies(state: State, setup: Setup) -> None:
    """Shuffle the unsold supply cards into the three decks, which must be empty."""
    for face in range(FACES):
        piles.put_copies(state.supplies[setup.faces[face].supply], face, state.unsold[face])
    for supply in range(SUPPLIES):
        piles.shuffle(state.supplies[supply], state.rng)


@kernel
def change_prices(prices: Prices, kind: Kind) -> None:
    """Play a card that closes a shop, or that opens it at new prices."""
    if kind.effect == Effect.CLOSE_MARKET:
        prices.market_open = False
    elif kind.effect == Effect.CLOSE_EMPORIUM:
        prices.emporium_open = False
    elif kind.effect == Effect.MARKET_PRICES:
        prices.market_open = True
        prices.supplies[Supply.CABBAGE] = kind.cabbage
        prices.supplies[Supply.WATER] = kind.water
        prices.carrot = kind.carrot or prices.carrot
    else:
        prices.emporium_open = True
        prices.supplies[Supply.DEFENSE] = kind.defense
        prices.percent = kind.percent
        prices.markup = kind.markup


@kernel
def weapon_price(prices: Prices, level: int) -> int:
    return (level * prices.percent + FULL_PRICE - 1) // FULL_PRICE + prices.markup


@kernel
def can_use(prices: Prices, kind: Kind) -> bool:
    """Whether a Special can be played: its shop must be open, and a boost can only be saved."""
    if kind.effect == Effect.FREE_DEFENSE:
        return prices.emporium_open
    return kind.effect == Effect.FREE_FOOD and prices.market_open


@kernel
def allow_shopping(state: State, setup: Setup, moves: Moves) -> None:
    player, prices = state.seats[state.turn], state.prices
    # A Misfortune kills first: the last carrot would end the game, and so save its victim.
    sells_carrots = prices.market_open & (state.to_draw == 0)
    allow_if(moves, sells_carrots & (player.dolla >= prices.carrot), Action.BUY_CARROT)
    for supply in range(SUPPLIES):
        is_open = prices.emporium_open if supply == Supply.DEFENSE else prices.market_open
        on_sale = is_open & (state.supplies[supply].count > 0)
        affordable = player.dolla >= prices.supplies[supply]
        allow_if(moves, on_sale & affordable, Action.BUY_SUPPLY + supply)
    if prices.emporium_open and player.dolla > 0:
        for card in nonzero(state.emporium.of, 0, setup.weapons):
            affordable = player.dolla >= weapon_price(prices, setup.cards[card].level)
            allow_if(moves, affordable, Action.BUY_WEAPON + card)
    for card in nonzero(player.saved.of, setup.weapons, setup.specials_end):
        allow_if(moves, can_use(prices, setup.cards[card]), Action.USE_SAVED + card)


@kernel
def shop(state: State, setup: Setup, code: int) -> None:
    player = state.seats[state.turn]
    if code >= Action.USE_SAVED:
        card = code - Action.USE_SAVED
        piles.remove(player.saved, card)
        emit(state, Event.USE_SAVED, state.turn, card=card)
        use_special(state, setup, card)
    elif code >= Action.BUY_WEAPON:
        buy_weapon(state, setup, code - Action.BUY_WEAPON)
    elif code >= Action.BUY_SUPPLY:
        supply = code - Action.BUY_SUPPLY
        take_supply(state, setup, supply, state.prices.supplies[supply])
    else:
        player.dolla -= state.prices.carrot
        emit(state, Event.BUY_CARROT, state.turn, amount=state.prices.carrot)
        take_carrots(state, setup, 1)


@kernel
def buy_weapon(state: State, setup: Setup, card: int) -> None:
    player = state.seats[state.turn]
    price = weapon_price(state.prices, setup.cards[card].level)
    player.dolla -= price
    piles.move(state.emporium, player.hand, card)
    note_purchase(state, setup, card)
    emit(state, Event.BUY, state.turn, card=card, amount=price)


@kernel
def take_supply(state: State, setup: Setup, supply: int, price: int) -> None:
    player = state.seats[state.turn]
    face = piles.take_top(state.supplies[supply])
    state.unsold[face] -= 1
    player.dolla -= price
    player.units[supply] += setup.faces[face].units
    if supply == Supply.DEFENSE:
        player.defense[face] += 1
    else:
        state.used[face] += 1  # food joins the stock, and its card never returns
    event = Event.BUY if price > 0 else Event.GIFT
    emit(state, event, state.turn, card=setup.kinds + face, amount=price)


@kernel
def use_special(state: State, setup: Setup, card: int) -> None:
    kind = setup.cards[card]
    for supply, cards in enumerate((kind.amount, kind.cabbage, kind.water)):
        for _ in range(min(cards, state.supplies[supply].count)):
            take_supply(state, setup, supply, price=0)
    piles.add(state.discards, card)


@kernel
def take_carrots(state: State, setup: Setup, carrots: int) -> None:
    state.carrots -= carrots
    state.seats[state.turn].carrots += carrots
    if state.carrots == 0:
        end_game(state, setup)


@kernel
def loot(state: State, setup: Setup, killer: int, owner: int) -> None:
    """A carrot for the seat that killed a rival's bunny. It may be the market's last."""
    if not setup.loot:
        return
    if state.seats[owner].carrots > 0:
        state.seats[owner].carrots -= 1
        state.seats[killer].carrots += 1
        emit(state, Event.LOOT, killer, owner)
    elif setup.loots_widely and state.carrots > 0:
        state.carrots -= 1
        state.seats[killer].carrots += 1
        emit(state, Event.LOOT_MARKET, killer, owner)


@kernel
def all_lose(state: State, setup: Setup) -> bool:
    """Whether the carrots would have no heir."""
    return state.bunnies == 0 and not setup.keeps_carrots


@kernel
def end_game(state: State, setup: Setup) -> None:
    state.over = True
    if all_lose(state, setup):
        return
    if not setup.keeps_carrots:
        hand_over(state)
    if setup.magic_carrot:
        state.winner = holder_of(state, random_below(state.rng, setup.carrots))
        emit(state, Event.MAGIC, state.winner)


@kernel
def hand_over(state: State) -> None:
    heir = find_heir(state)
    for seat in range(state.players):
        player = state.seats[seat]
        if player.bunnies == 0 and player.carrots > 0:
            emit(state, Event.HAND_OVER, seat, heir, amount=player.carrots)
            state.seats[heir].carrots += player.carrots
            player.carrots = 0


@kernel
def find_heir(state: State) -> int:
    """The seat with the most bunnies, then the richest, then the first from the seat on turn."""
    heir = int(state.turn)
    for step in range(1, state.players):
        seat = seat_after(state, state.turn, step)
        player, best = state.seats[seat], state.seats[heir]
        if (player.bunnies, player.dolla) > (best.bunnies, best.dolla):
            heir = seat
    return heir


@kernel
def holder_of(state: State, carrot: int) -> int:
    """Whose carrot this is, counting them from seat 0. Until the end they are all alike."""
    for seat in range(state.players):
        carrot -= state.seats[seat].carrots
        if carrot < 0:
            return seat
    return NOBODY
