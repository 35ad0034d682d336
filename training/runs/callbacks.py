"""Calling a user's functions after each update."""

import inspect
import weakref
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np

from bunny_envs.errors import InputError, users_code

from ..networks import AnyPolicy
from .code import name_of


class Update:
    """What a callback is given after each update.

    Args:
        figures: The logged figures.
        export: A function that makes the `policy`.
        run: The run's name.
        settings: The run's settings.
    """

    figures: dict[str, float]
    """The update's logged figures, with the run's `updates`, `steps` and `seconds` so far."""

    run: str
    """The name of the run's folder. In a sweep it is `TASK/ALGORITHM/seed-N`."""
    settings: dict[str, Any]
    """All the run's settings, as plain data."""

    def __init__(
        self,
        figures: Mapping[str, float],
        export: Callable[[], AnyPolicy],
        run: str = "",
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.figures, self._export = dict(figures), export
        self.run, self.settings = run, dict(settings or {})

    @cached_property
    def policy(self) -> AnyPolicy:
        """A copy of the policy after this update. It is made only if it is wanted."""
        return self._export()


Callback = Callable[[Update], Any]


def checked_callbacks(callbacks: Any) -> tuple[Callback, ...]:
    listed = tuple(callbacks) if isinstance(callbacks, Iterable) else (None,)
    if not all(map(callable, listed)):
        raise InputError(f"callbacks must be a list of functions; got {callbacks!r:.80}.")
    for callback in listed:
        try:
            with suppress(ValueError):  # some built-in functions have no signature
                inspect.signature(callback).bind(None)
        except TypeError:
            raise InputError(f"The callback {name_of(callback)} must take one Update.") from None
    return listed


def call_back(callbacks: Iterable[Callback], make_update: Callable[[], Update]) -> bool:
    """Call each of them, and say whether any asked to end the run."""
    update, finish = make_update(), False
    for callback in callbacks:
        with users_code(what := f"The callback {name_of(callback)}"):
            answer = callback(update)
        if not (answer is None or isinstance(answer, bool | np.bool_)):
            raise InputError(
                f"{what} must return True, False or None; got {type(answer).__name__}."
            )
        finish |= bool(answer)
    watched = weakref.ref(update)
    del update
    if kept := watched():
        _ = kept.policy  # a callback kept it, and after the next update it would be too late
    return finish
