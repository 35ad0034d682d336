"""Checks of the arguments that all environments share."""

import operator
from collections.abc import Iterable
from typing import Any

import numpy as np

from bunny_envs.errors import IllegalActionError, InputError, unknown

ON_ILLEGAL = ("raise", "forfeit")


def choice(what: str, value: Any, allowed: Iterable[str]) -> str:
    names = list(allowed)
    if value not in names:
        raise unknown(what, value, names)
    return str(value)


def whole_number(what: str, value: Any, lowest: int, highest: int) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not lowest <= value <= highest:
        raise InputError(
            f"{what} must be a whole number from {lowest} to {highest:,}; got {value!r}."
        )
    return int(value)


def as_action(action: Any) -> int:
    """Any integer, NumPy's and 0-d arrays too, but no bool or float."""
    try:
        if not isinstance(action, bool):
            return operator.index(action)
    except TypeError:
        pass
    raise IllegalActionError(f"An action must be a whole number; got {action!r}.")
