"""Playing from PyTorch tensors: sampling legal actions, and policies on a device."""

from collections.abc import Callable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from bunny_envs.agents.policies.layers import GATED, NORM_EPSILON, Layer, skips
from bunny_envs.engine.jit.arrays import FloatRows, Floats, Ints, Masks
from bunny_envs.engine.rng import Rng, random_unit, seed_rng, skip_draws
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.runtime import sampling
from bunny_envs.runtime.device.parallel import parallel
from bunny_envs.runtime.device.states import DeviceStates

# For bfloat16, oneDNN compiles a kernel for each new shape. So batches are padded to few shapes.
_ROW_STEP = 32
_GPU_WIDTH_STEP = 8  # a GPU's fast products need rows of bfloat16 that start on 16 bytes


def parameters_of(layers: Sequence[Layer], device: torch.device) -> list[Tensor]:
    """A copy of each layer's weight and bias in turn, as `forward` takes them."""
    return [torch.tensor(x, dtype=torch.float32, device=device) for each in layers for x in each]


def forward(values: Tensor, parameters: Sequence[Tensor], activation: str) -> Tensor:
    """What `layers.outputs_of` gives, as float32. Products run at the precision of `values`."""
    rows, halved = len(values), values.dtype == torch.bfloat16
    if halved and values.is_cpu and values.ndim == 2 and rows % _ROW_STEP:
        padded = nn.functional.pad(values, (0, 0, 0, -rows % _ROW_STEP))
        return forward(padded, parameters, activation)[:rows]
    linear = _aligned_linear if halved and values.is_cuda else nn.functional.linear
    for depth in range(0, len(parameters) - 2, 2):
        sums = linear(values, *parameters[depth : depth + 2])
        if activation == GATED:
            gates, gated = sums.chunk(2, -1)
            units = nn.functional.layer_norm(
                gates.relu() * gated, gated.shape[-1:], eps=NORM_EPSILON
            )
            values = units + values if skips(depth, units, values) else units
        else:
            values = sums.relu_() if activation == "relu" else sums.tanh()
    return linear(values, *parameters[-2:]).float()


def _aligned_linear(values: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    outputs, inputs = weight.shape
    below, beside = -outputs % _GPU_WIDTH_STEP, -inputs % _GPU_WIDTH_STEP
    if not (below or beside):
        return nn.functional.linear(values, weight, bias)
    values = nn.functional.pad(values, (0, beside)) if beside else values
    bias = nn.functional.pad(bias, (0, below)) if below else bias
    weight = nn.functional.pad(weight, (0, beside, 0, below))
    return nn.functional.linear(values, weight, bias)[..., :outputs]


def sample(outputs: Tensor, masks: Tensor, seed: int, call: int = 0) -> tuple[Tensor, Tensor]:
    """Actions that `masks` allow, and their log probabilities. `seed` and `call` fix the draws.

    The logits are the first columns of `outputs`; any further ones are ignored.
    """
    outputs = outputs.detach()
    if outputs.device.type != "cuda":
        found = sampling.sample(outputs.cpu().numpy(), masks.cpu().numpy(), seed, call)
        actions, log_probs = (torch.from_numpy(each).to(masks.device) for each in found)
        return actions, log_probs
    return pick(outputs, masks, outputs.new_empty(0, dtype=torch.float32), seed, call)


def pick(
    outputs: Tensor, masks: Tensor, draws: Tensor, seed: int = 0, call: int = 0
) -> tuple[Tensor, Tensor]:
    """`sample_action` for a GPU. If `draws` is empty, it makes those that the CPU would."""
    logs = masked_log_softmax(outputs.float(), masks)
    actions = masks.new_empty(len(masks), dtype=torch.int64)
    _pick(len(masks), logs.exp().contiguous(), masks.contiguous(), draws, seed, call, actions)
    return actions, logs.gather(1, actions[:, None])[:, 0]


def masked_log_softmax(outputs: Tensor, masks: Tensor) -> Tensor:
    """The log probability of every action; hugely negative for an illegal one."""
    return outputs[:, : masks.shape[1]].masked_fill(masks == 0, -1e9).log_softmax(1)


@parallel()
def _pick(
    start: int,
    stop: int,
    probs: FloatRows,
    masks: Masks,
    draws: Floats,
    seed: int,
    call: int,
    out: Ints,
) -> None:
    """Whatever the probabilities, the action is legal."""
    rng = Rng.new()
    for row in range(start, stop):
        seed_rng(rng, seed, call)
        skip_draws(rng, row)
        chosen, rest = 0, draws[row] if len(draws) else random_unit(rng)
        for action in range(masks.shape[1]):
            if masks[row, action] and rest >= 0:
                chosen = action
                rest -= probs[row, action]
        out[row] = chosen


class DevicePolicy:
    """A copy of a `Policy` or a `NetworkPolicy` on a device, with its memory of the games there."""

    def __init__(self, policy: Any, device: torch.device) -> None:
        self.policy, self.device = policy, device
        self._serials = self._memory = torch.empty(0)
        self._network: Callable[..., tuple[Tensor, Tensor]] = policy.on_device(device)

    def memories(self, states: DeviceStates) -> Tensor:
        """Its live memory of these games, of shape (games, players, memory_size)."""
        if len(self._serials) != len(states):
            shape = (len(states), states.variant.players, self.policy.memory_size)
            self._memory = torch.zeros(shape, device=self.device)
        else:
            self._memory.masked_fill_((self._serials != states.serials)[:, None, None], 0)
        self._serials = states.serials.clone()
        return self._memory

    @torch.no_grad()
    def outputs(self, states: DeviceStates, rows: Tensor) -> Tensor:
        """The movers' logits come first. It remembers these decisions."""
        policy = self.policy
        values = states.observe(encoder_for(states.variant, policy.encoder), rows)
        if not getattr(policy, "memory_size", 0):
            return self._network(values, values[:, :0])[0]
        memory, places = self.memories(states), (rows, states.movers[rows].long())
        outputs, memory[places] = self._network(values, memory[places])
        return outputs


_copies: WeakKeyDictionary[Any, DevicePolicy] = WeakKeyDictionary()


def policy_on(agent: Any, device: torch.device) -> DevicePolicy:
    """It is kept outside the agent, which can then still be copied, or sent to another machine."""
    copy = _copies.get(agent)
    if not (copy and copy.policy is agent.policy and copy.device == device):
        copy = _copies[agent] = DevicePolicy(agent.policy, device)
    return copy
