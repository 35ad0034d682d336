"""Marking functions for compilation, and finding everything that a marked function uses."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from enum import EnumMeta
from functools import cache
from types import CodeType, ModuleType
from typing import Any, TypeVar

import numpy as np

from bunny_envs.engine.records import Record, dtype_of

F = TypeVar("F", bound=Callable[..., Any])

_NATIVE_MODULES = ("math", "numpy")  # Numba implements these itself


def kernel(function: F) -> F:
    """Let compiled code call this function. It stays callable as plain Python.

    A kernel may use other kernels, records, `IntEnum` members, constants, `math` and NumPy
    scalars. It may not allocate, recurse, close over variables or use a negative index.
    Arguments and results annotated `int`, `bool` or `float` are converted at full width.
    """
    if function.__closure__:
        raise TypeError(f"The kernel {function.__qualname__} may not close over variables")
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


def is_record(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, Record)


def is_plain_module(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__ not in _NATIVE_MODULES


def members(namespace: dict[str, Any], function: Callable[..., Any]) -> dict[str, Any]:
    """The entries of a namespace whose names the function mentions."""
    names = (name for code in _codes(function.__code__) for name in code.co_names)
    return {name: namespace[name] for name in names if name in namespace}


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


@cache
def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of a kernel's code and of all the kernels, constants and records that it reaches."""
    parts: list[object] = [function.__defaults__, function.__kwdefaults__]
    parts += [(name, str(hint)) for name, hint in function.__annotations__.items()]
    for code in _codes(function.__code__):
        constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
        parts += [code.co_qualname, code.co_code, code.co_names, code.co_varnames, constants]
    parts += [
        _describe(value, function) for value in members(function.__globals__, function).values()
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _describe(value: Any, user: Callable[..., Any], within: tuple[object, ...] = ()) -> object:
    if is_kernel(value):
        return None if value is user else fingerprint(value)
    if is_record(value):
        return str(dtype_of(value))
    if isinstance(value, EnumMeta):
        return [(name, member.value) for name, member in value.__members__.items()]  # type: ignore[var-annotated]
    if is_plain_module(value) and value not in within:
        return [_describe(v, user, (*within, value)) for v in members(vars(value), user).values()]
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, int | float | tuple | np.generic):
        return repr(value)
    return getattr(value, "__name__", None)
