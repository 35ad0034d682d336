"""Which wrappers a Stable-Baselines3 model can play without. Importing this imports torch."""

import copy
from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnvWrapper, VecNormalize

from bunny_envs.runtime.state.variant import Variant
from bunny_envs.single_agent import make_sb3, make_single

_TRIED_STEPS = 200
_LIBRARIES = ("gymnasium.", "stable_baselines3.", "sb3_contrib.")
_HARMLESS = {
    "ActionMasker",
    "FlattenObservation",  # the `dict` encoder flattens to the `flat` one
    "HumanRendering",
    "Monitor",
    "NormalizeReward",
    "OrderEnforcing",
    "PassiveEnvChecker",
    "RecordEpisodeStatistics",
    "RecordVideo",
    "RenderCollection",
    "TimeLimit",
    "VecCheckNan",
    "VecMonitor",
    "VecVideoRecorder",
}


def layers(env: Any) -> Iterator[Any]:
    """The wrappers from the outside in, then what they wrap."""
    while isinstance(env, VecEnvWrapper | DummyVecEnv | gymnasium.Wrapper):
        if isinstance(env, DummyVecEnv):
            env = env.envs[0]
        else:
            yield env
            env = env.venv if isinstance(env, VecEnvWrapper) else env.env
    yield env


def objection(wrapper: Any, variant: Variant, encoder: str) -> str:
    """Why a model needs this wrapper, if it does. `variant` and `encoder` are its environment's."""
    kind = type(wrapper)
    if isinstance(wrapper, gymnasium.RewardWrapper | VecNormalize):
        return ""
    if kind.__module__.startswith(_LIBRARIES):
        return "" if kind.__name__ in _HARMLESS else "may change what it sees or does"
    if isinstance(wrapper, gymnasium.ObservationWrapper | gymnasium.ActionWrapper):
        return "may change what it sees or does"
    try:
        alike = _play_alike(*_with_and_without(wrapper, variant, encoder))
    except Exception as error:  # a user's wrapper may fail in any way
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
        return f"could not be copied and tried on other games ({reason})"
    return "" if alike else "changes what it sees or does"


def _with_and_without(wrapper: Any, variant: Variant, encoder: str) -> tuple[Any, Any]:
    """A copy of the wrapper around new games, and the same games bare. The original is not run."""
    is_vector = isinstance(wrapper, VecEnvWrapper)
    link = "venv" if is_vector else "env"
    if isinstance(getattr(wrapper, link).observation_space, gymnasium.spaces.Box):
        encoder = "flat" if encoder == "dict" else encoder  # it may be over FlattenObservation

    def new_games() -> Any:
        options: dict[str, Any] = {
            "opponents": "random",
            "encoder": encoder,
            "on_illegal": "forfeit",
        }
        if is_vector:
            return make_sb3(variant, wrapper.num_envs, **options)
        return make_single(variant, **options)

    tried: Any = object.__new__(type(wrapper))
    # SB3's `class_attributes` is never written, and cannot be copied.
    shared = vars(wrapper).get("class_attributes")
    stand_ins = {id(wrapper): tried, id(getattr(wrapper, link)): new_games(), id(shared): shared}
    vars(tried).update(copy.deepcopy(vars(wrapper), stand_ins))
    if is_vector:
        return tried, new_games()
    return DummyVecEnv([lambda: tried]), DummyVecEnv([new_games])


def _play_alike(*envs: Any) -> bool:
    """Whether the same seed and random actions give both the same observations and masks."""
    random = np.random.default_rng(0)
    for env in envs:
        env.seed(0)
    observations = [env.reset() for env in envs]
    for _ in range(_TRIED_STEPS):
        masks = [np.array(env.env_method("action_masks"), bool) for env in envs]
        is_alike = data_equivalence(observations[0], observations[1], exact=True)
        if not (is_alike and np.array_equal(masks[0], masks[1])):
            return False
        actions = np.argmax(masks[0] * (1 + random.random(masks[0].shape)), axis=1)
        observations = [env.step(actions.copy())[0] for env in envs]
    return True
