"""Users' own players as agents: plain functions, and other libraries' models."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bunny_envs.agents.base import Agent
from bunny_envs.envs.encoders import Encoder
from bunny_envs.errors import IllegalActionError
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

Converter = Callable[[Any, Variant, int | None], Agent]
CONVERTERS: dict[Callable[[object], bool], Converter] = {}
"""A bridge adds a test for its library's models and files, with what makes agents of them."""


class FunctionAgent(Agent):
    """Calls `function(observations, masks)` with a row for each game, for an action each."""

    def __init__(
        self,
        variant: Variant,
        seed: int | None,
        function: Callable[[Any, np.ndarray], Any],
        encoder: str = "flat",
    ) -> None:
        super().__init__(variant, seed)
        self.function, self.encoder = function, Encoder(variant, encoder).name

    @property
    def user_code(self) -> Any:
        return self.function

    def choose(self, states: States, rows: np.ndarray) -> np.ndarray:
        actions = np.asarray(self.function(self.observe(states, rows), states.masks(rows)))
        if actions.shape != rows.shape or actions.dtype.kind not in "iu":
            raise IllegalActionError(
                f"An agent's function must return {len(rows)} whole numbers, one for each row of "
                f"its observations; got {actions.dtype} values of shape {actions.shape}."
            )
        return actions.astype(np.int64)


def converter_for(source: object) -> Converter | None:
    """What makes an agent of this model or path, if it is another library's."""
    return next((convert for takes, convert in CONVERTERS.items() if takes(source)), None)
