"""Reading the folders of earlier releases. Nothing else knows how they differ."""

from typing import Any

import numpy as np

from bunny_envs._support.identity import UNKNOWN
from bunny_envs.agents.pretrained import FIRST
from bunny_envs.arena.matches.plan import MAX_AGENTS, MAX_PLAYERS, MAX_TABLES, one_against_copies
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.errors import BunnyError
from bunny_envs.runtime.state.states import dealt
from bunny_envs.runtime.state.variant import Variant


def upgraded(data: dict[str, Any]) -> dict[str, Any]:
    """A plan file's data, as today's format has it. A damaged one is left for the check."""
    if data["format"] == 1:  # each match was of one agent against copies of another
        try:
            players = min(data["plan"]["players"], MAX_PLAYERS)
            matches = [
                {
                    "table": one_against_copies(m["agent"], m["opponent"], players),
                    "block": m["block"],
                }
                for m in data["plan"]["matches"][: MAX_TABLES + 1]
            ]
        except (KeyError, TypeError, OverflowError):
            return data
        data = data | {"plan": data["plan"] | {"matches": matches}, "pretrained": FIRST}
    if data["format"] <= 2 and isinstance(stamps := data.get("fingerprints"), list):
        # These covered too little to identify an agent, so its saved games must.
        agents = [{"description": "", "identity": UNKNOWN, "stamp": x} for x in stamps[:MAX_AGENTS]]
        data = data | {"agents": agents}
    return data


def plays_out(played: BlockResult, variant: Variant, seeds: np.ndarray, sides: int) -> bool:
    """Format 1 has no checksums, so this asks whether the actions lead to the stored results."""
    if not _well_formed(played, len(seeds), variant.players, sides):
        return False
    states = dealt(variant, seeds)
    starts = np.cumsum(played.lengths) - played.lengths
    for step in range(played.lengths.max()):
        rows = np.flatnonzero(played.lengths > step)
        if states.over[rows].any():
            return False
        try:
            states.play(played.actions[starts[rows] + step], rows)
        except BunnyError:
            return False
    if not np.array_equal(states.over, played.forfeiters < 0):
        return False
    if len(unfinished := np.flatnonzero(played.forfeiters >= 0)):
        states.forfeit(unfinished)
    found = states.payoffs(), states.stalled, states.forfeiters
    return all(map(np.array_equal, found, (played.payoffs, played.stalled, played.forfeiters)))


def _well_formed(played: BlockResult, games: int, players: int, sides: int) -> bool:
    kinds = "".join(array.dtype.kind for array in played)
    if kinds != "fbiUiuifi":  # NumPy's letter for the type of each field, in order
        return False
    forfeits, actions = np.sum(played.forfeiters >= 0), played.lengths.sum()
    shapes = [(games, players), (games,), (games,), (forfeits,), (games,), (actions,)]
    shapes += [(sides,)] * 3
    counts = played.lengths, played.moves, played.seconds, played.failed_batches
    return bool(
        [array.shape for array in played] == shapes
        and all((np.isfinite(array) & (array >= 0)).all() for array in counts)
        and played.moves.sum() == actions + forfeits
    )
