"""The perceptron that algorithms train by default, and its export to NumPy."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from bunny_envs.agents.policies.policy import Layer, Policy

from ..job import Job
from ..rollout import Scaler
from .base import Network

# For bfloat16, oneDNN compiles a kernel for each new shape. So batches are padded to few shapes.
_ROW_STEP = 32


class Perceptron(Network):
    """A ReLU perceptron of the run's `hidden` widths, with any number of inputs and outputs."""

    def __init__(self, job: Job, inputs: int, outputs: int, seed_offset: int = 0) -> None:
        widths = [inputs, *job.config.hidden, outputs]
        super().__init__(job, _initial_layers(widths, job.config.seed + seed_offset))
        self._frozen: list[Tensor] = []  # the parameters at the inputs' precision, till they change

    def __call__(self, inputs: Tensor) -> Tensor:
        """Float32 outputs. The products run at the precision of the inputs."""
        return forward(inputs.to(self.device), [each.to(inputs.dtype) for each in self.parameters])

    def infer(self, inputs: Tensor) -> Tensor:
        if not self._frozen or self._frozen[0].dtype != inputs.dtype:
            self._frozen = [each.detach().to(inputs.dtype) for each in self.parameters]
        return forward(inputs.to(self.device), self._frozen).to(inputs.device)

    def optimizer_step(self, loss: Tensor, learning_rate: float) -> None:
        super().optimizer_step(loss, learning_rate)
        self._frozen = []

    def copy_from(self, other: Network) -> None:
        super().copy_from(other)
        self._frozen = []

    def policy(self, scaler: Scaler, temperature: float | None = None) -> Policy:
        arrays = [each.detach().cpu().numpy().copy() for each in self.parameters]
        layers = scaler.folded_into(list(map(Layer, arrays[::2], arrays[1::2])))
        if temperature is not None:
            actions = self.job.variant.num_actions
            layers[-1] = Layer(*(part[:actions] / np.float32(temperature) for part in layers[-1]))
        return Policy(self.job.variant, layers, encoder=self.job.config.encoder)

    def adopt(self, policy: Policy, scaler: Scaler) -> None:
        """An output that the policy lacks keeps its own weights."""
        (weight, bias), *rest = policy.layers
        weight = weight / scaler.scale.numpy()
        first = Layer(weight, bias - weight @ scaler.shift.numpy())
        arrays = (array for layer in (first, *rest) for array in layer)
        for parameter, array in zip(self.parameters, arrays, strict=True):
            parameter.detach()[: len(array)].copy_(torch.from_numpy(array))
        self._frozen = []

    def load_state_dict(self, state: Mapping[str, Tensor]) -> None:
        super().load_state_dict(state)
        self._frozen = []


def forward(values: Tensor, parameters: Sequence[Tensor]) -> Tensor:
    rows = len(values)
    if values.is_cpu and values.dtype == torch.bfloat16 and values.ndim == 2 and rows % _ROW_STEP:
        return forward(nn.functional.pad(values, (0, 0, 0, -rows % _ROW_STEP)), parameters)[:rows]
    for depth in range(0, len(parameters), 2):
        weight, bias = parameters[depth : depth + 2]
        values = nn.functional.linear(values.relu_() if depth else values, weight, bias)
    return values.float()


def _initial_layers(widths: Sequence[int], seed: int) -> nn.ModuleList:
    """Orthogonal weights, and a last layer so small that play starts uniform."""
    generator = torch.Generator().manual_seed(seed)
    linears = [nn.Linear(inputs, outputs) for inputs, outputs in pairwise(widths)]
    for linear in linears:
        nn.init.orthogonal_(linear.weight, 0.01 if linear is linears[-1] else 2**0.5, generator)
        nn.init.zeros_(linear.bias)
    return nn.ModuleList(linears)
