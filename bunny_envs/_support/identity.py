"""Telling whether code and weights are those that made a folder's results.

A digest follows the user's functions and classes through their helpers, closures, defaults and
attributes, by their bytecode, so comments and layout do not count. It leaves out libraries, and
what a run itself may change: names that the code rebinds, and the data in lists, dicts and sets
that are not named in capitals. Files that the code opens and servers that it calls are out of its
sight, which is why behaviour is checked too.
"""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, partial
from pathlib import PurePath
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from bunny_envs._support.generators import global_generators
from bunny_envs._support.settings import dotted

UNKNOWN = ""
_OURS = ("bunny_envs", "bunny_training")
_NEVER_USERS = {*_OURS, *sys.stdlib_module_names, "numpy", "torch", "pydantic"}
_INSTALLED = (sysconfig.get_path("purelib"), sysconfig.get_path("platlib"))
_PLAIN = bool | int | float | complex | str | bytes | range | slice | PurePath | np.generic | None
_HELD = ("player", "policy", "module", "user_code")  # where our objects keep weights and code
_FILLERS = ("update", "setdefault", "pop", "clear")
_TRAITS = ("encoder", "activation", "temperature", "chat", "events", "retries", "shuffle")


def identify(*parts: Any, probe: Callable[[], Any] | None = None, tables: bool = False) -> str:
    """A digest of functions, classes, agents, networks, weights and plain data.

    Args:
        *parts: What to identify. If one cannot be read, the identity is `UNKNOWN`.
        probe: A call whose result shows how they behave, and goes into the digest. If it raises,
            or gives another result the second time, it is `UNKNOWN` too.
        tables: Whether to add the numbers and text in any dict that the code only reads. It is for
            code whose behaviour cannot be tried.
    """
    answers = set()
    try:
        digest = _Walk(tables).digest(parts)
        if probe is None:
            return digest
        for _ in range(2):
            with global_generators(0):
                answers.add(identify(digest, probe()))
    except Exception:  # the user's code and objects may fail in any way
        return UNKNOWN
    return answers.pop() if len(answers) == 1 else UNKNOWN


def is_ours(code: Any) -> bool:
    """Whether a class or a function is of our two packages."""
    return str(getattr(code, "__module__", "")).partition(".")[0] in _OURS


def weights_of(policy: Any) -> dict[str, np.ndarray]:
    """A policy's arrays, which are the same on every machine. Anything else has none."""
    return dict(getattr(policy, "_exact_arrays", getattr(policy, "arrays", dict))())


def traits_of(policy: Any) -> list[str]:
    """What decides the moves of a policy or a language model, besides its weights."""
    return [str(getattr(policy, name)) for name in _TRAITS if hasattr(policy, name)]


