"""Evil Baby Orphanage: 3 to 6 Time-Nannies collect Mischief, and shove babies at one another."""

from typing import Any

from bunny_envs.engine import Game, GameSpec
from bunny_envs.engine.game import parts_in
from bunny_envs.engine.tables import CardTable
from bunny_envs.games.evil_baby_orphanage import (
    cards,
    choices,
    heuristic,
    rules,
    view,
    wording,
    zones,
)
from bunny_envs.games.evil_baby_orphanage.narrator import OrphanageNarrator
from bunny_envs.games.evil_baby_orphanage.scenes import scene
from bunny_envs.games.evil_baby_orphanage.state import MAX_PLAYERS, Options

TURNS_PER_PLAYER = 50


def make_spec(options: Options, table: CardTable[cards.Row]) -> GameSpec:
    cards.check_table(table, options)
    kinds = cards.kinds_of(table)
    setup = cards.build_setup(kinds, options)
    copies = [row.count for row in kinds]
    nanny, baby = copies[: setup.nanny_kinds], copies[setup.nanny_kinds :]
    return GameSpec(
        setup,
        max_turns=TURNS_PER_PLAYER * options.num_players,
        actions=wording.action_names(kinds, options.num_players),
        cards=[wording.card_of(row) for row in kinds],
        copies=copies,
        sizes={
            "kinds": len(kinds),
            "toy_kinds": int(setup.toy_kinds),
            "nanny_kinds": len(nanny),
            "nanny_cards": sum(nanny),
            "nanny_copies": max(nanny),
            "baby_deck_kinds": len(baby),
            "baby_cards": sum(baby),
            "baby_copies": max(baby),
            "most_mischief": max(row.mischief or 0 for row in kinds),
            "mischief": options.target + options.target // 2,
            "line": options.target,
        },
    )


def stats(states: Any, spec: GameSpec) -> dict[str, Any]:
    seats = states.seats
    return {
        "score": seats.totals.mischief,
        "cards": seats.hand.count,
        "babies": states.lines.count,
        "toys": seats.toys.count,
    }


GAME = Game(
    name="evil_baby_orphanage",
    title="Evil Baby Orphanage",
    summary=wording.SUMMARY,
    players=range(3, MAX_PLAYERS + 1),
    benchmark_players=(3, 4),
    options=Options,
    table=cards.TABLE,
    make_spec=make_spec,
    payoffs_are_wins=True,
    stats=stats,
    events=wording.EVENTS,
    scene=scene,
    narrator=OrphanageNarrator(),
    **parts_in(rules, choices, zones, view, heuristic),
)
