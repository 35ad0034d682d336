"""A PyTorch network as a policy and as an agent, with or without memory. It needs PyTorch."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bunny_envs._support.tensors import write_tensors
from bunny_envs.agents.guards import meet
from bunny_envs.agents.policies.module import CheckedModule, torch_defaults
from bunny_envs.agents.policies.policy import BasePolicy, PolicyAgent
from bunny_envs.agents.policies.saved import GRU_NAME, NETWORK_FORMAT, NetworkHeader
from bunny_envs.errors import InputError
from bunny_envs.runtime.sampling import sample
from bunny_envs.runtime.state.arguments import OwnsArrays
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant


class GRU(nn.Module):
    """The default perceptron, with a GRU cell that feeds its last hidden layer."""

    def __init__(self, inputs: int, actions: int, hidden: Sequence[int] = (64, 64, 64)) -> None:
        super().__init__()
        *widths, self.memory_size = inputs, *hidden
        self.layers = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self.cell = nn.GRUCell(widths[-1], self.memory_size)
        self.last = nn.Linear(widths[-1] + self.memory_size, self.memory_size)
        self.head = nn.Linear(self.memory_size, actions + 1)
        for linear in self.modules():
            if isinstance(linear, nn.Linear):
                nn.init.orthogonal_(linear.weight, 0.01 if linear is self.head else 2**0.5)
                nn.init.zeros_(linear.bias)

    def forward(self, observations: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features = observations
        for layer in self.layers:
            features = layer(features).relu()
        memory = self.cell(features, memory)
        outputs = self.head(self.last(torch.cat([features, memory], 1)).relu())
        return outputs[:, :-1], outputs[:, -1], memory


@dataclass(frozen=True)
class NetworkPolicy(BasePolicy):
    """A trained GRU, or a network of your own. Like `Policy`, it takes raw observations.

    If its `memory_size` is above zero, its methods also need the seat's `memory`: zeros at the
    deal, and after that what `step` returned at the seat's last decision. An agent from
    `make_agent` keeps these memories itself.
    """

    variant: Variant
    network: CheckedModule
    scale: np.ndarray  # with `shift`, it standardises an observation
    shift: np.ndarray
    encoder: str = "flat"
    hidden: tuple[int, ...] = ()  # the widths of a `gru`
    temperature: float = 1.0  # divides the logits
    has_values: bool = True
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made

    @property
    def module(self) -> nn.Module:
        """The network itself, which takes standardised observations or their fields."""
        return self.network.module

    @property
    def memory_size(self) -> int:
        return self.network.memory_size

    def step(self, observations: Any, memory: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The outputs, and the memory for the next decision. Arguments are as for `outputs`."""
        return self._run(observations, memory)[:2]

    def extras(self, observations: Any, memory: Any = None) -> dict[str, np.ndarray]:
        """The network's extra outputs by name, for these `observations` and `memory`."""
        return self._run(observations, memory)[2]

    def _run(self, observations: Any, memory: Any) -> tuple[np.ndarray, np.ndarray, dict[str, Any]]:
        values = self._flat(observations)
        batch, size = values.shape[:-1], self.memory_size
        if size and np.shape(memory) != (*batch, size):
            raise InputError(
                f"This policy is recurrent, so it also needs a memory of shape {(*batch, size)}. "
                "Give zeros at the deal, or play it through make_agent, which keeps the memories."
            )
        inputs = (values * self.scale + self.shift).reshape(-1, len(self.scale))
        before = np.array(memory if size else (), np.float32).reshape(len(inputs), size)
        with torch_defaults(), torch.no_grad():
            results = self.network.with_extras(torch.from_numpy(inputs), torch.from_numpy(before))

        def shaped(tensor: Tensor) -> np.ndarray:
            return tensor.detach().float().numpy().reshape(*batch, *tensor.shape[1:])

        outputs, extras = shaped(results[0]), {name: shaped(x) for name, x in results[2].items()}
        outputs[..., :-1] /= self.temperature
        return outputs if self.has_values else outputs[..., :-1], shaped(results[1]), extras

    def on_device(self, device: torch.device) -> Callable[..., tuple[Tensor, Tensor]]:
        """A function from observations and memory to outputs and memory, on this `device`."""
        network = self.network.frozen_copy()
        network.module.to(device)
        scale, shift = (torch.tensor(each, device=device) for each in (self.scale, self.shift))

        def step(values: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
            outputs, memory = network(values * scale + shift, memory)
            return torch.cat([outputs[:, :-1] / self.temperature, outputs[:, -1:]], 1), memory

        return step

    def outputs(self, observations: Any, memory: Any = None) -> np.ndarray:
        return self.step(observations, memory)[0]

    def arrays(self) -> dict[str, np.ndarray]:
        weights = {}
        for key, x in self.module.state_dict().items():  # NumPy lacks bfloat16
            weights[f"module.{key}"] = (x.float() if x.dtype == torch.bfloat16 else x).numpy()
        return {"scale": self.scale, "shift": self.shift, **weights}

    def with_arrays(self, arrays: Mapping[str, np.ndarray]) -> "NetworkPolicy":
        """A policy like this with other `arrays`. A `ValueError` names one that does not fit."""
        ours, theirs = (
            {key: f"{x.dtype} of shape {x.shape}" for key, x in each.items()}
            for each in (self.arrays(), arrays)
        )
        for key in ours | theirs:
            if ours.get(key) != theirs.get(key):
                raise ValueError(f"its {key} is {theirs.get(key)}, and should be {ours.get(key)}")
            if not np.isfinite(arrays[key]).all():
                raise ValueError(f"its {key} is not finite")
        network = self.network.frozen_copy()
        weights = {key: arrays[f"module.{key}"].copy() for key in self.module.state_dict()}
        network.module.load_state_dict({key: torch.from_numpy(x) for key, x in weights.items()})
        return replace(self, network=network, scale=arrays["scale"], shift=arrays["shift"])

    def save(self, path: str | Path) -> None:
        """Write the weights to `path` as safetensors. The file holds no code."""
        own = {key: getattr(self, key) for key in ("hidden", "temperature", "has_values")}
        network = self.network
        built = {"network": network.name, "seed": network.seed, "settings": network.settings}
        about = self._header(**built, **own, options=network.variant.spec()["options"])
        write_tensors(Path(path), NETWORK_FORMAT, about, self.arrays())

    @classmethod
    def untrained(
        cls,
        variant: Variant,
        header: NetworkHeader,
        factory: Callable[..., Any] | None,
        built_for: Variant | None = None,
    ) -> "NetworkPolicy":
        """The policy that a file describes, ready for `with_arrays`."""
        built_for = built_for or variant
        factory = factory or partial(GRU, hidden=header.hidden)
        network = CheckedModule(
            header.network, factory, built_for, header.encoder, header.settings, header.seed
        )
        unscaled = np.ones(network.inputs, np.float32), np.zeros(network.inputs, np.float32)
        fields = header.model_dump(exclude={"network", "seed", "settings"})
        return cls(variant, network, *unscaled, **fields)

    @property
    def is_users(self) -> bool:
        """Whether the network is the user's own code, which a file cannot import."""
        return self.network.name != GRU_NAME


class NetworkAgent(PolicyAgent, OwnsArrays):
    """Samples from a `NetworkPolicy`, with a memory for each seat of each game."""

    policy: Any

    def __init__(self, policy: Any, seed: int | None = None) -> None:
        super().__init__(policy, seed)
        self._memory = np.zeros((0, self.variant.players, policy.memory_size), np.float32)

    def __copy__(self) -> "NetworkAgent":
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _memory=self._memory.copy())
        return twin

    @property
    def remembers(self) -> bool:
        return bool(self.policy.memory_size)

    @property
    def user_code(self) -> Any:
        return self.policy.module if self.policy.is_users else None

    def begin(self, rows: np.ndarray) -> None:
        self._memory[rows[rows < len(self._memory)]] = 0

    def memories(self, states: States) -> np.ndarray:
        """Its live memory of these games, of shape (games, players, memory_size)."""
        meet(self, states, None)
        return self._room_for(states)

    def _room_for(self, states: States) -> np.ndarray:
        if (missing := len(states) - len(self._memory)) > 0:
            self._memory = np.pad(self._memory, ((0, missing), (0, 0), (0, 0)))
        return self._memory[: len(states)]

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        memory, places = self._room_for(states), (rows, states.movers[rows])
        outputs, memory[places] = self.policy.step(self.observe(states, rows), memory[places])
        return sample(outputs, states.masks(rows), self.seed, self.next_call())[0]

    choose_on_device = PolicyAgent.choose_on_device  # with a separate memory, of the games there

    def _outputs(self, states: States, rows: np.ndarray) -> np.ndarray:
        memory = self._room_for(states)[rows, states.movers[rows]]
        return np.asarray(self.policy.outputs(self.observe(states, rows), memory))
