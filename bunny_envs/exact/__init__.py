"""Exact answers for small games: the whole tree, best responses and exploitability."""

from bunny_envs.exact.responses import BestResponses, Mixture, best_responses, exploitability
from bunny_envs.exact.tree import Tree, game_tree

__all__ = ["BestResponses", "Mixture", "Tree", "best_responses", "exploitability", "game_tree"]
