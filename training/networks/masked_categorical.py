"""A categorical distribution over the legal actions: log probabilities and entropy.

On a CPU, tensor operations over every action would cost half as much as the network. The
compiled form visits only the legal ones.
"""

import math
from typing import Any

import torch
from torch import Tensor

from bunny_envs.agents.policies.tensors import masked_log_softmax
from bunny_envs.engine.jit import clear, driver
from bunny_envs.engine.jit.arrays import FloatRows, Floats, Ints, Masks
from bunny_envs.engine.play import MAX_CODES
from bunny_envs.errors import InputError
from bunny_envs.runtime.sampling import Softmax, fill_softmax, list_legal
from bunny_envs.runtime.state.arguments import all_below


def log_prob_and_entropy(outputs: Tensor, masks: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """The log probability of each of `actions`, and the entropy over what `masks` allow.

    The logits are the first columns of `outputs`; any further ones are ignored.
    """
    rows, width = len(outputs), masks.shape[-1]
    shaped = outputs.ndim == 2 and (masks.shape, actions.shape) == ((rows, width), (rows,))
    if not shaped or width > min(outputs.shape[1], MAX_CODES):
        shapes = [tuple(each.shape) for each in (outputs, masks, actions)]
        raise InputError(f"Outputs, masks and actions of the shapes {shapes} do not fit together.")
    if outputs.device.type != "cpu":
        return dense_form(outputs, masks, actions)
    actions = actions.long()
    if not all_below(actions.numpy(), width):  # compiled code indexes by them
        raise InputError(f"Actions must be numbers from 0 to {width - 1}.")
    return _SparseCategorical.apply(outputs.contiguous(), masks, actions)  # type: ignore[no-any-return, no-untyped-call]


def dense_form(outputs: Tensor, masks: Tensor, actions: Tensor) -> tuple[Tensor, Tensor]:
    """Log probabilities and entropies in plain tensor operations, as for `log_prob_and_entropy`."""
    logs = masked_log_softmax(outputs, masks)
    return logs.gather(1, actions[:, None])[:, 0], -(logs.exp() * logs).sum(1)


class _SparseCategorical(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, outputs: Tensor, masks: Tensor, actions: Tensor) -> Any:
        log_probs, entropies, log_totals = (torch.empty(len(outputs)) for _ in range(3))
        arguments = (outputs.detach(), masks, actions, log_probs, entropies, log_totals)
        _forward(*(tensor.numpy() for tensor in arguments))
        context.save_for_backward(outputs, masks, actions, entropies, log_totals)
        return log_probs, entropies

    @staticmethod
    def backward(context: Any, *grads: Tensor) -> Any:
        gradient = torch.empty_like(context.saved_tensors[0])
        arguments = (*context.saved_tensors, *grads, gradient)
        _backward(*(tensor.detach().contiguous().numpy() for tensor in arguments))
        return gradient, None, None


@driver
def _forward(
    logits: FloatRows,
    masks: Masks,
    actions: Ints,
    log_probs: Floats,
    entropies: Floats,
    log_totals: Floats,
) -> None:
    softmax = Softmax.scratch()
    for row in range(len(logits)):
        fill_softmax(softmax, logits[row], masks[row])
        log_totals[row] = entropy = softmax.log_total
        for place in range(softmax.count):
            entropy -= softmax.probs[place] * logits[row, softmax.actions[place]]
        entropies[row] = entropy
        log_probs[row] = logits[row, actions[row]] - softmax.log_total


@driver
def _backward(
    logits: FloatRows,
    masks: Masks,
    actions: Ints,
    entropies: Floats,
    log_totals: Floats,
    log_prob_grads: Floats,
    entropy_grads: Floats,
    gradient: FloatRows,
) -> None:
    softmax = Softmax.scratch()
    clear(gradient)
    for row in range(len(logits)):
        list_legal(softmax, masks[row])
        for place in range(softmax.count):
            action = softmax.actions[place]
            log_prob = logits[row, action] - log_totals[row]
            scale = log_prob_grads[row] + entropy_grads[row] * (log_prob + entropies[row])
            gradient[row, action] = -math.exp(log_prob) * scale
        gradient[row, actions[row]] += log_prob_grads[row]
