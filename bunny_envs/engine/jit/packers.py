"""Machine code, made for one layout, that turns a view record into a flat vector.

With every place and scale a constant, it runs twice as fast as a loop that reads them from a table.
It needs no optimisation and takes a few hundredths of a second to make, so it is not kept on disk.
"""

from functools import cache
from itertools import count
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from bunny_envs.engine.jit.compiler import Unoptimised

LANES = 16
_SHORT, _FLOAT, _INDEX = ir.IntType(16), ir.FloatType(), ir.IntType(32)
_numbers = count()


def packer_address(sources: tuple[int, ...], scales: tuple[float, ...]) -> int:
    """The address, for `call_void`, of `pack(view, target)`, whose arguments are addresses too.

    Float `i` of the target becomes int16 `sources[i]` of the view times `scales[i]`, clipped to
    [0, 1]. The sources must rise. It may read up to `LANES` numbers past the last.
    """
    with global_compiler_lock:
        library, name = _compiled(sources, scales)
        return int(library.get_pointer_to_function(name))


@cache
def _compiled(sources: tuple[int, ...], scales: tuple[float, ...]) -> tuple[Any, str]:
    context, name = cpu_target.target_context, f"packer_{next(_numbers)}"
    convention, library = context.call_conv, Unoptimised(context.codegen(), name)
    module = library.create_ir_module(name)
    function = ir.Function(
        module, convention.get_function_type(types.none, [types.int64] * 2), name
    )
    builder = ir.IRBuilder(function.append_basic_block())
    view, target = convention.get_arguments(function)
    for start in range(0, len(sources), LANES):
        numbers = _gather(builder, view, sources[start : start + LANES])
        factors = ir.VectorType(_FLOAT, numbers.type.count)(list(scales[start : start + LANES]))
        floats = _scale(builder, numbers, factors)
        builder.store(floats, _pointer(builder, target, 4 * start, floats.type), align=4)
    convention.return_native_none(builder)
    library.add_ir_module(module)
    return library, name


def _pointer(builder: Any, address: Any, offset: int, kind: Any) -> Any:
    return builder.inttoptr(builder.add(address, address.type(offset)), kind.as_pointer())


def _gather(builder: Any, view: Any, sources: tuple[int, ...]) -> Any:
    """One load for each unbroken run of sources, placed so that the run falls in its own lanes."""
    lanes = len(sources)
    origins = [source - lane for lane, source in enumerate(sources)]
    numbers = None
    for origin in dict.fromkeys(origins):
        run = builder.load(
            _pointer(builder, view, 2 * origin, ir.VectorType(_SHORT, lanes)), align=2
        )
        picks = [lane + lanes * (origins[lane] == origin) for lane in range(lanes)]
        mask = ir.VectorType(_INDEX, lanes)(picks)
        numbers = run if numbers is None else builder.shuffle_vector(numbers, run, mask)
    return numbers


def _scale(builder: Any, numbers: Any, factors: Any) -> Any:
    floats = factors.type
    zeros, ones = numbers.type([0] * floats.count), floats([1.0] * floats.count)
    numbers = builder.select(builder.icmp_signed(">", numbers, zeros), numbers, zeros)
    scaled = builder.fmul(builder.sitofp(numbers, floats), factors)
    return builder.select(builder.fcmp_ordered("<", scaled, ones), scaled, ones)
