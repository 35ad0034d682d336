"""Whole numbers that threads share without a lock. All see these operations in one order."""

from typing import Any

from llvmlite import binding, ir
from numba.core import cgutils

from bunny_envs.engine.jit.memory import instruction

_POINTER = ir.IntType(64).as_pointer()
# Arm's own `yield` takes no time on most cores, while `isb sy` waits about as long as `pause`.
_ISB = "llvm.aarch64.isb", ir.IntType(32)(15)
_PAUSES: dict[str, Any] = {"x86_64": ("llvm.x86.sse2.pause",), "aarch64": _ISB, "arm64": _ISB}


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
    if hint := _PAUSES.get(binding.get_process_triple().partition("-")[0]):
        name, *arguments = hint
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
