"""A trained network that runs on NumPy alone, and its weights file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bunny_envs._support.files import FileFormat
from bunny_envs._support.tensors import format_of, read_tensors, write_tensors
from bunny_envs._support.text import one_line
from bunny_envs.agents.base import Agent, Opinion
from bunny_envs.agents.policies.softmax import masked_softmax, sample
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

if TYPE_CHECKING:
    from torch import Tensor

    from bunny_envs.runtime.device.states import DeviceStates

POLICY_FILE = "policy.safetensors"  # in a run's folder
FORMAT = FileFormat("policy")
SHARED_FORMAT = FileFormat("shared-policy")  # one network for every table size
MAX_BYTES = 1_000_000_000
ACTIVATIONS = ("relu", "tanh")


class Layer(NamedTuple):
    weight: np.ndarray  # (outputs, inputs)
    bias: np.ndarray


@dataclass(frozen=True)
class Policy:
    """A perceptron from an observation to a logit for each action.

    One more output, if there is one, estimates the seat's payoff.
    """

    variant: Variant
    layers: Sequence[Layer]
    activation: str = "relu"
    training: Mapping[str, Any] = field(default_factory=dict)  # how it was made
    encoder: str = "flat"  # of the observations that it takes

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        """The last layer: the logits, then the value if there is one."""
        encoder = encoder_for(self.variant, self.encoder)
        values = encoder.flatten(observations)
        if values.shape[-1:] != (encoder.size,):
            raise InputError(
                f"This policy takes observations of {encoder.size} numbers, in the encoder "
                f"{self.encoder}; got the shape {values.shape}."
            )
        for depth, layer in enumerate(self.layers):
            if depth:
                values = np.maximum(values, 0) if self.activation == "relu" else np.tanh(values)
            values = values @ layer.weight.T
            values += layer.bias
        return values

    def logits(self, observations: np.ndarray) -> np.ndarray:
        return self.outputs(observations)[..., : self.variant.num_actions]

    def values(self, observations: np.ndarray) -> np.ndarray:
        """The observing seat's expected payoff, from -1 to 1, for one observation or a batch."""
        if not self.has_values:
            raise InputError("This policy has no output that estimates a value.")
        return self.outputs(observations)[..., -1].clip(-1, 1)

    @property
    def has_values(self) -> bool:
        return len(self.layers[-1].bias) > self.variant.num_actions

    def probabilities(self, observations: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The probability of each action, for one observation or a batch."""
        return masked_softmax(self.logits(observations), masks)

    def arrays(self) -> dict[str, np.ndarray]:
        return {
            f"layers.{depth}.{part}": array
            for depth, layer in enumerate(self.layers)
            for part, array in layer._asdict().items()
        }

    def save(self, path: str | Path) -> None:
        """Write the weights, with the game and table that they are for, as safetensors."""
        about = {
            **self.variant.spec(),
            "layout": self.variant.layout_key,
            "activation": self.activation,
            "training": dict(self.training),
            **({} if self.encoder == "flat" else {"encoder": self.encoder}),
        }
        write_tensors(Path(path), FORMAT, about, self.arrays())

    @classmethod
    def load(cls, path: str | Path, variant: Variant, *, other_cards: bool = False) -> "Policy":
        """Open a weights file, or a run's folder, to play at this table.

        With `other_cards`, the weights may come from another card table of the same shape.
        """
        file = Path(path) / POLICY_FILE if Path(path).is_dir() else Path(path)
        if format_of(file) == SHARED_FORMAT.name:
            from bunny_envs.agents.policies.shared import load_shared  # which imports this module

            return load_shared(file, variant, other_cards)
        about, arrays = read_tensors(file, FORMAT, MAX_BYTES)
        encoder = check_header(about, file, variant, other_cards)
        floats = all(array.dtype.kind == "f" for array in arrays.values())
        layers = layers_in(arrays) if floats else []
        whole = len(arrays) == 2 * len(layers) and fits(layers, variant, encoder)
        if about.get("activation") not in ACTIVATIONS or not whole:
            raise InputError(f"{file} is damaged: it holds no usable network.")
        return cls(variant, layers, about["activation"], about.get("training", {}), encoder)


def check_header(about: Mapping[str, Any], file: Path, variant: Variant, other_cards: bool) -> str:
    """The encoder that a weights file names, if its weights are for this table."""
    encoder = about.get("encoder", "flat")
    described = all(isinstance(about.get(key, {}), dict) for key in ("options", "training"))
    if not (described and isinstance(encoder, str)):
        raise InputError(f"{file} is damaged: it does not say how its weights were made.")
    if about.get("layout") != variant.layout_key:
        same_game = (about.get("game"), about.get("version")) == (
            variant.game.name,
            variant.game.version,
        )
        if not (other_cards and same_game and about.get("cards")):
            raise OtherTableError(
                f"{file} holds weights for {one_line(_other_table(about, variant))}."
            )
        _check_same_shape(variant_from_spec(about, str(file), variant.game), variant, file)
    try:
        return encoder_for(variant, encoder).name
    except InputError as error:
        raise InputError(f"{file} is damaged: {one_line(str(error))}") from None


def _check_same_shape(trained: Variant, variant: Variant, file: Path) -> None:
    def shape(table: Variant) -> dict[str, object]:
        fields = {f"field {field.name}": field.shape for field in table.view.fields}
        counts = {"players": table.players, "actions": table.num_actions}
        return {**counts, "kinds of card": len(table.game_spec.cards), **fields}

    theirs, ours = shape(trained), shape(variant)
    for part in theirs | ours:
        if theirs.get(part) != ours.get(part):
            raise OtherTableError(
                f"{file} holds weights for a table of another shape "
                f"({part}: {theirs.get(part)} there, and {ours.get(part)} here)."
            )


def layers_in(arrays: Mapping[str, np.ndarray]) -> list[Layer]:
    """The inverse of `Policy.arrays`."""
    names = ((f"layers.{depth}.weight", f"layers.{depth}.bias") for depth in count())
    return [
        Layer(arrays[weight].astype(np.float32), arrays[bias].astype(np.float32))
        for weight, bias in takewhile(lambda pair: all(name in arrays for name in pair), names)
    ]


def fits(layers: Sequence[Layer], variant: Variant, encoder: str = "flat") -> bool:
    """Whether finite layers lead from this table's observation to its actions."""
    width = encoder_for(variant, encoder).size
    for weight, bias in layers:
        if bias.ndim != 1 or weight.shape != (len(bias), width):
            return False
        width = len(bias)
    finite = all(np.isfinite(array).all() for layer in layers for array in layer)
    return bool(layers) and finite and width - variant.num_actions in (0, 1)


def _other_table(about: Mapping[str, Any], variant: Variant) -> str:
    game, options = f"{about.get('game')}-v{about.get('version')}", about.get("options") or {}
    if game != variant.game.id and about.get("game") == variant.game.name:
        return f"{game}, not {variant.game.id}. To use them, name the game {game}"
    if (game, options.get("num_players")) != (variant.game.id, variant.players):
        return f"{game} with {options.get('num_players')} players, not {variant}"
    ours = variant.spec()
    if about.get("cards") != ours["cards"]:
        return f"{game} with another card table: play with its `cards`, or name it transfer:PATH"
    changed = [f"{k}={v}" for k, v in options.items() if ours["options"].get(k) != v]
    return f"{game} with other actions or observations ({', '.join(changed) or 'edited rules'})"


class PolicyAgent(Agent):
    """Samples from a policy. Always taking its likeliest action would often go round in circles."""

    def __init__(self, policy: Policy, seed: int | None = None) -> None:
        super().__init__(policy.variant, seed)
        self.policy, self.encoder = policy, policy.encoder

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        outputs = self.policy.outputs(self.observe(states, rows))
        return sample(outputs, states.masks(rows), self.seed, self.next_call())[0]

    def choose_on_device(self, states: "DeviceStates", rows: "Tensor") -> "Tensor":
        from bunny_envs.agents.policies import tensors

        outputs = tensors.policy_on(self, states.device).outputs(states, rows)
        return tensors.sample(outputs, states.masks(rows), self.seed, self.next_call())[0]

    def explain(self, states: States, row: int = 0) -> Opinion:
        outputs = self.policy.outputs(self.observe(states, [row]))[0]
        logits, value = np.split(outputs, [self.variant.num_actions])
        estimate = float(value[0].clip(-1, 1)) if len(value) else None
        return Opinion(masked_softmax(logits, states.masks([row])[0]), estimate)
