"""What stands between a caller and an agent's own methods, wherever the agent is seated.

The guards check the games, tell the agent which are new, and give a user's code a private copy.
"""

import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from functools import wraps
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from bunny_envs.engine.rng import derive_seeds
from bunny_envs.errors import InputError, ResetNeededError
from bunny_envs.runtime.state.meters import Meter, metering
from bunny_envs.runtime.state.rows import SERIAL_BITS, Rows
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

Method = Callable[..., Any]
_COPY_STREAM = 1 << 31  # of an agent's seeds, for its private copies
_MOST_ABANDONED = 1 << 16
_ASKED: ContextVar[tuple[int, ...]] = ContextVar("asked", default=())
"""The ids of the agents that are in the middle of an answer. They may ask themselves again."""


class Guarded(Protocol):
    """The parts of an `Agent` that its guards use."""

    variant: Variant
    is_users: bool
    sees_hidden_cards: bool
    _serials: np.ndarray
    _abandoned: np.ndarray
    _copy_seed: int
    _copies: int

    @property
    def remembers(self) -> bool: ...
    def begin(self, rows: np.ndarray) -> None: ...
    def check_table(self, other: Variant) -> None: ...


def guard_methods(kind: type[Guarded], base: type) -> None:
    """Guard each method of a new subclass of `base` that is given games."""
    for name, guard in _GUARDS.items():
        owner = next(each for each in kind.__mro__ if name in vars(each))
        method = vars(owner)[name]
        is_new = owner is kind or not issubclass(owner, base)  # a mixin's has no guard yet
        is_needed = kind.is_users or name != "choose_on_device"
        if is_new and is_needed and method is not vars(base)[name]:
            setattr(kind, name, wraps(method)(guard(_as_function(method))))


def games_of(env: Any) -> "States | DeviceStates":
    """The games behind one of our environments, through any wrappers, wherever they are."""
    for found in (env, getattr(getattr(env, "unwrapped", env), "states", None)):
        if isinstance(found, States):
            return found
        loaded = sys.modules.get("bunny_envs.runtime.device.states")  # it would import PyTorch
        if loaded and isinstance(found, loaded.DeviceStates):
            return cast("DeviceStates", found)
    raise InputError(f"Expected an environment made by bunny_envs; got {type(env).__name__}.")


def states_of(env: Any) -> States:
    """The games behind one of our environments. Those on a device are copied to the CPU."""
    found = games_of(env)
    return found if isinstance(found, States) else found.take()


def meet(agent: Guarded, states: States, rows: Rows) -> np.ndarray:
    """Check the games that an agent is asked about, and tell it which of them are new."""
    if states.variant is not agent.variant:
        agent.check_table(states.variant)
    rows = states.rows(rows)
    if agent.remembers and id(agent) not in _ASKED.get():  # its own copies are no new games
        known = np.zeros(max(len(states), len(agent._serials)), np.int64)
        known[: len(agent._serials)] = agent._serials  # a copy, since agents are copied shallowly
        if len(new := np.unique(rows[known[rows] != states.serials[rows]])):
            agent.begin(new)
            known[new] = states.serials[new]
            agent._serials = known
    return rows


def refuse_abandoned(agent: Guarded, states: States, rows: np.ndarray) -> None:
    """An agent that took turns in two environments would forget its game at every move."""
    rows = rows[rows < len(agent._serials)]
    known, serials = agent._serials[rows], states.serials[rows]
    if (foreign := (known != 0) & (abs(known - serials) >> SERIAL_BITS - 1 > 0)).any():
        if np.isin(serials[foreign], agent._abandoned).any():
            raise InputError(
                "This agent has a memory, which it lost when it left this game for another "
                "environment. Give each environment its own agent, from make_agent or deepcopy."
            )
        agent._abandoned = np.concatenate([known[foreign], agent._abandoned])[:_MOST_ABANDONED]


def _is_kept_blind(agent: Guarded) -> bool:
    return agent.is_users and not agent.sees_hidden_cards and id(agent) not in _ASKED.get()


def _private_copy(agent: Guarded, states: States, rows: np.ndarray) -> States:
    """Its seeds come from the agent's alone, so the copy says nothing of the hidden cards."""
    agent._copies += 1
    seeds = derive_seeds(agent._copy_seed, len(rows), _COPY_STREAM, agent._copies)
    return states._private_copy(rows, seeds)


def answer(agent: Guarded, method: Method, *arguments: Any, **named: Any) -> Any:
    token = _ASKED.set((*_ASKED.get(), id(agent)))
    try:
        with metering(cast(Meter, agent)):
            return method(agent, *arguments, **named)
    finally:
        _ASKED.reset(token)


def _guard_choose(choose: Method) -> Method:
    def guarded(self: Guarded, states: States, rows: Rows, *more: Any, **named: Any) -> Any:
        states = states if type(states) is States else states_of(states)
        chosen = meet(self, states, rows)
        if not (self.is_users or self.remembers):
            return choose(self, states, chosen, *more, **named)
        given = _private_copy(self, states, chosen) if _is_kept_blind(self) else states
        return answer(self, choose, given, chosen, *more, **named)

    return guarded


def to_explain(agent: Guarded, env: Any, rows: Rows) -> tuple[States, np.ndarray]:
    """The games that the agent may read, and these rows as checked numbers."""
    states = states_of(env)
    rows = meet(agent, states, rows)
    if states.over[rows].any():
        raise ResetNeededError("The game is over, so there is no move to explain.")
    return _private_copy(agent, states, rows) if _is_kept_blind(agent) else states, rows


def _guard_explain(explain: Method) -> Method:
    def guarded(self: Guarded, states: States, row: int = 0, *more: Any, **named: Any) -> Any:
        given, _ = to_explain(self, states, [row])
        return answer(self, explain, given, row, *more, **named)

    return guarded


def _guard_on_device(choose: Method) -> Method:
    def guarded(self: Guarded, states: "DeviceStates", rows: "Tensor") -> Any:
        if not _is_kept_blind(self):
            return choose(self, states, rows)
        states.keep_log()
        given = _private_copy(self, states.take(), rows.cpu().numpy())
        return choose(self, type(states)(given, states.device), rows)

    return guarded


def _as_function(method: Any) -> Method:
    """A function of the agent, also for a static method or another callable."""
    if inspect.isfunction(method):
        return method
    bind = getattr(method, "__get__", lambda agent, kind: method)
    return lambda agent, *arguments, **named: bind(agent, type(agent))(*arguments, **named)


_GUARDS = {"choose": _guard_choose, "explain": _guard_explain, "choose_on_device": _guard_on_device}
