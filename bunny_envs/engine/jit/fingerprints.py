"""A hash of a kernel and of all that it reaches, which names its machine code in the cache."""

import hashlib
from collections.abc import Callable
from enum import Enum, EnumMeta
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bunny_envs.engine.jit import marks
from bunny_envs.engine.records import dtype_of

UNSTORABLE = "unstorable"
"""Starts the fingerprint of code that uses what no hash pins down, such as an `njit` helper."""

_PLAIN = int | float | complex | str | bytes | np.generic | np.dtype | None
_BUILT_IN = ("builtins", "math", "numpy")
_packaged: dict[object, str] = {}


def fingerprint(function: Callable[..., Any], seen: dict[object, str] | None = None) -> str:
    """A user's kernel is hashed afresh each time, since a notebook may rebind what it uses."""
    seen = {} if seen is None else seen
    known = _packaged if marks.is_packaged(function) else seen
    if function not in known:
        seen[function] = ""  # recursion is refused later, with its line
        parts = _code(function)
        used = [function.__defaults__, *(function.__kwdefaults__ or {}).items()]
        used += marks.members(function.__globals__, function).items()
        text = repr([*parts, *(_describe(value, function, seen) for value in used)])
        prefix = UNSTORABLE if UNSTORABLE in text else ""
        known[function] = prefix + hashlib.sha256(text.encode()).hexdigest()
    return known[function]


def _code(function: Callable[..., Any]) -> list[object]:
    parts: list[object] = [str(marks.hints(function)), "keeps_gil" in vars(function)]
    parts.append(function.__module__)  # Numba imports it to load the stored code
    for code in marks.codes(function.__code__):
        constants = [c for c in code.co_consts if not isinstance(c, CodeType)]
        parts += [code.co_qualname, code.co_code, code.co_names, code.co_varnames, constants]
    return parts


def _describe(
    value: Any, user: Callable[..., Any], seen: dict[object, str], *within: Any
) -> object:
    if marks.is_kernel(value):
        return None if value is user else fingerprint(value, seen)
    if marks.is_record(value):
        return str(dtype_of(value))
    if isinstance(value, EnumMeta):
        return _describe(tuple(value.__members__.items()), user, seen)
    if isinstance(value, Enum):
        return _describe(value.value, user, seen)
    if isinstance(value, tuple):
        items = [_describe(item, user, seen, *within) for item in value]
        return getattr(value, "_fields", None), items
    if marks.is_plain_module(value) and value not in within:
        used = tuple(marks.members(vars(value), user).items())
        return _describe(used, user, seen, *within, value)
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, _PLAIN):
        return repr(value)
    built_in = getattr(value, "__module__", None) in _BUILT_IN or isinstance(value, np.ufunc)
    # No kernel can call our plain Python, so the kernel means a field that has the same name.
    is_namesake = isinstance(value, FunctionType) and marks.is_packaged(value)
    if built_in or is_namesake or isinstance(value, ModuleType) or marks.is_primitive(value):
        return getattr(value, "__module__", None), value.__name__
    return UNSTORABLE, id(value)
