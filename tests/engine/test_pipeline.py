"""The short pipeline, for the package's own kernels, computes what Python does."""

import gc
from types import FunctionType
from typing import Annotated

import numba
import numpy as np
import pytest

from bunny_envs.engine import Array, Grid, Int8, Record, kernel
from bunny_envs.engine.jit import driver


class Cards(Record):
    hand: Annotated[Array[int], 4]
    grid: Annotated[Grid[Int8], 2, 3]


@kernel
def refuse_three(number: int) -> int:
    if number == 3:
        raise ValueError("three")
    return number


def carries_variables_round_a_loop(number: int) -> int:
    last, total = 0, 1
    for step in range(number):
        if step % 2:
            kept = last
            continue
        kept, last, total = step, total, total + last
    return total + kept


def indexes_fields(number: int) -> int:
    cards = Cards.new()
    cards.grid[1, number], cards.hand[number] = 5, -300
    return int(cards.grid[1][2]) * 7 + cards.hand[2] + cards.grid[0, number] + len(cards.hand)


def mixes_numbers(number: int) -> int:
    return int(max(number, 2.5, 1) * 2) + min(number > 1, True) + int(-number / 4)


def needs_the_usual_pipeline(number: int) -> int:
    cards = Cards.new()
    cards.hand[1] = -number
    return min(cards.hand) + max((1, number)) + int(np.sum(cards.hand))


def catches(number: int) -> int:
    try:
        return refuse_three(number + 1)
    except Exception:
        return -1


def passes_on(number: int) -> int:
    return refuse_three(number) + Cards.new().grid[1, number]


def as_ours(function):
    ours = FunctionType(function.__code__, globals() | {"__name__": "bunny_envs.engine"})
    ours.__annotations__ = function.__annotations__
    return driver(ours)


@pytest.mark.parametrize(
    "function",
    [
        carries_variables_round_a_loop,
        indexes_fields,
        mixes_numbers,
        needs_the_usual_pipeline,
        catches,
    ],
)
def test_it_agrees_with_python(function):
    assert [as_ours(function)(n) for n in (1, 2)] == [function(1), function(2)]


def test_errors_reach_python():
    with pytest.raises(ValueError, match="three"):
        as_ours(passes_on)(3)
    for index in (4, -1):
        with pytest.raises(IndexError):
            as_ours(passes_on)(index)


def test_numba_is_left_as_it_was():
    as_ours(mixes_numbers)(1)
    assert gc.isenabled()
    assert numba.njit(lambda numbers: np.sort(numbers)[-1])(np.array([1, 3, 2])) == 3
