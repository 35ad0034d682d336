"""A kernel's code for a GPU, and its place in the disk cache."""

import hashlib
import json
from collections.abc import Callable
from typing import NamedTuple

from numba.core.compiler_lock import global_compiler_lock

from bunny_envs.engine.jit import entries
from bunny_envs.engine.jit.device.linker import Linkage, link
from bunny_envs.engine.jit.device.ptx import optimised, to_ptx
from bunny_envs.engine.jit.fingerprints import UNSTORABLE, fingerprint


class DeviceCode(NamedTuple):
    ptx: str
    ir: str  # what the PTX was made from. Tests compile it for the host.


def device_code(function: Callable[..., None], linkage: Linkage | None = None) -> DeviceCode:
    """A GPU kernel named `ENTRY`, in which thread `i` calls `function(i, i + 1, ...)`.

    Its parameters are 64-bit words: the number of threads, an address at which a thread that
    raises writes `i + 1` (or 0 for none), and then the other arguments, as Numba flattens them.
    """
    with global_compiler_lock:
        linked = sorted(linkage.rules.items()) if linkage else []
        rules = [(at, fingerprint(rule.function), rule.described()) for at, rule in linked]
        described = repr((entries.toolchain(), fingerprint(function), rules))
        digest = hashlib.sha256(described.encode()).hexdigest()[:32]
        path = entries.cache_folder() / f"{function.__name__}_{digest}.ptx.bin"
        with entries.cached(path) as stored:
            if stored:
                return DeviceCode(*json.loads(stored))
            module = optimised(link(function, linkage))
            code = DeviceCode(ir=str(module), ptx=to_ptx(module))
            if UNSTORABLE not in described:
                entries.write_cached(path, json.dumps(code).encode())
        return code
