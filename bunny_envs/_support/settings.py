"""Validating what users configure, with one-line errors."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
import pydantic

from bunny_envs._support.text import one_line
from bunny_envs.errors import InputError, unknown

M = TypeVar("M", bound=pydantic.BaseModel)
_MAX_KEYS = 1000


def _plain_number(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        raise ValueError("should be a number")
    return value.item() if isinstance(value, np.generic) else value


Whole = Annotated[int, pydantic.BeforeValidator(_plain_number)]
"""An integer setting. It may be given as text, but not as a bool."""

Real = Annotated[float, pydantic.BeforeValidator(_plain_number)]


class Settings(pydantic.BaseModel):
    """Base of all that users configure: frozen, and with no unknown keys."""

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        defer_build=True,
    )

    @pydantic.model_validator(mode="before")
    @classmethod
    def _limit_keys(cls, values: Any) -> Any:
        """Pydantic would word an error for each unknown key, which a file can hold millions of."""
        if isinstance(values, Mapping) and len(values) > _MAX_KEYS:
            raise ValueError(f"should have at most {_MAX_KEYS:,} keys")
        return values


def validate(model: type[M], values: Mapping[str, Any], what: str) -> M:
    """Build a model, or raise an `InputError` about the first fault. `what` names a key."""
    for key in values:
        if key not in model.model_fields:
            raise unknown(what, key, model.model_fields)
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        key, problem = first_problem(error)
        raise InputError(f"Bad {what} {key!r}: {problem}." if key else f"{problem}.") from None


def validate_stored(model: type[M], values: object, source: object) -> M:
    """Build a model from what a file holds, or raise an `InputError` that calls it damaged."""
    try:
        return model.model_validate(values)
    except pydantic.ValidationError as error:
        raise InputError(f"{source} is damaged ({': '.join(first_problem(error))}).") from None


def first_problem(error: pydantic.ValidationError) -> tuple[str, str]:
    """The dotted key of a validation error's first fault (or ""), and what is wrong there."""
    first = error.errors(include_url=False)[0]
    key = one_line(".".join(str(part) for part in first["loc"]))
    message = first["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    if not key or first["type"] == "missing":
        return key, message
    return key, f"{message}; got {first['input']!r:.80}"


def dotted(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value in nested tables, under a key such as `ppo.clip`."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from dotted(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def choice(what: str, value: Any, allowed: Iterable[str]) -> str:
    names = list(allowed)
    if not isinstance(value, str) or value not in names:
        raise unknown(what, value, names)
    return str(value)


def whole_number(what: str, value: Any, lowest: int, highest: int) -> int:
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not lowest <= value <= highest:
        raise InputError(
            f"{what} must be a whole number from {lowest} to {highest:,}; got {value!r}."
        )
    return int(value)
