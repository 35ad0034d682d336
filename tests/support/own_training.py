"""A user's algorithms, networks and rewards: sound ones, and one for each mistake."""

import numpy as np
import torch
from torch import nn

import bunny_training as bt

SCALE = 1.0


class Net(nn.Module):
    """With dropout, a buffer, and a parameter that no loss reaches."""

    def __init__(self, inputs, actions):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(inputs, 6), nn.Dropout(0.2), nn.Tanh())
        self.head, self.unused = nn.Linear(6, actions + 1), nn.Linear(2, 2)
        self.register_buffer("passes", torch.tensor(0))

    def forward(self, observations):
        self.passes += self.training
        outputs = self.head(self.body(observations))
        return outputs[:, :-1], outputs[:, -1:]


class Counter(nn.Module):
    """Its memory counts its decisions, and its value is a hundredth of the count before."""

    memory_size = 1

    def __init__(self, inputs, actions):
        super().__init__()
        self.head = nn.Linear(inputs, actions)

    def forward(self, observations, memory):
        return self.head(observations), memory[:, 0] / 100, memory + 1


class Narrow(Net):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits[:, 1:], values


class Forgetful(Net):
    memory_size = 2

    def forward(self, observations, memory):
        return super().forward(observations)


class Empty(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.actions = actions

    def forward(self, observations):
        return torch.zeros(len(observations), self.actions), observations[:, 0]


def no_module(inputs, actions):
    return inputs


def failing(*_):
    raise KeyError("oops")


def scaled(before, after, payoffs):
    return payoffs * SCALE


def per_step(before, after, payoffs):
    return payoffs + 0.01 * (after.stats()["cards"] - before.stats()["cards"])


class Settings(bt.Hyperparameters):
    rate: float = 0.01


class Plain(bt.Algorithm):
    """It has no league, and keeps a module with an optimiser of its own."""

    hparams: Settings
    checkpointed = ("network", "collector", "baseline")
    recurrent = True

    def __init__(self, job):
        super().__init__(job)
        self.collector, self.network = bt.Collector(job), bt.make_network(job)
        module = nn.Linear(job.inputs, 1)
        self.baseline = bt.ModuleState(module, torch.optim.SGD(module.parameters(), 0.01, 0.9))

    def act(self, step):
        outputs, memory = self.network.act(step)
        return bt.ActorOutput(bt.sample(outputs, step.masks, step.seed)[0], memory=memory)

    def update(self, number, progress, rng):
        rollout = self.collector.collect(self.act, progress, rng, gamma=1, gae_lambda=1)
        for batch in self.minibatches(rollout, 32, rng):
            outputs = self.network.evaluate(batch)
            log_probs, _ = bt.log_prob_and_entropy(outputs, batch.masks, batch.actions)
            errors = batch.returns - self.baseline.module(batch.inputs.float())[:, 0]
            self.baseline.optimizer.zero_grad()
            loss = bt.mean(errors.square() / self.job.inputs - log_probs * errors.detach())
            self.network.optimizer_step(loss, self.hparams.rate)
            self.baseline.optimizer.step()
        return {"loss": loss.detach()}

    def policy(self):
        return self.network.policy(self.collector.scaler)


class Cheat(Plain):
    def act(self, step):
        return bt.ActorOutput(np.full(len(step.games), 10**9))


class Fractional(Plain):
    def act(self, step):
        return bt.ActorOutput(np.full(len(step.games), 0.5))


class Silent(Plain):
    def update(self, number, progress, rng):
        super().update(number, progress, rng)


class Unsaved(Plain):
    checkpointed = ("optimizer",)

    def __init__(self, job):
        super().__init__(job)
        self.optimizer = self.baseline.optimizer


class Unlisted(Plain):
    checkpointed = ("network",)


class Unfinished(bt.Algorithm):
    pass
