"""Looping over the few kinds of card that a hand holds, by way of a bit set."""

from collections.abc import Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.imputils import RefType, iternext_impl
from numba.extending import lower_builtin, models, register_model

from bunny_envs.engine.jit.marks import primitive
from bunny_envs.engine.records import Array

_WORD = 64


class _Bits(types.SimpleIteratorType):  # type: ignore[misc]
    """Yields the places of the set bits of a number on the stack, clearing each."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(f"bits{width}", types.int64)


@register_model(_Bits)
class _BitsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Bits) -> None:
        super().__init__(manager, kind, ir.IntType(kind.width).as_pointer())


def _next_place(context: Any, builder: Any, signature: Any, args: Any, result: Any) -> None:
    bits = builder.load(args[0])
    result.set_valid(cgutils.is_not_null(builder, bits))
    result.yield_(builder.trunc(builder.cttz(bits, cgutils.false_bit), ir.IntType(_WORD)))
    builder.store(builder.and_(bits, builder.sub(bits, bits.type(1))), args[0])


lower_builtin("iternext", _Bits)(iternext_impl(RefType.UNTRACKED)(_next_place))


def _nonzero(typing: Any, counts: Any, start: Any, stop: Any, among: Any = -1) -> Any:
    if not isinstance(counts, types.NestedArray) or counts.ndim != 1:
        return None
    places = _Bits((counts.nitems // _WORD + 1) * _WORD)  # with room for a bit at `stop`
    word = ir.IntType(places.width)

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(context.get_data_type(counts.dtype), counts.nitems)
        data = context.make_array(counts)(context, builder, args[0]).data
        values = builder.load(builder.bitcast(data, vector.as_pointer()), align=1)
        flags = builder.icmp_signed("!=", values, vector(None))
        bits = builder.zext(builder.bitcast(flags, ir.IntType(counts.nitems)), word)
        low, high = (builder.shl(word(1), builder.zext(edge, word)) for edge in args[1:3])
        wanted = builder.and_(builder.neg(low), builder.sub(high, word(1)))
        wanted = builder.and_(wanted, builder.sext(args[3], word))
        return cgutils.alloca_once_value(builder, builder.and_(bits, wanted))

    return places(counts, *[types.int64] * 3), lower


@primitive(_nonzero)
def nonzero(counts: Array[Any], start: int, stop: int, among: int = -1) -> Iterable[int]:
    """The places from `start` to `stop - 1` at which the array field `counts` is not zero.

    Use it directly in a `for`, which gets them in order. The field is read as the loop begins. To
    skip some of the first 63 places, give `among`: a set with one bit for each place to keep.
    """
    return [place for place in range(start, stop) if counts[place] and among >> place & 1]
