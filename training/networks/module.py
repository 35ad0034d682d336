"""Training the GRU or a user's own network."""

from typing import Any

import torch
from torch import Tensor

from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.agents.policies.saved import GRU_NAME
from bunny_envs.errors import InputError

from ..job import Job
from ..rollout import ActorInput, Scaler, Transitions
from ..rollout.buffer import Sequences
from .base import Network
from .trial import check_copy, trial_outputs


class ModuleNetwork(Network):
    """It plays in evaluation mode, and learns in training mode."""

    def __init__(self, job: Job, seed_offset: int = 0, has_values: bool = True) -> None:
        self._checked, self._has_values = job.build_module(seed_offset), has_values
        super().__init__(job, self._checked.module)

    def __call__(self, inputs: Tensor) -> Tensor:
        self._set_mode(training=True)
        given = inputs.to(self.device), self._no_memory(inputs)
        outputs, _, self.extras = self._checked.with_extras(*given)
        return outputs

    def infer(self, inputs: Tensor) -> Tensor:
        return self._play(inputs, self._no_memory(inputs))[0]

    def act(self, step: ActorInput) -> tuple[Tensor, Tensor | None]:
        return self._play(step.inputs, step.memory)

    def evaluate(self, batch: Transitions) -> Tensor:
        self._set_mode(training=True)
        widths = batch.widths if isinstance(batch, Sequences) else [len(batch)]
        memory, outputs, extras = batch.memory[: widths[0]].to(self.device), [], []
        for inputs in batch.inputs.to(self.device).split(widths):  # type: ignore[no-untyped-call]
            output, memory, extra = self._checked.with_extras(inputs, memory[: len(inputs)])
            outputs.append(output)
            extras.append(extra)
        self.extras = {name: torch.cat([each[name] for each in extras]) for name in extras[0]}
        return torch.cat(outputs)

    def _play(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        self._set_mode(training=False)
        with torch.no_grad():
            outputs, memory = self._checked(inputs.to(self.device), memory.to(self.device))
        return outputs.to(inputs.device), memory.to(inputs.device)

    def _set_mode(self, training: bool) -> None:
        if self.module.training != training:
            self.module.train(training)

    def _no_memory(self, inputs: Tensor) -> Tensor:
        if self._checked.memory_size:
            raise InputError("A network with memory is used through its `act` and `evaluate`.")
        return torch.empty(len(inputs), 0)

    def _clear_gradients(self) -> None:
        """Zeros, so that Adam and the process group also see a parameter that the loss missed."""
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)

    def policy(self, scaler: Scaler, temperature: float | None = None) -> NetworkPolicy:
        if self._checked.takes_fields and ((scaler.scale != 1).any() or scaler.shift.any()):
            raise InputError("A network that takes fields needs the scaler of a plain Collector.")
        config, twin = self.job.config, self._checked.frozen_copy()
        if config.network != GRU_NAME:  # state outside its weights may show only late in a run
            twin.module.to(self.device)
            check_copy(twin, trial_outputs(self._checked))
            twin.module.cpu()
        return NetworkPolicy(
            self.job.variant,
            twin,
            scale=scaler.scale.numpy(),
            shift=scaler.shift.numpy(),
            encoder=config.encoder,
            hidden=config.hidden,
            temperature=temperature or 1.0,
            has_values=self._has_values and temperature is None,
        )

    def adopt(self, policy: Any, scaler: Scaler) -> None:
        self.module.load_state_dict(policy.module.state_dict())
