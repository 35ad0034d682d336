"""From a match's games to its figures."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.matches.blocks import BlockStore
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.referee import BlockResult
from bunny_envs.arena.matches.runner import Fixture
from bunny_envs.arena.stats.bootstrap import Bootstrap, Sums
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.payoffs import first_fault, scale_rules


@dataclass(frozen=True)
class Score:
    """How one side of a match did, for each seat that it held.

    Attributes:
        agent: This side's name.
        opponent: The other side's name. If there are several, their names, with commas between.
        seats: How many seats this side held in each game.
        games: The number of games in the match.
        payoff: The mean payoff.
        win_rate: The mean share of the win. A stall is a loss. In a game whose payoffs are chips
            or points, it is the payoff scaled to run from 0 to 1: see `Variant.rate_name`.
        par: The `win_rate` of equal players who never stall.
        stalls: The share of games that reached `max_turns`.
        moves: The number of decisions that this side was asked for.
        seconds_per_move: Its wall-clock time, divided by `moves`.
        forfeits: The number of games that it forfeited.
        first_forfeit: The first such game's index and the reason, or an empty string.
        failed_batches: Calls that failed for several games at once, and were made again singly.
        sees_hidden_cards: Whether this side could see cards that its seats may not know.
        opponent_forfeits: The number of games that the other sides forfeited.
        opponent_sees_hidden_cards: Whether one of them could see such cards.
    """

    agent: str
    opponent: str
    seats: int
    games: int
    payoff: Interval
    win_rate: Interval
    par: float
    stalls: Interval
    moves: int
    seconds_per_move: float
    forfeits: int
    first_forfeit: str
    failed_batches: int
    sees_hidden_cards: bool = False
    opponent_forfeits: int = 0
    opponent_sees_hidden_cards: bool = False

    @property
    def stall_rate(self) -> float:
        """The share of games that reached `max_turns`, without its interval."""
        return self.stalls.mean


@dataclass(frozen=True)
class MatchResult:
    """The figures of one line-up."""

    table: tuple[str, ...]  # an agent's name for each seat
    scores: tuple[Score, ...]  # one for each different agent, as they first appear in `table`
    seat_win_rates: tuple[Interval, ...]  # whoever sat there

    @property
    def agent(self) -> Score:
        """The first side's score."""
        return self.scores[0]

    @property
    def opponent(self) -> Score:
        """The second side's score, or the only one."""
        return self.scores[:2][-1]


class _SideTotals:
    def __init__(self, deals: int, seats: int, sides: int, players: int) -> None:
        self.seats = seats
        self.payoff, self.wins = Sums(deals), Sums(deals)
        self.seat_wins = [Sums(deals) for _ in range(players)]
        # For each side, its seats that ended with a lower payoff than one of ours.
        self.ahead = [Sums(deals) for _ in range(sides)]
        self.moves, self.seconds, self.failed_batches = 0, 0.0, 0
        self.forfeits = 0
        self.first_forfeit: list[tuple[int, str]] = []  # its index and its reason, if there is one


