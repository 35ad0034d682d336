"""What a seat knows, as OpenSpiel's tensors and strings."""

import numpy as np

from bunny_envs.bridges.chronicle import Chronicle
from bunny_envs.bridges.openspiel.state import SpielState
from bunny_envs.errors import InputError
from bunny_envs.runtime.state.variant import Variant


class SpielObserver:
    """OpenSpiel's Python observer. With `recall`, its string is the information state."""

    def __init__(self, variant: Variant, recall: bool) -> None:
        self.recall = recall
        self.tensor = None if recall else np.zeros(variant.observation_size, np.float32)
        self.dict = {} if self.tensor is None else variant.view.named(self.tensor)
        places = [(field, at) for field in variant.view.fields for at in np.ndindex(field.shape)]
        self._labels = [field.name + "".join(f"[{i}]" for i in at) for field, at in places]
        self._highs = variant.view.highs

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is None:
            raise InputError(
                "There is no information-state tensor, since a seat's whole memory has no fixed "
                "length. Use observation_tensor or information_state_string."
            )
        chronicle = state.chronicle
        self.tensor[:] = chronicle.observe(player) if chronicle else 0

    def string_from(self, state: SpielState, player: int) -> str:
        strings, key = state.strings, (player, self.recall)
        if key not in strings:
            strings[key] = self._string(state.chronicle, player)
        return strings[key]

    def _string(self, chronicle: Chronicle | None, player: int) -> str:
        lines = [f"You are player_{player}"]
        if chronicle:
            if self.recall:
                lines += chronicle.diary(player).lines
            lines.append(self._view(chronicle.observe(player)))
            if chronicle.legal and chronicle.mover == player:
                names = chronicle.states.variant.action_names
                lines.append("You may choose: " + ", ".join(names[a] for a in chronicle.legal))
        return "\n".join(lines)

    def _view(self, flat: np.ndarray) -> str:
        """The numbers that are not zero, unscaled."""
        places = flat.nonzero()[0]
        counts = np.rint(flat[places] * self._highs[places]).astype(int)
        pairs = zip(places.tolist(), counts.tolist(), strict=True)
        return "You see: " + " ".join([f"{self._labels[place]}={count}" for place, count in pairs])
