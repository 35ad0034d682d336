"""The tasks, and each one's held-out opponents. `population/protocol.toml` lists them."""

import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, NamedTuple

from bunny_envs._support.settings import choice
from bunny_envs.agents import Agent, SearchAgent, make_agent
from bunny_envs.errors import InputError
from bunny_envs.games import GAMES, VERSIONS, load_game, make_variant, stored_id
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.score.styles import StyleAgent

PROTOCOL = 1
"""The version of the tasks, opponents and numbers of games. A released one never changes."""

FOLDER = Path(__file__).with_name("population")
SEARCH = "search"


class Lineup(NamedTuple):
    """The opponents of one match: a member of the population for each other seat."""

    name: str
    members: tuple[str, ...]
    games: int


@dataclass(frozen=True)
class Task:
    """A game at one table size, with the standard cards and the game's benchmark options."""

    game: str
    players: int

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

    def weights(self, member: str) -> Path:
        """The file of the trained opponent called `member`."""
        return FOLDER / self.key / f"{member}.safetensors"

    def population(self) -> dict[str, Agent]:
        """The task's held-out opponents, by name. Never train, tune or choose against them."""
        variant, listed = self.variant, _protocol()
        members = {name: make_agent(self.weights(name), variant, 0) for name in listed["trained"]}
        for name, style in listed["styles"][self.game.removesuffix("-v0")].items():
            members[name] = StyleAgent(variant, style.get("prefer", ()), style.get("avoid", ()), 0)
        return members | {SEARCH: SearchAgent(variant, 0, self._listed["search_iterations"])}

    def lineups(self) -> Iterator[Lineup]:
        """Copies of each member and, at a table of three or more, mixed tables."""
        listed, others = _protocol(), self.players - 1
        styles = list(listed["styles"][self.game.removesuffix("-v0")])
        for name in (*listed["trained"], *styles):
            yield Lineup(name, (name,) * others, listed["games"])
        yield Lineup(SEARCH, (SEARCH,) * others, self._listed["search_games"])
        if others > 1:
            for style, trained in zip(styles, listed["mixed"], strict=True):
                members = (style, *trained)[:others]
                yield Lineup("+".join(members), members, listed["games"])

    @property
    def _listed(self) -> dict[str, int]:
        return dict(_protocol()["tasks"][self.key])


def benchmark_tasks() -> dict[str, Task]:
    """Every task, by its name."""
    return {task.name: task for task in map(task_of, _protocol()["tasks"])}


def choose_tasks(names: str | Sequence[str] | None) -> list[Task]:
    """Tasks in the protocol's order. A game's name stands for both of its tasks."""
    tasks = benchmark_tasks()
    if names is None:
        return list(tasks.values())
    known = [*tasks, *GAMES, *VERSIONS]
    wanted = {choice("task", name, known) for name in ([names] if type(names) is str else names)}
    if not wanted:
        raise InputError("Name at least one task, or leave tasks out to play them all.")
    games = {load_game(name).id for name in wanted - tasks.keys()}
    scored = dict.fromkeys(task.variant.game.id for task in tasks.values())
    if lacking := games - scored.keys():
        raise InputError(f"The score has no task for {min(lacking)}, only {', '.join(scored)}.")
    wanted |= games
    return [task for task in tasks.values() if wanted & {task.name, task.variant.game.id}]


def task_of(key: str) -> Task:
    """The task with this `key`. Its game has a plain name only while that means the same."""
    name, _, players = key.removesuffix("p").rpartition("-")
    is_outdated = name in GAMES and load_game(name).version > 0
    return Task(stored_id(name) if is_outdated else name, int(players))


@cache
def _protocol() -> dict[str, Any]:
    return tomllib.loads((FOLDER / "protocol.toml").read_text("utf-8"))
