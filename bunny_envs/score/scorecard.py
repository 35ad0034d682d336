"""What scoring found, and its file."""

import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.intervals import Interval, average, in_order, over_seeds
from bunny_envs._support.settings import Settings, choice, validate_stored
from bunny_envs.arena.stats.totals import PlanTotals
from bunny_envs.errors import InputError
from bunny_envs.score.budgets import Budget, track_of
from bunny_envs.score.protocol import PROTOCOL, Task, all_tasks, benchmark_tasks
from bunny_envs.score.statistics import normalised, worst
from bunny_envs.score.upgrade import upgraded_card
from bunny_envs.version import __version__

FORMAT = FileFormat("score", version=2)
SCORE_FILE = "score.json"
MAX_BYTES = 200_000_000

Figure = Annotated[
    Interval, pydantic.AfterValidator(in_order), pydantic.PlainSerializer(Interval._asdict)
]


class OpponentScore(Settings):
    """How one seat did in one match."""

    games: int
    win_rate: Figure
    payoff: Figure
    stall_rate: float
    seconds_per_move: float
    forfeits: int
    first_forfeit: str

    @pydantic.model_validator(mode="after")
    def _check_ranges(self) -> "OpponentScore":
        shares = *self.win_rate, self.stall_rate, self.forfeits / max(self.games, 1)
        if not all(0 <= x <= 1 for x in (*shares, *map(abs, self.payoff))):
            raise ValueError("has a figure that is out of range")
        return self

    @classmethod
    def of(cls, match: PlanTotals) -> "OpponentScore":
        score = match.matches[0].result(match.bootstrap()).agent
        return cls(**{field: getattr(score, field) for field in cls.model_fields})


class RunScore(Settings):
    """One agent on one task."""

    agent: str
    fingerprint: str  # of its weights or code
    pretrained: str  # the set that a shipped policy is from
    sees_hidden_cards: bool | None = None  # None if the release that scored it did not know
    assumed_same: bool = False  # whether a run went on without checking that it was the same agent
    searches: bool | None = None  # at play time. None if the release that scored it did not know
    budget: Budget | None = None
    opponents: dict[str, OpponentScore]
    search_gain: Figure | None
    exploitability: float | None = pydantic.Field(None, ge=0, le=2)  # in a mini

    @property
    def mean(self) -> Interval:
        """The run's mean win rate over the opponents."""
        return average([score.win_rate for score in self.opponents.values()])


class TaskScore(Settings):
    """One task's figures, each a mean over the seeds.

    Attributes:
        task: The task's name.
        game: The id of its game, with the version.
        par: The win rate of equally strong players.
        score: `mean` on a scale where 0 never wins, 50 is par, and 100 always wins.
        mean: The mean win rate over the opponents.
        payoff: The mean payoff over the opponents.
        worst: The win rate against the hardest opponent.
        search_gain: The payoff that search gains against copies of the agent, or None.
        opponents: The win rate against each opponent.
        runs: The matches of each seed's agent.
    """

    task: str
    game: str
    par: float
    score: Figure
    mean: Figure
    payoff: Figure
    worst: Figure
    search_gain: Figure | None
    opponents: dict[str, Figure] = pydantic.Field(min_length=1)
    runs: tuple[RunScore, ...] = pydantic.Field(min_length=1)

    @property
    def hardest(self) -> str:
        """The opponent against which the agent won least."""
        return min(self.opponents, key=lambda name: self.opponents[name].mean)

    @classmethod
    def of(cls, task: Task, runs: Sequence[RunScore]) -> "TaskScore":
        par, payoffs = task.variant.par, task.variant.payoff_range
        opponents = {
            name: over_seeds([run.opponents[name].win_rate for run in runs], bounds=(0, 1))
            for name in runs[0].opponents
        }
        paid = [average([score.payoff for score in run.opponents.values()]) for run in runs]
        gains = [run.search_gain for run in runs if run.search_gain]
        return cls(
            task=task.name,
            game=task.variant.game.id,
            par=par,
            score=over_seeds([normalised(run.mean, par) for run in runs], bounds=(0, 100)),
            mean=over_seeds([run.mean for run in runs], bounds=(0, 1)),
            payoff=over_seeds(paid, bounds=payoffs),
            worst=worst(list(opponents.values()), len(runs)),
            search_gain=over_seeds(gains, bounds=(-2, 2)) if len(gains) == len(runs) else None,
            opponents=opponents,
            runs=tuple(runs),
        )


