"""Stock MaskablePPO on `make_sb3`, by self-play against a pool of its own snapshots."""

import math
from collections.abc import Mapping
from functools import partial
from itertools import count
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_envs import make_sb3
from bunny_envs._support.generators import global_generators
from bunny_envs.agents import Policy
from bunny_envs.bridges.sb3.file import mlp_policy_layers
from bunny_envs.errors import InputError

from ..config import MLP, Count, Hyperparameters, Names, Positive, Share, Weight
from ..job import Job
from ..networks import AdamState
from ..rollout import League, fit_scalers
from .base import Algorithm, anneal


class SB3Config(Hyperparameters):
    learning_rate: Positive = Field(
        3e-3, description="The initial learning rate. It decays linearly to zero over the run"
    )
    epochs: Count = Field(2, le=100, description="How many times each rollout is used for learning")
    minibatch: Count = Field(1024, ge=2, description="How many samples each gradient step uses")
    clip: Positive = Field(
        0.2, description="PPO's clip range for the ratio of new to old action probabilities"
    )
    gae_lambda: Share = Field(
        0.9,
        description="GAE's lambda: 1 uses only final payoffs, and less relies more on the critic",
    )
    entropy: Weight = Field(
        0.01, description="The weight of the entropy bonus at the start of the run"
    )
    final_entropy: Weight = Field(
        0.001, description="That weight at the end. It changes linearly in between"
    )
    opponents: Names = Field((), description="Agents to add to the pool of opponents, by name")
    snapshots: Count = Field(
        3, le=64, description="How many of the learner's past policies the pool keeps"
    )
    rollouts: Count = Field(
        3, le=1000, description="Rollouts in each update, which adds to the pool"
    )
    restart: bool = Field(
        False,
        description="Restart all games in each update, and count only the learner's decisions",
    )


class _Games:
    """The games of the curriculum's present stage, as one part of a checkpoint."""

    def __init__(self, job: Job, pool: League) -> None:
        from ..rollout.one_seat import LeagueEnv

        self._deal = partial(LeagueEnv, job, league=pool)
        self._stages = range(len(job.config.curriculum) + 1)
        self.env = self._deal(job.stage_at(0))

    def of_stage(self, stage: int) -> Any:
        if stage != self.env.stage:
            self.env = self._deal(stage)
        return self.env

    def state_dict(self) -> dict[str, Tensor]:
        return self.env.state_dict()

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        if (stage := int(state["stage"])) not in self._stages:
            raise ValueError(f"the curriculum has no stage {stage}")
        self.of_stage(stage).load_state_dict(state)


class SB3(Algorithm):
    """The learner has one seat, and the opponents are part of its environment."""

    hparams: SB3Config
    checkpointed = ("model", "pool", "games")

    @classmethod
    def check(cls, job: Job) -> None:
        if job.config.network != MLP or job.reward:
            raise InputError(
                "sb3 has its own network and rollouts, so it takes no `network` or `reward`. "
                "Use ppo."
            )
        if job.config.num_envs * job.config.horizon < 2:
            raise InputError("For sb3, num_envs x horizon must be at least 2.")

    def __init__(self, job: Job) -> None:
        from sb3_contrib import MaskablePPO
        from stable_baselines3.common.logger import Logger

        super().__init__(job)
        hparams = self.hparams
        self.pool = League(job, 1, hparams.snapshots)
        self.scaler = fit_scalers(job.variant, False, job.config.encoder)[0]
        self.games = None if hparams.restart else _Games(job, self.pool)
        # A last minibatch of one sample has no standard deviation, and would make the loss NaN.
        rollout = job.config.num_envs * job.config.horizon
        minibatch = next(size for size in count(hparams.minibatch) if rollout % size != 1)
        learner = partial(
            MaskablePPO,
            "MlpPolicy",
            self._environment(0, ["random"]),
            n_steps=job.config.horizon,
            batch_size=minibatch,
            n_epochs=hparams.epochs,
            gamma=1,
            gae_lambda=hparams.gae_lambda,
            clip_range=hparams.clip,
            policy_kwargs={"net_arch": list(job.config.hidden), "activation_fn": torch.nn.ReLU},
            device=job.device,
        )
        # Given a seed, Stable-Baselines3 would reseed every GPU and reconfigure cuDNN for good.
        with global_generators(job.config.seed % 2**32):
            self.learner: Any = learner()
        self.learner.set_logger(Logger(None, []))  # the default makes a temporary folder each time
        self.model = AdamState(self.learner.policy, self.learner.policy.optimizer)

    def _environment(self, progress: float, opponents: list[Any]) -> Any:
        """Observations and rewards are scaled as for the other algorithms."""
        from stable_baselines3.common.vec_env import VecNormalize

        job, stage = self.job, self.job.stage_at(progress)
        if self.games:
            games = self.games.of_stage(stage)
        else:
            variant = job.stage_variant(stage)
            games = make_sb3(variant, job.config.num_envs, opponents, encoder=job.vector_encoder)
        env: Any = VecNormalize(games, training=False, clip_obs=1e6, epsilon=0)
        env.ret_rms.var = np.float64(job.variant.payoff_scale**2)
        scale, shift = (each.numpy() for each in self.scaler)
        env.obs_rms.mean, env.obs_rms.var = -shift / scale, scale**-2
        return env

    @property
    def steps_per_update(self) -> int:
        return super().steps_per_update * self.hparams.rollouts

    def update(self, number: int, progress: float, rng: np.random.Generator) -> dict[str, float]:
        hparams, learner = self.hparams, self.learner
        self.pool.add_snapshot(self.policy())
        self.pool.sample_opponents(rng)
        learner.set_env(self._environment(progress, self.pool.members))
        learner.env.seed(seed := int(rng.integers(2**31)))
        learner.lr_schedule = lambda _: anneal(hparams.learning_rate, 0, progress)
        learner.ent_coef = anneal(hparams.entropy, hparams.final_entropy, progress)
        try:
            with global_generators(seed):
                learner.learn(self.steps_per_update, log_interval=None)
        except ValueError as error:
            if "to satisfy the constraint" not in str(error):
                raise
            return {"entropy": math.nan}  # PyTorch refused the logits: the run has diverged
        if self.games:
            self.job.tally["steps"] += self.games.env.count_steps()
        logged = learner.logger.name_to_value
        return {"entropy": -logged["train/entropy_loss"], "value_loss": logged["train/value_loss"]}

    def policy(self) -> Policy:
        layers = mlp_policy_layers(self.learner.policy.state_dict())
        return Policy(
            self.variant, self.scaler.folded_into(layers), encoder=self.job.config.encoder
        )
