"""Marking functions for compilation, and finding everything that a marked function uses."""

import inspect
from collections.abc import Callable, Iterator
from enum import Enum, EnumMeta
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar

from bunny_envs.engine.records import Record
from bunny_envs.errors import KernelError

F = TypeVar("F", bound=Callable[..., Any])

_NATIVE_MODULES = ("math", "numpy")  # Numba implements these itself


def kernel(function: F) -> F:
    """Let compiled code call this `function`. It stays callable as plain Python.

    A kernel may use other kernels, records, `IntEnum` members, constants, `math` and NumPy
    scalars. It may not allocate, recurse, close over variables or use a negative index.
    Arguments and results annotated `int`, `bool` or `float` are converted at full width.
    """
    if function.__closure__:
        raise KernelError(f"The kernel {function.__qualname__} may not close over variables.")
    function.__dict__["is_kernel"] = True
    return function


def primitive(definition: Callable[..., Any]) -> Callable[[F], F]:
    """Give a function a Numba intrinsic's definition, which compiled code uses in its place."""

    def attach(function: F) -> F:
        function.__dict__["definition"] = definition
        return function

    return attach


def is_kernel(value: object) -> bool:
    return inspect.isfunction(value) and "is_kernel" in value.__dict__


def is_primitive(value: object) -> bool:
    return inspect.isfunction(value) and "definition" in value.__dict__


def is_packaged(function: Callable[..., Any]) -> bool:
    """Whether it is part of bunny-envs, and so never changes while a process runs."""
    return function.__module__.startswith("bunny_envs.")


def is_record(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Record)


def is_plain_module(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__ not in _NATIVE_MODULES


def members(scope: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """The entries of a namespace whose names the function mentions."""
    names = (name for code in codes(function.__code__) for name in code.co_names)
    return {name: scope[name] for name in names if name in scope}


def codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes(constant)


@cache
def hints(function: Callable[..., Any]) -> dict[str, Any]:
    return inspect.get_annotations(function, eval_str=True)


def rebound(function: Callable[..., Any], stand_in: Callable[[Any], Any]) -> FunctionType:
    """A copy of a kernel that sees `stand_in(x)` for each kernel, primitive and record class."""

    def translate(value: Any, within: tuple[object, ...] = ()) -> Any:
        if is_kernel(value) or is_primitive(value) or is_record(value):
            return stand_in(value)
        if isinstance(value, EnumMeta):  # as plain integers, members can index arrays
            return namespace(value.__name__, {k: v.value for k, v in value.__members__.items()})  # type: ignore[var-annotated]
        if isinstance(value, Enum):
            return value.value
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(map(translate, value))
        if is_plain_module(value) and value not in within:
            used = members(vars(value), function).items()
            return namespace(value.__name__, {k: translate(v, (*within, value)) for k, v in used})
        return value

    names = {name: translate(v) for name, v in members(function.__globals__, function).items()}
    return FunctionType(function.__code__, function.__globals__ | names, function.__name__)


def namespace(name: str, entries: dict[str, Any]) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(entries)
    return module
