"""The perceptron that algorithms train by default, and its export to NumPy."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from bunny_envs.agents.policies.layers import Layer, rows_per_unit
from bunny_envs.agents.policies.policy import Policy
from bunny_envs.agents.policies.tensors import forward

from ..config import PERCEPTRONS
from ..job import Job
from ..rollout import Scaler
from .base import Network


class Perceptron(Network):
    """The `job`'s perceptron, with any `inputs` and `outputs`. `seed_offset` varies its weights."""

    def __init__(self, job: Job, inputs: int, outputs: int, seed_offset: int = 0) -> None:
        widths = [inputs, *job.config.hidden, outputs]
        self.activation = PERCEPTRONS.get(job.config.network, "relu")  # a critic beside a GRU
        layers = _initial_layers(widths, self.activation, job.config.seed + seed_offset)
        super().__init__(job, layers)
        self._frozen: list[Tensor] = []  # the parameters at the inputs' precision, till they change
        layers.register_load_state_dict_post_hook(self._thaw)  # type: ignore[no-untyped-call]

    def __call__(self, inputs: Tensor) -> Tensor:
        """Float32 outputs. The products run at the precision of the inputs."""
        return forward(inputs.to(self.device), self._weights(inputs.dtype), self.activation)

    def _weights(self, dtype: torch.dtype) -> list[Tensor]:
        return [each.to(dtype) for each in self.parameters]

    def infer(self, inputs: Tensor) -> Tensor:
        if not self._frozen or self._frozen[0].dtype != inputs.dtype:
            self._frozen = [each.detach() for each in self._weights(inputs.dtype)]
        return forward(inputs.to(self.device), self._frozen, self.activation).to(inputs.device)

    def optimizer_step(self, loss: Tensor, learning_rate: float) -> None:
        super().optimizer_step(loss, learning_rate)
        self._frozen = []

    def _thaw(self, *_: object) -> None:
        self._frozen = []

    def layers(self) -> list[Layer]:
        """A copy of its weights, which take standardised inputs."""
        arrays = [each.detach().cpu().numpy().copy() for each in self.parameters]
        return list(map(Layer, arrays[::2], arrays[1::2]))

    def set_layers(self, layers: Sequence[Layer]) -> None:
        """Take these weights. An output that they lack keeps its own."""
        arrays = (array for layer in layers for array in layer)
        for parameter, array in zip(self.parameters, arrays, strict=True):
            parameter.detach()[: len(array)].copy_(torch.from_numpy(array))
        self._frozen = []

    def policy(self, scaler: Scaler, temperature: float | None = None) -> Policy:
        layers = scaler.folded_into(self.layers())
        if temperature is not None:
            actions = self.job.variant.num_actions
            layers[-1] = Layer(*(part[:actions] / np.float32(temperature) for part in layers[-1]))
        return Policy(self.job.variant, layers, self.activation, encoder=self.job.config.encoder)

    def adopt(self, policy: Policy, scaler: Scaler) -> None:
        self.set_layers(scaler.unfolded_from(policy.layers))


def _initial_layers(widths: Sequence[int], activation: str, seed: int) -> nn.ModuleList:
    """Orthogonal weights, and a last layer so small that play starts uniform."""
    generator = torch.Generator().manual_seed(seed)
    *hidden, last = pairwise(widths)
    shapes = [*((inputs, units * rows_per_unit(activation)) for inputs, units in hidden), last]
    linears = [nn.utils.skip_init(nn.Linear, *shape) for shape in shapes]  # type: ignore[no-untyped-call]
    for linear in linears:
        nn.init.orthogonal_(linear.weight, 0.01 if linear is linears[-1] else 2**0.5, generator)
        nn.init.zeros_(linear.bias)
    return nn.ModuleList(linears)
