"""Who plays whom on which deals, cut into the blocks that are played, saved and sent as one."""

import bisect
import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import numpy as np
import pydantic

from bunny_envs._support.settings import Settings, Whole, choice, validate
from bunny_envs._support.text import one_line
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.seatings import all_orders, balanced_orders, count_orders, is_sampled
from bunny_envs.engine.rng import SEED_BITS, derive_seeds
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.variant import Variant

MAX_AGENTS = 32
MAX_DEALS = 100_000_000
MAX_BLOCK = 2000
MAX_BLOCK_GAMES = 32_000
MAX_TABLES = 1000
MAX_PLAYERS = 1000  # only so that a damaged plan is quick to refuse

# Families of seeds. Chance and the agents never share one.
_DEALS, _AGENTS, _BOOTSTRAP, _SEATINGS, _LUCK = range(0xA7E0, 0xA7E5)
_DEAL_SEED_BITS = 48  # 15 digits, which spreadsheets and JavaScript keep exactly

BlockSize = Annotated[Whole, pydantic.Field(ge=1, le=MAX_BLOCK)]
Tables = Sequence[Sequence[str]]
"""Line-ups, each with an agent's name for every seat."""


class Match(Settings):
    """The games of one line-up. Each different agent in it is a side."""

    # An agent for each team, which is one seat without partnerships, numbered as in `Plan.names`.
    table: Annotated[
        tuple[pydantic.NonNegativeInt, ...], pydantic.Field(max_length=MAX_PLAYERS, fail_fast=True)
    ]
    block: BlockSize  # deals in each block

    @property
    def agents(self) -> tuple[int, ...]:
        """The agent of each side, in the order in which they first appear."""
        return tuple(dict.fromkeys(self.table))

    @cached_property
    def lineup(self) -> tuple[int, ...]:
        """The table, with sides in the place of agents."""
        return tuple(map(self.agents.index, self.table))

    @cached_property
    def orders(self) -> int:
        """The number of games on each deal."""
        return count_orders(self.lineup)


class Block(NamedTuple):
    """Consecutive deals of one match, each played once in each seating order."""

    match: int
    first: int
    deals: int


class _ArenaSettings(Settings):
    deals: Annotated[Whole, pydantic.Field(ge=1, le=MAX_DEALS)]
    seed: Annotated[Whole, pydantic.Field(ge=0)]
    block: BlockSize | None = None


