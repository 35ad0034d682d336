"""Many audited games: the soak, and the playtest that measures a table."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty

import numpy as np

from bunny_envs._support.settings import whole_number
from bunny_envs._support.threads import in_background
from bunny_envs.conformance.faults import Fault, in_debug_mode, require, source_of
from bunny_envs.engine.rng import check_seed
from bunny_envs.runtime.state.payoffs import all_rules, first_fault, undeclared_teams
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.runtime.stepping.audit import MIXED, Audit, Branch, Count, auditor

HEURISTIC, RANDOM = 0.0, 1.0  # each is a seat's chance of a random move
PATIENCE = 20.0  # seconds of processor time that one move may take
MAX_SOAK, MAX_PLAYTEST = 100_000_000, 1_000_000
_SEEDS = 2**62  # leaves room to count up from any one
_CHUNK = 1000
_Z95 = 1.96
_PLACES: dict[int, str] = {
    Branch.NONE: "at",
    Branch.RESAMPLE: "in play from a resample at",
    Branch.NEW_MOVE: "in play from another choice at",
}


def usable_seed(seed: int) -> int:
    return check_seed(seed) % _SEEDS


class GameFault(Fault):
    """A fault in the audited game with this seed."""

    def __init__(self, problem: str, seed: int, more: str = "") -> None:
        super().__init__(f"{problem} in the game with seed {seed}{more}")
        self.seed = seed


class AuditedRun:
    """Audited games at one table, with the same agents in the same seats."""

    def __init__(self, variant: Variant, noise: Sequence[float] | float = MIXED) -> None:
        self.variant = variant
        self.audit = Audit.new()
        spec = variant.game_spec
        self.audit.kinds = len(spec.cards)
        np.asarray(self.audit.copies.of)[: len(spec.copies)] = spec.copies
        np.asarray(self.audit.noise)[: variant.players] = noise
        self._play = auditor(variant, self.audit)  # compiled here, off the watchdog's clock
        self._noise = noise

    def play(self, seed: int, games: int) -> tuple[np.ndarray, np.ndarray]:
        """Each game's `Count`s and payoffs. Game `i` depends on `seed + i` alone."""
        counts = np.zeros((games, len(Count)), np.int64)
        payoffs = np.zeros((games, self.variant.players), np.float32)
        try:
            self._watch(lambda: self._play(seed, counts, payoffs))
        except KeyboardInterrupt:
            self.audit.aborted = True  # or its thread would play on to the last game
            raise
        except Exception as error:  # a game's own code may fail in any way
            if not (isinstance(error, RuntimeError) or self.variant.debug):
                # Compiled code cannot say where, so the same game is played as Python.
                AuditedRun(in_debug_mode(self.variant), self._noise).play(int(self.audit.seed), 1)
            where = f"{_PLACES[self.audit.branch]} move {self.audit.moves}"
            problem = f"{str(error) or type(error).__name__}, {where}"
            raise GameFault(problem, int(self.audit.seed), source_of(error)) from error
        self._check_payoffs(payoffs, counts[:, Count.STALLED] != 0, seed)
        return counts, payoffs

    def _check_payoffs(self, payoffs: np.ndarray, stalled: np.ndarray, seed: int) -> None:
        variant = self.variant
        # Games that are cut short, or that have a fixed line-up, may always end alike.
        is_varied = self._noise == MIXED and variant.max_turns >= variant.game_spec.max_turns
        if is_varied and (teams := undeclared_teams(variant, payoffs)):
            raise Fault(
                "The same seats always won and lost together, so they are partners. "
                f"Declare teams={teams} in the GameSpec, or an arena will split them."
            )
        if fault := first_fault(all_rules(variant, payoffs, stalled), payoffs):
            raise GameFault(f"{fault.problem},", seed + fault.game, f". {fault.advice}")

    def _watch(self, work: Callable[[], None]) -> None:
        """Compiled code cannot be interrupted, so it runs in a thread that we can leave behind."""
        finished, place, since = in_background(work), None, time.process_time()
        while True:
            with suppress(Empty):
                if error := finished.get(timeout=0.2):
                    raise error
                return
            if place != (place := (int(self.audit.seed), int(self.audit.moves))):
                since = time.process_time()
            elif time.process_time() - since > PATIENCE:
                raise RuntimeError("The game hangs inside one move")

    def reached(self) -> dict[str, Counter[str]]:
        """How often each action was played, each event happened, and each card was shown in one."""
        spec, audit = self.variant.game_spec, self.audit
        events = {int(kind): getattr(kind, "name", str(kind)) for kind in self.variant.game.events}
        for kind in np.flatnonzero(np.asarray(audit.events)).tolist():
            require(kind in events, f"Event {kind} happened, and has no wording")
        cards: Counter[str] = Counter()
        for card in np.flatnonzero(spec.copies).tolist():
            cards[spec.cards[card].name] += int(np.asarray(audit.cards)[:, card].sum())
        return {
            "actions": Counter({name: int(audit.codes[c]) for c, name in spec.actions.items()}),
            "events": Counter({name: int(audit.events[kind]) for kind, name in events.items()}),
            "cards in public events": cards,
        }


