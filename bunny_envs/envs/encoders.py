"""The forms that an observation can take, all derived from a game's one declaration of fields."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from gymnasium import spaces

from bunny_envs._support.settings import choice, whole_number
from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.runtime.state.history import VectorEncoder, event_parts
from bunny_envs.runtime.state.variant import Variant

ENCODERS = ("flat", "dict", "history")
DEFAULT_EVENTS = 8


def unit_box(*shape: int) -> spaces.Box:
    return spaces.Box(0, 1, shape, np.float32)


class Encoder(VectorEncoder):
    """The form of a `variant`'s observations, by `name`: `flat`, `dict` or `history[:N]`."""

    def __init__(self, variant: Variant, name: str = "flat") -> None:
        super().__init__(variant, _event_count(name))
        self.name = name

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.variant, self.name)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Encoder":
        return self

    def space(self) -> spaces.Space[Any]:
        if self.name != "dict":
            return unit_box(self.size)
        # Given as pairs, the keys keep their order, so that flattening gives the flat vector.
        fields = self.variant.view.fields
        return spaces.Dict([(field.name, unit_box(*field.shape or (1,))) for field in fields])

    def present(self, vectors: np.ndarray) -> Any:
        """Flat `vectors`, one or an array of them, in the form that a user gets."""
        return self.variant.view.named(vectors) if self.name == "dict" else vectors

    def flatten(self, observations: Any) -> np.ndarray:
        """Flat vectors from `observations` in this form: the inverse of `present`."""
        if not isinstance(observations, Mapping):
            return np.asarray(observations, np.float32)
        parts = []
        for field in self.variant.view.fields:
            part = np.asarray(observations[field.name], np.float32)
            parts.append(part.reshape(*part.shape[: -len(field.shape or (1,))], -1))
        return np.concatenate(parts, axis=-1)

    def split_events(self, vectors: np.ndarray) -> dict[str, np.ndarray]:
        """The events in history `vectors`, as an array (..., events, length) for each part."""
        shape = (*vectors.shape[:-1], self.events, self.event_size)
        events = vectors[..., self.variant.observation_size :].reshape(shape)
        parts = event_parts(self.variant)
        edges = np.cumsum(list(parts.values()))[:-1]
        return dict(zip(parts, np.split(events, edges, axis=-1), strict=True))


@lru_cache(64)
def encoder_for(variant: Variant, name: str) -> Encoder:
    return Encoder(variant, name)


def _event_count(name: Any) -> int:
    if isinstance(name, str) and name.startswith("history:"):
        text = name.removeprefix("history:")
        count = int(text) if text.isdecimal() and len(text) < 10 else text
        return whole_number("The N of history:N", count, 1, LOG_LENGTH)
    return DEFAULT_EVENTS if choice("encoder", name, ENCODERS) == "history" else 0
