"""Numba's front end, less the work that the package's own kernels do not need.

They use a small part of the language, so half of the passes and most of Numba's library can be
left out. Whatever this cannot compile goes to Numba's usual pipeline, as a user's kernel does.
"""

import gc
import importlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from numba.core import compiler, errors, imputils, ir_utils, rewrites, ssa, transforms, types
from numba.core.registry import cpu_target
from numba.core.targetconfig import ConfigStack
from numba.core.typed_passes import (
    NativeLowering,
    NoPythonBackend,
    NopythonTypeInference,
    PreLowerStripPhis,
)
from numba.core.types.functions import BaseFunction
from numba.core.untyped_passes import FixupArgs, TranslateByteCode
from numba.cpython import builtins
from numba.extending import intrinsic
from numba.np import arrayobj

from bunny_envs.engine.jit.lowering import Lowering

_TYPING, _TARGET = type(cpu_target.typing_context), type(cpu_target.target_context)
_load_typing, _load_target = _TYPING.load_additional_registries, _TARGET.load_additional_registries
_get_call_type = BaseFunction.get_call_type


class _LoweringPass(NativeLowering):  # type: ignore[misc]
    lowering_class = Lowering


class ShortPipeline(compiler.CompilerBase):  # type: ignore[misc]
    """It tracks no lifetimes, since a kernel owns no memory, and it inlines and prunes nothing."""

    def _compile_core(self) -> Any:
        state = self.state
        with ConfigStack().enter(state.flags):
            TranslateByteCode().run_pass(state)
            FixupArgs().run_pass(state)
            state.func_ir.blocks = transforms.canonicalize_cfg(state.func_ir.blocks)
            self._rewrite(state.func_ir)
            state.func_ir = ssa.reconstruct_ssa(state.func_ir)
            state.func_ir._definitions = ir_utils.build_definitions(state.func_ir.blocks)
            NopythonTypeInference().run_pass(state)
            state.func_ir = PreLowerStripPhis()._strip_phi_nodes(state.func_ir)
            state.targetctx.refresh()  # with the intrinsics that typing has met
            _LoweringPass().run_pass(state)
            NoPythonBackend().run_pass(state)
        return state.cr

    def _rewrite(self, function: Any) -> None:
        """Find the constants in `raise` statements and in indexes."""
        for kind in rewrites.rewrite_registry.rewrites["before-inference"]:
            rewrite = kind(self.state)
            for label in function.blocks:
                while rewrite.match(function, function.blocks[label], None, None):
                    function.blocks[label] = rewrite.apply()


def _of_numbers(builtin: Any) -> Any:
    def definition(typing: Any, *numbers: Any) -> Any:
        if len(numbers) > 1 and all(isinstance(x, types.Number | types.Boolean) for x in numbers):
            return builtin._defn(typing, types.StarArgTuple.from_types(numbers))
        return None

    return intrinsic(definition)


BUILTINS = {
    "int": builtins.cast_int,
    "min": _of_numbers(builtins.min_vararg),
    "max": _of_numbers(builtins.max_vararg),
}
"""What Numba's own versions call. Those compile a function for each new mix of argument types."""


@cache
def load_basics() -> None:
    """The part of Numba's library that `ShortPipeline` needs: numbers, tuples, ranges, arrays."""
    for name in ("iterators", "numbers", "rangeobj", "slicing", "tupleobj"):
        importlib.import_module(f"numba.cpython.{name}")
    _load_typing(cpu_target.typing_context)
    math = importlib.import_module("numba.cpython.mathimpl")
    for registry in (math.registry, imputils.builtin_registry):
        cpu_target.target_context.install_registry(registry)


@cache
def load_everything() -> None:
    _load_typing(cpu_target.typing_context)
    _load_target(cpu_target.target_context)


def _install_additions(context: Any) -> None:
    for registry in list(context._registries):
        context.install_registry(registry)


@cache
def _resolved(function: Any, context: Any, args: Any, keywords: Any) -> tuple[Any, Any]:
    signature = _get_call_type(function, context, args, dict(keywords))
    return signature, function.get_impl_key(signature)


def _call_type(function: Any, context: Any, args: Any, keywords: Any) -> Any:
    signature, key = _resolved(function, context, tuple(args), tuple(dict(keywords).items()))
    function._impl_keys[signature.args] = key
    return signature


@contextmanager
def patched_numba(*ours: type) -> Iterator[None]:
    """Change Numba for as long as one of our kernels is being compiled, under its global lock.

    In code for a library of `ours`, a negative index is out of bounds and does not count from the
    end. That spares a test at every access, and lets a bounds check catch a stray `NOBODY`.
    The other changes only save time.
    """
    wrapping = arrayobj.fix_integer_index

    def index(context: Any, builder: Any, kind: Any, value: Any, size: Any) -> Any:
        if isinstance(context.active_code_library, ours):
            return context.cast(builder, value, kind, types.intp)
        return wrapping(context, builder, kind, value, size)

    changes: list[tuple[Any, str, Any]] = [
        (arrayobj, "fix_integer_index", index),
        (_TYPING, "load_additional_registries", _install_additions),
        (_TARGET, "load_additional_registries", _install_additions),
        (BaseFunction, "get_call_type", _call_type),  # it would try each overload at every call
        # Numba words and colours thousands of errors that it then catches.
        (errors.termcolor(), "errmsg", str),
        (types.Record, "__repr__", types.Record.__str__),
    ]
    with ExitStack() as undo:
        for owner, name, value in changes:
            undo.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, value)
        if gc.isenabled():  # nearly all that the compiler makes stays in use
            undo.callback(gc.enable)
            gc.disable()
        yield
