"""Matches between agents, with error bars."""

from bunny_envs._support.intervals import Interval
from bunny_envs.arena.duels import duel
from bunny_envs.arena.folder import ArenaGame, read_game
from bunny_envs.arena.gains import SearchGain, search_gain
from bunny_envs.arena.reports.page import html_report
from bunny_envs.arena.reports.summary import print_results
from bunny_envs.arena.results import Results
from bunny_envs.arena.run import run_arena
from bunny_envs.arena.stats.comparisons import Comparison
from bunny_envs.arena.stats.totals import Score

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
