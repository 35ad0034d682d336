"""Observations on a GPU, whose memory is fast only where neighbouring threads write side by side.

Each thread builds one view in its own memory, and hands over only the numbers that this table
uses. A warp then writes each flat vector.
"""

from functools import cache
from types import FunctionType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bunny_envs.engine.jit import address_of, call_void
from bunny_envs.engine.jit.arrays import FloatRows, Floats, IntRows, Ints, ShortRows
from bunny_envs.engine.records import Record
from bunny_envs.runtime.device.parallel import ParallelKernel, parallel
from bunny_envs.runtime.state.layout import Canvas, Layout
from bunny_envs.runtime.state.program import Opaque, rules_of
from bunny_envs.runtime.state.store import Store, program_of, state_at

WARP = 32  # threads that run in step
_IN_WORD, _BITS, _LOW_BITS = 4, 16, 0xFFFF  # for the numbers of a view
_ZERO, _ONE = np.float32(0), np.float32(1)

# `view_filler` gives these their values, in a copy of `fill_views` for each game.
_View: Any = Canvas
_SECRETS = False


def fill_views(
    start: int, stop: int, address: int, rows: Ints, seats: Ints, sources: Ints, words: IntRows
) -> None:
    """`words` has a column for each view, and four of its `sources` in each place."""
    store = Store.at(address)
    program = program_of(store)
    rule = rules_of(program).expose if _SECRETS else rules_of(program).observe
    for place in range(start, stop):
        view = _View.new()
        call_void(
            rule, (state_at(store, rows[place]), Opaque.at(program.setup), seats[place], view)
        )
        numbers = Canvas.at(address_of(view)).numbers
        for line in range(len(words)):
            word = 0
            for part in range(_IN_WORD):
                word |= (numbers[sources[line * _IN_WORD + part]] & _LOW_BITS) << part * _BITS
            words[line, place] = word


@cache
def view_filler(view: type[Record], rule: str) -> ParallelKernel:
    """`fill_views` with room for just this record, since a GPU keeps that room for every thread."""
    names = fill_views.__globals__ | {"_View": view, "_SECRETS": rule == "expose"}
    copy = FunctionType(fill_views.__code__, names)
    copy.__annotations__ = fill_views.__annotations__
    return ParallelKernel(copy, (rule,))


@parallel()
def pack_views(start: int, stop: int, numbers: ShortRows, scales: Floats, out: FloatRows) -> None:
    """Scale and clip the numbers into flat vectors, and zero the rest of each."""
    for thread in range(start, stop):
        row = thread // WARP
        for place in range(thread % WARP, out.shape[1], WARP):
            value = _ZERO
            if place < len(scales):
                value = (
                    numbers[place // _IN_WORD, row * _IN_WORD + place % _IN_WORD] * scales[place]
                )
            out[row, place] = min(max(value, _ZERO), _ONE)


class ViewWriter:
    """Writes one layout's flat vectors on a device."""

    def __init__(self, layout: Layout, device: torch.device) -> None:
        sources, scales = layout.gathering()
        self.sources = torch.from_numpy(np.pad(sources, (0, -len(sources) % _IN_WORD))).to(device)
        self._scales = torch.from_numpy(scales).to(device)

    def room(self, views: int) -> Tensor:
        """The `words` for that many views."""
        return self.sources.new_empty(len(self.sources) // _IN_WORD, views)

    def pack(self, words: Tensor, out: Tensor) -> None:
        if len(out):
            pack_views(len(out) * WARP, words.view(torch.int16), self._scales, out)