@dataclass(frozen=True)
class Soak:
    """What a soak played, and how often it reached each action, event and card, by name."""

    games: int
    decisions: int
    stalls: int
    reached: dict[str, Counter[str]]

    @property
    def unreached(self) -> dict[str, list[str]]:
        return {
            sort: [name for name, times in counter.items() if times == 0]
            for sort, counter in self.reached.items()
        }

    @classmethod
    def total(cls, soaks: Iterable["Soak"]) -> "Soak":
        parts = list(soaks)
        reached: dict[str, Counter[str]] = {}
        for part in parts:
            for sort, counter in part.reached.items():
                reached.setdefault(sort, Counter()).update(counter)
        games, decisions, stalls = np.sum([(p.games, p.decisions, p.stalls) for p in parts], axis=0)
        return cls(int(games), int(decisions), int(stalls), reached)


def soak(variant: Variant, games: int, seed: int = 0) -> Soak:
    """Play this many audited `games` of a `variant`, from `seed` up, or raise a `Fault`."""
    games, seed = whole_number("games", games, 1, MAX_SOAK), usable_seed(seed)
    run = AuditedRun(variant)
    totals = np.zeros(len(Count), np.int64)
    for start in range(0, games, _CHUNK):
        totals += run.play(seed + start, min(_CHUNK, games - start))[0].sum(axis=0)
    return Soak(games, int(totals[Count.DECISIONS]), int(totals[Count.STALLED]), run.reached())


@dataclass(frozen=True)
class Playtest:
    """Means over games between heuristics; `against_random` is of one team among random players.

    A game with no heuristic is played at random.
    """

    players: int
    games: int
    turns: float
    decisions: float  # that offered a choice
    legal_actions: float
    seat_shares: tuple[float, ...]  # each seat's share of the win
    stall_rate: float
    against_random: float | None  # None for a game with no heuristic
    par: float

    @property
    def margin(self) -> float:
        """The widest that a 95% interval on one of the rates can be, either way."""
        return float(_Z95 * 0.5 / np.sqrt(self.games))

    def cells(self, variant: Variant) -> dict[str, str]:
        """A table's row, under headings that are worded for this game's kind of payoff."""
        wins = "Wins" if variant.game.payoffs_are_wins else variant.rate_name.capitalize()
        rate = self.against_random
        return {
            "Players": str(self.players),
            "Turns": f"{self.turns:.1f}",
            "Decisions": f"{self.decisions:.1f}",
            "Legal actions": f"{self.legal_actions:.1f}",
            f"{wins} by seat (%)": " ".join(f"{100 * share:.0f}" for share in self.seat_shares),
            "Stalls": f"{self.stall_rate:.1%}",
            "Heuristic against random": "-" if rate is None else f"{rate:.1%}",
            "Par": f"{self.par:.1%}",
        }


def playtest(variant: Variant, games: int = 2000, seed: int = 0) -> Playtest:
    """Measure what play looks like in this many `games` of a `variant`, from `seed` up."""
    games, seed = whole_number("games", games, 1, MAX_PLAYTEST), usable_seed(seed)
    counts, payoffs = AuditedRun(variant, HEURISTIC).play(seed, games)
    means = counts.mean(axis=0)
    return Playtest(
        players=variant.players,
        games=games,
        turns=float(means[Count.TURNS]),
        decisions=float(means[Count.DECISIONS]),
        legal_actions=float(means[Count.LEGAL] / max(means[Count.DECISIONS], 1 / games)),
        seat_shares=tuple(variant.win_share(payoffs).mean(axis=0).tolist()),
        stall_rate=float(means[Count.STALLED]),
        against_random=_against_random(variant, games, seed) if variant.game.heuristic else None,
        par=variant.par,
    )


def _against_random(variant: Variant, games: int, seed: int) -> float:
    shares, teams = [], variant.teams
    for team, deals in zip(teams, np.array_split(np.arange(games), len(teams)), strict=True):
        if len(deals):
            noise = [HEURISTIC if seat in team else RANDOM for seat in range(variant.players)]
            shares.append(
                AuditedRun(variant, noise).play(seed + int(deals[0]), len(deals))[1][:, team[0]]
            )
    return float(variant.win_share(np.concatenate(shares)).mean())
