"""A perceptron's layers as NumPy arrays: their outputs, and their names in a weights file."""

from collections.abc import Mapping, Sequence
from itertools import count, takewhile
from typing import Any, NamedTuple

import numpy as np

GATED = "gated"
ACTIVATIONS = ("relu", "tanh", GATED)
NORM_EPSILON = 1e-5


class Layer(NamedTuple):
    weight: np.ndarray  # (outputs, inputs)
    bias: np.ndarray


def rows_per_unit(activation: str) -> int:
    """How many rows of a hidden layer's weights feed one unit: a gated unit multiplies two."""
    return 2 if activation == GATED else 1


def hidden_widths(layers: Sequence[Layer]) -> tuple[int, ...]:
    """The number of units in each hidden layer."""
    return tuple(layer.weight.shape[1] for layer in layers[1:])


def outputs_of(layers: Sequence[Layer], activation: str, values: np.ndarray) -> np.ndarray:
    """The last layer's outputs, for one input or a batch.

    A gated layer splits its sums into halves `a` and `b`, and gives `layer_norm(relu(a) * b)`.
    If the hidden layer before it has the same width, it adds that layer's output too.
    """
    for depth, layer in enumerate(layers[:-1]):
        sums = _sums(layer, values)
        if activation == GATED:
            units = _gated(sums)
            values = np.add(units, values, out=units) if skips(depth, units, values) else units
        else:
            values = np.maximum(sums, 0) if activation == "relu" else np.tanh(sums)
    return _sums(layers[-1], values)


def skips(depth: int, units: Any, inputs: Any) -> bool:
    """Whether the gated layer at this depth adds its inputs to its units."""
    return bool(depth and units.shape == inputs.shape)


def _sums(layer: Layer, values: np.ndarray) -> np.ndarray:
    sums: np.ndarray = values @ layer.weight.T
    sums += layer.bias
    return sums


def _gated(sums: np.ndarray) -> np.ndarray:
    width = sums.shape[-1] // 2
    units: np.ndarray = np.maximum(sums[..., :width], 0)
    units *= sums[..., width:]
    units -= units.mean(-1, keepdims=True)
    units *= ((np.vecdot(units, units) / width + NORM_EPSILON) ** -0.5)[..., None]
    return units


def arrays_of(layers: Sequence[Layer]) -> dict[str, np.ndarray]:
    """The layers' arrays, by their names in a weights file."""
    return {
        f"layers.{depth}.{part}": array
        for depth, layer in enumerate(layers)
        for part, array in layer._asdict().items()
    }


def layers_in(arrays: Mapping[str, np.ndarray]) -> list[Layer]:
    """The inverse of `arrays_of`."""
    names = ((f"layers.{depth}.weight", f"layers.{depth}.bias") for depth in count())
    return [
        Layer(arrays[weight].astype(np.float32), arrays[bias].astype(np.float32))
        for weight, bias in takewhile(lambda pair: all(name in arrays for name in pair), names)
    ]


def leads_to(layers: Sequence[Layer], activation: str, inputs: int) -> int | None:
    """How many outputs the layers give for that many inputs. None if any is unfit or not finite."""
    for depth, (weight, bias) in enumerate(layers):
        rows = rows_per_unit(activation) if depth < len(layers) - 1 else 1
        if bias.ndim != 1 or weight.shape != (len(bias), inputs) or not len(bias):
            return None
        if len(bias) % rows or not (np.isfinite(weight).all() and np.isfinite(bias).all()):
            return None
        inputs = len(bias) // rows
    return inputs if layers and activation in ACTIVATIONS else None
