"""Agents, made by name."""

from typing import Any

from bunny_envs.agents.base import Agent, states_of
from bunny_envs.agents.baselines import HeuristicAgent, RandomAgent
from bunny_envs.engine.variant import Variant
from bunny_envs.errors import unknown

__all__ = ["Agent", "make_agent"]

_BASELINES = {"random": RandomAgent, "heuristic": HeuristicAgent}


def make_agent(agent: Any, env: Any, seed: int | None = None) -> Agent:
    """An agent for an environment's game and table."""
    variant = env if isinstance(env, Variant) else states_of(env).variant
    if isinstance(agent, Agent):
        return agent
    if agent in _BASELINES:
        return _BASELINES[agent](variant, seed)
    raise unknown("agent", agent, _BASELINES)
