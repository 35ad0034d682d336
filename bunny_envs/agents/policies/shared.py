"""One perceptron for every table size of a game. A table's `Policy` is a slice of it.

Its inputs are the view's fields at their largest, and then a flag for each table size up to the
one in play. Its outputs are all the action codes, and then the value.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.settings import Settings
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents.policies.header import MAX_BYTES, check_header
from bunny_envs.agents.policies.layers import Layer, arrays_of, layers_in
from bunny_envs.runtime.state.layout import MAX_VIEW
from bunny_envs.runtime.state.variant import Variant

SHARED_FORMAT = FileFormat("shared-policy", 2)  # version 1 names no activation, and means relu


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
    activation: str = "relu"

    def layers_at(self, variant: Variant) -> list[Layer]:
        """The layers that play one of its tables, from raw observations."""
        (weight, bias), *middle, last = self.layers
        used = weight[:, self.layout.columns(variant)]
        bias = bias + weight[:, self.layout.flags(variant)].sum(axis=1)
        scale, shift = self.scales[variant.players], self.shifts[variant.players]
        first = Layer(np.ascontiguousarray(used * scale), bias + used @ shift)
        rows = self.layout.rows(variant)
        return [first, *middle, Layer(last.weight[rows], last.bias[rows])]

    def gives(self, layers: Sequence[Layer], variant: Variant) -> bool:
        """Whether these are its layers at this table."""
        ours, theirs = arrays_of(self.layers_at(variant)), arrays_of(layers)
        return ours.keys() == theirs.keys() and all(
            np.array_equal(ours[k], theirs[k]) for k in ours
        )

    def save(self, file: Path, variant: Variant, training: Mapping[str, Any]) -> None:
        """Write the network, with the game and options of one of its tables."""
        about = {"shared": self.layout.model_dump(), "activation": self.activation}
        arrays = arrays_of(self.layers)
        for players in self.layout.tables:
            arrays[f"scales.{players}"] = self.scales[players]
            arrays[f"shifts.{players}"] = self.shifts[players]
        write_tensors(file, SHARED_FORMAT, variant.spec() | about | {"training": training}, arrays)

    @classmethod
    def load(
        cls, file: Path, variant: Variant, other_cards: bool
    ) -> tuple["SharedNetwork", dict[str, Any]]:
        """The network in a file, and how it was trained, if it plays this table."""
        about, arrays = read_tensors(file, SHARED_FORMAT, MAX_BYTES)
        layout = SharedLayout.model_validate(about.get("shared"))
        if variant.players in layout.tables and isinstance(about.get("options"), dict):
            about["options"]["num_players"] = variant.players
        about["layout"] = layout.tables.get(variant.players)
        check_header(about, file, variant, other_cards)
        layers = layers_in(arrays)
        if layers[0].weight.shape[1] != layout.observed + len(layout.tables):
            raise ValueError("its first layer does not fit its layout")
        scales, shifts = (
            {players: arrays[f"{part}.{players}"].astype(np.float32) for players in layout.tables}
            for part in ("scales", "shifts")
        )
        network = cls(layout, layers, scales, shifts, about.get("activation", "relu"))
        return network, about.get("training") or {}
