"""The fields of an observation that a game marks as `told`, in words."""

import numpy as np

from bunny_envs.engine.events import seat_name
from bunny_envs.runtime.state.layout import Field
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

_ONE_HOT = ", one-hot"


def told_facts(states: States, seat: int, row: int) -> dict[str, str]:
    """Each such field that is not all zero, by its meaning. It reads only the observation."""
    variant = states.variant
    counts = variant.view.counts(states.observe([row], seat)[0])
    facts = {}
    for field in variant.view.fields:
        values = counts[field.name]
        if not field.told or not values.any():
            continue
        words = _listed(values, field, 0, variant, seat) if field.shape else values[0]
        facts[field.meaning.removesuffix(_ONE_HOT)] = str(words)
    return facts


def _listed(values: np.ndarray, field: Field, axis: int, variant: Variant, seat: int) -> str:
    """The numbers that are not zero, under the names of their cards and seats."""
    first_card, first_step = field.first_cards[axis], field.first_seats[axis]
    parts = []
    for place, value in enumerate(values):
        if not value.any():
            continue
        if first_card is not None:
            name = variant.game_spec.cards[first_card + place].name
        elif first_step is not None:
            name = seat_name((seat + first_step + place) % variant.players)
        else:
            name = f"{field.axes[axis]} {place + 1}"
        if value.ndim:
            parts.append(f"{name} ({_listed(value, field, axis + 1, variant, seat)})")
        elif field.meaning.endswith(_ONE_HOT):
            parts.append(name)
        else:
            parts.append(f"{name}: {value}" if first_card is None else f"{name} x{value}")
    return ", ".join(parts)
