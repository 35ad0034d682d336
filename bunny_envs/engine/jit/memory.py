"""Primitives that kernels cannot write for themselves: addresses, bulk copies, indirect calls."""

import ctypes
import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.np.arrayobj import populate_array

from bunny_envs.engine.jit.marks import hints, primitive

T = TypeVar("T")

STRIP = 256  # bytes
_BYTES = ir.IntType(8).as_pointer()
_INT = ir.IntType(64)


def _extent(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    """The first byte and the length of a record or a contiguous array."""
    if isinstance(kind, types.Record):
        return builder.bitcast(value, _BYTES), _INT(kind.size)
    array = context.make_array(kind)(context, builder, value)
    return builder.bitcast(array.data, _BYTES), builder.mul(array.nitems, array.itemsize)


def _is_block(kind: Any) -> bool:
    return isinstance(kind, types.Record) or getattr(kind, "layout", None) == "C"


def _address_of(typing: Any, block: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(_extent(context, builder, block, args[0])[0], _INT)

    return (types.int64(block), lower) if _is_block(block) else None


@primitive(_address_of)
def address_of(block: object) -> int:
    """Where a record or a contiguous array starts."""
    return int(np.asarray(block).ctypes.data)


def _clear(typing: Any, block: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        cgutils.memset(builder, *_extent(context, builder, block, args[0]), 0)

    return (types.none(block), lower) if _is_block(block) else None


@primitive(_clear)
def clear(block: object) -> None:
    """Zero `block`, which is a record or an array field."""
    ctypes.memset(address_of(block), 0, np.asarray(block).nbytes)


def _copy(typing: Any, target: Any, source: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        start, length = _extent(context, builder, target, args[0])
        cgutils.raw_memmove(
            builder, start, _extent(context, builder, source, args[1])[0], length, 1
        )

    return (types.none(target, source), lower) if _is_block(target) and target == source else None


@primitive(_copy)
def copy(target: T, source: T) -> None:
    """Overwrite `target`, a record or an array field, with `source`, which has the same type."""
    ctypes.memmove(address_of(target), address_of(source), np.asarray(target).nbytes)


def compiled_only(definition: Callable[..., Any]) -> Callable[..., Any]:
    @primitive(definition)
    def refuse(*args: object) -> Any:
        raise TypeError("This primitive works only in compiled code")

    return refuse


def instruction(emit: Callable[..., Any]) -> Callable[..., Any]:
    """A primitive on int64s, whose IR `emit(builder, ...)` writes. It gives an int64 or None."""
    result = types.none if hints(emit)["return"] is None else types.int64

    def definition(typing: Any, *args: Any) -> Any:
        called = result(*[types.int64] * len(args))
        return called, lambda context, builder, signature, values: emit(builder, *values)

    vars(definition)["__signature__"] = inspect.signature(emit)
    return compiled_only(definition)


@instruction
def clear_bytes(builder: Any, address: Any, length: Any) -> None:
    cgutils.memset(builder, builder.inttoptr(address, _BYTES), length, 0)


@instruction
def copy_bytes(builder: Any, target: Any, source: Any, length: Any) -> None:
    start, origin = (builder.inttoptr(address, _BYTES) for address in (target, source))
    cgutils.raw_memmove(builder, start, origin, length, 1)


@instruction
def clear_strip(builder: Any, address: Any) -> None:
    """Zero `STRIP` bytes with a few vector stores, and no call."""
    memset = builder.module.declare_intrinsic("llvm.memset", (_BYTES, _INT))
    start, zero = builder.inttoptr(address, _BYTES), ir.IntType(8)(0)
    volatile = cgutils.true_bit  # or LLVM would turn a loop of these into one library call
    builder.call(memset, [start, zero, _INT(STRIP), volatile])


@instruction
def prefetch(builder: Any, address: Any) -> None:
    """Start to load an address's cache line. Any address is harmless."""
    word = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [_BYTES, word, word, word])
    hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    for_writing, keep_close, is_data = word(1), word(3), word(1)
    builder.call(hint, [builder.inttoptr(address, _BYTES), for_writing, keep_close, is_data])


@compiled_only
def array_at(typing: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """The contiguous array that lies at an address."""
    kind = types.Array(dtype.instance_type, len(shape), "C")

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(kind)(context, builder)
        lengths = cgutils.unpack_tuple(builder, args[1])
        strides = [_INT(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in reversed(lengths[1:]):
            strides.insert(0, builder.mul(strides[0], length))
        data = builder.inttoptr(args[0], array.data.type)
        populate_array(array, data, lengths, strides, strides[-1], meminfo=None)
        return array._getvalue()

    return kind(types.int64, types.UniTuple(types.int64, len(shape)), dtype), lower


def _call_returning(result: Any) -> Callable[..., Any]:
    def definition(typing: Any, address: Any, arguments: Any) -> Any:
        kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in arguments]

        def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            # Numba's own calling convention, so that an exception in the callee reaches Python.
            convention = context.call_conv
            with cgutils.if_unlikely(builder, cgutils.is_scalar_zero(builder, args[0])):
                convention.return_user_exc(builder, RuntimeError, ("rule not linked",))
            callee = builder.inttoptr(
                args[0], convention.get_function_type(result, kinds).as_pointer()
            )
            given = zip(cgutils.unpack_tuple(builder, args[1]), arguments, kinds, strict=True)
            values = [context.cast(builder, *value) for value in given]
            status, value = convention.call_function(builder, callee, result, kinds, values)
            with cgutils.if_unlikely(builder, status.is_error):
                convention.return_status_propagate(builder, status)
            return value

        return result(types.int64, arguments), lower

    return compiled_only(definition)


# `call_*(address, arguments)` calls a kernel at its `native_address`.
call_void: Callable[[int, tuple[object, ...]], None] = _call_returning(types.none)
call_int: Callable[[int, tuple[object, ...]], int] = _call_returning(types.int64)
call_float: Callable[[int, tuple[object, ...]], float] = _call_returning(types.float64)


def record_makers(kind: Any) -> dict[str, Callable[..., Any]]:
    """Intrinsic definitions of `Record.new`, `scratch` and `at` for one Numba record type."""

    def allocate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        with builder.goto_entry_block():
            block = builder.alloca(context.get_data_type(kind))
            block.align = 64
        return block

    def allocate_zeroed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = allocate(context, builder, signature, args)
        cgutils.memset(builder, *_extent(context, builder, kind, block), 0)
        return block

    def point(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(kind))

    return {
        "new": lambda typing: (kind(), allocate_zeroed),
        "scratch": lambda typing: (kind(), allocate),
        "at": lambda typing, address: (kind(types.int64), point),
    }
