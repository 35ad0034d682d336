"""Where a view's fields lie in the flat vector, and what writes that vector."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from bunny_envs.engine.jit import STRIP, address_of, call_void, clear_strip, kernel
from bunny_envs.engine.jit.packers import LANES, packer_address
from bunny_envs.engine.records import Array, Int32, Int64, Record, dtype_of, field_notes
from bunny_envs.engine.rng import derive_seeds
from bunny_envs.engine.views import Fact
from bunny_envs.errors import InputError

MAX_VIEW = 8192  # numbers in a view record
_SHORT = 2  # bytes
_FIRST_SEATS = {"players": 0, "others": 1}


@dataclass(frozen=True)
class Field:
    """Where one field lies in the flat vector of an actual table.

    An axis runs over kinds of card, over seats, or else over the categories or places that its
    name says, such as `phases` or `depth`.

    Attributes:
        name: Its key in the `dict` encoder and in `Layout.counts`.
        meaning: What it holds.
        axes: The name of each axis.
        shape: The length of each axis.
        high: The whole number that the flat vector holds as 1. Larger ones are capped.
        start: Its first place in the flat vector.
        told: Whether a language model's prompt lists it.
        first_cards: For each axis, the kind of card in its first place, or None if it does not
            run over cards. The next places hold the next kinds.
    """

    name: str
    meaning: str
    axes: tuple[str, ...]
    shape: tuple[int, ...]
    high: int
    start: int
    told: bool = False
    first_cards: tuple[int | None, ...] = ()

    @property
    def first_seats(self) -> tuple[int | None, ...]:
        """For each axis over seats, its first seat: 0 is the observer, and 1 the next to play."""
        return tuple(map(_FIRST_SEATS.get, self.axes))

    @property
    def stop(self) -> int:
        """The place after its last."""
        return self.start + math.prod(self.shape)


class Canvas(Record):
    """Room for any view record, and for a packer to read past its end."""

    numbers: Annotated[Array[int], MAX_VIEW + LANES]


class Packing(Record):
    """How to turn a view record into a flat vector."""

    view_bytes: Int64
    length: Int64
    packer: Int64  # see `packer_address`


@kernel
def clear_view(packing: Packing, canvas: Canvas) -> None:
    for start in range(0, packing.view_bytes, STRIP):
        clear_strip(address_of(canvas) + start)


@kernel
def pack(packing: Packing, canvas: Canvas, target: int) -> None:
    """Write the flat vector at an address."""
    call_void(packing.packer, (address_of(canvas), target))


class _Words(Record):
    values: Annotated[Array[Int32], MAX_VIEW // 2]


_SALTS = derive_seeds(0, MAX_VIEW // 2 + 1) | 1


@kernel
def digest(packing: Packing, canvas: Canvas, extra: int) -> int:
    """A 64-bit hash of a view record and one more number."""
    words = _Words.at(address_of(canvas))
    total = int(_SALTS[0] * extra)
    for place in range((packing.view_bytes + 2) // 4):
        total += _SALTS[place + 1] * words.values[place]
    return total


class Layout:
    """The fields of an observation, or of the secrets, at one table.

    A `Variant` makes one from each `view` record, with the `sizes` that its axes name.

    Attributes:
        fields: Each `Field`, in order.
        size: The length of the flat vector.
    """

    def __init__(self, view: type[Record], sizes: Mapping[str, int]) -> None:
        dtype = dtype_of(view)
        if dtype.itemsize > MAX_VIEW * _SHORT:
            raise TypeError(f"{view.__name__} holds more than {MAX_VIEW} numbers")
        places = np.ndarray(1, dtype, np.arange(dtype.itemsize // _SHORT, dtype=np.int16))
        self.numbers = dtype.itemsize // _SHORT
        """How many the record holds."""
        self._sources: list[int] = []
        fields = []
        for name, (_, *notes) in field_notes(view).items():
            if len(notes) != 1 or not isinstance(notes[0], Fact) or dtype[name].base != np.int16:
                raise TypeError(f"{view.__name__}.{name} must hold `int`s and have one Fact")
            fact = notes[0]
            shape = tuple(int(sizes.get(axis.name, axis.capacity)) for axis in fact.axes)
            if any(n > most for n, most in zip(shape, fact.capacity, strict=True)):
                raise TypeError(f"{view.__name__}.{name} cannot hold the shape {shape}")
            high = max(int(sizes[fact.high] if isinstance(fact.high, str) else fact.high), 1)
            axes = tuple(axis.name for axis in fact.axes)
            if 0 not in shape:
                firsts = (axis.first_card for axis in fact.axes)
                cards = tuple(int(sizes[f]) if isinstance(f, str) else f for f in firsts)
                start = len(self._sources)
                fields.append(Field(name, fact.meaning, axes, shape, high, start, fact.told, cards))
                self._sources += places[name][0][tuple(map(slice, shape))].ravel().tolist()
        self.fields = tuple(fields)
        self.size = len(self._sources)
        self.highs = np.array([f.high for f in fields for _ in range(f.start, f.stop)], np.int64)
        """For each place in the flat vector, the number that 1 stands for."""

    def named(self, flat: Any) -> dict[str, Any]:
        """The fields of `flat` vectors, without a copy. A single number has shape (1,)."""
        return {
            f.name: flat[..., f.start : f.stop].reshape(*flat.shape[:-1], *(f.shape or (1,)))
            for f in self.fields
        }

    def counts(self, flat: Any) -> dict[str, Any]:
        """The fields of flat vectors, scaled back to the whole numbers that they stand for.

        Args:
            flat: A NumPy array or a PyTorch tensor with the vectors on its last axis, as an
                environment gives them. An array gives int64s, and a tensor keeps its type.
        """
        if flat.shape[-1] < self.size:  # the `history` encoder's are longer
            raise InputError(f"Expected vectors of {self.size} numbers; got {tuple(flat.shape)}.")
        flat = flat[..., : self.size]
        if isinstance(flat, np.ndarray):
            return self.named(np.rint(flat * self.highs).astype(np.int64))
        return self.named((flat * flat.new_tensor(self.highs)).round())

    def gathering(self) -> tuple[np.ndarray, np.ndarray]:
        """For each place in the flat vector: its number's place in the record, and its scale."""
        scales = (1 / self.highs).astype(np.float32)
        # Rounded up if need be, so that `high` itself comes out as exactly 1.
        short = scales * self.highs.astype(np.float32) < 1
        scales[short] = np.nextafter(scales[short], np.float32(1))
        return np.array(self._sources, np.int64), scales

    def fill(self, packing: Packing) -> None:
        packing.view_bytes = self.numbers * _SHORT
        packing.length = self.size
        packing.packer = packer_address(*(tuple(array.tolist()) for array in self.gathering()))
