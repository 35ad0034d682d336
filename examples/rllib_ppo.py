"""Self-play PPO in RLlib, one network for all seats: `python -m examples.rllib_ppo`.

RLlib keeps an episode for each seat, so whole games and gamma = lambda = 1 make each target the
seat's own payoff. Ray runs on 127.0.0.1 only; on a cluster, call `ray.init` yourself first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune import register_env

import bunny_envs
from bunny_envs.bridges.rllib import local_ray
from examples.command import run


def make_env(options: dict[str, Any]) -> PettingZooEnv:
    return PettingZooEnv(bunny_envs.RLlibWrapper(bunny_envs.make(**options)))


def configure(game: str, seed: int, **options: Any) -> PPOConfig:
    register_env("bunny_envs", make_env)
    module = RLModuleSpec(
        ActionMaskingTorchRLModule,
        model_config={"fcnet_hiddens": [128, 128], "fcnet_activation": "relu"},
    )
    return (
        PPOConfig()
        .environment("bunny_envs", env_config={"game": game, **options})
        .env_runners(num_env_runners=0, num_envs_per_env_runner=16, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=module)
        .training(
            gamma=1.0,
            lambda_=1.0,
            lr=1e-3,
            entropy_coeff=0.03,
            use_kl_loss=False,
            train_batch_size_per_learner=2048,
            minibatch_size=512,
            num_epochs=3,
        )
        .debugging(seed=seed)
    )


def train(game: str, steps: int, seed: int, **options: Any) -> Callable[..., np.ndarray]:
    """Train RLlib's PPO by self-play."""
    with local_ray():
        algorithm = configure(game, seed, **options).build_algo()
        collected = 0
        while collected < steps:
            result = algorithm.train()
            collected = int(result["num_env_steps_sampled_lifetime"])
            print(f"{collected:,} steps, entropy {result['learners']['shared']['entropy']:.3f}")
        module = algorithm.get_module("shared")
        algorithm.stop()

    def play(observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        seen = {
            "observations": torch.as_tensor(observations),
            "action_mask": torch.as_tensor(masks),
        }
        logits = module.forward_inference({"obs": seen})["action_dist_inputs"]
        return np.asarray(torch.distributions.Categorical(logits=logits).sample())

    return play


if __name__ == "__main__":
    run(train, "kill_the_hippies", steps=300_000)
