"""Proximal policy optimisation (Schulman et al., 2017) with action masks, by self-play."""

from collections.abc import Mapping
from typing import ClassVar, cast

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_envs.errors import InputError

from ..config import Count, Hyperparameters, Names, Positive, Share, Size, Weight
from ..job import Job
from ..networks import AnyPolicy, Network, Perceptron, log_prob_and_entropy, make_network, sample
from ..rollout import ActorInput, ActorOutput, Collector, League, Rollout, Scaler, Transitions
from .base import Algorithm, Metrics, anneal


class PPOConfig(Hyperparameters):
    """The settings of `PPO`."""

    learning_rate: Positive = Field(
        3e-3, description="The initial learning rate. It decays linearly to zero over the run"
    )
    epochs: Count = Field(1, le=100, description="How many times each rollout is used for learning")
    minibatch: Count = Field(1024, description="How many samples each gradient step uses")
    keep: Positive = Field(
        1.0,
        le=1,
        description="The share of decisions to learn from. A network with memory learns from all",
    )
    clip: Positive = Field(
        0.2, description="PPO's clip range for the ratio of new to old action probabilities"
    )
    gamma: Share = Field(
        1.0, description="The discount factor, applied once for each of a seat's own decisions"
    )
    gae_lambda: Share = Field(
        0.9,
        description="GAE's lambda: 1 uses only final payoffs, and less relies more on the critic",
    )
    entropy: Weight = Field(
        0.03, description="The weight of the entropy bonus at the start of the run"
    )
    final_entropy: Weight = Field(
        0.002, description="That weight at the end. It changes linearly in between"
    )
    value_weight: Weight = Field(4.0, description="The weight of the value loss")
    central_critic: bool = Field(
        False, description="Whether to train a separate critic that also sees the hidden cards"
    )
    league: Share = Field(
        0.0, description="The share of games played against the league. The rest are self-play"
    )
    opponents: Names = Field((), description="Agents to add to the league, by name")
    snapshots: Size = Field(
        4, le=64, description="How many of the learner's past policies the league keeps"
    )
    snapshot_every: Count = Field(
        25, description="How many updates pass before the next policy is added to the league"
    )
    start_from: str | None = Field(
        None,
        description="A saved policy to start from. It sets `network`, `encoder` and `hidden`",
    )


