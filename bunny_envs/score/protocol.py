"""The tasks, and each one's held-out opponents. `population/protocol-N.toml` lists them."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.agents import Agent, LookaheadAgent, SearchAgent, make_agent
from bunny_envs.errors import InputError
from bunny_envs.games import MINIS, NAMES, PACKAGED, load_game, make_variant, stored_id
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.score.styles import StyleAgent

PROTOCOL = 2
"""The newest version of the tasks, opponents and numbers of games. A released one never changes."""

FOLDER = Path(__file__).with_name("population")


class Lineup(NamedTuple):
    """The opponents of one match: a member of the population for each other seat."""

    name: str
    members: tuple[str, ...]
    games: int


class GainSearch(NamedTuple):
    """The search that exploits an agent with its own policy, for about this many `moves`."""

    worlds: int
    moves: int
    turns: int | None
    control_variate: bool = True


@dataclass(frozen=True)
class Task:
    """A game at one table size, with the standard cards and the game's benchmark options.

    Its `protocol` is the version that gives its opponents.
    """

    game: str
    players: int
    protocol: int = PROTOCOL

    @property
    def name(self) -> str:
        """Such as `dumb_bunny-4p`."""
        return f"{self.game}-{self.players}p"

    @property
    def id(self) -> str:
        """The task's name with the game's version, as in files, such as `dumb_bunny-v0-4p`."""
        return f"{self.variant.game.id}-{self.players}p"

    @property
    def key(self) -> str:
        """The task's name in the protocol, which leaves out `-v0`. Its seeds derive from this."""
        return self.name.replace("-v0-", "-")

    @cached_property
    def variant(self) -> Variant:
        game = load_game(self.game)
        return make_variant(game, num_players=self.players, **game.benchmark_options)

    @property
    def is_mini(self) -> bool:
        """Whether it has no opponents, since an agent's exploitability is computed exactly."""
        return load_game(self.game).id in MINIS

    def weights(self, member: str) -> Path:
        """The file of the trained opponent called `member`."""
        return FOLDER / self.key / f"{member}.safetensors"

    def population(self) -> dict[str, Agent]:
        """The task's held-out opponents, by name. Never train, tune or choose against them."""
        variant, listed = self.variant, self._listed
        members = {name: make_agent(self.weights(name), variant, 0) for name in listed["trained"]}
        for name, style in self._styles.items():
            members[name] = StyleAgent(variant, style.get("prefer", ()), style.get("avoid", ()), 0)
        for name, search in self._searches.items():
            if "policy" in search:
                player, worlds = members[search["policy"]], listed[search["worlds"]]
                members[name] = LookaheadAgent(player, 0, worlds, listed["turns"])
            else:
                members[name] = SearchAgent(variant, 0, listed["search_iterations"])
        return members

    def lineups(self) -> Iterator[Lineup]:
        """Copies of each member and, at a table of three or more, mixed tables."""
        if self.is_mini:
            return
        listed, others, styles = self._listed, self.players - 1, [*self._styles]
        for name in (*listed["trained"], *styles):
            yield Lineup(name, (name,) * others, listed["games"])
        for name in self._searches:
            yield Lineup(name, (name,) * others, listed["search_games"])
        for place, trained in enumerate(listed["mixed"] if others > 1 else ()):
            members = (*styles[place : place + 1], *trained)[:others]
            yield Lineup("+".join(members), members, listed["games"])

    @property
    def gain_search(self) -> GainSearch:
        listed = self._listed
        return GainSearch(**listed["gain"], turns=listed.get("turns"))

    @property
    def _listed(self) -> dict[str, Any]:
        listed = listing(self.protocol)
        return listed | dict(listed["tasks"][self.key])

    @property
    def _searches(self) -> dict[str, Any]:
        """A protocol with no search by a policy has one tree search."""
        return dict(self._listed.get("lookahead", {"search": {}}))

    @property
    def _styles(self) -> dict[str, Any]:
        return dict(self._listed.get("styles", {}).get(self.game.removesuffix("-v0"), {}))


def benchmark_tasks(protocol: int = PROTOCOL) -> dict[str, Task]:
    """Every task of a `protocol` that counts towards the score, by its name."""
    return {name: task for name, task in all_tasks(protocol).items() if not task.is_mini}


def all_tasks(protocol: int) -> dict[str, Task]:
    """Those, and then the minis."""
    listed = listing(protocol)
    tasks = (_task_of(key, protocol) for key in (*listed["tasks"], *listed.get("minis", ())))
    return {task.name: task for task in tasks}


def choose_tasks(names: str | Sequence[str] | None, protocol: int) -> list[Task]:
    """Tasks and minis in the protocol's order. A game's name stands for both of its tasks."""
    tasks = all_tasks(protocol)
    if names is None:
        return list(tasks.values())
    known = [task for version in range(1, PROTOCOL + 1) for task in all_tasks(version).values()]
    by_name = {task.name for task in known}
    chosen: set[Task] = set()
    for given in [names] if type(names) is str else names:
        name = choice("task", given, [*tasks, *NAMES, *PACKAGED, *sorted(by_name - tasks.keys())])
        name = name if name in by_name else load_game(name).id
        found = [task for task in known if name in (task.name, load_game(task.game).id)]
        if not any(task.protocol == protocol for task in found):
            advice = (
                f"Add --protocol {found[-1].protocol}" if found else f"It has {', '.join(tasks)}"
            )
            raise InputError(f"Protocol {protocol} has no task for {name}. {advice}.")
        chosen.update(found)
    if not chosen:
        raise InputError("Name at least one task, or leave tasks out to play them all.")
    return [task for task in tasks.values() if task in chosen]


def _task_of(key: str, protocol: int) -> Task:
    """The task with this `key`. Its game has a plain name only while that means the same."""
    name, _, players = key.removesuffix("p").rpartition("-")
    is_outdated = name in NAMES and load_game(name).version > 0
    return Task(stored_id(name) if is_outdated else name, int(players), protocol)


def listing(protocol: int) -> dict[str, Any]:
    """The content of a protocol's file."""
    return _read(whole_number("The protocol", protocol, 1, PROTOCOL))


@cache
def _read(protocol: int) -> dict[str, Any]:
    return tomllib.loads((FOLDER / f"protocol-{protocol}.toml").read_text("utf-8"))
