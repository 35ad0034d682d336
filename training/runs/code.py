"""The settings that can name a user's code: `algo`, `network` and `reward`."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any

from bunny_envs._support.settings import choice
from bunny_envs._support.text import one_line
from bunny_envs.agents.policies.network import GRU
from bunny_envs.agents.policies.saved import GRU_NAME
from bunny_envs.errors import InputError, import_attribute, shell_command, users_code

from ..algorithms import ALGORITHMS, Algorithm
from ..config import PERCEPTRONS, Config, Hyperparameters

CODE_KEYS = ("algo", "network", "reward")
_KEYWORDS = ("out", "config", "resume", "assume_same", "quiet", "callbacks")  # of `train`


def is_code(value: Any) -> bool:
    """Whether a setting is `module:attribute`, or the class or function itself."""
    return callable(value) or (isinstance(value, str) and ":" in value)


def name_of(value: Any) -> Any:
    """A class or function as the text that a run's files store for it."""
    if not callable(value):
        return value
    named = value if hasattr(value, "__qualname__") else type(value)
    return f"{named.__module__}:{named.__qualname__}"


def check_named(filed: Mapping[str, Any], allowed: Mapping[str, Collection[Any]]) -> None:
    """Refuse a file's code, unless the call or the command has named it too."""
    for key in CODE_KEYS:
        if is_code(name := filed.get(key, "")) and name not in map(name_of, allowed[key]):
            raise InputError(
                f"A file cannot name code to import, such as {name!r:.200}. If you trust it, "
                f"name it in the call too, or add {shell_command(f'--{key}', one_line(name))}"
            )


def find_algorithm(value: Any) -> type[Algorithm]:
    if not is_code(value):
        return ALGORITHMS[choice("algorithm", value, [*ALGORITHMS, "module:Class"])]
    found, name = find_function("algo", value), name_of(value)
    if not (isinstance(found, type) and issubclass(found, Algorithm)):
        raise InputError(f"{name} is not a subclass of bunny_training.Algorithm.")
    missing = sorted(found.__abstractmethods__) + ["checkpointed"] * (not found.checkpointed)
    if missing:
        raise InputError(f"The algorithm {name} does not define {' or '.join(missing)}.")
    with users_code(f"Reading the annotations of {name}"):
        hparams = found.hparams_class()
    if not (isinstance(hparams, type) and issubclass(hparams, Hyperparameters)):
        raise InputError(f"{name} must annotate `hparams` with a subclass of Hyperparameters.")
    if found.table() in {*Config.model_fields, *_KEYWORDS}:
        raise InputError(f"Rename {name}: its settings would clash with the key {found.table()!r}.")
    return found


def find_network(value: Any, config: Config) -> Callable[..., Any] | None:
    """The network's factory; None for the default perceptron."""
    if is_code(value):
        return find_function("network", value)
    name = choice("network", value, [*PERCEPTRONS, GRU_NAME, "module:factory"])
    return partial(GRU, hidden=config.hidden) if name == GRU_NAME else None


def find_function(key: str, value: Any) -> Callable[..., Any]:
    with users_code(f"Importing {one_line(str(value))}"):
        found = import_attribute(value) if is_code(value) and not callable(value) else value
    if not callable(found):
        raise InputError(
            f"{key} must be a function, or name one as module:name; got {value!r:.80}."
        )
    return found  # type: ignore[no-any-return]
