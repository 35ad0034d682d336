"""Whole numbers that threads share without a lock. All see these operations in one order."""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from bunny_envs.engine.jit.memory import instruction

_POINTER = ir.IntType(64).as_pointer()


@instruction
def atomic_add(builder: Any, address: Any, number: Any) -> Any:
    """Gives the int64 that was there before."""
    return builder.atomic_rmw("add", builder.inttoptr(address, _POINTER), number, "seq_cst")


@instruction
def atomic_swap(builder: Any, address: Any, number: Any) -> Any:
    """Gives the int64 that was there before."""
    return builder.atomic_rmw("xchg", builder.inttoptr(address, _POINTER), number, "seq_cst")


@instruction
def atomic_load(builder: Any, address: Any) -> Any:
    return builder.load_atomic(builder.inttoptr(address, _POINTER), "seq_cst", align=8)


@instruction
def pause(builder: Any) -> None:
    """Tell the processor that this loop only waits for another thread."""
    if binding.get_process_triple().startswith("x86_64"):
        kind = ir.FunctionType(ir.VoidType(), [])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause")
        builder.call(hint, [])
