"""An agent as a competitor: named, made afresh for each block, and fit to send elsewhere."""

import copy
import hashlib
import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from bunny_envs._support.generators import global_generators
from bunny_envs._support.identity import UNKNOWN, identify, is_ours, traits_of, weights_of
from bunny_envs._support.text import one_line
from bunny_envs.agents import (
    Agent,
    LookaheadAgent,
    SearchAgent,
    make_agent,
    make_seated,
    sees_hidden_cards,
)
from bunny_envs.agents.seating import play_to_end, seat_agents
from bunny_envs.agents.spec import parse_agent
from bunny_envs.errors import import_attribute
from bunny_envs.runtime.state.meters import Meter, metering
from bunny_envs.runtime.state.states import States, dealt
from bunny_envs.runtime.state.variant import Variant

_PROBED_DEALS, _PROBED_STEPS = 8, 32

Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `make_agent` takes: in a list, or by the names to report them under."""


class Entrant:
    """One competitor. Making it loads the agent, so a bad one is refused before any game.

    Attributes:
        spec: What its name says, or None if it was given as an object.
        description: What it is: its explicit name, or else its code's or its class's.
        module: The module that holds the user's own code; empty for our agents.
        policy: The trained network that it plays or searches with, or None.
        block_games: How many games fill a fast agent's batch, yet take a slow one only seconds.
    """

    def __init__(
        self, name: str, source: Any, variant: Variant, pretrained: str | None = None
    ) -> None:
        is_named = isinstance(source, str | os.PathLike)
        self.name, self.variant = name, variant
        self.spec = parse_agent(source, variant, pretrained) if is_named else None
        agent = make_seated(self.spec or source, variant, 0)
        factory = self.spec.factory if self.spec else ""
        code = None if self.spec else _users_code(source)
        self.module = factory.partition(":")[0] or str(getattr(code, "__module__", ""))
        named = f"{self.module}:{getattr(code, '__qualname__', '')}" if code else name_of(source)
        self.description = one_line(str(self.spec or named))
        self.costly, self.sees_hidden_cards = agent.costly, sees_hidden_cards(agent)
        self.policy: Any = getattr(getattr(agent, "player", agent), "policy", None)
        self.block_games = _block_games(agent, is_users=bool(self.module))
        # A factory is called with each block's seed. Other agents travel whole, weights and all.
        self._source = self.spec if self.spec and self.spec.kind == "factory" else agent
        self._warm = self._in_worker = False
        self._fingerprint: str | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_warm": False, "_in_worker": True, "policy": None}

    @property
    def shipped(self) -> str:
        """The set of shipped policies that it is from, such as `pretrained-1`; or else empty."""
        return self.spec.shipped if self.spec else ""

    def seated(self, seed: int) -> Agent:
        """The agent, with randomness that depends on this seed alone."""
        agent = copy.copy(make_agent(self._source, self.variant, seed))
        agent.reseed(seed)
        if self._in_worker and isinstance(agent, SearchAgent):
            agent.threads = 1  # the other cores have workers of their own
        return agent

    def warm_up(self) -> None:
        """Make one move off the clock in each process, so that compiling is never timed."""
        if not self._warm and not self.costly:
            self._warm = True
            states = self._first_deals(1)
            with suppress(Exception, SystemExit):  # a real game will report it
                self.seated(0).act_batch(states)

    @property
    def is_data(self) -> bool:
        """Whether it is one of our agents, by name, so that its name and weights say all."""
        return self.spec is not None and not self.spec.factory

    @property
    def is_slice(self) -> bool:
        """Whether it plays a shared network, which earlier releases gave no stable fingerprint."""
        return getattr(self.policy, "shared", None) is not None

    def fingerprint(self) -> str:
        """A digest of its weights and of the user's code in it; empty if it has neither."""
        if self._fingerprint is None:
            self._fingerprint = self._digest()
        return self._fingerprint

    def _digest(self) -> str:
        if self.is_data:
            weights = b"".join(array.tobytes() for array in weights_of(self.policy).values())
            if weights or self.policy is None:
                return hashlib.sha256(weights).hexdigest()[:16] if weights else ""
        with global_generators(0):
            agent = self.seated(0)
        factory = self.spec and self.spec.factory
        return identify(import_attribute(factory) if factory else None, agent)

    def identity(self, probe: bool = True) -> str:
        """Its kind and its fingerprint, wherever its file lies, as `identify` digests them.

        Args:
            probe: Whether to add the moves of an agent that is not just data, in a few games.
        """
        if not self.is_data and self.fingerprint() == UNKNOWN:
            return UNKNOWN
        kind = self.spec and replace(self.spec, source="", factory=self.spec.factory and "code")
        if self.is_data:  # in plain words, which no later way of digesting code can change
            return " ".join([str(kind), *traits_of(self.policy), self.fingerprint()]).strip()
        return identify(str(kind), self.fingerprint(), probe=self._answers if probe else None)

    def searches(self) -> bool:
        """Whether it simulates games as it plays. The user's code is watched for a few moves."""
        if isinstance(self.seated(0), SearchAgent | LookaheadAgent):
            return True
        with metering(Meter()) as meter, global_generators(0), suppress(Exception, SystemExit):
            if not (self.is_data or self.costly):
                self._answers()
        return meter.simulated_steps > 0

    def _answers(self) -> list[np.ndarray]:
        agent, states = self.seated(0), self._first_deals(1 if self.costly else _PROBED_DEALS)
        seat_agents(states, [agent])
        return [actions for _, actions in islice(play_to_end(states, agent.choose), _PROBED_STEPS)]

    def _first_deals(self, count: int) -> States:
        return dealt(self.variant, np.arange(count))


def _users_code(source: Any) -> Any:
    """The function or class behind an agent that was given as an object; None for our own."""
    if isinstance(source, Agent) and source.user_code is not None:
        return _users_code(source.user_code)
    if not isinstance(source, Agent) and getattr(source, "is_users", None) is True:
        return _users_code(source.module)  # a `NetworkPolicy`, whose import needs PyTorch
    if isinstance(source, partial):
        return _users_code(source.func)
    code = source if inspect.isroutine(source) else type(source)
    return None if is_ours(code) else code


def _block_games(agent: Agent, is_users: bool) -> int:
    games = 32 if agent.costly else 256 if is_users else 2048
    if isinstance(agent, SearchAgent):
        return min(games, 16_000 // agent.iterations)
    return min(games, 16_384 // agent.worlds) if isinstance(agent, LookaheadAgent) else games


def enter(agents: Agents, variant: Variant, pretrained: str | None = None) -> list[Entrant]:
    """An entrant for each agent. `pretrained` is the set of that name: by default, the newest."""
    given = agents.items() if isinstance(agents, Mapping) else [(name_of(a), a) for a in agents]
    entrants = []
    sources: list[Any] = []
    for name, source in numbered(given).items():
        if isinstance(source, Agent) and source.remembers and any(source is s for s in sources):
            source = copy.deepcopy(source)  # or the two sides would share one memory
        sources.append(source)
        entrants.append(Entrant(name, source, variant, pretrained))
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


def name_of(source: Any) -> str:
    """What to call an agent that was given no name."""
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return str(getattr(source, "__name__", type(source).__name__))
