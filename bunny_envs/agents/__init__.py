"""Agents: baselines, search, saved policies and your own."""

from bunny_envs.agents.base import Agent, Opinion, Opinions, sees_hidden_cards
from bunny_envs.agents.making import default_agent, make_agent
from bunny_envs.agents.making import make_seated as make_seated
from bunny_envs.agents.policies.policy import Policy
from bunny_envs.agents.search.ismcts import SearchAgent
from bunny_envs.agents.search.lookahead import LookaheadAgent

__all__ = [
    "Agent",
    "LookaheadAgent",
    "Opinion",
    "Opinions",
    "Policy",
    "SearchAgent",
    "default_agent",
    "make_agent",
    "sees_hidden_cards",
]
