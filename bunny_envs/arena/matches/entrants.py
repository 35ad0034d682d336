"""An agent as a competitor: named, made afresh for each block, and fit to send elsewhere."""

import copy
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from bunny_envs._support.text import one_line
from bunny_envs.agents import Agent, LookaheadAgent, SearchAgent, make_agent, make_seated
from bunny_envs.agents.spec import parse_agent
from bunny_envs.arena.matches.fingerprints import fingerprint, first_deals, module_of, users_part
from bunny_envs.runtime.state.variant import Variant

Agents = Sequence[Any] | Mapping[str, Any]
"""Anything that `make_agent` takes: in a list, or by the names to report them under."""


class Entrant:
    """One competitor. Making it loads the agent, so a bad one is refused before any game.

    Attributes:
        spec: What its name says, or None if it was given as an object.
        module: The module that holds the user's own code; empty for our agents.
        block_games: How many games fill a fast agent's batch, yet take a slow one only seconds.
    """

    def __init__(
        self, name: str, source: Any, variant: Variant, pretrained: str | None = None
    ) -> None:
        is_named = isinstance(source, str | os.PathLike)
        self.name, self.variant = name, variant
        self.spec = parse_agent(source, variant, pretrained) if is_named else None
        agent = make_seated(self.spec or source, variant, 0)
        self._code = users_part(self.spec or source)
        self.module, self.costly = module_of(self._code), agent.costly
        self.block_games = _block_games(agent, is_users=self._code is not None)
        # A factory is called with each block's seed. Other agents travel whole, weights and all.
        self._source = self.spec if self.spec and self.spec.kind == "factory" else agent
        self._warm = self._in_worker = False

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_warm": False, "_in_worker": True, "_code": None}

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
            states = first_deals(self.variant, 1)
            with suppress(Exception, SystemExit):  # a real game will report it
                self.seated(0).act_batch(states)

    def fingerprint(self) -> str:
        """Changes with the agent's weights or code; empty if it has neither."""
        return fingerprint(self._source, self._code, is_named=self.spec is not None)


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
