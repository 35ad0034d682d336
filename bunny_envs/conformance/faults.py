"""What a check raises, and the position that it was looking at."""

import sys
import traceback
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bunny_envs.engine.jit import debug_mode
from bunny_envs.engine.jit.mistakes import located
from bunny_envs.engine.records import leaves
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.factories import make
from bunny_envs.runtime.state.layout import Layout
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

_MOVES_SHOWN = 6
_LIBRARIES = {"bunny_envs", "gymnasium", "numpy", "pettingzoo", *sys.stdlib_module_names}


@dataclass(frozen=True)
class Line:
    """A deal, and the actions played since."""

    variant: Variant
    seed: int
    actions: Sequence[int] = ()

    def env(self) -> CardEnv:
        """An AEC environment at this position."""
        env = make(self.variant)
        env.reset(seed=self.seed)
        for action in self.actions:
            env.step(action)
        return env

    def __str__(self) -> str:
        names = [self.variant.action_names[action] for action in self.actions[-_MOVES_SHOWN:]]
        moves = f"after {len(self.actions)} moves, the last being: {'; '.join(names)}"
        deal = f"deal {self.seed} with skip_forced={self.variant.options.skip_forced}"
        return f"{deal}, {moves if names else 'before any move'}"


class Fault(AssertionError):
    """A `problem` by which a game breaks the contract, and the `line` of play that shows it."""

    def __init__(self, problem: str, line: Line | None = None) -> None:
        super().__init__(problem + (f" ({line})" if line else ""))
        self.problem = problem
        self.line = line


def in_debug_mode(variant: Variant) -> Variant:
    with debug_mode():
        return Variant(variant.game, variant.keywords())


def source_of(error: Exception) -> str:
    """The last line of a game's own code that an error passed through, if it ran as Python."""
    frames = traceback.walk_tb(error.__traceback__)
    for frame, line in reversed(list(frames)):
        # A `raise` in compiled code leaves a frame with no module, whose line may be out of date.
        code, module = frame.f_code, frame.f_globals.get("__name__", "bunny_envs")
        if module.startswith("bunny_envs.games.") or module.split(".")[0] not in _LIBRARIES:
            return f"\n  {located(code.co_filename, line, code.co_name, type(error).__name__)}"
    return ""


def require(condition: object, problem: str, line: Line | None = None) -> None:
    if not condition:
        raise Fault(problem, line)


def rows_that_differ(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.asarray((first != second).any(axis=tuple(range(1, first.ndim))))


def first_alike(*arrays: np.ndarray) -> np.ndarray:
    """For each row, the first row that equals it in all these arrays."""
    firsts: dict[bytes, int] = {}
    keys = (b"".join(part.tobytes() for part in row) for row in zip(*arrays, strict=True))
    return np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.int64)


def state_differences(first: States, second: States) -> dict[str, np.ndarray]:
    """For each field of the state, whether each row differs in it."""
    pairs = zip(leaves(first.records), leaves(second.records), strict=True)
    return {name: rows_that_differ(mine, theirs) for (name, mine), (_, theirs) in pairs}


def view_differences(
    layout: Layout, first: np.ndarray, second: np.ndarray
) -> dict[str, np.ndarray]:
    """For each field of flat views, whether each row differs in it."""
    theirs = layout.named(second)
    return {
        name: rows_that_differ(mine, theirs[name]) for name, mine in layout.named(first).items()
    }


def first_difference(
    differences: dict[str, np.ndarray], among: np.ndarray | bool = True
) -> tuple[int, str] | None:
    """The first row that differs, and the fields in which it does."""
    rows = np.flatnonzero(np.any(list(differences.values()), axis=0) & among)
    if len(rows) == 0:
        return None
    return int(rows[0]), ", ".join(name for name, found in differences.items() if found[rows[0]])
