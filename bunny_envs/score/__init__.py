"""The benchmark's score: an agent against opponents that nothing here was trained on."""

from bunny_envs._support.estimates import Estimate, Improvement
from bunny_envs.score.budgets import Budget
from bunny_envs.score.comparison import ScoreComparison, compare_scores
from bunny_envs.score.protocol import PROTOCOL, Task, benchmark_tasks
from bunny_envs.score.report import print_scorecard, to_latex, to_markdown, to_svg
from bunny_envs.score.rows import AlgorithmScore, CurvePoint, PairScore
from bunny_envs.score.run import run_score
from bunny_envs.score.scorecard import OpponentScore, RunScore, Scorecard, TaskScore

__all__ = [
    "PROTOCOL",
    "AlgorithmScore",
    "Budget",
    "CurvePoint",
    "Estimate",
    "Improvement",
    "OpponentScore",
    "PairScore",
    "RunScore",
    "ScoreComparison",
    "Scorecard",
    "Task",
    "TaskScore",
    "benchmark_tasks",
    "compare_scores",
    "print_scorecard",
    "run_score",
    "to_latex",
    "to_markdown",
    "to_svg",
]
