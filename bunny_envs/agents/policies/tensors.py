"""Playing from PyTorch tensors: sampling legal actions, and policies on a device."""

from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from bunny_envs.agents.policies import softmax
from bunny_envs.agents.policies.policy import Policy, PolicyAgent
from bunny_envs.engine.jit.arrays import FloatRows, Ints, Masks
from bunny_envs.engine.rng import Rng, random_unit, seed_rng, skip_draws
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.runtime.device.parallel import parallel
from bunny_envs.runtime.device.states import DeviceStates


def sample(outputs: Tensor, masks: Tensor, seed: int, call: int = 0) -> tuple[Tensor, Tensor]:
    """A legal action for each row, and its log probability. `seed` and `call` fix the draws.

    The logits are the first columns of `outputs`; any further ones are ignored.
    """
    outputs = outputs.detach()
    if outputs.device.type != "cuda":
        found = softmax.sample(outputs.cpu().numpy(), masks.cpu().numpy(), seed, call)
        actions, log_probs = (torch.from_numpy(each).to(masks.device) for each in found)
        return actions, log_probs
    logs = masked_log_softmax(outputs.float(), masks)
    actions = masks.new_empty(len(masks), dtype=torch.int64)
    _pick(len(masks), logs.exp().contiguous(), masks.contiguous(), seed, call, actions)
    return actions, logs.gather(1, actions[:, None])[:, 0]


def masked_log_softmax(outputs: Tensor, masks: Tensor) -> Tensor:
    """The log probability of every action; hugely negative for an illegal one."""
    return outputs[:, : masks.shape[1]].masked_fill(masks == 0, -1e9).log_softmax(1)


@parallel()
def _pick(
    start: int, stop: int, probs: FloatRows, masks: Masks, seed: int, call: int, actions: Ints
) -> None:
    """With the CPU's draws. Whatever the probabilities, the action is legal."""
    rng = Rng.new()
    for row in range(start, stop):
        seed_rng(rng, seed, call)
        skip_draws(rng, row)
        chosen, rest = 0, random_unit(rng)
        for action in range(masks.shape[1]):
            if masks[row, action] and rest >= 0:
                chosen = action
                rest -= probs[row, action]
        actions[row] = chosen


class DevicePolicy:
    """A copy of a `Policy` or a `NetworkPolicy` on a device, with its memory of the games there."""

    def __init__(self, policy: Any, device: torch.device) -> None:
        self.policy, self.device = policy, device
        self._serials = self._memory = torch.empty(0)
        if isinstance(policy, Policy):
            self._layers = [self._upload(*layer) for layer in policy.layers]
        else:
            self._network = policy.network.frozen_copy()
            self._network.module.to(device)
            self._scale, self._shift = self._upload(policy.scale, policy.shift)

    def _upload(self, *arrays: Any) -> list[Tensor]:
        return [torch.tensor(each, dtype=torch.float32, device=self.device) for each in arrays]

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
        if isinstance(policy, Policy):
            activation = torch.relu if policy.activation == "relu" else torch.tanh
            for depth, (weight, bias) in enumerate(self._layers):
                values = nn.functional.linear(activation(values) if depth else values, weight, bias)
            return values
        memory, places = self.memories(states), (rows, states.movers[rows].long())
        outputs, memory[places] = self._network(values * self._scale + self._shift, memory[places])
        return torch.div(outputs, policy.temperature)


_copies: WeakKeyDictionary[PolicyAgent, DevicePolicy] = WeakKeyDictionary()


def policy_on(agent: PolicyAgent, device: torch.device) -> DevicePolicy:
    """It is kept outside the agent, which can then still be copied, or sent to another machine."""
    copy = _copies.get(agent)
    if not (copy and copy.policy is agent.policy and copy.device == device):
        copy = _copies[agent] = DevicePolicy(agent.policy, device)
    return copy
