"""A trained network that runs on NumPy alone, and its weights file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from bunny_envs._support.files import FileFormat
from bunny_envs._support.tensors import format_of, read_tensors, write_tensors
from bunny_envs.agents.base import Agent, Opinions
from bunny_envs.agents.policies.header import MAX_BYTES, check_header
from bunny_envs.agents.policies.layers import Layer, arrays_of, layers_in, leads_to, outputs_of
from bunny_envs.agents.policies.shared import SHARED_FORMAT, SharedNetwork
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError
from bunny_envs.runtime.sampling import masked_softmax, sample
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

POLICY_FILE = "policy.safetensors"  # in a run's folder
FORMAT = FileFormat("policy", 2)  # version 2 adds the activation "gated"


class BasePolicy(ABC):
    """What every trained network offers, for one observation or a batch of them."""

    variant: Variant
    encoder: str
    training: Mapping[str, Any]

    @abstractmethod
    def outputs(self, observations: Any, memory: Any = None) -> np.ndarray:
        """The logits for these `observations`, then the value if there is one.

        Only a recurrent network needs the seat's `memory`, here and in the other methods.
        """

    def logits(self, observations: Any, memory: Any = None) -> np.ndarray:
        """Each action's logit. The arguments are as for `outputs`."""
        return self.outputs(observations, memory)[..., : self.variant.num_actions]

    def values(self, observations: Any, memory: Any = None) -> np.ndarray:
        """The observing seat's expected payoff. The arguments are as for `outputs`."""
        if (outputs := self.outputs(observations, memory)).shape[-1] == self.variant.num_actions:
            raise InputError("This policy has no output that estimates a value.")
        values: np.ndarray = outputs[..., -1].clip(-1, 1) * self.variant.payoff_scale
        return values

    @property
    def learnt_payoffs(self) -> bool:
        """False if it was trained on shaped rewards, whose sum its values then estimate."""
        settings = self.training.get("settings")
        return not (isinstance(settings, Mapping) and settings.get("reward"))

    def probabilities(self, observations: Any, masks: np.ndarray, memory: Any = None) -> np.ndarray:
        """Each action's probability under these action `masks`. Otherwise as for `outputs`."""
        return masked_softmax(self.logits(observations, memory), masks)

    def _flat(self, observations: Any) -> np.ndarray:
        encoder = encoder_for(self.variant, self.encoder)
        if (values := encoder.flatten(observations)).shape[-1:] != (encoder.size,):
            raise InputError(
                f"This policy takes observations of {encoder.size} numbers, in the encoder "
                f"{self.encoder}; got the shape {values.shape}."
            )
        return values

    def _header(self, **more: Any) -> dict[str, Any]:
        about = {"layout": self.variant.layout_key, "encoder": self.encoder}
        return self.variant.spec() | about | more | {"training": dict(self.training)}


