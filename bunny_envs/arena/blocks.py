"""A saved block's file, and the proof that it holds the games that its name says."""

import zipfile
from pathlib import Path

import numpy as np

from bunny_envs._support.files import atomic_file
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.referee import BlockResult
from bunny_envs.errors import BunnyError
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


def write_block(path: Path, played: BlockResult, about: dict[str, object]) -> None:
    """Save games, with a checksum that ties them to `about`: their run and their place in it."""
    arrays = played._asdict()
    with atomic_file(path) as file:
        np.savez(file, sha256=checksum(about, arrays), **arrays)


def read_block(path: Path, about: dict[str, object]) -> tuple[BlockResult, bool] | None:
    """The games, and whether a checksum vouches for them; None if they are unreadable or wrong."""
    try:
        with path.open("rb") as file, np.load(file) as arrays:
            if any(part.compress_type != zipfile.ZIP_STORED for part in arrays.zip.infolist()):
                return None  # it could unpack to any size
            played = BlockResult(*(np.asarray(arrays[field]) for field in BlockResult._fields))
            stored = str(arrays["sha256"]) if "sha256" in arrays else None
    except Exception:  # zipfile and NumPy raise a dozen kinds of error for damaged bytes
        return None
    if stored not in (None, checksum(about, played._asdict())):
        return None
    return played, stored is not None


def plays_out(played: BlockResult, variant: Variant, seeds: np.ndarray, sides: int) -> bool:
    """Whether the actions lead from these deals to the stored results."""
    if not _well_formed(played, len(seeds), variant.players, sides):
        return False
    states = States(variant, len(seeds))
    states.start(seeds)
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
