"""The errors that a user's input can cause, and helpers that word them."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class BunnyError(Exception):
    """Base of the errors that the command line prints as one line, without a traceback."""


class InputError(BunnyError, ValueError):
    """A name, option or file that cannot be used."""


class IllegalActionError(InputError):
    """An action that the seat to decide may not take. Nothing was changed."""


class ResetNeededError(BunnyError, RuntimeError):
    """An environment was used with no game in progress."""


class MissingExtraError(BunnyError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def unknown(what: str, name: object, allowed: Iterable[str]) -> InputError:
    """An error that names a bad choice, the nearest valid one, and all that are allowed."""
    names = list(allowed)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r}.{hint} Choose from: {', '.join(names)}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an extra, or say how to install that extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the {extra!r} extra ({error.name} is not installed). "
            f"Install it with: pip install 'bunny-envs[{extra}]'"
        ) from error


def import_attribute(reference: str) -> object:
    """The object named by `module:attribute`."""
    module, _, attribute = reference.partition(":")
    try:
        found: object = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot load {reference!r}: {error}.") from error
    return found
