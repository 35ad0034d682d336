"""MaskablePPO in one seat against the heuristic: `python -m examples.sb3_ppo`.

The environment plays the other seats, so each reward is the learner's own payoff.
"""

import time
from typing import Any

import numpy as np
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import VecEnvWrapper

import bunny_envs
from examples.command import run

SETTINGS: dict[str, Any] = {
    "n_steps": 64,  # for each of 256 games
    "batch_size": 2048,
    "n_epochs": 3,
    "learning_rate": 2e-3,
    "gamma": 1.0,  # the payoff comes at the end, and a quick win is worth no more
    "gae_lambda": 0.9,
    "ent_coef": 0.02,
}


class Stopwatch(VecEnvWrapper):
    """Adds up the time inside the environment, opponents and masks included. Optional."""

    seconds = 0.0

    def reset(self) -> Any:
        return self._timed(self.venv.reset)

    def step_async(self, actions: np.ndarray) -> None:
        self._timed(self.venv.step_async, actions)

    def step_wait(self) -> Any:
        return self._timed(self.venv.step_wait)

    def env_method(self, *args: Any, **kwargs: Any) -> Any:
        return self._timed(self.venv.env_method, *args, **kwargs)

    def _timed(self, method: Any, *args: Any, **kwargs: Any) -> Any:
        began = time.perf_counter()
        result = method(*args, **kwargs)
        self.seconds += time.perf_counter() - began
        return result


def make_model(env: Any, seed: int, **changes: Any) -> MaskablePPO:
    return MaskablePPO("MlpPolicy", env, seed=seed, device="cpu", verbose=1, **SETTINGS | changes)


def train(game: str, steps: int, seed: int, **options: Any) -> MaskablePPO:
    """Train Stable-Baselines3's MaskablePPO against the heuristic."""
    env = Stopwatch(bunny_envs.make_sb3(game, num_envs=256, opponents="heuristic", **options))
    model = make_model(env, seed)
    began = time.perf_counter()
    model.learn(steps, log_interval=10)
    seconds = time.perf_counter() - began
    print(f"Trained for {seconds:.0f} s, {env.seconds / seconds:.1%} of it in the environment")
    return model


if __name__ == "__main__":
    run(train, "dumb_bunny", steps=3_000_000)
