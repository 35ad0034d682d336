"""Calling a user's functions after each update."""

import weakref
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bunny_envs.errors import InputError, users_code

from ..networks import AnyPolicy
from .code import name_of


class Update:
    """What a callback is given after each update: the `figures`, and the policy from `export`."""

    figures: dict[str, float]
    """The update's logged figures, with the run's `updates`, `steps` and `seconds` so far."""

    def __init__(self, figures: Mapping[str, float], export: Callable[[], AnyPolicy]) -> None:
        self.figures, self._export = dict(figures), export

    @cached_property
    def policy(self) -> AnyPolicy:
        """A copy of the policy after this update. It is made only if it is wanted."""
        return self._export()


Callback = Callable[[Update], Any]


def checked_callbacks(callbacks: Any) -> tuple[Callback, ...]:
    listed = tuple(callbacks) if isinstance(callbacks, Iterable) else (None,)
    if not all(map(callable, listed)):
        raise InputError(f"callbacks must be a list of functions; got {callbacks!r:.80}.")
    return listed


def call_back(
    callbacks: Iterable[Callback], figures: Mapping[str, float], export: Callable[[], AnyPolicy]
) -> bool:
    """Call each of them, and say whether any asked to end the run."""
    update, finish = Update(figures, export), False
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
