"""Expert iteration (Anthony et al., 2017), added from outside.

The expert is `lookahead`, which searches with the network's own policy and value. It plays every
seat, and the network learns its move weights. A better network then makes a better expert. The
paper's expert is a tree search, and its games hide nothing.

    bunny train dumb_bunny --algo examples.expert_iteration:ExpertIteration --steps 100000 \\
        --tune num_envs=64 --tune horizon=16 --tune "hidden=[64, 64]"
"""

import numpy as np
import torch
from pydantic import Field

import bunny_training as bt
from bunny_envs import make_agent
from bunny_envs.agents import LookaheadAgent


class Settings(bt.Hyperparameters):
    learning_rate: bt.Positive = Field(3e-3, description="It decays linearly to zero")
    worlds: bt.Count = Field(8, description="The resamples in which the expert tries each move")
    turns: bt.Count = Field(2, description="How far the expert looks ahead")
    minibatch: bt.Count = Field(128, description="How many samples each gradient step uses")
    gae_lambda: bt.Share = Field(0.8, description="Less than 1 relies on the expert's values")


class ExpertIteration(bt.Algorithm):
    hparams: Settings
    checkpointed = ("network", "collector")

    @classmethod
    def check(cls, job: bt.Job) -> None:
        job.variant.game.require("resampling", purpose="search")

    def __init__(self, job: bt.Job) -> None:
        super().__init__(job)
        self.collector = bt.Collector(job)
        self.network = bt.make_network(job)

    def update(self, number: int, progress: float, rng: np.random.Generator) -> bt.Metrics:
        hparams, apprentice = self.hparams, make_agent(self.policy(), self.variant, 0)
        expert = LookaheadAgent(apprentice, int(rng.integers(2**63)), hparams.worlds, hparams.turns)

        def act(step: bt.ActorInput) -> bt.ActorOutput:
            opinions = expert.explain_batch(self.collector.games(step))
            weights, values = (torch.from_numpy(x).float().to(step.masks.device) for x in opinions)
            actions, log_probs = bt.sample((weights + 1e-9).log(), step.masks, step.seed)
            values = values / self.variant.payoff_scale  # the unit that networks count in
            return bt.ActorOutput(actions, log_probs, values, targets=weights)

        rollout = self.collector.collect(act, progress, rng, gamma=1, gae_lambda=hparams.gae_lambda)
        for batch in self.minibatches(rollout, hparams.minibatch, rng):
            outputs = self.network.evaluate(batch)
            log_policy = outputs[:, :-1].masked_fill(batch.masks == 0, -1e9).log_softmax(1)
            policy_loss = batch.mean(-(batch.targets * log_policy).sum(1))
            value_loss = batch.mean((outputs[:, -1] - batch.returns).square())
            learning_rate = bt.anneal(hparams.learning_rate, 0, progress)
            self.network.optimizer_step(policy_loss + value_loss, learning_rate)
        losses = {"policy_loss": policy_loss.detach(), "value_loss": value_loss.detach()}
        return {**rollout.metrics, **losses}

    def policy(self) -> bt.AnyPolicy:
        return self.network.policy(self.collector.scaler)