class Plan(_ArenaSettings):
    """All that fixes a run's games, but for the variant and the agents themselves."""

    players: Annotated[int, pydantic.Field(ge=2, le=MAX_PLAYERS)]
    # Each seat's team, in a game with partnerships.
    partnerships: Annotated[
        tuple[pydantic.NonNegativeInt, ...], pydantic.Field(max_length=MAX_PLAYERS, fail_fast=True)
    ] = ()
    names: Annotated[tuple[str, ...], pydantic.FailFast()]
    matches: Annotated[
        tuple[Match, ...], pydantic.Field(min_length=1, max_length=MAX_TABLES, fail_fast=True)
    ]

    @pydantic.model_validator(mode="after")
    def _check_agents(self) -> "Plan":
        if len(self.team_of) != self.players:
            raise ValueError("its teams have the wrong number of seats")
        for match in self.matches:
            if set(self.team_of) != set(range(len(match.table))):
                raise ValueError("a table has the wrong number of seats")
            if max(match.table) >= len(self.names):
                raise ValueError("a match names an agent that is not listed")
            most = max(MAX_BLOCK_GAMES, MAX_BLOCK * self.players) // match.orders
            if match.block > most:
                raise ValueError(
                    f"A block can hold at most {most} deals at a table with {match.orders} "
                    f"seating orders; got {match.block}"
                )
        return self

    @pydantic.model_serializer(mode="wrap")
    def _stored(self, dump: pydantic.SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {k: x for k, x in dump(self).items() if k != "partnerships" or self.partnerships}

    @property
    def team_of(self) -> Sequence[int]:
        return self.partnerships or range(self.players)

    def table_names(self, match: Match) -> tuple[str, ...]:
        """The name of the agent in each seat of a match's line-up."""
        return tuple(self.names[match.table[team]] for team in self.team_of)

    @cached_property
    def _starts(self) -> list[int]:
        """The index of each match's first game, and then the number of games."""
        return [0, *itertools.accumulate(self.deals * match.orders for match in self.matches)]

    @property
    def games(self) -> int:
        return self._starts[-1]

    def with_deals(self, deals: int) -> "Plan":
        return Plan.model_validate(self.model_dump() | {"deals": deals})

    def blocks(self) -> Iterator[Block]:
        """Every block, in the order of the games' indexes."""
        for number, match in enumerate(self.matches):
            for first in range(0, self.deals, match.block):
                yield Block(number, first, min(match.block, self.deals - first))

    def first_index(self, block: Block) -> int:
        return self._starts[block.match] + block.first * self.matches[block.match].orders

    def block_of(self, index: int) -> Block:
        number = bisect.bisect_right(self._starts, index) - 1
        deal = (index - self._starts[number]) // self.matches[number].orders
        size = self.matches[number].block
        first = deal - deal % size
        return Block(number, first, min(size, self.deals - first))

    def seatings(self, block: Block) -> np.ndarray:
        """The side in each seat of each of a block's games. Partners stay together."""
        return self._team_orders(block).take(self.team_of, axis=1)

    def _team_orders(self, block: Block) -> np.ndarray:
        lineup = self.matches[block.match].lineup
        if not is_sampled(lineup):
            return np.tile(all_orders(lineup), (block.deals, 1))
        # Shuffling the line-up for each deal makes every order as likely as any other.
        deals = range(block.first, block.first + block.deals)
        keys = [derive_seeds(self.seed, len(lineup), _SEATINGS, deal) for deal in deals]
        shuffled = np.array(lineup)[np.argsort(keys, axis=1)]
        return np.asarray(shuffled[:, balanced_orders(len(lineup))].reshape(-1, len(lineup)))

    def side_names(self, number: int) -> list[str]:
        return [self.names[agent] for agent in self.matches[number].agents]

    def deal_seeds(self, block: Block) -> np.ndarray:
        """The seed of each of a block's games. A deal has the same seed in every match."""
        start = derive_seeds(self.seed, 1, _DEALS)[0] >> (SEED_BITS - _DEAL_SEED_BITS)
        return np.repeat(
            start + block.first + np.arange(block.deals), self.matches[block.match].orders
        )

    def agent_seeds(self, block: Block) -> list[int]:
        """A seed for each side, and then one for the global generators."""
        count = len(self.matches[block.match].agents) + 1
        return [int(s) for s in derive_seeds(self.seed, count, _AGENTS, block.match, block.first)]

    def luck_seed(self, block: Block) -> int:
        return int(derive_seeds(self.seed, 1, _LUCK, block.match, block.first)[0])

    @property
    def bootstrap_seed(self) -> int:
        return int(derive_seeds(self.seed, 1, _BOOTSTRAP)[0])


def draw_up(entrants: Sequence[Entrant], tables: Tables | None = None, **settings: Any) -> Plan:
    """The plan for these entrants, given `deals`, `seed` and perhaps `block`."""
    request = validate(_ArenaSettings, settings, "arena setting")
    variant = entrants[0].variant
    names = tuple(entrant.name for entrant in entrants)
    teams = len(variant.teams)
    lineups = _pairs(len(names), teams) if tables is None else _chosen(tables, names, variant)
    matches = []
    for table in lineups:
        games = min(entrants[agent].block_games for agent in table)
        deals = min(max(games // count_orders(table), 1), MAX_BLOCK)
        matches.append(Match(table=table, block=request.block or deals))
    fields = {"players": variant.players, "names": names, "matches": matches}
    fields["partnerships"] = variant.team_of if variant.team_size > 1 else ()
    return validate(Plan, request.model_dump() | fields, "arena setting")


def one_against_copies(agent: int, opponent: int, teams: int) -> tuple[int, ...]:
    return (agent, *[opponent] * (teams - 1))


def _pairs(agents: int, teams: int) -> list[tuple[int, ...]]:
    # With two teams, A against B is B against A. With two agents, the first is the one on trial.
    one_way = teams == 2 or agents == 2
    pairs = itertools.combinations if one_way else itertools.permutations
    return [one_against_copies(one, other, teams) for one, other in pairs(range(agents), 2)]


def count_seats(tables: Tables) -> int:
    """The size of the first table, once `tables` is known to be a list of lists."""
    lists = [tables, *tables] if isinstance(tables, Sequence) else [tables]
    if not all(isinstance(x, Sequence) and not isinstance(x, str | bytes) for x in lists):
        raise InputError("Give tables as a list of line-ups, such as [('a', 'a', 'b', 'b')].")
    if not 1 <= len(tables) <= MAX_TABLES:
        raise InputError(f"An arena needs 1 to {MAX_TABLES:,} tables; got {len(tables):,}.")
    return len(tables[0])


def _chosen(tables: Tables, names: Sequence[str], variant: Variant) -> list[tuple[int, ...]]:
    players, size = variant.players, variant.team_size
    lineups: dict[tuple[int, ...], tuple[int, ...]] = {}
    for table in tables:
        shown = one_line(",".join(map(str, table)))
        if len(table) != players:
            raise InputError(
                f"The table {shown} has {len(table)} seats, and the game has {players} players."
            )
        lineup = tuple(names.index(choice("agent", one_line(str(name)), names)) for name in table)
        if (members := tuple(sorted(lineup))) in lineups:
            raise InputError(f"The table {shown} is given twice. Its order makes no difference.")
        if any(lineup.count(agent) % size for agent in lineup):
            raise InputError(
                f"The table {shown} splits a team. Partners are played by one agent, so name each "
                f"agent {size} times for each team that it holds."
            )
        # An agent's first seat of each team stands for that team.
        lineups[members] = tuple(x for n, x in enumerate(lineup) if lineup[:n].count(x) % size == 0)
    for number, name in enumerate(names):
        if not any(number in lineup for lineup in lineups):
            raise InputError(f"The agent {name!r} sits at none of the tables.")
    return list(lineups.values())
