"""A ReLU perceptron that skips its zeros, which are most of an observation and of each layer."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np

from bunny_envs.engine.jit import address_of, driver, nonzero
from bunny_envs.engine.jit.arrays import FloatBlocks, FloatRows
from bunny_envs.engine.records import Array, Int32, Record
from bunny_envs.runtime.state.store import CACHE_LINE

STRIP = 96  # this many sums stay in the vector registers


class _Strip(Record):
    of: Annotated[Array[float], STRIP]


class _StripBits(Record):
    of: Annotated[Array[Int32], STRIP]


@driver
def _apply_layer(inputs: FloatRows, weights: FloatBlocks, relu: bool, out: FloatRows) -> None:
    """`weights` has the axes (strip of outputs, input, output). Its last input is the bias."""
    sums, bias = _Strip.scratch(), weights.shape[1] - 1
    floor: Any = np.float32(0 if relu else -np.inf)
    for row in range(len(inputs)):
        for strip in range(len(weights)):
            for lane in range(STRIP):
                sums.of[lane] = weights[strip, bias, lane]
            for start in range(0, bias, STRIP):
                given = _StripBits.at(address_of(inputs[row, start:]))
                for place in nonzero(given.of, 0, STRIP):
                    value = inputs[row, start + place]
                    for lane in range(STRIP):
                        sums.of[lane] += value * weights[strip, start + place, lane]
            for lane in range(STRIP):
                out[row, strip * STRIP + lane] = max(sums.of[lane], floor)


def padded(width: int) -> int:
    """The least whole number of strips that holds this many numbers, as a width."""
    return width + -width % STRIP


class SparsePerceptron:
    """Layers of `(weight, bias)`, with a ReLU between them."""

    def __init__(self, layers: Sequence[tuple[np.ndarray, np.ndarray]]) -> None:
        self._layers = [_in_strips(weight, bias) for weight, bias in layers]

    def __call__(self, inputs: np.ndarray) -> np.ndarray:
        """The outputs for rows of inputs. Both are `padded` with zeros."""
        if inputs.shape[1] != self._layers[0].shape[1] - 1:
            raise ValueError(f"Inputs of shape {inputs.shape} do not fit this perceptron")
        for weights in self._layers:
            out = np.empty((len(inputs), len(weights) * STRIP), np.float32)
            _apply_layer(inputs, weights, weights is not self._layers[-1], out)
            inputs = out
        return inputs


def _in_strips(weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    outputs, inputs = weight.shape
    whole = np.zeros((padded(inputs) + 1, padded(outputs)), np.float32)
    whole[:inputs, :outputs], whole[-1, :outputs] = weight.T, bias
    room = np.empty(whole.nbytes + CACHE_LINE, np.uint8)
    aligned = room[-address_of(room) % CACHE_LINE :][: whole.nbytes].view(np.float32)
    strips = aligned.reshape(-1, len(whole), STRIP)
    strips[:] = whole.reshape(len(whole), -1, STRIP).swapaxes(0, 1)
    return strips
