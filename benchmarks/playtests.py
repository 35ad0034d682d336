"""Measures what play looks like: `python -m benchmarks.playtests [GAME...]`.

At each benchmark table of each version of a game, heuristics play one another, and so do copies of
the first policy that shipped for it. Rows of games that are not named stay as they are.
"""

import argparse
import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from benchmarks import tables
from benchmarks.measure import FORMAT
from bunny_envs import States, Variant, make_agent
from bunny_envs._support.intervals import Interval
from bunny_envs.agents.pretrained import oldest_set, pretrained_path
from bunny_envs.agents.seating import seat_agents
from bunny_envs.arena.stats.bootstrap import Bootstrap, Sums
from bunny_envs.bench.report import machine
from bunny_envs.conformance import playtest
from bunny_envs.conformance.docs import FIGURE_GAMES
from bunny_envs.games import GAMES, VERSIONS, load_game, make_variant

SEED = 0

Row = dict[str, Any]


def variants(name: str) -> list[Variant]:
    game = load_game(name)
    options = game.benchmark_options
    return [make_variant(game, num_players=count, **options) for count in game.benchmark_players]


def self_play(variant: Variant, agent: str, games: int) -> Row:
    """Figures of games with this agent in every seat.

    `legal_in` and `played_in` count, for each action, the games in which it ever was. Forced moves
    count there, so they are played here and not by the engine. The agent is not asked about them.
    """
    variant = make_variant(variant, skip_forced=False)
    player, states = make_agent(agent, variant, SEED), States(variant, games)
    states.start(SEED, episodes=states.all_rows)
    seat_agents(states, [player])
    legal, played = np.zeros((2, games, variant.num_actions), bool)
    decisions = 0
    while len(live := np.flatnonzero(~states.over)):
        masks = states.masks(live).astype(bool)
        actions, unforced = masks.argmax(axis=1), masks.sum(axis=1) > 1
        if unforced.any():
            actions[unforced] = player.choose(states, live[unforced])
        decisions += int(unforced.sum())
        legal[live] |= masks
        played[live, actions] = True
        states.play(actions, live)

    turns = variant.max_turns - states.records["turns_left"]
    return {
        "games": games,
        "seat_win_rates": _intervals(variant.win_share(states.payoffs())),
        "par": variant.par,
        "turns": float(turns.mean()),
        "usual_turns": np.quantile(turns, (0.05, 0.95), method="nearest").tolist(),
        "decisions": decisions / games,
        "stall_rate": float(states.stalled.mean()),
        "legal_in": dict(zip(variant.action_names, legal.sum(axis=0).tolist(), strict=True)),
        "played_in": dict(zip(variant.action_names, played.sum(axis=0).tolist(), strict=True)),
    }


def _intervals(shares: np.ndarray) -> list[Interval]:
    """Each seat's mean share of the win, with the same kind of interval as the arena's."""
    bootstrap, found = Bootstrap(len(shares), SEED), []
    for seat_shares in shares.T:
        sums = Sums(len(shares))
        sums.add(0, seat_shares[:, None])
        found.append(bootstrap.mean(sums.groups))
    return found


def shipped_weights(variant: Variant) -> Row | None:
    """The first that shipped for this table, if any. A page's claims then outlast later sets."""
    name = oldest_set(variant)
    file = pretrained_path(variant, name)
    if not file.is_file():
        return None
    return {"set": name, "sha256": hashlib.sha256(file.read_bytes()).hexdigest()}


def measured(variant: Variant) -> Row:
    weights = shipped_weights(variant)
    return {
        "game": variant.game.id,
        "players": variant.players,
        "chip": machine()["chip"],  # on another, a policy's sums may round differently
        "heuristic": asdict(playtest(variant, FIGURE_GAMES, SEED)),
        "weights": weights,
        "trained": weights and self_play(variant, weights["set"], FIGURE_GAMES),
    }


def main(arguments: Sequence[str] | None = None) -> None:
    known = list(VERSIONS)
    parser = argparse.ArgumentParser(description="Measure the figures on the games' pages again.")
    parser.add_argument("games", nargs="*", metavar="GAME", help=f"of {', '.join(known)}")
    names = parser.parse_args(arguments).games or known
    names = [load_game(name).id if name in GAMES else name for name in names]
    for name in set(names) - set(known):
        parser.error(f"cannot measure {name!r}: choose from {', '.join(known)}")

    rows = tables.results("playtests")["rows"]
    for name in names:
        print(f"Measuring {name}", flush=True)
        rows = [row for row in rows if row["game"] != name] + [*map(measured, variants(name))]
        rows.sort(key=lambda row: (row["game"], row["players"]))
        FORMAT.write_json(tables.RESULTS / "playtests.json", {"rows": rows})
    tables.main()


if __name__ == "__main__":
    main()
