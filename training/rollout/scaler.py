"""Standardising a network's inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents import make_agent
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.envs.vec import VecEnv
from bunny_envs.runtime.state.variant import Variant

_VARIANCE_FLOOR = 0.01  # keeps rare flags from being scaled up without bound


class Scaler(NamedTuple):
    """Standardises each input. Observations lie in [0, 1], but most vary far less than that."""

    scale: Tensor
    shift: Tensor

    @classmethod
    def fit(cls, sample: np.ndarray) -> "Scaler":
        scale = (sample.var(axis=0, dtype=np.float64) + _VARIANCE_FLOOR) ** -0.5
        shift = -sample.mean(axis=0, dtype=np.float64) * scale
        return cls(torch.from_numpy(scale).float(), torch.from_numpy(shift).float())

    def to(self, device: torch.device) -> "Scaler":
        """This scaler on `device`."""
        return Scaler(self.scale.to(device), self.shift.to(device))

    def write(self, values: Tensor, out: Tensor) -> None:
        """Fill `out`. `values` is used up."""
        target = out if out.dtype == values.dtype else values
        torch.addcmul(self.shift, values, self.scale, out=target)
        if target is not out:
            out.copy_(target)

    def folded_into(self, layers: Sequence[Layer]) -> list[Layer]:
        """Layers that take raw inputs, from ones that take standardised inputs."""
        (weight, bias), *rest = layers
        return [Layer(weight * self.scale.numpy(), bias + weight @ self.shift.numpy()), *rest]

    def unfolded_from(self, layers: Sequence[Layer]) -> list[Layer]:
        """The inverse of `folded_into`."""
        (weight, bias), *rest = layers
        weight = weight / self.scale.numpy()
        return [Layer(weight, bias - weight @ self.shift.numpy()), *rest]


def fit_scalers(
    variant: Variant, with_secrets: bool, encoder: str = "flat"
) -> tuple[Scaler, Scaler]:
    """Scalers for a `variant`'s `encoder` and, `with_secrets`, its secrets, from baseline play."""
    vec = VecEnv(variant, 64, encoder=encoder)
    vec.reset(0)
    random = make_agent("random", vec, 0)
    sensible = make_agent("heuristic", vec, 0) if variant.game.has("heuristic") else random
    observations, secrets = [], []
    for step in range(400):
        careless = (np.arange(vec.num_envs) + step) % 7 == 0
        batch = vec.step(np.where(careless, random.act_batch(vec), sensible.act_batch(vec)))
        observations.append(vec.encoder.flatten(batch.observation))
        secrets.append(vec.states.expose() if with_secrets else np.empty((1, 0), np.float32))
    return Scaler.fit(np.concatenate(observations)), Scaler.fit(np.concatenate(secrets))
