"""A perceptron that serves every table size of a game, and each table's slice of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.agents.policies.policy import Policy
from bunny_envs.agents.policies.shared import SharedLayout, SharedNetwork
from bunny_envs.runtime.state.variant import Variant

from ..job import Job
from ..rollout import Scaler, fit_scalers
from .mlp import Perceptron


class SharedPerceptron(Perceptron):
    """It starts from `job.start` if there is one, and then keeps that policy's scalers."""

    def __init__(self, job: Job, variants: Mapping[int, Variant]) -> None:
        self.layout = layout = SharedLayout.covering([*variants.values()])
        super().__init__(job, layout.observed + len(layout.tables), len(layout.codes) + 1)
        if start := getattr(job.start, "shared", None):
            self.set_layers(start.layers)
            self.scalers = {
                n: Scaler(torch.tensor(start.scales[n]), torch.tensor(start.shifts[n]))
                for n in variants
            }
        else:
            self.scalers = _common_scalers(layout, variants)

    def export(self) -> SharedNetwork:
        return SharedNetwork(
            self.layout,
            self.layers(),
            {players: scaler.scale.numpy() for players, scaler in self.scalers.items()},
            {players: scaler.shift.numpy() for players, scaler in self.scalers.items()},
            self.activation,
        )


class TableSlice(Perceptron):
    """The shared network as one table's algorithm sees it. Call `refresh` once others change it."""

    def __init__(self, job: Job, whole: SharedPerceptron) -> None:
        self.job, self.device, self.whole = job, job.device, whole
        self.activation = whole.activation
        self._columns, self._flags, self._rows = (
            torch.from_numpy(places(job.variant)).to(job.device)
            for places in (whole.layout.columns, whole.layout.flags, whole.layout.rows)
        )
        self.refresh()

    def refresh(self) -> None:
        self._frozen = []

    def _weights(self, dtype: torch.dtype) -> list[Tensor]:
        weight, bias, *middle, last_weight, last_bias = self.whole.parameters
        first = weight.index_select(1, self._columns), bias + weight[:, self._flags].sum(1)
        last = (each.index_select(0, self._rows) for each in (last_weight, last_bias))
        return [each.to(dtype) for each in (*first, *middle, *last)]

    def optimizer_step(self, loss: Tensor, learning_rate: float) -> None:
        self.whole.optimizer_step(loss, learning_rate)

    def policy(self, scaler: Scaler, temperature: float | None = None) -> Policy:
        return Policy.slice_of(self.whole.export(), self.job.variant)

    def adopt(self, policy: Any, scaler: Scaler) -> None:
        """The whole network has done so."""


def _common_scalers(layout: SharedLayout, variants: Mapping[int, Variant]) -> dict[int, Scaler]:
    """Each table's inputs are centred, and one card or point is the same step at every table."""
    own = {players: fit_scalers(variant, False)[0] for players, variant in variants.items()}
    logs = np.full((len(variants), layout.observed), np.nan)
    for row, (players, variant) in zip(logs, variants.items(), strict=True):
        row[layout.columns(variant)] = np.log(own[players].scale.numpy() / variant.view.highs)
    # The largest step, since small tables need the resolution that large ones can spare.
    steps = np.exp(np.nanmax(logs, axis=0))
    scalers = {}
    for players, (scale, shift) in own.items():
        variant = variants[players]
        common = torch.tensor(steps[layout.columns(variant)] * variant.view.highs).float()
        scalers[players] = Scaler(common, shift / scale * common)
    return scalers