class Scorecard(Settings):
    """All that `run_score` found: the content of `score.json`.

    Attributes:
        protocol: The version of the protocol. Only scores of one version can be compared.
        bunny_envs: The version of the package.
        name: What the agent is called in reports.
        seed: The seed of the deals. The protocol's is 0.
        fraction: The share of the protocol's games that was played.
        score: The mean of the tasks' scores.
        tasks: The figures of each task.
        minis: Each seed's agent in each mini that was measured. They are not part of the score.
    """

    protocol: int
    bunny_envs: str
    name: str
    seed: int
    fraction: float
    score: Figure
    tasks: tuple[TaskScore, ...] = pydantic.Field(min_length=1)
    minis: dict[str, tuple[RunScore, ...]] = pydantic.Field(default_factory=dict)

    @property
    def worst(self) -> Interval:
        """The mean over tasks of the worst case, on the score's scale."""
        return average([normalised(task.worst, task.par) for task in self.tasks])

    @property
    def search_gain(self) -> Interval | None:
        """The mean over tasks of search's gain, if every task has one."""
        gains = [[run.search_gain for run in task.runs if run.search_gain] for task in self.tasks]
        return (
            over_seeds(*gains, bounds=(-2, 2)) if all(x.search_gain for x in self.tasks) else None
        )

    @property
    def exploitability(self) -> dict[str, Interval]:
        """The exact exploitability in each mini. With one seed, its interval has no width."""
        found = {x: [run.exploitability or 0.0 for run in own] for x, own in self.minis.items()}
        if self.seeds == 1:
            return {name: Interval(*own * 3) for name, own in found.items()}
        return {name: over_seeds(own, bounds=(0, 2)) for name, own in found.items()}

    @property
    def track(self) -> str:
        """`10M` or `100M` if every run's weights record at most so many steps; else `unlimited`."""
        runs = (run for own in self.runs_by_task().values() for run in own)
        return track_of([run.budget for run in runs])

    @property
    def searches(self) -> bool:
        """Whether the agent searches at play time."""
        return any(run.searches for run in self.runs)

    @property
    def seeds(self) -> int:
        """How many training runs each task has."""
        return len(self.tasks[0].runs)

    @property
    def seeds_in_doubt(self) -> bool:
        """Whether an earlier release, which did not check, counted one agent as several seeds."""
        repeats = any(len({run.fingerprint for run in x.runs}) < self.seeds for x in self.tasks)
        return repeats and any(run.sees_hidden_cards is None for run in self.runs)

    @property
    def runs(self) -> list[RunScore]:
        """Every seed's agent on every task."""
        return [run for task in self.tasks for run in task.runs]

    @property
    def forfeits(self) -> int:
        """The number of games that the agent forfeited."""
        return sum(match.forfeits for run in self.runs for match in run.opponents.values())

    @property
    def sees_hidden_cards(self) -> bool:
        """Whether the agent could see cards that its seat may not know."""
        return any(run.sees_hidden_cards for run in self.runs)

    @property
    def budget(self) -> Budget | None:
        """The mean of the runs' budgets, if all their weights record one."""
        if len(budgets := [run.budget for run in self.runs if run.budget]) < len(self.runs):
            return None
        return Budget(
            steps=fmean(each.steps for each in budgets),
            simulated_steps=fmean(each.simulated_steps for each in budgets),
            builds_on_others=any(each.builds_on_others for each in budgets),
        )

    @property
    def whole(self) -> bool:
        """Whether it covers every task of the suite."""
        return {task.task for task in self.tasks} == benchmark_tasks(self.protocol).keys()

    @classmethod
    def of(
        cls, runs: Mapping[Task, Sequence[RunScore]], name: str, seed: int, fraction: float
    ) -> "Scorecard":
        """The first agent of each task is the first seed, and so on."""
        tasks = tuple(TaskScore.of(task, own) for task, own in runs.items() if not task.is_mini)
        scores = ([normalised(run.mean, task.par) for run in task.runs] for task in tasks)
        return cls(
            protocol=next(iter(runs)).protocol,
            bunny_envs=__version__,
            name=name,
            seed=seed,
            fraction=fraction,
            score=over_seeds(*scores, bounds=(0, 100)),
            tasks=tasks,
            minis={task.name: tuple(own) for task, own in runs.items() if task.is_mini},
        )

    def runs_by_task(self) -> dict[Task, list[RunScore]]:
        """The matches of each seed's agent, by task or mini."""
        tasks, runs = all_tasks(self.protocol), {x.task: x.runs for x in self.tasks} | self.minis
        return {tasks[choice("task", name, tasks)]: list(own) for name, own in runs.items()}

    def on(self, tasks: Sequence[Task], name: str) -> "Scorecard":
        """The scorecard of some of its `tasks`, and all its minis, under a `name`."""
        runs = {x: own for x, own in self.runs_by_task().items() if x in tasks or x.is_mini}
        return Scorecard.of(runs, name, self.seed, self.fraction)

    def to_json(self) -> str:
        """The text of `score.json`."""
        return FORMAT.dumps(self.model_dump(mode="json"))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Scorecard":
        """Read the `score.json` of up to 200 MB at a `path`, or in it. Its figures must add up."""
        file = Path(path) / SCORE_FILE if os.path.isdir(path) else Path(path)
        data = upgraded_card(FORMAT.read_json(file, MAX_BYTES))
        fields = {key: value for key, value in data.items() if key not in FORMAT.header()}
        card = validate_stored(cls, fields, file)
        check_protocol(card.protocol, file)
        if not card._adds_up():
            raise InputError(f"{file} is damaged: its figures do not follow from its matches.")
        return card

    def _adds_up(self) -> bool:
        runs = self.runs_by_task()
        if any(task.is_mini != (task.name in self.minis) for task in runs):
            return False
        for task, own in runs.items():
            due = {lineup.name: self.fraction * lineup.games for lineup in task.lineups()}
            played = ({name: x.games for name, x in run.opponents.items()} for run in own)
            most = math.factorial(task.players)  # the games of the last deal
            if any((run.exploitability is None) == task.is_mini for run in own):
                return False
            if len(own) != self.seeds or not all(
                games.keys() == due.keys() and all(-1 < games[x] - due[x] <= most for x in due)
                for games in played
            ):
                return False
        again = Scorecard.of(runs, self.name, self.seed, self.fraction)
        return _agree((self.score, self.tasks), (again.score, again.tasks))


def check_protocol(protocol: int, file: Path) -> None:
    if not 1 <= protocol <= PROTOCOL:
        advice = "Upgrade bunny-envs" if protocol > PROTOCOL else "It is damaged"
        raise InputError(f"{file} is of protocol {protocol}. {advice}.")


def _agree(stored: Any, derived: Any) -> bool:
    if isinstance(derived, TaskScore):
        return _agree(vars(stored), vars(derived))
    if isinstance(derived, dict):
        return _agree(*(tuple(sorted(each.items())) for each in (stored, derived)))
    if isinstance(derived, tuple) and isinstance(stored, tuple):
        return len(stored) == len(derived) and all(map(_agree, stored, derived))
    return bool(abs(stored - derived) < 1e-4 if isinstance(derived, float) else stored == derived)
