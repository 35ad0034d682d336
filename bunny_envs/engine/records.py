"""Fixed-size records, declared as annotated classes and stored as NumPy structured values.

```
class Seat(Record):
    score: int                              # int16
    out: bool
    cards: Annotated[Array[Int8], 60]
    known: Annotated[Grid[Int8], 6, 13]     # known[holder, kind]
```
A subclass starts with its parent's fields, and may declare one again to change its capacity.
"""

from collections.abc import Hashable, Iterator
from functools import cache
from typing import Annotated, Any, Protocol, Self, TypeVar, cast, get_args, get_origin
from typing import get_type_hints as type_hints

import numpy as np

T = TypeVar("T")

Int8 = Annotated[int, np.int8]
Int32 = Annotated[int, np.int32]
Int64 = Annotated[int, np.int64]

_PLAIN: dict[object, type] = {int: np.int16, bool: np.bool_, float: np.float32}


class Array(Protocol[T]):
    """A fixed-length field, indexed as `field[i]`."""

    def __getitem__(self, index: int) -> T: ...
    def __setitem__(self, index: int, value: T) -> None: ...
    def __len__(self) -> int: ...
    def __iter__(self) -> Iterator[T]: ...


class Grid(Protocol[T]):
    """A field with several axes, indexed as `field[i, j]`."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    def __getitem__(self, index: tuple[int, ...]) -> T: ...
    def __setitem__(self, index: tuple[int, ...], value: T) -> None: ...


class Record:
    """Base of record declarations. The values are `numpy.record`s, never class instances."""

    @classmethod
    def new(cls) -> Self:
        """A zeroed record. In a kernel it lives on the stack, so never return it."""
        return cast("Self", new_records(cls, 1)[0])

    @classmethod
    def scratch(cls) -> Self:
        """A record like that of `new`, but a kernel leaves it unfilled."""
        return cls.new()

    @classmethod
    def at(cls, address: int) -> Self:
        """In kernels only: the record that lies at `address` in memory."""
        raise TypeError("Record.at works only in compiled code")


def field_notes(record: type[Record]) -> dict[str, tuple[Any, ...]]:
    """For each field, its type followed by its annotations."""
    hints = type_hints(record, include_extras=True)
    return {
        name: get_args(hint) if get_origin(hint) is Annotated else (hint,)
        for name, hint in hints.items()
    }


def dtype_of(record: type[Record]) -> np.dtype[Any]:
    """The aligned structured dtype of a record class."""
    return _dtypes(cast("Hashable", record))[0]


def is_instance(value: object, record: type[Record]) -> bool:
    """Whether a value is one record of this class."""
    return isinstance(value, np.record) and value.dtype == dtype_of(record)


def new_records(record: type[Record], count: int) -> np.ndarray:
    """A zeroed array of records, whose fields at every depth read as `record.field`."""
    return np.zeros(count, _dtypes(cast("Hashable", record))[1])


def records_in(memory: np.ndarray, record: type[Record], count: int, start: int = 0) -> np.ndarray:
    """An array of records that is a view of `memory`, from the byte `start` on."""
    return np.ndarray(count, _dtypes(cast("Hashable", record))[1], memory, start)


@cache
def _dtypes(record: Any) -> tuple[np.dtype[Any], np.dtype[Any]]:
    fields = []
    for name, (hint, *notes) in field_notes(record).items():
        if hasattr(np.record, name):
            raise TypeError(f"{record.__name__}.{name}: NumPy records use that name; pick another")
        shape = tuple(n for note in notes for n in _shape(note))
        if get_origin(hint) in (Array, Grid):
            (item,) = get_args(hint)
            # Numba rejects boolean arrays inside records.
            fields.append((name, np.dtype(np.int8) if item is bool else _scalar(item), shape))
        else:
            widths = [note for note in notes if isinstance(note, type)]
            fields.append((name, np.dtype(widths[0]) if widths else _scalar(hint), ()))
    aligned = np.dtype(fields, align=True)
    return aligned, _with_attributes(aligned)


def _with_attributes(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The same layout made of `numpy.record`s, which Numba would misalign."""
    if dtype.subdtype:
        return np.dtype((_with_attributes(dtype.base), dtype.shape))
    if dtype.fields is None:
        return dtype
    layout = {
        "names": list(dtype.fields),
        "formats": [_with_attributes(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
    }
    return np.dtype((np.record, layout))


def _shape(note: Any) -> tuple[int, ...]:
    return (int(note),) if isinstance(note, int) else getattr(note, "capacity", ())


def _scalar(hint: Any) -> np.dtype[Any]:
    if get_origin(hint) is Annotated:
        return cast("np.dtype[Any]", np.dtype(get_args(hint)[1]))
    return np.dtype(_PLAIN[hint]) if hint in _PLAIN else dtype_of(hint)


def leaves(records: Any, prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    """Each plain field of a record array, with its dotted name. Compare states through these."""
    if records.dtype.names is None:
        yield prefix, records
        return
    for name in records.dtype.names:
        yield from leaves(records[name], f"{prefix}.{name}" if prefix else name)
