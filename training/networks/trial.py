"""Finding out before training whether a user's network can be trained, copied and saved."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from bunny_envs._support.generators import global_generators
from bunny_envs.agents.policies.module import CheckedModule, seeded
from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.errors import InputError, users_code

from ..job import Job

_ROWS = 8


def try_network(job: Job) -> list[str]:
    """Take the job's network through a gradient step, a copy, a save and a reload.

    It returns the names of the extra outputs that the network gives while it learns.
    """
    name, network = job.config.network, job.build_module()
    with users_code(f"Trying the network {name}"), global_generators(0):
        optimizer = torch.optim.Adam([x for x in network.module.parameters() if x.requires_grad])
        _learn(network, optimizer, _ROWS)
        unscaled = np.ones(job.inputs, np.float32), np.zeros(job.inputs, np.float32)
        policy = NetworkPolicy(job.variant, network.frozen_copy(), *unscaled, job.config.encoder)
        with tempfile.TemporaryDirectory(prefix="bunny-") as folder:
            replace(policy, hidden=job.config.hidden).save(file := Path(folder, "trial"))
            reloaded = load_policy(file, job.variant, job.factory)
        trained = trial_outputs(network)
        # No copy may follow this step. Sequences of decisions thin out, down to a single one.
        _learn(network, optimizer, 1 if network.memory_size else _ROWS)
        for twin in (policy.network, reloaded.network):
            check_copy(twin, trained)
        if _all_outputs(twin, _ROWS).requires_grad:
            raise InputError(
                f"The network {name} uses layers that are not among its parameters, so they would "
                "be neither trained nor saved. Keep them in attributes or in an nn.ModuleList."
            )
        return list(network.with_extras(*_trial_inputs(network, _ROWS))[2])


def check_copy(twin: CheckedModule, trained: Tensor) -> None:
    """Refuse a copy whose outputs are not the `trial_outputs` of the network that was trained."""
    if not torch.allclose(trial_outputs(twin), trained, 1e-4, 1e-6, equal_nan=True):
        raise InputError(
            f"The network {twin.name} gives other outputs once it is saved and built again. All "
            "that it learns or counts must be in its state_dict, as parameters and buffers."
        )


def trial_outputs(network: CheckedModule, *, training: bool = False) -> Tensor:
    """All that it returns for fixed inputs, on the module's own device."""
    with seeded(0, next(network.module.parameters()).device), torch.no_grad():
        network.module.train(training)
        return _all_outputs(network, _ROWS)


def _all_outputs(network: CheckedModule, rows: int) -> Tensor:
    outputs, memory, extras = network.with_extras(*_trial_inputs(network, rows))
    return torch.cat([each.flatten().float() for each in (outputs, memory, *extras.values())])


def _trial_inputs(network: CheckedModule, rows: int) -> list[Tensor]:
    device, generator = next(network.module.parameters()).device, torch.Generator().manual_seed(0)
    widths = network.inputs, network.memory_size
    return [torch.randn(rows, width, generator=generator).to(device) for width in widths]


def _learn(network: CheckedModule, optimizer: torch.optim.Optimizer, rows: int) -> None:
    network.module.train()
    optimizer.zero_grad()
    torch.autograd.backward((_all_outputs(network, rows).tanh() - 1).square().mean())
    optimizer.step()
