"""The softmax over legal actions, and a draw from it. Few are legal, so it visits only those."""

import math
from typing import Annotated

import numpy as np

from bunny_envs.engine.jit import driver, kernel
from bunny_envs.engine.jit.arrays import FloatRows, Floats, Ints, Mask, Masks
from bunny_envs.engine.play import MAX_CODES
from bunny_envs.engine.records import Array, Record
from bunny_envs.engine.rng import Rng, random_unit, seed_rng


class Softmax(Record):
    """The probability of each legal action."""

    count: int
    log_total: float  # an action's log probability is its logit less this
    actions: Annotated[Array[int], MAX_CODES + 1]
    probs: Annotated[Array[float], MAX_CODES]


@kernel
def list_legal(softmax: Softmax, mask: Mask) -> None:
    count = 0
    for action in range(len(mask)):
        softmax.actions[count] = action
        count += mask[action] != 0
    softmax.count = count


@kernel
def fill_softmax(softmax: Softmax, logits: Floats, mask: Mask) -> None:
    list_legal(softmax, mask)
    count = softmax.count
    highest, total = np.float32(-np.inf), np.float32(0)
    for place in range(count):
        highest = max(highest, logits[softmax.actions[place]])
    for place in range(count):
        softmax.probs[place] = math.exp(logits[softmax.actions[place]] - highest)
        total += softmax.probs[place]
    for place in range(count):
        softmax.probs[place] /= float(total)
    softmax.log_total = float(highest) + math.log(total)


@kernel
def sample_action(softmax: Softmax, logits: Floats, mask: Mask, draw: float) -> int:
    """The legal action at which the running sum of probabilities passes a uniform `draw`."""
    fill_softmax(softmax, logits, mask)
    place = 0
    while place < softmax.count - 1 and draw >= softmax.probs[place]:
        draw -= softmax.probs[place]
        place += 1
    return softmax.actions[place]


@driver
def _sample(
    logits: FloatRows, masks: Masks, seed: int, call: int, actions: Ints, log_probs: Floats
) -> None:
    rng, softmax = Rng.new(), Softmax.scratch()
    seed_rng(rng, seed, call)
    for row in range(len(logits)):
        actions[row] = sample_action(softmax, logits[row], masks[row], random_unit(rng))
        log_probs[row] = logits[row, actions[row]] - softmax.log_total


def sample(
    logits: np.ndarray, masks: np.ndarray, seed: int, call: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """A legal action for each row, and its log probability. `seed` and `call` fix the draws.

    Columns of `logits` past the last action are ignored.
    """
    if len(logits) != len(masks) or logits.shape[1] < masks.shape[1]:
        raise ValueError(f"Logits of shape {logits.shape} do not fit masks of {masks.shape}")
    actions, log_probs = np.empty(len(logits), np.int64), np.empty(len(logits), np.float32)
    _sample(np.ascontiguousarray(logits, np.float32), masks, seed, call, actions, log_probs)
    return actions, log_probs


def masked_softmax(logits: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """The probability of every action; zero for illegal ones."""
    legal = np.where(masks, logits.astype(np.float64), -np.inf)
    weights = np.exp(legal - legal.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))
