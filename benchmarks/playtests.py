"""Measures what play looks like, and rewrites the games' pages: `python -m benchmarks.playtests`.

At the smallest, the four-player and the largest table of each game, copies of `pretrained` play one
another, and so do heuristics. Name some games to measure only those.
"""

import argparse
import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import playtest_tables
from bunny_envs import States, Variant, make_agent
from bunny_envs.agents.pretrained import newest_set, pretrained_path
from bunny_envs.agents.seating import play_to_end, seat_agents
from bunny_envs.conformance.docs import described_tables
from bunny_envs.games import GAMES, load_game, make_variant
from bunny_envs.games.rooneys_emporium.state import Supply

SEED = 0
GAMES_PLAYED = 2000
RESULTS = Path(__file__).parent / "results" / "playtests.json"
JUDGED = RESULTS.with_name("balance.json")  # from `benchmarks.balance`
PAGES = Path(__file__).parents[1] / "docs" / "games"
DEEDS = {"defense": "buy defense", "weapon": "buy used", "carrot": "buy carrot", "fed": "feed"}

Row = dict[str, Any]


class Tempo:
    """The market, the ring and the Emporium, turn by turn, in games of Rooney's."""

    def __init__(self, states: States) -> None:
        self.states = states
        shape = (states.variant.max_turns + 1, len(states))
        self.taken = np.zeros(shape)  # as a share of all the carrots
        self.noted, self.empty_ring, self.on_sale = np.zeros((3, *shape), bool)

    def note(self, rows: np.ndarray) -> None:
        """A turn is described by its last decision."""
        variant, records = self.states.variant, self.states.records
        turn = variant.max_turns - records["turns_left"][rows], rows
        self.noted[turn] = True
        self.taken[turn] = 1 - records["carrots"][rows] / variant.game_spec.setup.carrots
        self.empty_ring[turn] = records["bunnies"][rows] == 0
        in_stock = records["supplies"]["count"][rows, Supply.DEFENSE] > 0
        self.on_sale[turn] = in_stock & records["prices"]["emporium_open"][rows]

    def figures(self, turns: np.ndarray, played: np.ndarray) -> Row:
        def when(reached: np.ndarray) -> float:
            first = np.where(reached.any(axis=0), reached.argmax(axis=0), turns)
            return float(np.median(first / turns))

        names = np.array(self.states.variant.action_names)
        deeds = {key: played[:, np.char.startswith(names, DEEDS[key])] for key in DEEDS}
        return {
            "first_carrot": when(self.taken > 0),
            "half_gone": when(self.taken >= 0.5),
            "empty_ring": float(self.empty_ring.sum() / self.noted.sum()),
            "on_sale": float(self.on_sale[turns // 2, self.states.all_rows].mean()),
            **{key: float(done.any(axis=1).mean()) for key, done in deeds.items()},
        }


def self_play(variant: Variant, agent: Any, games: int) -> Row:
    """Figures of games with this agent in every seat.

    `legal_in` and `played_in` count, for each action, the games in which it ever was, at a choice.
    """
    player, states = make_agent(agent, variant, SEED), States(variant, games)
    states.start(SEED, episodes=states.all_rows)
    seat_agents(states, [player])
    tempo = Tempo(states) if variant.game.name == "rooneys_emporium" else None
    legal, played = np.zeros((2, games, variant.num_actions), bool)
    decisions = 0
    for rows, actions in play_to_end(states, player.choose):
        decisions += len(rows)
        legal[rows] |= states.masks(rows) > 0
        played[rows, actions] = True
        if tempo:
            tempo.note(rows)

    turns = variant.max_turns - states.records["turns_left"]
    shares, names = variant.win_share(states.payoffs()), variant.action_names
    return {
        "games": games,
        "seat_wins": shares.mean(axis=0).tolist(),
        "margin": float(1.96 * shares.std(axis=0).max() / np.sqrt(games)),
        "turns": float(turns.mean()),
        "usual_turns": np.quantile(turns, (0.05, 0.95), method="nearest").tolist(),
        "decisions": decisions / games,
        "stalls": float(states.stalled.mean()),
        "no_winner": float((shares.max(axis=1) < 1e-4).mean()),
        "legal_in": dict(zip(names, legal.sum(axis=0).tolist(), strict=True)),
        "played_in": dict(zip(names, played.sum(axis=0).tolist(), strict=True)),
        **(tempo.figures(np.maximum(turns, 1), played) if tempo else {}),
    }


def variants(name: str) -> list[Variant]:
    game = load_game(name)
    options = game.benchmark_options
    return [make_variant(game, num_players=count, **options) for count in described_tables(game)]


def shipped_weights(variant: Variant) -> Row:
    """The policy that `pretrained` means at this table."""
    name = newest_set(variant)
    weights = pretrained_path(variant, name).read_bytes()
    return {"set": name, "sha256": hashlib.sha256(weights).hexdigest()}


def measured(variant: Variant) -> Row:
    heuristic = self_play(variant, "heuristic", GAMES_PLAYED)
    del heuristic["legal_in"], heuristic["played_in"]
    return {
        "players": variant.players,
        "weights": shipped_weights(variant),
        "trained": self_play(variant, "pretrained", GAMES_PLAYED),
        "heuristic": heuristic,
    }


def save(file: Path, results: Any) -> None:
    file.write_text(json.dumps(results, indent=1) + "\n", encoding="utf-8", newline="\n")


def filled_page(name: str) -> str:
    """A game's page, with the figures of the result files."""
    rows, judged = (json.loads(file.read_text("utf-8")) for file in (RESULTS, JUDGED))
    page = (PAGES / f"{name}.md").read_text("utf-8")
    return playtest_tables.filled(page, load_game(name), rows[name], judged)


def rewrite_page(name: str) -> None:
    (PAGES / f"{name}.md").write_text(filled_page(name), encoding="utf-8", newline="\n")


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the figures on the games' pages again.")
    parser.add_argument("games", nargs="*", metavar="GAME", help=f"of {', '.join(GAMES)}")
    names = parser.parse_args(arguments).games or GAMES
    for name in set(names) - set(GAMES):
        parser.error(f"cannot measure {name!r}: choose from {', '.join(GAMES)}")

    results = json.loads(RESULTS.read_text("utf-8"))
    for name in names:
        print(f"Measuring {name}", flush=True)
        with threadpool_limits(1):  # more gain nothing on matrices this small
            results[name] = [measured(variant) for variant in variants(name)]
        save(RESULTS, results)
        rewrite_page(name)


if __name__ == "__main__":
    main()
