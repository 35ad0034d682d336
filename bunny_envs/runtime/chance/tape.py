"""A tape of answers to a step's random draws, and copies of kernels that read one.

A tape is one number in mixed radix: each draw takes the next digit, in the base of its own limit.
A run also works out the next tape, so that starting from 0 visits every outcome once.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Annotated, Any

import numpy as np

from bunny_envs.engine import piles, rng
from bunny_envs.engine.jit import address_of, kernel
from bunny_envs.engine.jit.marks import hints, is_kernel, is_packaged, rebound
from bunny_envs.engine.piles import Pile
from bunny_envs.engine.records import Array, Int64, Record
from bunny_envs.engine.rng import Rng

Kernel = Callable[..., Any]

LAST = -1
"""The `following` of the last tape."""
MAX_SPAN = 2**46  # so that one more draw still fits in 63 bits
_MAX_DRAWS = 2000
_MAX_KINDS = 256


class Tape(Record):
    generator: Int64  # the address of the `Rng` that reads it
    unread: Int64
    read: Int64
    span: Int64  # the product of the limits so far. It stops growing past `MAX_SPAN`
    following: Int64
    draws: Int64
    chance: Annotated[float, np.float64]  # of the answers so far


class _Kinds(Record):
    count: Int64
    cards: Annotated[Array[Int64], _MAX_KINDS]
    copies: Annotated[Array[Int64], _MAX_KINDS]


@kernel
def load_tape(tape: Tape, number: int, generator: Rng) -> None:
    """Make a generator read the tape with this number. Only `taped` kernels may then use it."""
    tape.generator = address_of(generator)
    tape.unread, tape.read, tape.span, tape.following = number, 0, 1, LAST
    tape.draws, tape.chance = 0, 1.0
    generator.counter = np.uint64(address_of(tape))


@kernel
def _tape_of(generator: Rng) -> Tape:
    tape = Tape.at(int(np.int64(generator.counter)))
    if generator.counter == 0 or tape.generator != address_of(generator):
        raise NotImplementedError("it draws from a generator other than the one that it was given")
    return tape


@kernel
def _answer(tape: Tape, limit: int) -> int:
    if limit <= 1:
        return 0
    tape.draws += 1
    if tape.draws > _MAX_DRAWS:
        raise NotImplementedError("it can draw without end, as when a loop retries a draw")
    answer = tape.unread % limit
    tape.unread //= limit
    if tape.span <= MAX_SPAN:
        if answer + 1 < limit:
            tape.following = tape.read + (answer + 1) * tape.span
        tape.read += answer * tape.span
        tape.span *= limit
    return answer


@kernel
def _random_below(generator: Rng, limit: int) -> int:
    tape = _tape_of(generator)
    tape.chance /= max(limit, 1)
    return _answer(tape, limit)


@kernel
def _random_bits(generator: Rng) -> int:
    if generator.counter >= 0:  # always, but the compiler needs a result
        raise NotImplementedError("random_unit has no list of outcomes. Use random_below")
    return 0


@kernel
def _seed_rng(generator: Rng, seed: int, stream: int) -> None:
    _random_bits(generator)


@kernel
def _skip_draws(generator: Rng, count: int) -> None:
    """Draws from a tape are independent, so to skip some changes nothing."""


@kernel
def _shuffle_between(pile: Pile, start: int, stop: int, generator: Rng) -> None:
    """One tape for each distinct order. Twelve cards of four kinds have 1,296 times fewer."""
    tape, kinds = _tape_of(generator), _Kinds.scratch()
    kinds.count = 0
    for place in range(start, stop):
        _count_card(kinds, pile.cards[place])
    for place in range(stop - 1, start - 1, -1):
        kind = _answer(tape, kinds.count)
        pile.cards[place] = kinds.cards[kind]
        tape.chance *= kinds.copies[kind] / (place + 1 - start)
        kinds.copies[kind] -= 1
        if kinds.copies[kind] == 0:
            kinds.count -= 1
            kinds.cards[kind] = kinds.cards[kinds.count]
            kinds.copies[kind] = kinds.copies[kinds.count]


@kernel
def _count_card(kinds: _Kinds, card: int) -> None:
    for kind in range(kinds.count - 1, -1, -1):
        if kinds.cards[kind] == card:
            kinds.copies[kind] += 1
            return
    if kinds.count == _MAX_KINDS:
        raise OverflowError
    kinds.cards[kinds.count], kinds.copies[kinds.count] = card, 1
    kinds.count += 1


_READERS: dict[Kernel, Kernel] = {
    rng.random_below: _random_below,
    rng.random_bits: _random_bits,
    rng.seed_rng: _seed_rng,
    rng.skip_draws: _skip_draws,
    piles.shuffle_between: _shuffle_between,
}
_packaged: dict[Kernel, Kernel] = {}  # ours never change. A notebook may rebind what a user's uses


def reached(*functions: Kernel) -> dict[Kernel, list[Kernel]]:
    """These kernels and all that they reach, each with the kernels that it mentions."""
    graph: dict[Kernel, list[Kernel]] = {}
    waiting = list(functions)
    while waiting:
        if (function := waiting.pop()) not in graph:
            used: list[Any] = []
            rebound(function, used.append)
            graph[function] = [*filter(is_kernel, used)]
            waiting += graph[function]
    return graph


def taped(function: Kernel) -> Kernel:
    """A copy of a kernel whose draws come from a tape. A kernel that never draws is its own."""
    graph, made = reached(function), _READERS | _packaged
    twins: dict[Kernel, Kernel] = {}
    while new := [f for f, used in graph.items() if f not in made and made.keys() & set(used)]:
        twins |= {each: _twin(each) for each in new}
        made |= twins
    for original, twin in twins.items():
        names = rebound(original, lambda value: made.get(value, value)).__globals__
        twin.__globals__.update(names)
    _packaged.update({key: twin for key, twin in twins.items() if is_packaged(key)})
    return made.get(function, function)


def _twin(function: Kernel) -> Kernel:
    """The same code with globals of its own."""
    twin = FunctionType(function.__code__, dict(function.__globals__), None, function.__defaults__)
    twin.__annotations__, twin.__kwdefaults__ = hints(function), function.__kwdefaults__
    return kernel(twin)
