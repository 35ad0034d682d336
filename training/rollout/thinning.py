"""Learning from the decisions that teach most, without bias.

A policy gradient grows with the advantage, and with how unlikely the move was. Most moves were
all but certain, so a few decisions carry nearly all of it. Each is kept with a chance in proportion
to its size, and then counts for the inverse of that chance.
"""

from collections.abc import Iterator

import numpy as np
import torch

from .buffer import Weighted
from .collector import Rollout

# These floors keep enough of the rest for the value and the entropy to learn from.
_LEAST_ADVANTAGE = 0.3  # in standard deviations
_LEAST_SURPRISE = 0.1
_ROUNDS = 8


def keep_chances(advantages: np.ndarray, log_probs: np.ndarray, share: float) -> np.ndarray:
    """Each decision's chance of being kept. Their mean is close to `share`."""
    sizes = np.abs(advantages) / (advantages.std() + 1e-6) + _LEAST_ADVANTAGE
    chances = sizes * (1 - np.exp(log_probs) + _LEAST_SURPRISE)
    for _ in range(_ROUNDS):  # what the cap at 1 cuts off goes to the others
        chances = np.minimum(chances * (share / chances.mean()), 1)
    return np.asarray(chances)


def thinned_minibatches(
    rollout: Rollout, share: float, count: int, rng: np.random.Generator, device: torch.device
) -> Iterator[Weighted]:
    """`count` minibatches, which together hold about that share of the ready decisions."""
    transitions, ready, _ = rollout
    advantages, log_probs = (
        column.cpu().numpy()[ready]
        for column in (transitions.returns - transitions.values, transitions.log_probs)
    )
    chances = keep_chances(advantages, log_probs, share) if len(ready) else advantages
    kept = rng.permutation(np.flatnonzero(rng.random(len(ready)) < chances))
    # Each copy to a GPU waits for it, so the whole epoch is sent at once.
    rows = torch.from_numpy(ready[kept]).to(transitions.actions.device)
    weights = torch.from_numpy(len(kept) / max(len(ready), 1) / chances[kept]).to(device)
    for part, weight in zip(rows.tensor_split(count), weights.tensor_split(count), strict=True):
        batch = Weighted(**vars(transitions[part].to(device)))
        batch.weights = weight
        yield batch
