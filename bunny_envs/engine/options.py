"""Options common to all games, and validation with one-line errors."""

from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

import numpy as np
import pydantic

from bunny_envs.errors import InputError, unknown

M = TypeVar("M", bound=pydantic.BaseModel)

MAX_TURNS = 30_000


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


class BaseOptions(Settings):
    """A game's options. Give each of your own a `description`: the docs list it."""

    num_players: Whole = pydantic.Field(description="Seats at the table")
    max_turns: Annotated[Whole, pydantic.Field(ge=1, le=MAX_TURNS)] | None = pydantic.Field(
        None, description="Turns after which the game ends as a stall"
    )
    skip_forced: bool = pydantic.Field(True, description="Play a seat's only legal move for it")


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


def first_problem(error: pydantic.ValidationError) -> tuple[str, str]:
    """The dotted key of a validation error's first fault (or ""), and what is wrong there."""
    first = error.errors()[0]
    key = ".".join(str(part) for part in first["loc"])
    message = first["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    if not key or first["type"] == "missing":
        return key, message
    return key, f"{message}; got {first['input']!r:.80}"
