"""Whole-program compilation of a kernel and all that it calls.

Plain `njit` optimises and emits machine code for every function, and again for each caller.
Here a called kernel is only lowered to LLVM IR. The entry function links them all, hides their
symbols and optimises once. That compiles several times sooner, lets LLVM inline across the
rules, and keeps programs cached by different processes from resolving to each other's code.
"""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any, get_args

import numba
import numpy as np
from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.errors import NumbaError
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from bunny_envs.engine.jit import pipeline
from bunny_envs.engine.jit.fingerprints import fingerprint
from bunny_envs.engine.jit.lowering import call_part
from bunny_envs.engine.jit.marks import hints, is_kernel, is_packaged, is_record, namespace, rebound
from bunny_envs.engine.jit.memory import record_makers
from bunny_envs.engine.jit.mistakes import explained
from bunny_envs.engine.records import dtype_of

SCALARS: dict[object, Any] = {
    int: types.int64,
    bool: types.boolean,
    float: types.float64,
    None: types.none,
}


class Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    """A library whose IR stays as it was written."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass


class _Part(Unoptimised):
    """The IR of one kernel, never run by itself."""

    def _get_module_for_linking(self) -> Any:
        return self._final_module

    def finalize(self) -> None:
        self._finalized = True


class _Whole(JITCodeLibrary):  # type: ignore[misc]
    """An entry function, linked with every part that it reaches."""

    _linking_libraries: list[Any]
    holds_addresses = False

    def finalize(self) -> None:
        self._exported = {symbol.name for symbol in self._definitions()}
        self._linking_libraries = reached(self._linking_libraries)
        super().finalize()

    def _optimize_final_module(self) -> None:
        # Numba gives a large or strided constant by its address, which only this process has.
        self.holds_addresses = any("dynamic.globals" in x.name for x in self._definitions())
        for symbol in self._definitions():
            if symbol.name not in self._exported:
                symbol.linkage = "internal"
        # Numba's own pipeline leaves short loops, such as one over ranks, as scalar code.
        # Level 3 takes a quarter longer, and its code is no faster.
        passes, builder = self._codegen._module_pass_manager(slp_vectorize=True, opt=2)
        passes.run(self._final_module, builder)

    def _definitions(self) -> list[Any]:
        module = self._final_module
        return [x for x in (*module.functions, *module.global_variables) if not x.is_declaration]


def reached(libraries: list[Any]) -> list[Any]:
    """These libraries and all that they call, in the order in which to link them."""
    found = list(dict.fromkeys(libraries))
    for library in found:
        if isinstance(library, _Part):
            found += dict.fromkeys(x for x in library._linking_libraries if x not in found)
    # The linker takes from Numba's own libraries only what is already referred to.
    return sorted(found, key=lambda x: not isinstance(x, _Part))


def numba_type(hint: Any) -> Any:
    """Numba's type for a scalar type, a record class, or an array type from `jit.arrays`."""
    if is_record(hint):
        return numba.from_dtype(dtype_of(hint))
    if hint in SCALARS:
        return SCALARS[hint]
    _, dtype, axes = get_args(hint)
    return types.Array(numba.from_dtype(np.dtype(dtype)), axes, "C")


def compile_entry(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    result: Any,
    name: str,
    from_python: bool,
) -> Any:
    """Compile a kernel to machine code under a unique name. Returns Numba's `CompileResult`."""
    flags = compiler.Flags()
    flags.no_cpython_wrapper = not from_python
    flags.release_gil = from_python and "keeps_gil" not in vars(function)
    flags.noalias = not from_python  # a rule's records never overlap
    return _compile(function, arguments, result, name, _Whole, flags)


def compile_unlinked(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    result: Any,
    name: str,
    noalias: bool = False,
) -> Any:
    """Lower a kernel to LLVM IR, and no further. Returns Numba's `CompileResult`."""
    flags = compiler.Flags()
    flags.no_compile, flags.no_cpython_wrapper, flags.noalias = True, True, noalias
    return _compile(function, arguments, result, name, _Part, flags)


@cache
def _compile_part(function: Callable[..., Any], version: str, arguments: tuple[Any, ...]) -> Any:
    result = SCALARS.get(hints(function).get("return", ...))
    return compile_unlinked(function, arguments, result, function.__qualname__)


def _compile(
    function: Callable[..., Any],
    arguments: tuple[Any, ...],
    result: Any,
    name: str,
    kind: type[_Part | _Whole],
    flags: Any,
) -> Any:
    flags.nrt = False
    flags.error_model = "numpy"
    flags.boundscheck = bool(numba.config.BOUNDSCHECK)
    flags.no_cfunc_wrapper = True
    typing, target = cpu_target.typing_context, cpu_target.target_context

    def attempt(passes: Any, builtins: dict[str, Any]) -> Any:
        rebuilt, library = rebound(function, _stand_in), kind(target.codegen(), name)
        rebuilt.__globals__.update(builtins | rebuilt.__globals__)
        rebuilt.__qualname__ = name
        library.enable_object_caching()
        return compiler.compile_extra(
            typing, target, rebuilt, arguments, result, flags, {}, library, passes
        )

    with explained(function, arguments), pipeline.patched_numba(_Part, _Whole):
        if is_packaged(function):
            pipeline.load_basics()
            with suppress(NumbaError, NotImplementedError):
                return attempt(pipeline.ShortPipeline, pipeline.BUILTINS)
        pipeline.load_everything()
        return attempt(compiler.Compiler, {})


def _stand_in(value: Any) -> Any:
    """What compiled code sees in place of a record class, a primitive or a kernel."""
    if is_record(value):
        return _record_namespace(value)
    return _callable(value, fingerprint(value)) if is_kernel(value) else _intrinsic(value)


@cache
def _intrinsic(primitive: Callable[..., Any]) -> Any:
    return intrinsic(primitive.__dict__["definition"])


@cache
def _record_namespace(record: Any) -> ModuleType:
    makers = record_makers(numba.from_dtype(dtype_of(record)))
    return namespace(record.__name__, {name: intrinsic(maker) for name, maker in makers.items()})


@cache
def _callable(function: Callable[..., Any], version: str) -> Any:
    signature = inspect.signature(function)

    def definition(typing: Any, *args: Any, **keywords: Any) -> Any:
        given = signature.bind(*args, **keywords).arguments
        arguments = tuple(
            SCALARS.get(hints(function).get(name, ...)) or types.unliteral(given[name])
            for name in signature.parameters
        )
        part = _compile_part(function, version, arguments)

        def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
            return call_part(context, builder, part, called, values)

        return part.signature, lower

    first = inspect.Parameter("_typing", inspect.Parameter.POSITIONAL_ONLY)
    parameters = [first, *signature.parameters.values()]
    definition.__dict__["__signature__"] = signature.replace(parameters=parameters)
    definition.__name__ = function.__name__
    return intrinsic(definition)
