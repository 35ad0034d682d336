"""The ways into compiled code, and the disk cache behind them.

Numba's own cache notices only edits to the entry function's file. This one is keyed by the
fingerprint of all the code that an entry reaches, so it never goes stale.
"""

import contextlib
import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, get_args

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target

from bunny_envs._support.files import write_atomically
from bunny_envs.engine.jit.compiler import SCALARS, compile_entry, numba_type
from bunny_envs.engine.jit.fingerprints import UNSTORABLE, fingerprint
from bunny_envs.engine.jit.marks import hints, is_packaged, kernel

P = ParamSpec("P")
R = TypeVar("R")

_DIGEST_BYTES = 32
_PATIENCE_SECONDS = 60  # with a process that is compiling the same code, and may be suspended
_loaded: dict[str, Any] = {}


class Driver(Generic[P, R]):
    """A kernel that Python calls. It compiles on first use and runs without the GIL.

    Annotate its arguments as `int`, `bool`, `float`, or an array type from `jit.arrays`.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        self._function = kernel(function)
        self._hints = [hint for name, hint in hints(function).items() if name != "return"]
        forms = enumerate(map(get_args, self._hints))
        self._arrays = [(place, np.dtype(form[1]), form[2]) for place, form in forms if form]
        self.__doc__ = function.__doc__

    @cached_property
    def unchecked(self) -> Callable[P, R]:
        """The compiled function itself, which trusts its caller for the types of arrays."""
        arguments = tuple(map(numba_type, self._hints))
        entry: Callable[P, R] = _load(self._function, arguments, True).entry_point
        return entry

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        for place, dtype, axes in self._arrays:
            array: Any = args[place]
            if array.dtype != dtype or array.ndim != axes or not array.flags.c_contiguous:
                raise TypeError(
                    f"Argument {place} of {self._function.__name__} must be a contiguous "
                    f"{dtype} array with {axes} axes"
                )
        return self.unchecked(*args, **kwargs)


driver = Driver  # as a decorator


def brief_driver(function: Callable[P, R]) -> Driver[P, R]:
    """A `Driver` that keeps the GIL, for work so short that giving it up would cost as much."""
    vars(function)["keeps_gil"] = True
    return Driver(function)


def native_address(function: Callable[..., Any], *arguments: type, result: Any = ...) -> int:
    """Compile a kernel for these record classes and scalar types; `call_*` can then call it.

    `result` is the type that it must return. By default its annotation says.
    """
    find: Any = _packaged_address if is_packaged(function) else _native_address
    return int(find(function, arguments, result))


def _native_address(function: Callable[..., Any], arguments: Any, result: Any) -> int:
    compiled = _load(function, tuple(map(numba_type, arguments)), False, result)
    with global_compiler_lock:
        return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


_packaged_address = cache(_native_address)


def cache_folder() -> Path:
    """Where compiled code is kept: `$BUNNY_CACHE_DIR`, or the user's cache folder."""
    return Path(os.environ.get("BUNNY_CACHE_DIR") or platformdirs.user_cache_dir("bunny-envs"))


def _load(
    function: Callable[..., Any], arguments: tuple[Any, ...], from_python: bool, result: Any = ...
) -> Any:
    returns = SCALARS.get(hints(function).get("return", ...) if result is ... else result)
    with global_compiler_lock:
        code = fingerprint(function)
        described = (toolchain(), code, [str(a) for a in (*arguments, returns)], from_python)
        name = f"{function.__name__}_{hashlib.sha256(repr(described).encode()).hexdigest()[:32]}"
        if name not in _loaded:
            path = cache_folder() / f"{name}.bin"
            with cached(path) as stored:
                if stored:
                    context = cpu_target.target_context
                    compiled = CompileResult._rebuild(context, *pickle.loads(stored))
                else:
                    compiled = compile_entry(function, arguments, returns, name, from_python)
                    if not (code.startswith(UNSTORABLE) or compiled.library.holds_addresses):
                        write_cached(path, serialize.dumps(compiled._reduce()))
            _loaded[name] = compiled
        return _loaded[name]


@contextlib.contextmanager
def cached(path: Path) -> Iterator[bytes | None]:
    """An entry of the cache, or else None and the turn to compile it, which others wait for."""
    with contextlib.ExitStack() as turn:
        if not (stored := _read_cached(path)):
            import filelock  # it loads asyncio, which playing does not need

            with contextlib.suppress(OSError, NotImplementedError):  # then each compiles its own
                path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                lock = path.parent / "locks" / path.stem
                turn.enter_context(filelock.FileLock(lock, timeout=_PATIENCE_SECONDS))
            if not (stored := _read_cached(path)):
                _announce()
                # Drivers cannot run as Python, so `NUMBA_DISABLE_JIT` only means debug mode.
                turn.callback(setattr, numba.config, "DISABLE_JIT", numba.config.DISABLE_JIT)
                numba.config.DISABLE_JIT = 0
        yield stored


@cache
def toolchain() -> object:
    """All that shapes the machine code, apart from the kernels themselves."""
    sources = [path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))]
    return (
        hashlib.sha256(b"".join(sources)).hexdigest(),
        sys.implementation.cache_tag,
        numba.__version__,
        llvmlite.__version__,
        np.__version__,
        bool(numba.config.BOUNDSCHECK),
        cpu_target.target_context.codegen().magic_tuple(),
    )


def _read_cached(path: Path) -> bytes | None:
    """The cached entry, or None if it is missing or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    digest, payload = data[:_DIGEST_BYTES], data[_DIGEST_BYTES:]
    return payload if hashlib.sha256(payload).digest() == digest else None


def write_cached(path: Path, payload: bytes) -> None:
    with contextlib.suppress(OSError):  # with nowhere to write, each process compiles afresh
        write_atomically(path, hashlib.sha256(payload).digest() + payload)


@cache
def _announce() -> None:
    print("bunny-envs: compiling on first use; later runs start at once.", file=sys.stderr)
