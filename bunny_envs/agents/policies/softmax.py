"""Legal actions and their probabilities, from arrays of logits."""

import numpy as np

from bunny_envs.engine.jit import driver
from bunny_envs.engine.jit.arrays import FloatRows, Floats, Ints, Masks
from bunny_envs.engine.rng import Rng, random_unit, seed_rng
from bunny_envs.runtime.sampling import Softmax, sample_action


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
