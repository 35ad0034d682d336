"""What a network's factory asks for, beyond the numbers of inputs and actions."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from bunny_envs._support.settings import Settings, validate
from bunny_envs.errors import InputError, users_code
from bunny_envs.runtime.state.variant import Variant


def factory_keywords(
    what: str, factory: Callable[..., Any], variant: Variant, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """The `variant` and the validated `settings`, for a `factory` with parameters of those names.

    A parameter that has some other default is the factory's own affair. `what` names the network.
    """
    with users_code(f"{what}'s signature"):
        parameters = inspect.signature(factory).parameters
        asked = {
            name for name, x in parameters.items() if x.default is None or x.default is x.empty
        }
        model = parameters["settings"].annotation if "settings" in parameters else None
        if isinstance(model, str):  # evaluated only then, since other hints may not be importable
            model = inspect.signature(factory, eval_str=True).parameters["settings"].annotation
    keywords: dict[str, Any] = {"variant": variant} if "variant" in asked else {}
    if isinstance(model, type) and issubclass(model, Settings):
        keywords["settings"] = validate(model, settings, "network setting")
    elif settings or ("settings" in asked and parameters["settings"].default is not None):
        raise InputError(
            f"{what} declares no network_settings. Its factory would need a parameter `settings`, "
            "annotated with a subclass of bunny_training.Hyperparameters."
        )
    return keywords
