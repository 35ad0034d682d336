"""The figures in a comparison's rows: those of each algorithm, and those of each pair."""

from collections.abc import Sequence

from bunny_envs._support.estimates import Estimate, Improvement, estimate, improvement
from bunny_envs._support.intervals import Interval
from bunny_envs._support.settings import Settings
from bunny_envs.score.budgets import Budget
from bunny_envs.score.report import caveats
from bunny_envs.score.scorecard import Figure, Scorecard
from bunny_envs.score.statistics import normalised

_BOUNDS = (0, 100)


class CurvePoint(Settings):
    """The score over all tasks, after a number of steps that is the mean over the runs."""

    steps: float
    score: Estimate


class AlgorithmScore(Settings):
    """One algorithm's row.

    Attributes:
        name: What the table calls it.
        scores: Each task's score for each seed.
        by_task: The interquartile mean of each task's scores.
        overall: The interquartile mean of all its scores.
        mean: Their plain mean, which is the score of its own scorecard.
        worst: The mean over tasks of the worst case, on the score's scale.
        search_gain: The mean over tasks of search's gain, if it was measured.
        exploitability: The exact exploitability in each mini that was measured.
        track: `10M`, `100M` or `unlimited`, by its budget.
        searches: Whether it searches at play time.
        budget: The mean of its runs' budgets, if their weights record them.
        curve: Its score during training and at the end. Only a sweep's algorithms have one.
        seed: The seed of the deals.
        fraction: The share of the protocol's games that was played.
        forfeits: The number of games that it forfeited, along its curve too.
        sees_hidden_cards: Whether it could see cards that its seat may not know.
        caveats: Sentences on all that its figures would hide.
    """

    name: str
    scores: dict[str, tuple[float, ...]]
    by_task: dict[str, Estimate]
    overall: Estimate
    mean: Figure
    worst: Figure
    search_gain: Figure | None
    exploitability: dict[str, Figure]
    track: str
    searches: bool
    budget: Budget | None
    curve: tuple[CurvePoint, ...]
    seed: int
    fraction: float
    forfeits: int
    sees_hidden_cards: bool
    caveats: tuple[str, ...]

    @property
    def seeds(self) -> int:
        """How many training runs each task has."""
        return len(next(iter(self.scores.values())))

    @classmethod
    def of(cls, card: Scorecard, milestones: Sequence[Scorecard] | None = None) -> "AlgorithmScore":
        """From its final scorecard and, for a curve, those of its runs' earlier policies."""
        scores, earlier = _scores(card), milestones or ()
        lost = sum(each.forfeits for each in earlier)
        along = [f"The earlier policies of {card.name} forfeited {lost:,} games."] * (lost > 0)
        curve = () if milestones is None else (*earlier, card)
        return cls(
            name=card.name,
            scores={task: tuple(x.mean for x in own) for task, own in scores.items()},
            by_task={task: estimate(own, bounds=_BOUNDS) for task, own in scores.items()},
            overall=_overall(card),
            mean=card.score,
            worst=card.worst,
            search_gain=card.search_gain,
            exploitability=card.exploitability,
            track=card.track,
            searches=card.searches,
            budget=card.budget,
            curve=tuple(
                CurvePoint(steps=each.budget.steps, score=_overall(each))
                for each in curve
                if each.budget
            ),
            seed=card.seed,
            fraction=card.fraction,
            forfeits=card.forfeits + lost,
            sees_hidden_cards=card.sees_hidden_cards,
            caveats=(*caveats(card, card.name), *along),
        )


def marked_name(row: AlgorithmScore | Scorecard) -> str:
    """Its name, and what its score would hide, for a legend or a table that has no notes."""
    budget = row.budget
    marks = {
        "sees hidden cards": row.sees_hidden_cards,
        "searches": row.searches,
        f"{row.forfeits:,} forfeits": row.forfeits,
        "also simulates": budget and budget.simulated_steps,
        "builds on other weights": budget and budget.builds_on_others,
    }
    said = ", ".join(words for words, applies in marks.items() if applies)
    return f"{row.name} ({said})" if said else row.name


def _scores(card: Scorecard) -> dict[str, list[Interval]]:
    return {x.task: [normalised(run.mean, x.par) for run in x.runs] for x in card.tasks}


def _overall(card: Scorecard) -> Estimate:
    return estimate(*_scores(card).values(), bounds=_BOUNDS)


class PairScore(Settings):
    """The probability that a run of `algorithm` scores more than a run of `other`."""

    algorithm: str
    other: str
    by_task: dict[str, Improvement]
    overall: Improvement

    @classmethod
    def of(cls, one: AlgorithmScore, other: AlgorithmScore) -> "PairScore":
        """From the rows of `one` algorithm and of the `other`."""
        ours, theirs = one.scores, other.scores
        return cls(
            algorithm=one.name,
            other=other.name,
            by_task={task: improvement([ours[task]], [theirs[task]]) for task in ours},
            overall=improvement([*ours.values()], [theirs[task] for task in ours]),
        )
