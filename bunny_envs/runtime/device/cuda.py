"""All our calls to the CUDA driver: loading PTX, and launching it on PyTorch's stream."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import torch

from bunny_envs.engine.jit.device import ENTRY
from bunny_envs.errors import DeviceError, import_extra

_BLOCK = 128  # threads. Even at the most registers that a thread may have, a block still fits.


class Gpu:
    """One GPU, through its primary context, which is the one that PyTorch uses."""

    def __init__(self, index: int) -> None:
        self._index = index
        self._driver = import_extra("cuda.bindings.driver", "cuda")
        self._functions: dict[str, Any] = {}
        try:
            self._call("cuInit", 0)
        except RuntimeError as error:  # the driver's library is missing, or too old
            raise DeviceError(f"Cannot use the CUDA driver: {error}") from None
        self._context = self._call("cuDevicePrimaryCtxRetain", self._call("cuDeviceGet", index))

    def load(self, ptx: str) -> Any:
        """The kernel in this PTX, which stays loaded for as long as the process runs."""
        if ptx not in self._functions:
            with self._current():
                module = self._call("cuModuleLoadData", ptx.encode() + b"\0")
                self._functions[ptx] = self._call("cuModuleGetFunction", module, ENTRY.encode())
        return self._functions[ptx]

    def launch(self, function: Any, threads: int, words: Sequence[int]) -> None:
        """Queue a kernel whose parameters are these 64-bit words. It does not wait."""
        values = np.array(words, np.int64)
        pointers = values.ctypes.data + np.arange(0, values.nbytes, values.itemsize)
        stream = self._driver.CUstream(torch.cuda.current_stream(self._index).cuda_stream)
        shape = (-(-threads // _BLOCK), 1, 1, _BLOCK, 1, 1)
        with self._current():  # the driver copies the parameters before it returns
            self._call("cuLaunchKernel", function, *shape, 0, stream, pointers.ctypes.data, 0)

    @contextmanager
    def _current(self) -> Iterator[None]:
        """This thread may have another GPU's context, or none."""
        self._call("cuCtxPushCurrent", self._context)
        try:
            yield
        finally:
            self._driver.cuCtxPopCurrent()

    def _call(self, name: str, *arguments: Any) -> Any:
        status, *results = getattr(self._driver, name)(*arguments)
        if status != self._driver.CUresult.CUDA_SUCCESS:
            raise DeviceError(f"{name} failed on cuda:{self._index} with {status.name}.")
        return results[0] if results else None


gpu = cache(Gpu)
