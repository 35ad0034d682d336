"""`lookahead` against its own policy: its gain, its speed, and what the control variate saves."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bunny_envs._support.tables import markdown_table
from bunny_envs.agents import SearchAgent, make_agent
from bunny_envs.agents.pretrained import newest_set
from bunny_envs.agents.search.lookahead import self_play_positions
from bunny_envs.arena import search_gain
from bunny_envs.runtime.state.variant import Variant

WORLDS, PEER_ITERATIONS = 128, 2000
SEED = 0  # the search's constants were chosen on other seeds
DEALS = {
    "badass_bunnies": 200,
    "dumb_bunny": 100,
    "evil_baby_orphanage": 20,
    "kill_the_hippies": 300,
    "rooneys_emporium": 30,
}

Row = Mapping[str, Any]


def figures(variant: Variant) -> dict[str, Any]:
    deals = DEALS[variant.game.name]
    found = search_gain(variant, "pretrained", worlds=WORLDS, deals=deals, seed=SEED)
    score = found.score
    return {
        "agent": newest_set(variant),
        "games": score.games,
        "par": score.par,
        "win_rate": score.win_rate,
        "plain_win_rate": found.plain_win_rate,
        "stall_rate": score.stall_rate,
        "gain": found.gain,
        "turns": found.turns,
        "cpu_seconds_per_move": _move_times(variant),
    }


def _move_times(variant: Variant) -> dict[str, float]:
    """On one thread, at the same positions of the policy's games against itself."""
    states, _ = self_play_positions(make_agent("pretrained", variant))
    ours = make_agent(f"lookahead:{WORLDS}:pretrained", variant, SEED)
    peer = SearchAgent(variant, SEED, PEER_ITERATIONS, threads=1)
    peer.act_batch(states, [0])  # so that compiling is not timed

    def timed(moves: Callable[[], object]) -> float:
        started = time.process_time()
        moves()
        return (time.process_time() - started) / len(states)

    return {
        "batched": timed(lambda: ours.act_batch(states)),
        "ismcts": timed(lambda: peer.act_batch(states)),
    }


def control_variate_table(rows: Iterable[Row], percent: Callable[..., str]) -> str:
    def cells(row: Row) -> list[str]:
        plain, steadied = row["plain_win_rate"], row["win_rate"]
        share = ((steadied[2] - steadied[1]) / (plain[2] - plain[1])) ** 2
        return [f"`{row['task']}`", percent(*plain), percent(*steadied), f"{share:.0%}"]

    headings = "Task", "Plain win rate", "With the control variate", "Games needed"
    return markdown_table(headings, map(cells, rows))
