"""Rooney's Weapons Emporium: a shop for weapons and Defense, in a carrot hunt for 2 to 6."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bunny_envs.engine import Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.engine.tables import CardTable
from bunny_envs.games.rooneys_emporium import (
    cards,
    heuristic,
    hidden,
    rules,
    view,
    view_v1,
    view_v2,
    wording,
)
from bunny_envs.games.rooneys_emporium.narrator import RooneyNarrator
from bunny_envs.games.rooneys_emporium.scene import scene
from bunny_envs.games.rooneys_emporium.state import (
    FULL_PRICE,
    HAND_CARDS,
    MAX_PLAYERS,
    RUN_CARDS,
    Effect,
    Options,
    OptionsV1,
    OptionsV2,
    Setup,
    StateV2,
    Supply,
)

TURNS_PER_PLAYER = 150
PURSE_IN_CARROTS = 4  # where the observed purse is capped
# What v1 has as options, and v0 fixes.
FIXED_IN_V0: dict[str, Any] = {
    "carrots": 12,
    "carrot_price": 20,
    "cabbage_price": 3,
    "water_price": 3,
    "defense_price": 5,
    "loot": True,
}


def make_spec(options: Options, table: CardTable[cards.Row]) -> GameSpec:
    cards.check_table(table, options.num_players)
    in_full = OptionsV1(**options.model_dump(), **FIXED_IN_V0)
    return _spec(Setup.new(), in_full, cards.in_kind_order(table), cards.SUPPLY_V0)


def make_spec_v1(options: OptionsV1, table: CardTable[cards.RowV1]) -> GameSpec:
    cards.check_table(table, options.num_players)
    cards.check_table_v1(table)
    rows, setup = cards.in_kind_order(table), Setup.new()
    setup.shops_at_any_time = setup.pools_defense = setup.follows_purchases = True
    setup.free_ring = setup.discards_specials = True
    cards.fill_traits(setup, rows)
    return _spec(setup, options, rows, cards.supply_of(table))


def make_spec_v2(options: OptionsV2, table: CardTable[cards.RowV1]) -> GameSpec:
    cards.check_table_v2(table)
    spec = make_spec_v1(options, table)
    setup = spec.setup
    setup.keeps_carrots = setup.loots_widely = True
    setup.names_the_dead = setup.forgets_reshuffles = True
    all_the_carrots = spec.sizes["carrots"] * spec.sizes["carrot_price"]
    return replace(spec, sizes={**spec.sizes, "purse": all_the_carrots})


def _spec(
    setup: Setup,
    options: OptionsV1,
    rows: Sequence[cards.Columns],
    supply: Sequence[cards.SupplyCard],
) -> GameSpec:
    cards.fill_setup(setup, rows, supply)
    setup.magic_carrot, setup.loot = options.magic_carrot, options.loot
    prices = setup.prices
    prices.market_open = prices.emporium_open = True
    setup.carrots, prices.carrot = options.carrots_and_price()
    prices.percent = FULL_PRICE
    prices.supplies[Supply.DEFENSE] = options.defense_price
    prices.supplies[Supply.CABBAGE] = options.cabbage_price
    prices.supplies[Supply.WATER] = options.water_price
    return GameSpec(
        setup,
        max_turns=TURNS_PER_PLAYER * options.num_players,
        actions=wording.action_names(setup, [row.name for row in rows], options.num_players),
        cards=wording.card_faces(setup, rows, supply),
        copies=[*(row.count for row in rows), *(card.copies for card in supply)],
        sizes={name: int(size) for name, size in _sizes(setup, supply).items()},
    )


def _sizes(setup: Setup, supply: Sequence[cards.SupplyCard]) -> dict[str, int]:
    """The axes and highs of the views."""
    kinds = [setup.cards[card] for card in range(setup.kinds)]
    weapons, specials = kinds[: setup.weapons], kinds[setup.weapons : setup.specials_end]
    markets = [kind for kind in kinds if kind.effect == Effect.MARKET_PRICES]
    prices = [kind.defense for kind in kinds] + [max(k.cabbage, k.water) for k in markets]
    carrot_price = max(setup.prices.carrot, *(kind.carrot for kind in kinds))
    defense = [card for card in supply if card.supply == Supply.DEFENSE]
    feed = [kind for kind in kinds if kind.effect == Effect.FEED]
    stocks = [sum(c.units * c.copies for c in supply if c.supply == deck) for deck in Supply]
    return {
        "kinds": len(kinds),
        "held_kinds": setup.held_kinds,
        "weapons": len(weapons),
        "specials": len(specials),
        "specials_end": setup.specials_end,
        "attachments": sum(kind.effect in (Effect.FEED, Effect.CLOVER) for kind in kinds),
        "hungry": sum(kind.count for kind in feed),
        "first_attachment": setup.first_attachment,
        "cards": sum(kind.count for kind in kinds),
        "bunnies": sum(kind.count for kind in kinds if kind.effect == Effect.BUNNY),
        "copies": max(kind.count for kind in kinds),
        "weapon_copies": max((kind.count for kind in weapons), default=1),
        "special_copies": max((kind.count for kind in specials), default=1),
        "held_copies": max(kind.count for kind in kinds[: setup.held_kinds]),
        "barred": RUN_CARDS * max((kind.count for kind in weapons), default=1),
        "hand": HAND_CARDS + RUN_CARDS + sum(kind.count for kind in weapons),
        "clovers": sum(k.count * k.amount for k in kinds if k.effect == Effect.CLOVER),
        "food": max(sum(k.count * k.cabbage for k in feed), sum(k.count * k.water for k in feed)),
        "stock": max(*stocks[Supply.CABBAGE :], cards.MAX_LEVEL),
        "level": max((kind.level for kind in weapons), default=1),
        "rating": max(kind.rating for kind in kinds if kind.effect != Effect.DOLLA),
        "price": max(*setup.prices.supplies, *prices),
        "carrot_price": carrot_price,
        "percent": max(FULL_PRICE, *(kind.percent for kind in kinds)),
        "markup": max(kind.markup for kind in kinds),
        "purse": PURSE_IN_CARROTS * carrot_price,
        "carrots": setup.carrots,
        "supply_faces": len(supply),
        "supply_copies": max((card.copies for card in supply), default=1),
        "supply_units": max((card.units for card in supply), default=1),
        "defense_faces": len(defense),
        "defense_copies": max((card.copies for card in defense), default=1),
    }


def stats(states: Any, spec: GameSpec) -> dict[str, Any]:
    seats = states.seats
    return {
        "score": seats.carrots,
        "cards": seats.hand.count,
        "bunnies": seats.bunnies,
        "dolla": seats.dolla,
        "saved": seats.saved.count,
    }


GAME = Game(
    name="rooneys_emporium",
    title="Rooney's Weapons Emporium",
    summary=wording.SUMMARY,
    players=range(2, MAX_PLAYERS + 1),
    benchmark_players=(2, 4),
    benchmark_options={"magic_carrot": False},
    options=Options,
    table=cards.TABLE,
    make_spec=make_spec,
    payoffs_are_wins=True,
    stats=stats,
    events=wording.EVENTS,
    scene=scene,
    narrator=RooneyNarrator(wording.EVENTS),
    **parts_in(rules, view, hidden, heuristic),
)

GAME_V1 = replace(
    GAME,
    version=1,
    summary=wording.SUMMARY_V1,
    options=OptionsV1,
    table=cards.TABLE_V1,
    make_spec=make_spec_v1,
    view=view_v1.ViewV1,
    observe=view_v1.observe,
    unobserved=("ward", "behind"),
    events=wording.EVENTS_V1,
    narrator=RooneyNarrator(wording.EVENTS_V1),
)

GAME_V2 = replace(
    GAME_V1,
    version=2,
    summary=wording.SUMMARY_V2,
    options=OptionsV2,
    table=cards.TABLE_V2,
    make_spec=make_spec_v2,
    state=StateV2,
    view=view_v2.ViewV2,
    observe=view_v2.observe,
    unobserved=(),
    events=wording.EVENTS_V2,
    narrator=RooneyNarrator(wording.EVENTS_V2),
)
