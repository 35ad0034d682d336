"""Stable-Baselines3's models and files as agents. Importing this does not import that library."""

from pathlib import Path
from typing import Any

from bunny_envs.agents.adapters import CONVERTERS
from bunny_envs.agents.base import Agent
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.bridges.sb3.file import load_saved_model
from bunny_envs.bridges.sb3.model import ModelAgent
from bunny_envs.runtime.state.variant import Variant


def _is_from_sb3(value: object) -> bool:
    """Whether this is a model's file, a model, its policy, or the `predict` of either."""
    if isinstance(value, Path):
        return value.suffix.lower() == ".zip"
    if getattr(value, "__name__", None) == "predict":
        value = getattr(value, "__self__", None)
    return any(kind.__module__.startswith("stable_baselines3.") for kind in type(value).__mro__)


def _as_agent(source: Any, variant: Variant, seed: int | None) -> Agent:
    if isinstance(source, Path):
        return PolicyAgent(load_saved_model(source, variant), seed)
    return ModelAgent(variant, seed, source)


CONVERTERS[_is_from_sb3] = _as_agent
