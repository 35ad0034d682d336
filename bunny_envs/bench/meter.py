"""Timing contenders in turn, so that a change in the machine's load touches all alike."""

import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

K = TypeVar("K")

ROUNDS = 3


class Contender(NamedTuple):
    work: Callable[[], int]  # plays for a short while, and says how many decisions that took
    observation_size: int = 0


def rate(work: Callable[[], int], seconds: float) -> float:
    done, began = 0, time.perf_counter()
    while True:
        done += work()
        if (elapsed := time.perf_counter() - began) >= seconds:
            return done / elapsed


def best_rates(contenders: Mapping[K, Contender], seconds: float) -> dict[K, float]:
    """Each contender's rate in its best round, after a warm-up that also compiles it."""
    for contender in contenders.values():
        contender.work()
        rate(contender.work, seconds / 2)
    rounds = [{k: rate(c.work, seconds) for k, c in contenders.items()} for _ in range(ROUNDS)]
    return {key: max(rates[key] for rates in rounds) for key in contenders}


@contextmanager
def one_core() -> Iterator[None]:
    """Where the system allows it, hold this thread and whatever it starts to one core."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)
