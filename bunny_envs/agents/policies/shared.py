"""One perceptron for every table size of a game. A table's `Policy` is a slice of it.

Its inputs are the view's fields at their largest, and then a flag for each table size up to the
one in play. Its outputs are all the action codes, and then the value.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic

from bunny_envs._support.settings import Settings
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents.policies.policy import (
    MAX_BYTES,
    SHARED_FORMAT,
    Layer,
    Policy,
    check_header,
    fits,
    layers_in,
)
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.layout import MAX_VIEW
from bunny_envs.runtime.state.variant import Variant


class SharedLayout(Settings):
    """Which of the network's inputs and outputs each table size uses."""

    fields: dict[str, tuple[Annotated[int, pydantic.Field(ge=1, le=MAX_VIEW)], ...]]
    codes: tuple[int, ...]
    tables: dict[int, str]  # the `layout_key` of each number of players

    @classmethod
    def covering(cls, variants: Sequence[Variant]) -> "SharedLayout":
        shapes: dict[str, tuple[int, ...]] = {}
        for one in (one for variant in variants for one in variant.view.fields):
            shapes[one.name] = tuple(map(max, one.shape, shapes.get(one.name, one.shape)))
        return cls(
            fields=shapes,
            codes=tuple(sorted({code for variant in variants for code in variant.codes})),
            tables={variant.players: variant.layout_key for variant in variants},
        )

    @property
    def observed(self) -> int:
        """How many inputs come before the flags."""
        return sum(map(math.prod, self.fields.values()))

    def columns(self, variant: Variant) -> np.ndarray:
        """The input for each number in this table's flat observation."""
        places, start = {}, 0
        for name, shape in self.fields.items():
            places[name] = np.arange(start, start := start + math.prod(shape)).reshape(shape)
        used = (places[one.name][tuple(map(slice, one.shape))] for one in variant.view.fields)
        return np.concatenate([np.ravel(part) for part in used])

    def flags(self, variant: Variant) -> np.ndarray:
        """The inputs that are 1 at this table. Tables of like sizes share most of them."""
        return self.observed + np.flatnonzero(np.array([*self.tables]) <= variant.players)

    def rows(self, variant: Variant) -> np.ndarray:
        """The output for each of this table's actions, and for the value."""
        return np.array([*map(self.codes.index, variant.codes), len(self.codes)])


@dataclass(frozen=True)
class SharedNetwork:
    """The layers take standardised inputs: an observation times `scales`, plus `shifts`."""

    layout: SharedLayout
    layers: Sequence[Layer]
    scales: Mapping[int, np.ndarray]  # by the number of players
    shifts: Mapping[int, np.ndarray]

    def policy_for(
        self, variant: Variant, training: Mapping[str, Any] | None = None
    ) -> "SharedPolicy":
        """Its policy at one of its tables."""
        (weight, bias), *middle, last = self.layers
        used = weight[:, self.layout.columns(variant)]
        bias = bias + weight[:, self.layout.flags(variant)].sum(axis=1)
        scale, shift = self.scales[variant.players], self.shifts[variant.players]
        first = Layer(np.ascontiguousarray(used * scale), bias + used @ shift)
        rows = self.layout.rows(variant)
        layers = [first, *middle, Layer(last.weight[rows], last.bias[rows])]
        return SharedPolicy(variant, layers, training=training or {}, network=self)


@dataclass(frozen=True)
class SharedPolicy(Policy):
    """A `Policy` whose file holds the whole network, and so plays every table size."""

    network: SharedNetwork = field(kw_only=True, repr=False)

    def save(self, path: str | Path) -> None:
        network, variant = self.network, self.variant
        whole, own = network.policy_for(variant).arrays(), self.arrays()
        if own.keys() != whole.keys() or not all(np.array_equal(own[k], whole[k]) for k in own):
            return super().save(path)  # its layers were changed, for this table alone
        about = {**variant.spec(), "shared": network.layout.model_dump(), "training": self.training}
        arrays = Policy(variant, network.layers).arrays()
        for players in network.layout.tables:
            arrays[f"scales.{players}"] = network.scales[players]
            arrays[f"shifts.{players}"] = network.shifts[players]
        return write_tensors(Path(path), SHARED_FORMAT, about, arrays)


def load_shared(file: Path, variant: Variant, other_cards: bool) -> SharedPolicy:
    about, arrays = read_tensors(file, SHARED_FORMAT, MAX_BYTES)
    damaged = InputError(f"{file} is damaged: it holds no usable network.")
    try:
        layout = SharedLayout.model_validate(about.get("shared"))
    except pydantic.ValidationError:
        raise damaged from None
    if variant.players in layout.tables and isinstance(about.get("options"), dict):
        about["options"]["num_players"] = variant.players
    check_header(about | {"layout": layout.tables.get(variant.players)}, file, variant, other_cards)
    try:
        layers = layers_in(arrays)
        if layers[0].weight.shape[1] != layout.observed + len(layout.tables):
            raise ValueError
        scales, shifts = (
            {players: arrays[f"{part}.{players}"].astype(np.float32) for players in layout.tables}
            for part in ("scales", "shifts")
        )
        policy = SharedNetwork(layout, layers, scales, shifts).policy_for(
            variant, about.get("training")
        )
    except (LookupError, ValueError):
        raise damaged from None
    if not fits(policy.layers, variant):
        raise damaged
    return policy
