"""Checks of the arrays that reach compiled code, which trusts them. Each gives a fresh copy."""

from typing import Any

import numpy as np

from bunny_envs.errors import IllegalActionError, InputError


class OwnsArrays:
    """For a class that writes to its arrays. Ray and joblib unpickle them read-only."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            is_borrowed = isinstance(value, np.ndarray) and not value.flags.owndata
            setattr(self, name, value.copy() if is_borrowed else value)


def as_array(values: Any) -> np.ndarray:
    """Whatever NumPy cannot read becomes an array that no check accepts."""
    try:
        return np.asarray(values)
    except (ValueError, TypeError, RuntimeError):  # a ragged list, or a tensor on a GPU
        return np.array(None)


def all_below(numbers: np.ndarray, limit: int) -> bool:
    """Whether int64s run from 0 to `limit - 1`. Read as unsigned, a negative one is huge."""
    return not len(numbers) or bool(np.maximum.reduce(numbers.view(np.uint64)) < limit)


def row_numbers(rows: Any, count: int) -> np.ndarray:
    """Row numbers, from a list of them or a boolean for each row."""
    given = as_array(rows)
    if given.dtype == np.bool_ and given.shape == (count,):
        return np.flatnonzero(given)
    if given.ndim == 1 and (given.dtype.kind in "iu" or not given.size):
        numbers = given.astype(np.int64)
        if all_below(numbers, count):
            return numbers
    raise InputError(
        f"Rows must be a list of numbers from 0 to {count - 1}, or {count} booleans; "
        f"got {rows!r:.80}."
    )


def one_for_each(what: str, numbers: Any, rows: np.ndarray) -> np.ndarray:
    """A whole number for each row, from one for all or one each."""
    given = as_array(numbers)
    whole = given.dtype.kind == "i" or not given.size
    if given.dtype.kind == "u":
        whole = bool((given < 2**63).all())
    if not whole or given.shape not in (rows.shape, (), (1,)):
        raise InputError(
            f"{what} must be one whole number below 2**63, or {len(rows)} of them; "
            f"got {numbers!r:.80}."
        )
    each = np.empty(len(rows), np.int64)
    each[:] = given
    return each


def whole_actions(actions: Any, rows: np.ndarray) -> np.ndarray:
    """The actions as an int64 array, if there is one whole number for each row."""
    given = as_array(actions)
    if given.shape != rows.shape or (given.dtype.kind not in "iu" and given.size):
        raise IllegalActionError(
            f"Expected {len(rows)} whole-number actions, one for each game; "
            f"got {given.dtype} values of shape {given.shape}."
        )
    return given.astype(np.int64)


def require_distinct(rows: np.ndarray) -> None:
    if not (rows[1:] > rows[:-1]).all() and len(np.unique(rows)) < len(rows):
        raise InputError("A game can take only one action at a time, but a row is given twice.")
