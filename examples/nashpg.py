"""Nash policy gradient (NashPG; Yu et al., 2025, arXiv:2510.18183), added from outside.

PPO's loss gains `alpha * KL(policy || reference)`. The weight stays fixed, and every few updates
the reference becomes a copy of the policy. So the pull that steadies self-play keeps moving
towards an equilibrium, and never has to fade. The default settings are our own.

    bunny train dumb_bunny --algo examples.nashpg:NashPG --tune nashpg.alpha=0.1
"""

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from bunny_training import PPO, Job, Metrics, PPOConfig, Transitions, make_network


class NashPGConfig(PPOConfig):
    alpha: float = Field(0.2, ge=0, description="The weight of the pull towards the reference")
    refresh_every: int = Field(10, ge=1, description="Updates between copies to the reference")


class NashPG(PPO):
    hparams: NashPGConfig
    checkpointed = (*PPO.checkpointed, "reference")
    recurrent = False  # the reference would need a memory of its own
    data_parallel = True  # every process makes the same copies

    def __init__(self, job: Job) -> None:
        super().__init__(job)
        self.reference = make_network(job)

    def update(self, number: int, progress: float, rng: np.random.Generator) -> Metrics:
        if number % self.hparams.refresh_every == 0:
            self.reference.copy_from(self.network)
        return super().update(number, progress, rng)

    def penalty(self, batch: Transitions, outputs: Tensor) -> Tensor:
        with torch.no_grad():
            reference = log_policy(self.reference.evaluate(batch), batch.masks)
        ours = log_policy(outputs, batch.masks)
        return self.hparams.alpha * batch.mean((ours.exp() * (ours - reference)).sum(1))


def log_policy(outputs: Tensor, masks: Tensor) -> Tensor:
    """The log probability of every action. The last output is the value."""
    return outputs[:, :-1].masked_fill(masks == 0, -1e9).log_softmax(1)