class MatchTotals:
    """A match's running totals. Blocks may be added in any order."""

    def __init__(self, entrants: Sequence[Entrant], plan: Plan, number: int) -> None:
        self.variant, self.plan, self.match = entrants[0].variant, plan, plan.matches[number]
        self._see_hidden_cards = [entrants[agent].sees_hidden_cards for agent in self.match.agents]
        self.games = plan.deals * self.match.orders
        self._names = plan.side_names(number)
        seats = [self.match.table.count(x) * self.variant.team_size for x in self.match.agents]
        self.sides = [_SideTotals(plan.deals, held, len(seats), plan.players) for held in seats]
        self._stalls = Sums(plan.deals)

    def add(self, block: Block, played: BlockResult) -> None:
        def add(sums: Sums, values: np.ndarray) -> None:
            sums.add(block.first, values.reshape(block.deals, -1))

        seatings = self.plan.seatings(block)
        settled = played.settled(seatings, self.variant)
        wins = self._win_shares(settled, played.forfeiters >= 0)
        add(self._stalls, played.stalled)
        games = len(seatings)
        payoffs = [settled[seatings == n].reshape(games, -1) for n in range(len(self.sides))]
        forfeited = np.flatnonzero(played.forfeiters >= 0)
        indexes = self.plan.first_index(block) + forfeited
        for number, side in enumerate(self.sides):
            held = seatings == number
            add(side.payoff, payoffs[number])
            add(side.wins, wins[held])
            for sums, seat_wins in zip(side.seat_wins, (wins * held).T, strict=True):
                add(sums, seat_wins)
            for rival, theirs in enumerate(payoffs):
                if rival != number:
                    add(side.ahead[rival], payoffs[number][:, :, None] > theirs[:, None, :])
            blamed = held[forfeited, played.forfeiters[forfeited]]
            side.forfeits += int(blamed.sum())
            own = zip(indexes[blamed].tolist(), played.reasons[blamed].tolist(), strict=True)
            side.first_forfeit = sorted([*side.first_forfeit, *own])[:1]
            side.moves += int(played.moves[number])
            side.seconds += float(played.seconds[number])
            side.failed_batches += int(played.failed_batches[number])

    def _win_shares(self, payoffs: np.ndarray, forfeited: np.ndarray) -> np.ndarray:
        shares, game = self.variant.win_share(payoffs), self.variant.game
        played_out = payoffs[~forfeited]
        if fault := first_fault(scale_rules(self.variant, played_out), played_out):
            raise InputError(
                f"{fault.problem}, so {self.variant} has no {self.variant.rate_name}. "
                f"{fault.advice} Then run bunny check on it."
            )
        if game.payoffs_are_wins and not game.one_loser:
            # A forfeit pays off the game's own scale, where its shares do not add up to one win.
            totals = shares[forfeited].sum(axis=1, keepdims=True) / self.variant.team_size
            shares[forfeited] /= np.where(totals, totals, 1)
        return shares

    def wins_of(self, agent: int) -> np.ndarray:
        """An agent's win rate on each deal, summed over each group of deals."""
        side = self.sides[self.match.agents.index(agent)]
        return np.asarray(side.wins.groups / (self.match.orders * side.seats))

    def seat_wins(self) -> np.ndarray:
        """Likewise for each seat, whoever sat there."""
        groups = [[sums.groups for sums in side.seat_wins] for side in self.sides]
        return np.asarray(np.sum(groups, axis=0) / self.match.orders)

    def result(self, bootstrap: Bootstrap) -> MatchResult:
        orders, names = self.match.orders, self._names
        stalls = bootstrap.mean(self._stalls.groups / orders)
        extremes = self.variant.payoff_range

        def score(number: int, side: _SideTotals) -> Score:
            peeks = self._see_hidden_cards
            return Score(
                agent=names[number],
                opponent=", ".join(names[:number] + names[number + 1 :] or names),
                seats=side.seats,
                games=self.games,
                payoff=bootstrap.mean(side.payoff.groups / (orders * side.seats), extremes),
                win_rate=bootstrap.mean(self.wins_of(self.match.agents[number])),
                par=self.variant.par,
                stalls=stalls,
                moves=side.moves,
                seconds_per_move=side.seconds / max(side.moves, 1),
                forfeits=side.forfeits,
                first_forfeit="".join(f"game {index}: {why}" for index, why in side.first_forfeit),
                failed_batches=side.failed_batches,
                sees_hidden_cards=peeks[number],
                opponent_forfeits=sum(each.forfeits for each in self.sides) - side.forfeits,
                opponent_sees_hidden_cards=any(peeks[:number] + peeks[number + 1 :]),
            )

        return MatchResult(
            table=self.plan.table_names(self.match),
            scores=tuple(score(number, side) for number, side in enumerate(self.sides)),
            seat_win_rates=tuple(map(bootstrap.mean, self.seat_wins())),
        )


class PlanTotals(Fixture):
    """A fixture that adds up its games."""

    def __init__(
        self, plan: Plan, entrants: Sequence[Entrant], store: BlockStore | None = None
    ) -> None:
        super().__init__(plan, entrants, store)
        self.matches = [MatchTotals(entrants, plan, n) for n in range(len(plan.matches))]

    def add(self, block: Block, played: BlockResult) -> None:
        self.matches[block.match].add(block, played)

    def bootstrap(self) -> Bootstrap:
        """The same weights for the deals each time. They take up to 16 MB, so none are kept."""
        return Bootstrap(self.plan.deals, self.plan.bootstrap_seed)
