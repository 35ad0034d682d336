"""The CSV file with one row for each game."""

import codecs
import csv
import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs._support.files import atomic_file
from bunny_envs._support.text import escape
from bunny_envs.arena.matches.plan import Block
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.arena.stats.findings import Findings
from bunny_envs.version import __version__


def write_games(path: Path, results: Findings, read: Callable[[Block], BlockResult]) -> None:
    """Copy every block to the CSV file, holding one at a time."""
    variant, plan, agents = results.variant, results.plan, results.agents
    seats = range(plan.players)
    shared = {
        "game": escape(variant.game.id),
        "options": json.dumps(variant.spec()["options"], separators=(",", ":")),
        "cards": variant.table.fingerprint if variant.table else "",
        "arena_seed": plan.seed,
        "bunny_envs": __version__,
        "agents": json.dumps({agent.name: agent.description for agent in agents}),
        "see_hidden_cards": json.dumps([agent.name for agent in agents if agent.sees_hidden_cards]),
    }
    header = ["index", "match", "deal", "seed", *(f"agent_{seat}" for seat in seats)]
    header += [*(f"payoff_{seat}" for seat in seats), "stalled", "forfeiter", "forfeit_reason"]
    numerals = np.array([str(action) for action in range(variant.num_actions)], object)
    with atomic_file(path) as file:
        writer = csv.writer(codecs.getwriter("utf-8")(file, "replace"), lineterminator="\n")
        writer.writerow([*header, "actions", *shared])
        for block in plan.blocks():
            rows = _rows(results, block, read(block), numerals)
            writer.writerows([*row, *shared.values()] for row in rows)


def _rows(
    results: Findings, block: Block, played: BlockResult, numerals: np.ndarray
) -> Iterator[list[Any]]:
    plan = results.plan
    names = np.array([*map(escape, plan.side_names(block.match))], object)
    seatings = plan.seatings(block)
    tables, orders = names[seatings].tolist(), plan.matches[block.match].orders
    actions, reasons = numerals[played.actions].tolist(), iter(played.reasons.tolist())
    payoffs = played.settled(seatings, results.variant).astype(np.float64).round(6)
    columns = plan.deal_seeds(block), payoffs, played.stalled, played.forfeiters, played.lengths
    first, start = plan.first_index(block), 0
    games = zip(*(column.tolist() for column in columns), strict=True)
    for row, (seed, payoff, stalled, forfeiter, length) in enumerate(games):
        forfeit = (forfeiter, escape(next(reasons))) if forfeiter >= 0 else ("", "")
        moves = " ".join(actions[start : start + length])
        start += length
        where = first + row, block.match, block.first + row // orders, seed
        yield [*where, *tables[row], *payoff, int(stalled), *forfeit, moves]
