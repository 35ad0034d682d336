"""A user's code, as the files in `tests/samples/4a4bc6e` name it.

Those files hold a fingerprint of this source, so never edit it.
"""

import numpy as np
from torch import nn

import bunny_envs
from bunny_training import PPO


class Network(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, 4), nn.Tanh(), nn.Linear(4, actions + 1))

    def forward(self, observations):
        outputs = self.layers(observations)
        return outputs[:, :-1], outputs[:, -1]


class Method(PPO):
    """PPO under another name."""


def halved(before, after, payoffs):
    return payoffs / 2


class FirstMove(bunny_envs.Agent):
    def choose(self, states, rows):
        return np.argmax(states.masks(rows), axis=1)


def first_move(env, seed):
    return FirstMove(env.variant, seed)
