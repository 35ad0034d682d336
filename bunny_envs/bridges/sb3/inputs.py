"""What a Stable-Baselines3 model saw in training: it gets the same in play, or is refused.

Nothing here imports Stable-Baselines3 until a live model shows that it is installed.
"""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import gymnasium
import numpy as np

from bunny_envs.engine.jit.log import LOG_LENGTH
from bunny_envs.envs.encoders import Encoder
from bunny_envs.errors import InputError, OtherTableError
from bunny_envs.runtime.state.history import event_parts
from bunny_envs.runtime.state.variant import Variant

USE_A_FUNCTION = (
    "To play it in a way of your own, pass a function of observations and masks that calls "
    "model.predict."
)

Shapes = tuple[int, ...] | Mapping[str, tuple[int, ...]]
"""The shape of an observation, or of each of its fields."""


def trained_encoder(shapes: Shapes, actions: int | None, variant: Variant, who: str) -> Encoder:
    """The encoder whose observations have these shapes."""
    size = variant.observation_size
    fields = {field.name: field.shape or (1,) for field in variant.view.fields}
    if actions == variant.num_actions:
        if shapes in ((size,), fields):
            return Encoder(variant, "dict" if shapes == fields else "flat")
        width = shapes[0] if not isinstance(shapes, Mapping) and len(shapes) == 1 else 0
        if width > size and (history := _history_encoder(width, variant, who)):
            return history
    seen = "`dict` fields of other shapes" if isinstance(shapes, Mapping) else f"shape {shapes}"
    raise OtherTableError(
        f"{who} is for another game, table or encoder: its observations have {seen} and it has "
        f"{actions} actions, but {variant} has {size} numbers and {variant.num_actions} actions."
    )


def _history_encoder(width: int, variant: Variant, who: str) -> Encoder | None:
    size, events = variant.observation_size, 0
    if variant.game.has("events"):
        events, rest = divmod(width - size, sum(event_parts(variant).values()))
        events *= not rest and events <= LOG_LENGTH
    if width % size == 0:
        raise InputError(
            f"{who} was trained on a stack of {width // size} frames"
            + f" or the encoder history:{events}" * bool(events)
            + f", but an agent gets only the present observation. {USE_A_FUNCTION}"
        )
    return Encoder(variant, f"history:{events}") if events else None


def check_layout(layout_key: str | None, variant: Variant, who: str) -> None:
    """Refuse a model whose table had the same sizes, but other meanings. None is no record."""
    if layout_key not in (None, variant.layout_key):
        raise OtherTableError(
            f"{who} was made for other cards or options than {variant}, which change what its "
            "observations or actions mean. If it has since trained at this table, pass "
            f"MaskablePPO.load(path, env). {USE_A_FUNCTION}"
        )


def check_unchanged(last_seen: Sequence[np.ndarray], normalised: bool, who: str) -> None:
    """Refuse a model whose last observation in training shows a wrapper that we do not have.

    `normalised` is whether it was ever under `VecNormalize`, which may have scaled rewards alone.
    """
    raw = all(((array >= 0) & (array <= 1)).all() for array in last_seen)
    if normalised and not (raw and last_seen):
        raise InputError(
            f"{who} was trained under VecNormalize, and lacks the statistics that normalised its "
            "observations. Pass MaskablePPO.load(path, VecNormalize.load(statistics, env)), or a "
            "module:factory that returns that."
        )
    if not raw:
        raise InputError(
            f"{who} was trained on observations outside 0 to 1, so a wrapper normalised or "
            f"otherwise changed them. {USE_A_FUNCTION}"
        )


def warn_of_unmasked_training(who: str) -> None:
    warnings.warn(
        f"{who} was trained without action masks. Here it picks among the legal actions only, so "
        "its results are not those of its training. MaskablePPO trains with masks.",
        stacklevel=2,
    )


def live_inputs(model: Any, variant: Variant) -> tuple[Encoder, list[Any]]:
    """A live model's encoder, and the `VecNormalize`s that follow it, innermost first."""
    from stable_baselines3.common.vec_env import VecNormalize

    from bunny_envs.bridges.sb3.wrappers import layers, objection

    *wrappers, innermost = layers(model.get_env())
    trained_on = getattr(innermost, "variant", variant)
    encoder_name = innermost.encoder.name if hasattr(innermost, "encoder") else "flat"
    for wrapper in wrappers:
        if reason := objection(wrapper, trained_on, encoder_name):
            raise InputError(
                f"This model was trained under the wrapper {type(wrapper).__name__}, which "
                f"{reason}. An agent plays without it. If the model does not need it, first give "
                f"it an environment without it, by model.set_env. {USE_A_FUNCTION}"
            )
    normalisers = [wrapper for wrapper in reversed(wrappers) if isinstance(wrapper, VecNormalize)]
    space, actions = model.observation_space, getattr(model.action_space, "n", None)
    is_dict = isinstance(space, gymnasium.spaces.Dict)
    shapes = {key: part.shape for key, part in space.items()} if is_dict else space.shape
    encoder = trained_encoder(shapes, actions, variant, "This model")

    # Its environment comes first, since a model keeps its first spaces through `set_env`.
    table = getattr(innermost, "variant", model.action_space)
    check_layout(getattr(table, "layout_key", None), variant, "This model")
    if len(normalisers) < 2:  # SB3 records what entered the outermost one only
        last = model._last_original_obs if normalisers else model._last_obs
        arrays = list(last.values()) if isinstance(last, Mapping) else [last] * (last is not None)
        lost = not normalisers and model._last_original_obs is not None
        check_unchanged(arrays, lost, "This model")
    return encoder, normalisers
