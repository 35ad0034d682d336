"""The random generator that lives inside each state: SplitMix64."""

import secrets
from typing import Annotated, Any

import numpy as np

from bunny_envs.engine.jit import kernel
from bunny_envs.engine.records import Record
from bunny_envs.errors import InputError

SEED_BITS = 63
_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST = np.uint64(0xBF58476D1CE4E5B9)
_SECOND = np.uint64(0x94D049BB133111EB)


class Rng(Record):
    """A random generator, for `random_below`, `random_unit` and shuffling."""

    counter: Annotated[Any, np.uint64]


@kernel
def mix(bits: Any) -> Any:
    """Scramble an unsigned 64-bit number, one to one."""
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND
    return bits ^ (bits >> np.uint64(31))


@kernel
def seed_rng(rng: Rng, seed: int, stream: int) -> None:
    """Start a generator that depends on these two numbers alone."""
    rng.counter = mix(mix(np.uint64(seed) + _STEP) + np.uint64(stream))


@kernel
def random_bits(rng: Rng) -> int:
    """A random seed: a whole number below 2**63."""
    rng.counter += _STEP
    return int(np.int64(mix(rng.counter) >> np.uint64(1)))


@kernel
def skip_draws(rng: Rng, count: int) -> None:
    """Go on as if that many numbers had been drawn."""
    rng.counter += np.uint64(count) * _STEP


@kernel
def random_below(rng: Rng, limit: int) -> int:
    """A whole number from 0 to `limit - 1`, drawn from `rng`. The limit is at most 65,536."""
    return ((random_bits(rng) >> 16) * int(limit)) >> 47


@kernel
def random_unit(rng: Rng) -> float:
    """A number from 0 up to, but not including, 1, drawn from `rng`."""
    return (random_bits(rng) >> 10) / 2.0**53


def check_seed(seed: object) -> int:
    """A user's seed as the engine stores it. None gives a fresh one."""
    if seed is None:
        return secrets.randbits(SEED_BITS)
    if isinstance(seed, bool) or not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"A seed must be a whole number, 0 or more; got {seed!r}.")
    return int(seed) if int(seed) < 2**SEED_BITS else int(derive_seeds(int(seed), 1)[0])


def derive_seeds(seed: int, count: int, *key: int) -> np.ndarray:
    """`count` unrelated seeds. Each `key` gives another family from the same seed."""
    words = np.random.SeedSequence(seed, spawn_key=key).generate_state(count, np.uint64)
    return (words >> np.uint64(64 - SEED_BITS)).astype(np.int64)
