"""Counting the steps that are simulated in resamples, apart from those that are really played."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar


class Meter:
    simulated_steps = 0
    """How many decisions it has played in resamples, such as those of a search's rollouts."""


M = TypeVar("M", bound=Meter)
_RUNNING: ContextVar[tuple[Meter, ...]] = ContextVar("meters", default=())


@contextmanager
def metering(meter: M) -> Iterator[M]:
    """Meanwhile, what this thread simulates is added to `meter`, and to any that ran before it."""
    others = [each for each in _RUNNING.get() if each is not meter]
    token = _RUNNING.set((*others, meter))
    try:
        yield meter
    finally:
        _RUNNING.reset(token)


def count_simulated(steps: int) -> None:
    for meter in _RUNNING.get():
        meter.simulated_steps += steps
