"""Matches between agents, with error bars."""

from bunny_envs.arena.bootstrap import Interval
from bunny_envs.arena.duels import duel
from bunny_envs.arena.folder import ArenaGame, read_game
from bunny_envs.arena.scores import Score

__all__ = ["ArenaGame", "Interval", "Score", "duel", "read_game"]
