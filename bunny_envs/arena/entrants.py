"""An agent as the arena holds it: named, made afresh for each block, and fit to send elsewhere."""

import copy
import hashlib
import inspect
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from bunny_envs.agents import Agent, make_agent
from bunny_envs.engine.states import States
from bunny_envs.engine.variant import Variant

Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `make_agent` takes: in a list, or by the names to report them under."""

# A block should fill a fast agent's batch, yet take a slow agent only seconds.
_BLOCK_GAMES = 2048
_USER_BLOCK_GAMES = 256
_SEARCH_BLOCK_ITERATIONS = 16_000
_PROBED_DEALS = 4


class Entrant:
    """One competitor. Making it loads the agent, so a bad one is refused before any game."""

    def __init__(self, name: str, source: Any, variant: Variant) -> None:
        self.name = name
        self.variant = variant
        agent = make_agent(source, variant, 0)
        self.reference = os.fspath(source) if isinstance(source, str | os.PathLike) else None
        named = self.reference or ""
        prefix, colon, _ = named.partition(":")
        is_factory = bool(colon) and prefix in sys.modules and not os.path.exists(named)
        # A factory gets each block's seed. Any other agent travels whole, weights and all.
        self._agent = None if is_factory else agent
        self._warm = False

        self._is_function = inspect.isroutine(source)
        code = source if self._is_function else type(source)
        module = prefix if is_factory else "" if named else getattr(code, "__module__", None) or ""
        self.module = "" if module.startswith(("bunny_envs.", "bunny_training.")) else module
        """The module that holds the user's own code; empty for our agents."""
        self._code = sys.modules[prefix] if is_factory else code if self.module else None

        self.block_games = _USER_BLOCK_GAMES if self.module else _BLOCK_GAMES
        if isinstance(iterations := getattr(agent, "iterations", None), int):
            self.block_games = min(self.block_games, _SEARCH_BLOCK_ITERATIONS // max(iterations, 1))

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_warm": False, "_code": None}

    def seated(self, seed: int) -> Agent:
        """The agent, with randomness that depends on this seed alone."""
        if self._agent is None:
            return make_agent(self.reference, self.variant, seed)
        agent = copy.copy(self._agent)
        agent.reseed(seed)
        return agent

    def warm_up(self) -> None:
        """Make one move off the clock in each process, so that compiling is never timed."""
        if not self._warm:
            self._warm = True
            states = self._first_deals(1)
            with suppress(Exception, SystemExit):  # a real game will report it
                self.seated(0).act_batch(states)

    def fingerprint(self) -> str:
        """Changes with the agent's weights or source code; empty for a built-in agent."""
        parts = []
        if self._code is not None:
            with suppress(OSError, TypeError):  # code typed at a prompt has no source
                parts.append(inspect.getsource(self._code).encode())
        elif self.reference and os.path.exists(self.reference):
            path = Path(self.reference)
            files = sorted(path.glob("*.safetensors")) if path.is_dir() else [path]
            parts += [file.read_bytes() for file in files]
        if self.reference is None and not self._is_function:
            states, agent = self._first_deals(_PROBED_DEALS), self.seated(0)
            with suppress(Exception, SystemExit):
                opinions = [agent.explain(states, row) for row in range(len(states))]
                parts += [np.round(opinion.probabilities, 5).tobytes() for opinion in opinions]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""

    def _first_deals(self, count: int) -> States:
        states = States(self.variant, count)
        states.start(np.arange(count))
        return states


def enter(agents: Agents, variant: Variant) -> list[Entrant]:
    """An entrant for each agent. Repeated names are numbered."""
    given = agents.items() if isinstance(agents, Mapping) else [(_name(a), a) for a in agents]
    entrants: dict[str, Entrant] = {}
    for wanted, source in given:
        name, copies = str(wanted), 1
        while name in entrants:
            copies += 1
            name = f"{wanted} #{copies}"
        entrants[name] = Entrant(name, source, variant)
    return list(entrants.values())


def _name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "__name__", type(source).__name__))