@dataclass(frozen=True)
class Policy(BasePolicy):
    """A perceptron from an observation to a logit for each action.

    One more output, if there is one, estimates the seat's payoff over `variant.payoff_scale`.
    """

    variant: Variant
    layers: Sequence[Layer]
    activation: str = "relu"
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made
    encoder: str = "flat"  # of the observations that it takes
    shared: SharedNetwork | None = field(default=None, repr=False)
    """The network for every table size that these layers are a slice of, if there is one."""

    @classmethod
    def slice_of(cls, shared: SharedNetwork, variant: Variant, **fields: Any) -> "Policy":
        """The policy of a `shared` network at the table of `variant`, with any other `fields`."""
        return cls(variant, shared.layers_at(variant), shared.activation, shared=shared, **fields)

    def outputs(self, observations: Any, memory: Any = None) -> np.ndarray:
        return outputs_of(self.layers, self.activation, self._flat(observations))

    def on_device(self, device: Any) -> Callable[..., tuple["Tensor", "Tensor"]]:
        """A function from observations and memory to outputs and memory, on this `device`."""
        from bunny_envs.agents.policies import tensors

        weights = tensors.parameters_of(self.layers, device)
        return lambda values, memory: (tensors.forward(values, weights, self.activation), memory)

    @property
    def has_values(self) -> bool:
        return len(self.layers[-1].bias) > self.variant.num_actions

    @property
    def fits(self) -> bool:
        """Whether its layers are finite, and lead from its table's observation to its actions."""
        inputs, actions = encoder_for(self.variant, self.encoder).size, self.variant.num_actions
        return leads_to(self.layers, self.activation, inputs) in (actions, actions + 1)

    def arrays(self) -> dict[str, np.ndarray]:
        return arrays_of(self.layers)

    def _exact_arrays(self) -> dict[str, np.ndarray]:
        """Its weights as its file has them. Slicing a shared network rounds by the processor."""
        if not (self.shared and self.shared.gives(self.layers, self.variant)):
            return self.arrays()
        shared, players = self.shared, self.variant.players
        scaling = {"scale": shared.scales[players], "shift": shared.shifts[players]}
        return arrays_of(shared.layers) | scaling

    def save(self, path: str | Path) -> None:
        """Write the weights to `path` as safetensors, with the table that they are for.

        A slice of a shared network writes the whole network, unless its own layers were changed.
        """
        if self.shared and self.shared.gives(self.layers, self.variant):
            return self.shared.save(Path(path), self.variant, self.training)
        about = self._header(activation=self.activation)
        return write_tensors(Path(path), FORMAT, about, self.arrays())

    @classmethod
    def load(cls, path: str | Path, variant: Variant, *, other_cards: bool = False) -> "Policy":
        """Open a weights file, or a run's folder, to play at this table.

        Args:
            path: The file or the folder.
            variant: The game and the table to play at.
            other_cards: Whether the weights may come from another card table of the same shape.
        """
        file = Path(path) / POLICY_FILE if Path(path).is_dir() else Path(path)
        try:
            if format_of(file) == SHARED_FORMAT.name:
                shared, training = SharedNetwork.load(file, variant, other_cards)
                policy = cls.slice_of(shared, variant, training=training)
            else:
                policy = cls._read(file, variant, other_cards)
        except InputError:
            raise
        except (LookupError, ValueError):  # its arrays do not fit together
            policy = None
        if not (policy and policy.fits):
            raise InputError(f"{file} is damaged: it holds no usable network.")
        return policy

    @classmethod
    def _read(cls, file: Path, variant: Variant, other_cards: bool) -> "Policy":
        about, arrays = read_tensors(file, FORMAT, MAX_BYTES)
        encoder = check_header(about, file, variant, other_cards)
        if any(x.dtype.kind != "f" for x in arrays.values()):
            raise ValueError("weights are floats")
        if len(arrays) != 2 * len(layers := layers_in(arrays)):
            raise ValueError("an array belongs to no layer")
        return cls(variant, layers, about["activation"], about.get("training", {}), encoder)


class PolicyAgent(Agent):
    """Samples from a policy. Always taking its likeliest action would often go round in circles."""

    def __init__(self, policy: Policy, seed: int | None = None) -> None:
        super().__init__(policy.variant, seed)
        self.policy, self.encoder = policy, policy.encoder
        self._values_are_payoffs = policy.learnt_payoffs

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        outputs = self._outputs(states, rows)
        return sample(outputs, states.masks(rows), self.seed, self.next_call())[0]

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        from bunny_envs.agents.policies import tensors

        outputs = tensors.policy_on(self, states.device).outputs(states, rows)
        return tensors.sample(outputs, states.masks(rows), self.seed, self.next_call())[0]

    def _opinions(self, states: States, rows: np.ndarray) -> Opinions:
        logits, values = np.split(self._outputs(states, rows), [self.variant.num_actions], axis=1)
        scale = self.variant.payoff_scale
        payoffs = values[:, 0].clip(-1, 1) if values.size else np.full(len(rows), np.nan)
        return Opinions(masked_softmax(logits, states.masks(rows)), payoffs * scale)

    def _outputs(self, states: States, rows: np.ndarray) -> np.ndarray:
        return self.policy.outputs(self.observe(states, rows))
