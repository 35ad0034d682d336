"""Matches between agents, with error bars."""

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.comparisons import Comparison
from bunny_envs.arena.duels import duel
from bunny_envs.arena.folder import ArenaGame, read_game
from bunny_envs.arena.gains import SearchGain, search_gain
from bunny_envs.arena.report import html_report
from bunny_envs.arena.results import Results
from bunny_envs.arena.run import run_arena
from bunny_envs.arena.scores import Score
from bunny_envs.arena.summary import print_results

__all__ = [
    "ArenaGame",
    "Comparison",
    "Interval",
    "Results",
    "Score",
    "SearchGain",
    "duel",
    "html_report",
    "print_results",
    "read_game",
    "run_arena",
    "search_gain",
]
