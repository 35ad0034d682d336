"""Playing from action values."""

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.policies.tensors import sample

_SHARP = 1e6  # makes a softmax pick the best action


def q_values(outputs: Tensor, actions: Tensor) -> Tensor:
    """The values of `actions`, from a duelling network's `outputs`: advantages, then the value."""
    return outputs[:, -1] + outputs.gather(1, actions[:, None])[:, 0]


def epsilon_greedy(values: Tensor, masks: Tensor, epsilon: float, seed: int) -> Tensor:
    """The best of the `values` that `masks` allow, or any with chance `epsilon`, by `seed`."""
    explores = np.random.default_rng(seed).random((len(values), 1)) < epsilon
    sharpness = torch.from_numpy(np.float32(_SHARP) * ~explores)
    return sample(values * sharpness.to(values.device, non_blocking=True), masks, seed)[0]
