"""The softmax over legal actions, and a draw from it. Few are legal, so it visits only those."""

import math
from typing import Annotated

import numpy as np

from bunny_envs.engine.jit import kernel
from bunny_envs.engine.jit.arrays import Floats, Mask
from bunny_envs.engine.play import MAX_CODES
from bunny_envs.engine.records import Array, Record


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