class _Walk:
    def __init__(self, tables: bool) -> None:
        self._tables = tables
        self._package: str | None = None  # of the first code that is met, even if it is installed

    def digest(self, parts: tuple[Any, ...]) -> str:
        digest, waiting = hashlib.sha256(), [parts]
        seen: dict[int, tuple[int, Any]] = {}  # it holds each value, so that no id is used again
        while waiting:
            value: Any = waiting.pop()
            if isinstance(value, _PLAIN):
                digest.update(repr(value).encode())
            elif id(value) in seen and not isinstance(value, tuple | frozenset):
                digest.update(b"@%d" % seen[id(value)][0])
            else:
                if not isinstance(value, tuple | frozenset):  # equal ones may or may not be shared
                    seen[id(value)] = len(seen), value
                inner = list(self._inside(value))
                digest.update(b"(%d" % len(inner))
                waiting += reversed(inner)
        return digest.hexdigest()[:16]

    def _inside(self, value: Any) -> Iterator[Any]:
        """The values that make up this one."""
        torch = sys.modules.get("torch")
        if torch and isinstance(value, torch.Tensor):
            value = value.detach().cpu()
            value = (value.float() if value.dtype == torch.bfloat16 else value).numpy()
        if isinstance(value, np.ndarray):
            data = (
                value.tolist()
                if value.dtype == object
                else hashlib.sha256(value.tobytes()).digest()
            )
            yield from (str(value.dtype), value.shape, data)
        elif isinstance(value, set | frozenset):
            yield from sorted(map(identify, value))
        elif isinstance(value, list | tuple | dict):
            yield from value.items() if isinstance(value, dict) else value
        elif isinstance(value, partial):
            yield from (value.func, value.args, value.keywords)
        elif isinstance(value, property | cached_property):
            yield value.fget if isinstance(value, property) else value.func
        elif inspect.ismethod(value):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, FunctionType) and self._is_users(value.__globals__.get("__name__")):
            yield from self._function(value)
        elif isinstance(value, type):
            for base in value.__mro__ if self._is_users(value.__module__) else [value]:
                if self._is_users(base.__module__):
                    yield self._kept(vars(base), _methods(value), "STORE_ATTR")
                elif base is value or base in value.__bases__:
                    yield base.__name__
        elif torch and isinstance(value, torch.nn.Module):
            yield dict(value.state_dict())
            for module in value.modules():
                public = {name: x for name, x in vars(module).items() if not name.startswith("_")}
                yield type(module), self._kept(public, _methods(type(module)), "STORE_ATTR")
        else:
            yield from self._object(value)

    def _object(self, value: Any) -> Iterator[Any]:
        kind, fields = type(value), getattr(value, "__dict__", {})
        if "__wrapped__" in fields or isinstance(value, staticmethod | classmethod):
            yield value.__wrapped__
        elif inspect.isroutine(value) or isinstance(value, ModuleType | np.ufunc):
            yield value.__name__
        elif is_ours(kind):
            yield weights_of(value), traits_of(value)
            yield from (held for name in _HELD if (held := getattr(value, name, None)) is not None)
        elif self._is_users(kind.__module__, is_code=callable(value) or hasattr(kind, "choose")):
            inherited = {name for name in fields if name.startswith("_") and hasattr(kind, name)}
            own = {name: fields[name] for name in fields.keys() - inherited - {"simulated_steps"}}
            yield from (kind, self._kept(own, _methods(kind), "STORE_ATTR"))

    def _function(self, function: FunctionType) -> Iterator[Any]:
        codes = list(_codes(function.__code__))
        for code in codes:
            constants = (x for x in code.co_consts if not isinstance(x, CodeType))
            yield code.co_code, code.co_names
            yield [None if x is function.__doc__ else x for x in constants]
        names = sorted({name for code in codes for name in code.co_names})
        used = {name: function.__globals__[name] for name in names if name in function.__globals__}
        for name, cell in zip(codes[0].co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # it may not be set yet
                used[name] = cell.cell_contents
        modules = [x for x in used.values() if isinstance(x, ModuleType)]
        for module in modules:  # it grows, as in `package.helpers.loss`
            if self._is_users(module.__name__, is_code=False):
                found = {name: vars(module)[name] for name in names if name in vars(module)}
                used |= {f"{module.__name__}.{name}": x for name, x in found.items()}
                modules += [
                    x for x in found.values() if isinstance(x, ModuleType) and x not in modules
                ]
        yield self._kept(used, codes, "STORE_GLOBAL", "STORE_DEREF")
        yield from (function.__defaults__, function.__kwdefaults__)

    def _is_users(self, module: object, is_code: bool = True) -> bool:
        package = str(module).partition(".")[0]
        if package in _NEVER_USERS:
            return False
        if is_code:
            self._package = self._package or package
        file = getattr(sys.modules.get(str(module)), "__file__", None) or ""
        return package == self._package or not (file.startswith(_INSTALLED) or "-packages" in file)

    def _kept(
        self, values: Mapping[str, Any], codes: list[CodeType], *stores: str
    ) -> list[tuple[str, Any]]:
        """The named values, less what these `codes` may change or rebind by one of `stores`."""
        steps = [step for code in codes for step in dis.get_instructions(code)]
        rebound, kept = {step.argval for step in steps if step.opname in stores}, []
        for name, value in sorted(values.items(), key=lambda pair: pair[0]):
            if name in rebound or (name.startswith("__") and not isinstance(value, FunctionType)):
                continue
            word = name.rpartition(".")[2]
            if self._tables and isinstance(value, dict) and not _fills(steps, word):
                kept += [(key, x) for key, x in dotted(value, f"{name}.") if isinstance(x, _PLAIN)]
            if isinstance(value, list | dict | set) and not word.isupper():
                inner = value.values() if isinstance(value, dict) else value
                value = tuple(filter(callable, inner))
            kept.append((name, value))
        return kept


def _fills(steps: list[dis.Instruction], name: str) -> bool:
    """Whether a write such as `name[key] = x` starts at a place in the source where it is read."""

    def places(chosen: Iterator[dis.Instruction]) -> set[tuple[Any, Any]]:
        return {(x.positions.lineno, x.positions.col_offset) for x in chosen if x.positions}

    writes = (x for x in steps if x.opname == "STORE_SUBSCR" or x.argval in _FILLERS)
    return bool(places(writes) & places(x for x in steps if x.argval == name))


def _methods(kind: type) -> list[CodeType]:
    """The code that a class runs after an object is made."""
    members = (pair for base in kind.__mro__ for pair in vars(base).items())
    later = (x for name, x in members if not name.startswith("__") or name == "__call__")
    methods = (inspect.unwrap(x) for x in later if isinstance(x, FunctionType))
    return [code for x in methods if hasattr(x, "__code__") for code in _codes(x.__code__)]


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
