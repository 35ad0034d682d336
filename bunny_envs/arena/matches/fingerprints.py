"""Finding the user's code in an agent, and telling one agent from another."""

import copy
import functools
import hashlib
import inspect
import sys
from contextlib import suppress
from typing import Any

import numpy as np

from bunny_envs.agents import Agent
from bunny_envs.agents.adapters import FunctionAgent
from bunny_envs.agents.spec import AgentSpec
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


def users_part(source: Any) -> Any:
    """The module, function or class behind an agent; None for our own."""
    if isinstance(source, AgentSpec):
        return sys.modules[source.factory.partition(":")[0]] if source.factory else None
    if isinstance(source, Agent) and source.user_code is not None:
        return users_part(source.user_code)
    if getattr(source, "is_users", None) is True and hasattr(source, "module"):
        return users_part(source.module)  # a `NetworkPolicy`, whose import needs PyTorch
    if isinstance(source, functools.partial):
        return users_part(source.func)
    code = source if inspect.isroutine(source) else type(source)
    return None if str(getattr(code, "__module__", "")).startswith("bunny_envs.") else code


def module_of(code: Any) -> str:
    return getattr(code and inspect.getmodule(code), "__name__", "")


def fingerprint(agent: Any, code: Any, is_named: bool) -> str:
    parts = []
    with suppress(OSError, TypeError):  # code typed at a prompt has no source
        parts.append(inspect.getsource(code).encode())
    if is_named:
        with suppress(AttributeError):
            policy = getattr(agent, "player", agent).policy
            parts += [array.tobytes() for array in policy.arrays().values()]
    elif not (agent.costly or isinstance(agent, FunctionAgent)):
        # An object has no file, so its opinions stand in for its weights.
        states, agent = first_deals(agent.variant, 4), copy.copy(agent)
        agent.reseed(0)
        with suppress(Exception, SystemExit):
            opinions = [agent.explain(states, row) for row in range(len(states))]
            parts += [np.round(opinion.probabilities, 5).tobytes() for opinion in opinions]
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""


def first_deals(variant: Variant, count: int) -> States:
    states = States(variant, count)
    states.start(np.arange(count))
    return states
