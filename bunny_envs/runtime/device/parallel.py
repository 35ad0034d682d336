"""Kernels over tensors, which run wherever their tensors are."""

import struct
from collections.abc import Callable
from functools import cache
from typing import Any, get_args
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor

from bunny_envs.engine.jit import Driver
from bunny_envs.engine.jit.device import DeviceCode, Linkage, Rule, device_code
from bunny_envs.engine.jit.marks import hints
from bunny_envs.engine.records import dtype_of
from bunny_envs.runtime.device.cuda import Gpu, gpu
from bunny_envs.runtime.state.program import Rules, rules_of
from bunny_envs.runtime.state.variant import Variant


class ParallelKernel:
    """A driver `function(start, stop, ...)`, no place of whose range depends on another.

    Call it with the length of the range, and tensors for its arrays. The CPU runs the whole range
    in one call. A GPU gives each place a thread, and the call does not wait for them.
    """

    def __init__(self, function: Callable[..., None], rules: tuple[str, ...] = ()) -> None:
        self._function, self.rules, self._on_cpu = function, rules, Driver(function)
        self._hints = [hint for name, hint in hints(function).items() if name != "return"][2:]
        self._loaded: WeakKeyDictionary[Any, dict[Gpu, Any]] = WeakKeyDictionary()

    def code(self, variant: Variant | None = None) -> DeviceCode:
        """Its code for a GPU, with the rules that it calls from this game."""
        if not (variant and self.rules):
            return device_code(self._function)
        offsets: Any = dtype_of(Rules).fields
        rules = {offsets[name][1]: Rule(*variant.rule(name)) for name in self.rules}
        return device_code(self._function, Linkage(rules_of, rules))

    def __call__(
        self, count: int, *arguments: Any, variant: Variant | None = None, failed: Any = None
    ) -> None:
        """On a GPU, a place that raises writes its number, plus one, in the tensor `failed`."""
        device = next(each.device for each in arguments if isinstance(each, Tensor))
        if device.type == "cpu":
            if variant:
                variant.link(*self.rules)
            self._on_cpu(0, count, *(x.numpy() if isinstance(x, Tensor) else x for x in arguments))
        elif count:
            loaded = self._loaded.setdefault(variant if self.rules else self, {})
            if (card := gpu(device.index)) not in loaded:
                loaded[card] = card.load(self.code(variant).ptx)
            words = [count, 0 if failed is None else failed.data_ptr()]
            for hint, value in zip(self._hints, arguments, strict=True):
                words += self._words(hint, value, device)
            card.launch(loaded[card], count, words)

    def _words(self, hint: Any, value: Any, device: torch.device) -> list[int]:
        """An argument as Numba passes it. An array starts with two pointers that we never use."""
        if hint is float:
            return [*struct.unpack("q", struct.pack("d", value))]
        if hint in (int, bool):
            return [int(value)]
        _, kind, axes = get_args(hint)
        fits = (value.dtype, value.ndim, value.device) == (_torch_type(kind), axes, device)
        if not (fits and value.is_contiguous()):
            raise TypeError(
                f"{self._function.__name__} takes a contiguous {_torch_type(kind)} tensor with "
                f"{axes} axes on {device}"
            )
        size = value.element_size()
        strides = (stride * size for stride in value.stride())
        return [0, 0, value.numel(), size, value.data_ptr(), *value.shape, *strides]


def parallel(*rules: str) -> Callable[[Callable[..., None]], ParallelKernel]:
    """Make a function a `ParallelKernel`. It may call only these of a game's rules."""
    return lambda function: ParallelKernel(function, rules)


@cache
def _torch_type(kind: type) -> torch.dtype:
    return torch.from_numpy(np.empty(0, kind)).dtype
