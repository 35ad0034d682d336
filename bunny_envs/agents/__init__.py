"""Agents, made by name."""

import importlib.util
import inspect
import os
import sys
from pathlib import Path
from typing import Any

from bunny_envs._support.text import one_line
from bunny_envs.agents.adapters import FunctionAgent, converter_for
from bunny_envs.agents.base import Agent, Opinion, games_of
from bunny_envs.agents.baselines import HeuristicAgent, RandomAgent
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.agents.pretrained import (
    default_agent,
    is_pretrained,
    load_pretrained,
    pretrained_path,
    split_search,
)
from bunny_envs.agents.search.ismcts import SearchAgent
from bunny_envs.agents.search.lookahead import LookaheadAgent
from bunny_envs.engine.rng import check_seed
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import BunnyError, InputError, import_attribute, unknown
from bunny_envs.runtime.state.variant import Variant

__all__ = [
    "Agent",
    "LookaheadAgent",
    "Opinion",
    "Policy",
    "SearchAgent",
    "default_agent",
    "make_agent",
]

_NAMES = (
    "random",
    "heuristic",
    "ismcts:N",
    "lookahead:N",
    "pretrained",
    "a weights file",
    "module:factory",
    "module:factory@RUN",
)
_PREFIXES = ("ismcts", "transfer")


def make_agent(
    agent: Any, env: Any, seed: int | None = None, *, encoder: str | None = None
) -> Agent:
    """An agent for an environment's game and table.

    `agent` is `random`, `heuristic`, `ismcts:N`, `pretrained`, a run's folder or a weights
    file, `module:factory`, `module:factory@RUN` for a run with that network, `lookahead:N` or
    `lookahead:N:AGENT`, a function of observations and masks, a MaskablePPO model, a run's policy,
    or an `Agent`, which is returned as it is. `encoder` is the form in which a function takes its
    observations; every other kind of agent knows its own.
    """
    variant = env if isinstance(env, Variant) else games_of(env).variant
    made = _made(agent, env, variant, seed)
    if encoder is not None and made is not agent and isinstance(made, FunctionAgent):
        made = FunctionAgent(variant, seed, made.function, encoder)
    elif encoder not in (None, made.encoder):
        raise InputError(
            f"Only a function can be given an encoder. This agent has its own, {made.encoder!r}."
        )
    if made.reads_history and env is not variant:
        games_of(env).keep_log()
    return made


def _made(agent: Any, env: Any, variant: Variant, seed: int | None) -> Agent:
    if isinstance(agent, Agent):
        return agent
    if isinstance(agent, Policy):
        return PolicyAgent(agent, seed)
    networks = sys.modules.get(
        "bunny_envs.agents.policies.network"
    )  # importing it would load PyTorch
    if networks and isinstance(agent, networks.NetworkPolicy):
        return networks.NetworkAgent(agent, seed)  # type: ignore[no-any-return]
    if isinstance(agent, str | os.PathLike):
        return _named(os.fspath(agent), env, variant, seed)
    if convert := converter_for(agent):
        return convert(agent, variant, seed)
    if callable(agent):
        return FunctionAgent(variant, seed, agent)
    raise InputError(
        "An agent must be a name, a path, a bunny_envs.Agent, a function of observations and "
        f"masks, or a MaskablePPO model; got {type(agent).__name__}."
    )


def make_seated(agent: Any, variant: Variant, seed: int | None = None) -> Agent:
    """`make_agent` for `ask_seated`, which does not check that an agent fits the table."""
    made = make_agent(agent, variant, seed)
    made.check_table(variant)
    if made.reads_history:
        encoder_for(variant, made.encoder)  # a bad one would otherwise forfeit every game
    return made


def names_code(name: str) -> bool:
    """Whether making this agent would import a module. No file may ask for that."""
    module, colon, attribute = split_search(name)[1].partition("@")[0].partition(":")
    words = [*module.split("."), *attribute.split(".")]
    return bool(colon) and module not in _PREFIXES and all(word.isidentifier() for word in words)


def _named(name: str, env: Any, variant: Variant, seed: int | None) -> Agent:
    if name == "random":
        return RandomAgent(variant, seed)
    if name == "heuristic":
        return HeuristicAgent(variant, seed)
    if is_pretrained(name):
        return PolicyAgent(load_pretrained(variant, name), seed)
    if name.partition(":")[0] == "ismcts":
        count = name.partition(":")[2]
        if not (count.isdecimal() and len(count) < 20):
            raise InputError(
                f"Give search a number of iterations, as in ismcts:1000; got {name!r:.80}."
            )
        return SearchAgent(variant, seed, int(count))
    if name.startswith("lookahead:") and not _is_users_lookahead(name):
        return _lookahead(name, env, variant, seed)
    if name.startswith("transfer:"):
        return _made(_saved(name, variant), env, variant, seed)
    if names_code(name) and "@" in name:
        factory, _, source = name.partition("@")
        return _made(_saved(source, variant, factory), env, variant, seed)
    if names_code(name):
        return _from_factory(name, CardEnv(variant) if env is variant else env, check_seed(seed))
    if name and os.path.exists(name):
        if convert := converter_for(Path(name)):
            return convert(Path(name), variant, seed)
        return _made(load_policy(Path(name), variant), env, variant, seed)
    if "/" in name or os.sep in name or name.endswith((".safetensors", ".zip")):
        raise InputError(f"There is no run or weights file at {one_line(name)}.")
    raise unknown("agent", name, _NAMES)


def _is_users_lookahead(name: str) -> bool:
    """`lookahead:factory` still names a factory, if the user has a module called that."""
    is_factory = not split_search(name)[0] and names_code(name)
    return is_factory and (
        "lookahead" in sys.modules or bool(importlib.util.find_spec("lookahead"))
    )


def _lookahead(name: str, env: Any, variant: Variant, seed: int | None) -> Agent:
    prefix, player = split_search(name)
    if not 0 < len(prefix) < 30 or split_search(player)[0]:
        raise InputError(
            "Give lookahead a number of worlds and then, if you like, a policy, as in "
            f"lookahead:128 or lookahead:128:runs/mine; got {name!r:.80}."
        )
    return LookaheadAgent(_named(player, env, variant, seed), seed, int(prefix.split(":")[1]))


def _saved(name: str, variant: Variant, factory: str | None = None) -> Any:
    source = name.removeprefix("transfer:")
    path = pretrained_path(variant, source) if is_pretrained(source) else Path(source)
    return load_policy(path, variant, factory, other_cards=source != name)


def _from_factory(name: str, env: Any, seed: int) -> Agent:
    found: Any = import_attribute(name)
    if callable(found) and not converter_for(found) and not _takes_observations(found):
        try:
            found = found(env, seed)
        except BunnyError:
            raise
        except Exception as error:
            raise InputError(f"{name}(env, seed) raised {error!r}.") from error
    return make_agent(found, env, seed)


def _takes_observations(function: Any) -> bool:
    """A plain function may be named in a factory's place, if its parameters say what it is."""
    if not inspect.isfunction(function):
        return False
    return any("obs" in name or "mask" in name for name in inspect.signature(function).parameters)
