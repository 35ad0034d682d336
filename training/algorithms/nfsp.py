"""Neural fictitious self-play (Heinrich and Silver, 2016).

One network learns a best response by Q-learning. Another learns the average of all past best
responses, by imitating a reservoir of their moves. In each game a seat follows the best response
with a small chance, and otherwise the average, which is the policy that is saved.
"""

from functools import partial
from typing import cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_envs.errors import InputError

from ..config import Count, Hyperparameters, Positive, Share
from ..job import Job
from ..networks import (
    AnyPolicy,
    epsilon_greedy,
    log_prob_and_entropy,
    make_network,
    q_values,
    sample,
)
from ..rollout import LAST, ActorInput, ActorOutput, Collector, ReplayBuffer, Rollout
from .base import Algorithm, Metrics, anneal

MAX_STORED_NUMBERS = 4_000_000_000


class NFSPConfig(Hyperparameters):
    anticipation: Share = Field(
        0.2, description="The probability that a seat plays a game with the best response"
    )
    learning_rate: Positive = Field(
        1e-3, description="The best response's learning rate, which is constant"
    )
    average_learning_rate: Positive = Field(
        6e-3, description="The average policy's initial learning rate. It decays linearly to zero"
    )
    minibatch: Count = Field(1024, description="How many samples each gradient step uses")
    gradient_steps: Count = Field(
        16, description="How many gradient steps each network takes in each update"
    )
    epsilon: Share = Field(
        0.1, description="The best response's probability of a random move. It decays to zero"
    )
    replay: Count = Field(
        100_000, description="How many recent transitions are kept for Q-learning"
    )
    reservoir: Count = Field(
        400_000,
        description="How many of the best response's moves are kept to train the average policy",
    )


class NFSP(Algorithm):
    hparams: NFSPConfig
    checkpointed = ("average", "response", "replay", "reservoir", "collector")

    @classmethod
    def check(cls, job: Job) -> None:
        size, hparams = job.inputs, cast(NFSPConfig, job.hparams)
        if (2 * hparams.replay + hparams.reservoir) * size > MAX_STORED_NUMBERS:
            raise InputError(
                f"(2 x replay + reservoir) x {size} observed numbers is past the limit of "
                f"{MAX_STORED_NUMBERS:,}."
            )

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        inputs, actions = job.inputs, job.variant.num_actions
        self.collector = Collector(job)
        self.average = make_network(job, values=False)
        self.response = make_network(job, seed_offset=1)
        self.target = make_network(job, seed_offset=1)
        row = partial(torch.empty, device=job.games_device)
        seen, mask = row(inputs, dtype=job.dtype), row(actions, dtype=torch.int8)
        move = {"inputs": seen, "actions": row((), dtype=torch.int64)}
        outcome = {"payoffs": row(()), "ended": row((), dtype=torch.bool)}
        after = {"next_inputs": seen, "next_masks": mask}
        self.replay = ReplayBuffer(self.hparams.replay, reservoir=False, **move, **outcome, **after)
        self.reservoir = ReplayBuffer(self.hparams.reservoir, reservoir=True, **move, masks=mask)

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        hparams = self.hparams
        epsilon = anneal(hparams.epsilon, 0, progress)
        rollout = self.collector.collect(
            lambda step: self.act(step, epsilon, rng), progress, rng, gamma=1, gae_lambda=0
        )
        self.remember(rollout, rng)
        self.target.copy_from(self.response)
        metrics: dict[str, float | Tensor] = {**rollout.metrics}
        for _ in range(hparams.gradient_steps):
            if len(self.replay):
                metrics["value_loss"] = self.learn_response(rng)
            if len(self.reservoir):
                metrics["imitation_loss"] = self.learn_average(progress, rng)
        return metrics

    def act(self, step: ActorInput, epsilon: float, rng: np.random.Generator) -> ActorOutput:
        actions, _ = sample(self.average.infer(step.inputs), step.masks, step.seed, call=1)
        draws = self.collector.envs.episode_uniforms(self.variant.players)
        rows = (draws[step.games, step.seats] < self.hparams.anticipation).nonzero()[:, 0]
        inputs, masks = step.inputs[rows], step.masks[rows]
        actions[rows] = epsilon_greedy(self.response.infer(inputs), masks, epsilon, step.seed)
        self.reservoir.add(rng, inputs=inputs, masks=masks, actions=actions[rows])
        return ActorOutput(actions)

    def remember(self, rollout: Rollout, rng: np.random.Generator) -> None:
        """A transition runs from a seat's decision to that seat's next."""
        now = rollout.transitions[rollout.ready]
        after = rollout.transitions[now.successors.clamp(min=0)]
        self.replay.add(
            rng,
            inputs=now.inputs,
            actions=now.actions,
            payoffs=now.rewards,
            ended=now.successors == LAST,
            next_inputs=after.inputs,
            next_masks=after.masks,
        )

    def learn_response(self, rng: np.random.Generator) -> Tensor:
        """One step of double Q-learning."""
        batch = self.replay.sample(self.hparams.minibatch, rng, self.job.device)
        with torch.no_grad():
            advantages = self.response(batch["next_inputs"])[:, :-1]
            best = advantages.masked_fill(batch["next_masks"] == 0, -torch.inf).argmax(1)
            later = q_values(self.target(batch["next_inputs"]), best)
            if not self.job.reward:  # only true payoffs have known bounds
                later = later.clamp(-1, 1)
            targets = batch["payoffs"] + later.masked_fill(batch["ended"], 0)
        values = q_values(self.response(batch["inputs"]), batch["actions"])
        loss = (values - targets).square().mean()
        self.response.optimizer_step(loss, self.hparams.learning_rate)
        return loss.detach()

    def learn_average(self, progress: float, rng: np.random.Generator) -> Tensor:
        batch = self.reservoir.sample(self.hparams.minibatch, rng, self.job.device)
        outputs = self.average(batch["inputs"])
        loss = -log_prob_and_entropy(outputs, batch["masks"], batch["actions"])[0].mean()
        self.average.optimizer_step(loss, anneal(self.hparams.average_learning_rate, 0, progress))
        return loss.detach()

    def check_loaded(self) -> None:
        for buffer in (self.replay, self.reservoir):
            actions = buffer.state_dict()["actions"]
            if ((actions < 0) | (actions >= self.variant.num_actions)).any():
                raise ValueError("a replay buffer holds an action that the game lacks")

    def policy(self) -> AnyPolicy:
        return self.average.policy(self.collector.scaler)
