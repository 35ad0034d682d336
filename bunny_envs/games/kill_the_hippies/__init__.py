"""Kill the Hippies: 2 to 6 players fight over the final blow."""

from typing import Any

from bunny_envs.engine import BaseOptions, Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.engine.play import top_score_payoff
from bunny_envs.engine.tables import CardTable
from bunny_envs.games.kill_the_hippies import heuristic, rules, view, wording
from bunny_envs.games.kill_the_hippies.cards import TABLE, Row, Sizes, checked_kinds, make_setup
from bunny_envs.games.kill_the_hippies.narrator import HippiesNarrator
from bunny_envs.games.kill_the_hippies.state import (
    CARDS_DRAWN,
    CONVERT_BONUS,
    HAND_LIMIT,
    IDLE_ROUNDS,
    MAX_PLAYERS,
    OPENING_HAND,
    Effect,
    Setup,
    Spot,
    hippies_in_play,
)

TURNS_PER_PLAYER = 100


def make_spec(options: BaseOptions, table: CardTable[Row]) -> GameSpec:
    players = options.num_players
    sizes = Sizes(OPENING_HAND, CARDS_DRAWN, HAND_LIMIT, hippies_in_play(players))
    return spec_with(table, players, sizes, TURNS_PER_PLAYER * players)


def spec_with(table: CardTable[Row], players: int, sizes: Sizes, max_turns: int) -> GameSpec:
    kinds = checked_kinds(table, players, sizes)
    setup = make_setup(kinds, sizes)
    return GameSpec(
        setup,
        max_turns=max_turns,
        actions=wording.action_names(kinds, players, sizes.hippies),
        cards=[wording.face(row) for row in kinds],
        copies=[row.count for row in kinds],
        sizes=_sizes(kinds, setup, players),
    )


def _sizes(kinds: list[Row], setup: Setup, players: int) -> dict[str, int]:
    def most(effect: Effect) -> int:
        return max((row.amount for row in kinds if row.effect == effect), default=0)

    powers = sorted((row.power for row in kinds for _ in range(row.count)), reverse=True)
    targets = setup.hippies - 1
    return {
        "relics": setup.relic_kinds,
        "relics_and_deeds": setup.held_kinds,
        "events": setup.main_kinds - setup.held_kinds,
        "main_cards": setup.main_kinds,
        "hippies": setup.kinds - setup.main_kinds,
        "taken": targets,
        "spots": Spot.TAKEN + targets,
        "copies": max(row.count for row in kinds),
        "cards": sum(row.count for row in kinds[: setup.main_kinds]),
        "strength": max(max(row.convert, row.kill) for row in kinds),
        "power": powers[0],
        "extra": most(Effect.TOUGHEN),
        "need": powers[0] + most(Effect.TOUGHEN),
        "margin": 2 * CONVERT_BONUS * powers[0],
        "score": CONVERT_BONUS * sum(powers[: setup.hippies]),
        "relic_plays": 1 + most(Effect.EXTRA_RELIC),
        "idle_limit": IDLE_ROUNDS * players,
    }


def stats(states: Any, spec: GameSpec) -> dict[str, Any]:
    seats = states.seats
    return {
        "score": seats.score,
        "cards": seats.hand.count,
    }


GAME = Game(
    name="kill_the_hippies",
    title="Kill the Hippies",
    summary=wording.SUMMARY,
    players=range(2, MAX_PLAYERS + 1),
    benchmark_players=(2, 4),
    table=TABLE,
    make_spec=make_spec,
    payoff=top_score_payoff,
    payoffs_are_wins=True,
    stats=stats,
    events=wording.EVENTS,
    unobserved=("laid.card",),
    scene=wording.scene,
    narrator=HippiesNarrator(),
    **parts_in(rules, view, heuristic),
)
