"""Deep Monte Carlo, as in DouZero (Zha et al., 2021).

Play greedily from action values, with a little exploration, and regress each chosen action's
value on the seat's final payoff. There is no critic and no bootstrapping.
"""

import numpy as np
from pydantic import Field

from ..config import Count, Hyperparameters, Positive, Share
from ..job import Job
from ..networks import AnyPolicy, epsilon_greedy, make_network, q_values
from ..rollout import ActorInput, ActorOutput, Collector
from .base import Algorithm, Metrics, anneal


class DMCConfig(Hyperparameters):
    learning_rate: Positive = Field(
        1e-3, description="The initial learning rate. It decays linearly to zero over the run"
    )
    minibatch: Count = Field(1024, description="How many samples each gradient step uses")
    epsilon: Share = Field(
        0.2, description="The probability of a random move at the start of the run"
    )
    final_epsilon: Share = Field(
        0.02, description="That probability at the end. It changes linearly in between"
    )
    temperature: Positive = Field(
        0.002, description="The temperature of the softmax that turns action values into the policy"
    )


class DMC(Algorithm):
    hparams: DMCConfig
    checkpointed = ("network", "collector")
    recurrent = True

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.collector = Collector(job)
        self.network = make_network(job)

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        hparams = self.hparams
        epsilon = anneal(hparams.epsilon, hparams.final_epsilon, progress)

        def act(step: ActorInput) -> ActorOutput:
            advantages, memory = self.network.act(step)
            actions = epsilon_greedy(advantages, step.masks, epsilon, step.seed)
            return ActorOutput(actions, memory=memory)

        rollout = self.collector.collect(act, progress, rng, gamma=1, gae_lambda=1)
        if not len(rollout.ready):
            return rollout.metrics
        for batch in self.minibatches(rollout, hparams.minibatch, rng):
            values = q_values(self.network.evaluate(batch), batch.actions)
            loss = batch.mean((values - batch.returns).square())
            self.network.optimizer_step(loss, anneal(hparams.learning_rate, 0, progress))
        return {**rollout.metrics, "value_loss": loss.detach()}

    def policy(self) -> AnyPolicy:
        return self.network.policy(self.collector.scaler, self.hparams.temperature)
