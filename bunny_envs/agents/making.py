"""Making an `Agent` from a name, a policy, a model or a function."""

import inspect
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from bunny_envs._support.text import one_line
from bunny_envs.agents.adapters import FunctionAgent, converter_for
from bunny_envs.agents.base import Agent
from bunny_envs.agents.baselines import HeuristicAgent, RandomAgent
from bunny_envs.agents.guards import games_of
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.agents.pretrained import load_pretrained
from bunny_envs.agents.search.ismcts import SearchAgent
from bunny_envs.agents.search.lookahead import LookaheadAgent
from bunny_envs.agents.spec import AgentSpec, parse_agent
from bunny_envs.engine.rng import check_seed
from bunny_envs.envs.aec import CardEnv
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, import_attribute, unknown, users_code
from bunny_envs.runtime.state.variant import Variant

_BUILT_IN = ("random", "heuristic", "ismcts:N", "lookahead:N", "pretrained")
_POLICY_WORDS = {"obs", "observation", "observations", "mask", "masks"}


def make_agent(
    agent: Any, env: Any, seed: int | None = None, *, encoder: str | None = None
) -> Agent:
    """Make an agent for an environment's game and options.

    Args:
        agent: A name: `random`, `heuristic`, `ismcts:N`, `pretrained`, `lookahead:N[:AGENT]`, a
            run's folder or a weights file, `module:factory` or `module:factory@RUN`. Or else a
            function of observations and masks, a MaskablePPO model, a run's policy, or an
            `Agent`, which is returned as it is.
        env: Any of our environments, a `States` or a `Variant`.
        seed: Fixes the agent's random choices. By default they differ each time.
        encoder: The form in which a function takes its observations. Every other kind of agent
            knows its own.
    """
    variant = env if isinstance(env, Variant) else games_of(env).variant
    if isinstance(agent, str | os.PathLike):
        agent = parse_agent(agent, variant)
    found = _build(agent, env, variant, seed) if isinstance(agent, AgentSpec) else agent
    made = _as_agent(found, variant, seed)
    if encoder is not None and made is not agent and isinstance(made, FunctionAgent):
        made = FunctionAgent(variant, seed, made.function, encoder)
    elif encoder not in (None, made.encoder):
        raise InputError(
            f"Only a function can be given an encoder. This agent has its own, {made.encoder!r}."
        )
    if made.reads_history and env is not variant:
        games_of(env).keep_log()
    return made


def make_seated(agent: Any, variant: Variant, seed: int | None = None) -> Agent:
    """`make_agent`, but an agent that does not fit the table is refused now and not in play."""
    made = make_agent(agent, variant, seed)
    made.check_table(variant)
    encoder_for(variant, made.encoder if made.reads_history else "flat")
    return made


def default_agent(variant: Variant) -> str:
    """The name of the strongest built-in agent that moves at once at a table.

    Args:
        variant: The table. It gets `pretrained` if there is a shipped policy for it, or else
            `heuristic` if its game has one, or else `random`.
    """
    try:
        make_agent("pretrained", variant)
    except InputError:
        return "heuristic" if variant.game.heuristic else "random"
    return "pretrained"


def _as_agent(found: Any, variant: Variant, seed: int | None) -> Agent:
    networks = sys.modules.get("bunny_envs.agents.policies.network")  # it would import PyTorch
    if isinstance(found, Agent):
        return found
    if isinstance(found, Policy):
        return PolicyAgent(found, seed)
    if networks and isinstance(found, networks.NetworkPolicy):
        return networks.NetworkAgent(found, seed)  # type: ignore[no-any-return]
    if convert := converter_for(found):
        return convert(found, variant, seed)
    if callable(found):
        return FunctionAgent(variant, seed, found)
    raise InputError(
        "An agent must be a name, a path, a bunny_envs.Agent, a function of observations and "
        f"masks, or a MaskablePPO model; got {type(found).__name__}."
    )


def _build(spec: AgentSpec, env: Any, variant: Variant, seed: int | None) -> Any:
    """The agent or the policy that a spec names."""
    if spec.worlds:
        return LookaheadAgent(make_agent(replace(spec, worlds=0), env, seed), seed, spec.worlds)
    match spec.kind:
        case "random":
            return RandomAgent(variant, seed)
        case "heuristic":
            return HeuristicAgent(variant, seed)
        case "ismcts":
            return SearchAgent(variant, seed, spec.iterations)
        case "factory":
            given = CardEnv(variant) if env is variant else env
            return _from_factory(spec.factory, given, check_seed(seed))
        case "shipped" if not spec.factory:
            return load_pretrained(variant, spec.source, other_cards=spec.transfer)
    path, is_plain = Path(spec.source), str(spec) == spec.source
    if not os.path.exists(path):
        if is_plain and path.name == spec.source and path.suffix not in (".safetensors", ".zip"):
            raise unknown("agent", spec.source, [*_BUILT_IN, "a weights file", "module:factory"])
        raise InputError(f"There is no run or weights file at {one_line(spec.source)}.")
    if is_plain and (convert := converter_for(path)):
        return convert(path, variant, seed)
    return load_policy(path, variant, spec.factory or None, other_cards=spec.transfer)


def _from_factory(name: str, env: Any, seed: int) -> Agent:
    found: Any = import_attribute(name)
    if callable(found) and not converter_for(found) and not _takes_observations(found):
        with users_code(f"{name}(env, seed)"):
            found = found(env, seed)
    return make_agent(found, env, seed)


def _takes_observations(function: Any) -> bool:
    """A plain function may be named in a factory's place, if its first two parameters say so."""
    names = [*inspect.signature(function).parameters][:2] if inspect.isfunction(function) else []
    return not _POLICY_WORDS.isdisjoint("_".join(names).split("_"))
