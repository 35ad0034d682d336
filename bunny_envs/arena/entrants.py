"""An agent as the arena holds it: named, made afresh for each block, and fit to send elsewhere."""

import copy
import functools
import hashlib
import inspect
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from bunny_envs._support.text import one_line
from bunny_envs.agents import (
    Agent,
    LookaheadAgent,
    SearchAgent,
    make_agent,
    make_seated,
)
from bunny_envs.agents.adapters import FunctionAgent
from bunny_envs.agents.baselines import HeuristicAgent, RandomAgent
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.pretrained import newest_set, oldest_set
from bunny_envs.agents.spec import AgentSpec, parse_agent
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `make_agent` takes: in a list, or by the names to report them under."""

# A block should fill a fast agent's batch, yet take a slow agent only seconds.
_BLOCK_GAMES = 2048
_USER_BLOCK_GAMES = 256
_COSTLY_BLOCK_GAMES = 32
_SEARCH_BLOCK_ITERATIONS = 16_000
_LOOKAHEAD_BLOCK_WORLDS = 16_384
_PROBED_DEALS = 4
_BASELINES = (HeuristicAgent, RandomAgent)


class Entrant:
    """One competitor. Making it loads the agent, so a bad one is refused before any game.

    `pretrained` is the set of policies that this word stands for: by default, what it means in a
    stored file that names no set, which is the oldest set for its table.
    """

    def __init__(self, name: str, source: Any, variant: Variant, pretrained: str = "") -> None:
        self.name = name
        self.variant = variant
        self._reference = None
        if isinstance(source, str | os.PathLike):
            source = self._reference = parse_agent(
                source, variant, pretrained or oldest_set(variant)
            )
        agent = make_seated(source, variant, 0)
        is_factory = self._reference and self._reference.kind == "factory"
        # A factory is called with each block's seed. Other agents travel whole, weights and all.
        self._agent = None if is_factory else agent
        self._warm = False
        self._in_worker = False

        self._code = _user_code(source)
        self.block_games = _BLOCK_GAMES if self._code is None else _USER_BLOCK_GAMES
        self._costly = agent.costly
        if agent.costly:
            self.block_games = _COSTLY_BLOCK_GAMES
        if isinstance(agent, SearchAgent):
            self.block_games = min(self.block_games, _SEARCH_BLOCK_ITERATIONS // agent.iterations)
        if isinstance(agent, LookaheadAgent):
            self.block_games = min(self.block_games, _LOOKAHEAD_BLOCK_WORLDS // agent.worlds)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_warm": False, "_in_worker": True, "_code": None}

    @property
    def module(self) -> str:
        """The module that holds the user's own code; empty for our agents."""
        return getattr(self._code and inspect.getmodule(self._code), "__name__", "")

    @property
    def shipped(self) -> str:
        """The set of shipped policies that it is from, such as `pretrained-1`; or else empty."""
        return self._reference.shipped if self._reference else ""

    @property
    def explicit_name(self) -> str:
        """Its name, with the set in the place of a plain `pretrained`."""
        return str(self._reference) if self.shipped else self.name

    def seated(self, seed: int) -> Agent:
        """The agent, with randomness that depends on this seed alone."""
        source = self._reference if self._agent is None else self._agent
        agent = copy.copy(make_agent(source, self.variant, seed))
        agent.reseed(seed)
        if self._in_worker and isinstance(agent, SearchAgent):
            agent.threads = 1  # the other cores have workers of their own
        return agent

    def warm_up(self) -> None:
        """Make one move off the clock in each process, so that compiling is never timed."""
        if not self._warm and not self._costly:
            self._warm = True
            states = self._first_deals(1)
            with suppress(Exception, SystemExit):  # a real game will report it
                self.seated(0).act_batch(states)

    def fingerprint(self) -> str:
        """Changes with the agent's weights or source code; empty if it has neither."""
        parts = []
        if self._code is not None:
            with suppress(OSError, TypeError):  # code typed at a prompt has no source
                parts.append(inspect.getsource(self._code).encode())
        player = self._agent.player if isinstance(self._agent, LookaheadAgent) else self._agent
        if self._reference and isinstance(player, PolicyAgent):
            parts += [array.tobytes() for array in player.policy.arrays().values()]
        if not (self._reference or self._costly or isinstance(self._agent, FunctionAgent)):
            # An object has no file, so its opinions stand in for its weights.
            states, agent = self._first_deals(_PROBED_DEALS), self.seated(0)
            # Saved runs know a baseline by its choices, which is all that the base class explains.
            explain = (Agent if isinstance(agent, _BASELINES) else type(agent)).explain
            with suppress(Exception, SystemExit):
                opinions = [explain(agent, states, row) for row in range(len(states))]
                parts += [np.round(opinion.probabilities, 5).tobytes() for opinion in opinions]
        return hashlib.sha256(b"".join(parts)).hexdigest()[:16] if parts else ""

    def _first_deals(self, count: int) -> States:
        states = States(self.variant, count)
        states.start(np.arange(count))
        return states


def enter(agents: Agents, variant: Variant, pretrained: str | None = None) -> list[Entrant]:
    """An entrant for each agent. `pretrained` is the set of that name: by default, the newest."""
    given = agents.items() if isinstance(agents, Mapping) else [(name_of(a), a) for a in agents]
    entrants = []
    sources: list[Any] = []
    for name, source in numbered(given).items():
        if isinstance(source, Agent) and source.remembers and any(source is s for s in sources):
            source = copy.deepcopy(source)  # or the two sides would share one memory
        sources.append(source)
        entrants.append(Entrant(name, source, variant, pretrained or newest_set(variant)))
    return entrants


def numbered(given: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Agents by name, with each repeat of a name numbered."""
    agents: dict[str, Any] = {}
    for wanted, source in given:
        name, copies = one_line(str(wanted)), 1
        while name in agents:
            copies += 1
            name = f"{one_line(str(wanted))} #{copies}"
        agents[name] = source
    return agents


def _user_code(source: Any) -> Any:
    """The module, function or class behind an agent; None for our own."""
    if isinstance(source, AgentSpec):
        return sys.modules[source.factory.partition(":")[0]] if source.factory else None
    if isinstance(source, Agent) and source.user_code is not None:
        return _user_code(source.user_code)
    if not isinstance(source, Agent) and getattr(source, "is_users", None) is True:  # a network
        return _user_code(source.module)
    if isinstance(source, functools.partial):
        return _user_code(source.func)
    code = source if inspect.isroutine(source) else type(source)
    return None if str(getattr(code, "__module__", "")).startswith("bunny_envs.") else code


def name_of(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "__name__", type(source).__name__))
