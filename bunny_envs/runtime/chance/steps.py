"""One variant's steps, with each outcome of their chance listed."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from bunny_envs.engine.jit import address_of, native_address, python_address
from bunny_envs.engine.jit.marks import codes
from bunny_envs.engine.play import NOBODY, BaseState
from bunny_envs.engine.records import dtype_of
from bunny_envs.errors import InputError, TooLargeError
from bunny_envs.runtime.chance import walk
from bunny_envs.runtime.chance.tape import reached, taped
from bunny_envs.runtime.chance.walk import DEAL, MAX_TAPES, ROOT, Lister, Node, Weight
from bunny_envs.runtime.state.history import plan_history
from bunny_envs.runtime.state.program import Program
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_AT_ONCE = 200_000  # children that one call aims at
_USUAL_TAPES = 512


class Children(NamedTuple):
    """The distinct outcomes of some steps, in the order of their parents and actions."""

    nodes: np.ndarray  # with the columns of `Node`
    weights: np.ndarray  # with those of `Weight`
    tapes: int  # played to find them


class Steps:
    """The rules of `variant` with taped chance. If `interpreted`, they run as plain Python."""

    def __init__(self, variant: Variant, interpreted: bool = False) -> None:
        self.variant = variant
        self._find = python_address if interpreted or variant.debug else native_address
        self._scratch = dealt(variant, 0, log=True)
        self._parent = dealt(variant, 0)
        self._live = _live_words(variant)
        self._program = Program.new()
        np.asarray(self._program)[...] = variant.program
        self._link("deal", "apply")
        self._lister = Lister.new()
        self._lister.program, self._lister.live = address_of(self._program), address_of(self._live)
        self._lister.bench = self._scratch.address
        self._lister.history = plan_history(variant, 0)
        self._address = address_of(self._lister)

    def _link(self, *rules: str) -> None:
        for rule in rules:
            function, arguments, result = self.variant.rule(rule)
            setattr(self._program, rule, self._find(taped(function), *arguments, result=result))

    @contextmanager
    def _listing(self, what: str = "one step") -> Iterator[None]:
        """Hold the scratch memory, and word what the compiled loops refuse."""
        try:
            with self._scratch.lock:
                yield
        except NotImplementedError as error:
            raise InputError(f"The chance in {self.variant} cannot be listed: {error}.") from None
        except OverflowError:
            raise too_large(self.variant, f"{what} has over {MAX_TAPES:,} outcomes") from None

    def root(self) -> np.ndarray:
        """A table of nodes that holds only the root."""
        nodes = np.zeros((1, Node.MEMORY + self.variant.players), np.int64)
        nodes[ROOT, Node.MOVER] = NOBODY
        return nodes

    def _room(self, count: int) -> tuple[np.ndarray, np.ndarray]:
        nodes = np.empty((count, Node.MEMORY + self.variant.players), np.int64)
        return nodes, np.empty((count, Weight.PAYOFF + self.variant.players))

    def estimate_deals(self) -> float:
        """The number of deals, if all are as likely as the first. It takes one tape."""
        self.play(self._parent, DEAL, 0)
        return 1 / max(float(self._lister.tape.chance), 1e-300)

    def children(self, nodes: np.ndarray, parents: np.ndarray) -> Iterator[Children]:
        """The children of these `parents`, which are rising places in `nodes`, a part at a time."""
        room = self._room(MAX_TAPES + _AT_ONCE)
        while len(parents):
            with self._listing("its deal" if parents[0] == ROOT else "one decision"):
                count = walk.list_children(self._parent, self._address, nodes, parents, *room)
            parents = parents[np.searchsorted(parents, room[0][count - 1, Node.PARENT], "right") :]
            yield _merged(*room, count)

    def outcomes(self, states: States, action: int) -> Children:
        """Those of a legal `action` in the one game of `states`."""
        arguments = states, self._address, self.root(), action
        with self._listing():
            try:
                room = self._room(_USUAL_TAPES)
                return _merged(*room, walk.list_step(*arguments, *room))
            except OverflowError:
                room = self._room(MAX_TAPES)
                return _merged(*room, walk.list_step(*arguments, *room))

    def play(self, states: States, action: int, tape: int) -> None:
        """Play a legal `action`, or `DEAL`, with a `tape` in the one game of `states`."""
        with self._listing():
            walk.play_step(states, self._address, action, tape)

    def replay(self, states: States, nodes: np.ndarray, wanted: np.ndarray) -> None:
        """Put the `wanted` places of `nodes` in the first rows of `states`, which are dealt."""
        with self._listing():
            walk.replay_rows(states, self._address, nodes, wanted)

    def heuristic(self, states: States, count: int) -> np.ndarray:
        """The heuristic's probability of each action, in the first `count` rows of `states`."""
        self._link("heuristic")
        out = np.zeros((count, self.variant.num_actions))
        with self._listing("its heuristic"):
            walk.weigh_heuristic(states, self._address, out)
        return out


def too_large(variant: Variant, reason: str) -> TooLargeError:
    return TooLargeError(
        f"{variant} is too large to list: {reason}. For the limits, see docs/exact.md."
    )


def _merged(nodes: np.ndarray, weights: np.ndarray, count: int) -> Children:
    """Tapes of one step are one outcome, if they leave the same state and the same memories."""
    drawn = np.flatnonzero(nodes[:count, Node.POSITION])
    _, firsts, groups = np.unique(nodes[drawn, Node.POSITION], True, True)
    weights[drawn[firsts], Weight.CHANCE] = np.bincount(groups, weights[drawn, Weight.CHANCE])
    kept = nodes[:count, Node.POSITION] == 0
    kept[drawn[firsts]] = True
    return Children(nodes[:count][kept], weights[:count][kept], count)


def _live_words(variant: Variant) -> np.ndarray:
    """A mask of the state's bits that matter. A field that only `deal` names does not.

    So deals that differ only in the order of the cards that were left over are one outcome.
    """
    game, names = variant.game, {*(dtype_of(BaseState).names or ())}
    rules = game.legal, game.apply, game.payoff, game.observe, game.heuristic or game.legal
    for code in (code for function in reached(*rules) for code in codes(function.__code__)):
        names.update(code.co_names, (x for x in code.co_consts if isinstance(x, str)))
    dtype = dtype_of(game.state)
    live = np.zeros(dtype.itemsize, np.int8)
    for name, (kind, start, *_) in (dtype.fields or {}).items():
        live[start : start + kind.itemsize] = -(name in names)
    return live.view(np.int64)
