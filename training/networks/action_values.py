"""Playing from action values."""

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.policies.tensors import sample

_SHARP = 1e6  # makes a softmax pick the best action


def q_values(outputs: Tensor, actions: Tensor) -> Tensor:
    """From a duelling network, which gives each action's advantage, and last the value."""
    return outputs[:, -1] + outputs.gather(1, actions[:, None])[:, 0]


def epsilon_greedy(values: Tensor, masks: Tensor, epsilon: float, seed: int) -> Tensor:
    """Each row's best legal action, or with probability `epsilon` any legal one."""
    explores = np.random.default_rng(seed).random((len(values), 1)) < epsilon
    sharpness = torch.from_numpy(np.float32(_SHARP) * ~explores)
    return sample(values * sharpness.to(values.device, non_blocking=True), masks, seed)[0]
