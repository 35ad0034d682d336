"""Everything that knows about Numba.

A **kernel** is a plain Python function that compiled code may call. Nothing is compiled until a
**driver** is called from Python, or `native_address` is asked for a kernel.
"""

from bunny_envs.engine.jit.bits import nonzero
from bunny_envs.engine.jit.debug import debug_mode, debugging, python_address
from bunny_envs.engine.jit.entries import Driver, brief_driver, cache_folder, driver, native_address
from bunny_envs.engine.jit.marks import kernel
from bunny_envs.engine.jit.memory import (
    STRIP,
    address_of,
    array_at,
    call_float,
    call_int,
    call_void,
    clear,
    clear_bytes,
    clear_strip,
    copy,
    copy_bytes,
    prefetch,
)