class PPO(Algorithm):
    """One network plays every seat. Its last output is the value of the seat's position."""

    hparams: PPOConfig
    checkpointed: ClassVar[tuple[str, ...]] = ("network", "league", "collector", "critic")
    recurrent = True
    data_parallel = True
    wants_secrets: ClassVar[bool] = False
    """Whether its rollouts keep the hidden cards, for `collector.hidden_cards(batch)`."""

    @classmethod
    def check(cls, job: Job) -> None:
        if cast(PPOConfig, job.hparams).central_critic:
            job.variant.game.require("secrets", purpose="a centralised critic")
        if cls.wants_secrets:
            job.variant.game.require("secrets", purpose=f"the algorithm {job.config.algo}")

    def __init__(
        self, job: Job, network: Network | None = None, scaler: Scaler | None = None
    ) -> None:
        """A `network` and its `scaler` take the place of those that it would make for `job`."""
        super().__init__(job)
        hparams, inputs = self.hparams, job.inputs
        self.league = League(job, hparams.league, hparams.snapshots)
        secrets = hparams.central_critic or self.wants_secrets
        self.collector = Collector(job, secrets=secrets, league=self.league, scaler=scaler)
        self.network = network or make_network(job)
        if job.start:
            self.network.adopt(job.start, self.collector.scaler)
        self.critic = None
        if hparams.central_critic:
            self.critic = Perceptron(job, inputs + job.variant.secrets.size, 1, seed_offset=1)

    def act(self, step: ActorInput) -> ActorOutput:
        """Sample an action from the policy for each game of `step`."""
        outputs, memory = self.network.act(step)
        actions, log_probs = sample(outputs, step.masks, step.seed)
        if self.critic:
            outputs = self.critic.infer(torch.cat([step.inputs, step.secrets], 1))
        return ActorOutput(actions, log_probs, outputs[:, -1], memory)

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        hparams = self.hparams
        rollout, advantage_std = self.play_rollout(number, progress, rng)
        for _ in range(hparams.epochs):
            for batch in self.minibatches(rollout, hparams.minibatch, rng, hparams.keep):
                figures = self.learn(batch, advantage_std, progress)
        return {**rollout.metrics, **figures}

    def play_rollout(
        self, number: int, progress: float, rng: np.random.Generator
    ) -> tuple[Rollout, float]:
        """A rollout and its advantages' standard deviation. Arguments are as for `update`."""
        hparams = self.hparams
        if hparams.league and number % hparams.snapshot_every == 0:
            self.league.add_snapshot(self.policy())
        rollout = self.collector.collect(self.act, progress, rng, hparams.gamma, hparams.gae_lambda)
        transitions, ready, _ = rollout
        advantages = (transitions.returns - transitions.values).cpu().numpy()[ready]
        return rollout, float(advantages.std()) if len(advantages) > 1 else 1.0

    def learn(self, batch: Transitions, advantage_std: float, progress: float) -> Metrics:
        """Take one gradient step on a minibatch. The arguments are as for `minibatch_loss`."""
        loss, figures = self.minibatch_loss(batch, advantage_std, progress)
        learning_rate = anneal(self.hparams.learning_rate, 0, progress)
        self.network.optimizer_step(loss, learning_rate)
        if self.critic:
            values = self.critic(torch.cat([batch.inputs, batch.secrets], 1))[:, 0]
            critic_loss = batch.mean((values - batch.returns).square())
            self.critic.optimizer_step(critic_loss, learning_rate)
            return {**figures, "critic_loss": critic_loss.detach()}
        return figures

    def minibatch_loss(
        self, batch: Transitions, advantage_std: float, progress: float
    ) -> tuple[Tensor, Metrics]:
        """The loss on `batch` at this `progress`, and metrics. `advantage_std` is the rollout's."""
        advantages = (batch.returns - batch.values) / (advantage_std + 1e-6)
        advantages -= batch.mean(advantages)

        outputs = self.network.evaluate(batch)
        log_probs, entropies = log_prob_and_entropy(outputs, batch.masks, batch.actions)
        log_ratios = log_probs - batch.log_probs
        policy_loss = batch.mean(self.policy_losses(log_ratios, advantages, entropies, progress))
        value_loss = batch.mean((outputs[:, -1] - batch.returns).square())

        penalties = _named_terms(self.penalty(batch, outputs))
        loss = sum(penalties.values(), policy_loss + self.hparams.value_weight * value_loss)
        terms = {"loss": loss, "policy_loss": policy_loss, "value_loss": value_loss, **penalties}
        return loss, {
            **{name: term.detach() for name, term in terms.items()},
            "entropy": batch.mean(entropies.detach()),
            "divergence": batch.mean(log_ratios.detach().square()) / 2,
        }

    def policy_losses(
        self, log_ratios: Tensor, advantages: Tensor, entropies: Tensor, progress: float
    ) -> Tensor:
        """Each decision's clipped surrogate loss, less the entropy bonus at this `progress`.

        `log_ratios` compares the new policy with the old. `advantages` are standardised, and
        `entropies` are the new policy's.
        """
        hparams, ratios = self.hparams, log_ratios.exp()
        clipped = ratios.clamp(1 - hparams.clip, 1 + hparams.clip)
        bonus = anneal(hparams.entropy, hparams.final_entropy, progress) * entropies
        return -torch.minimum(ratios * advantages, clipped * advantages) - bonus

    def penalty(self, batch: Transitions, outputs: Tensor) -> Tensor | Mapping[str, Tensor] | None:
        """A further term of the loss, or several by name, from the network's `outputs` on `batch`.

        PPO itself has none. Each is logged, as `penalty` or `penalty/NAME`.
        """
        return None

    def policy(self) -> AnyPolicy:
        return self.network.policy(self.collector.scaler)


def _named_terms(penalty: Tensor | Mapping[str, Tensor] | None) -> dict[str, Tensor]:
    if isinstance(penalty, Mapping):
        terms = {f"penalty/{name}": torch.as_tensor(term) for name, term in penalty.items()}
    else:
        terms = {} if penalty is None else {"penalty": torch.as_tensor(penalty)}
    for name, term in terms.items():
        if term.numel() != 1:
            raise InputError(
                f"The {name} must be one number, such as batch.mean(losses); "
                f"got the shape {tuple(term.shape)}."
            )
    return terms
