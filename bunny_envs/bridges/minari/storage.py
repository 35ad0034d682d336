"""Writes episodes in the layout of Minari's HDF5 storage.

Minari's own writer takes milliseconds for an episode, and a short game has about one episode for
each decision. So this uses h5py's low-level calls, and stores what repeats only once.
"""

import signal
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from h5py import h5a, h5d, h5g, h5p, h5s, h5t, h5z

from bunny_envs._support.signals import handling_stops
from bunny_envs.bridges.minari.episodes import Episode
from bunny_envs.envs.encoders import Encoder

FILE_NAME = "main_data.hdf5"
_SMALL_BYTES = 2048  # only smaller arrays are likely to repeat
_COMPRESSED_BYTES = 4096
_LAYOUTS = 2048
_REMEMBERED = 8192  # small arrays
_CHUNK_ROWS = 4096
_CACHE_BYTES = 2**18
_SCALAR = h5s.create(h5s.SCALAR)


class EpisodeWriter:
    """Adds episodes to a new HDF5 file. `agents` names the agent in each seat."""

    def __init__(self, path: Path, encoder: Encoder, agents: Sequence[str]) -> None:
        self.episodes = 0
        self._encoder = encoder
        self._agents = [np.array(name, h5py.string_dtype()) for name in agents]
        self._shared: dict[object, bytes] = {}  # a small array's content: where it lies
        with _interrupts_held():
            self._file = h5py.File(path, "w", libver=("v110", "v110"))
            # By default the cache of what was written grows to hundreds of megabytes.
            limits = self._file.id.get_mdc_config()
            limits.set_initial_size = True
            limits.initial_size = limits.min_size = limits.max_size = _CACHE_BYTES
            self._file.id.set_mdc_config(limits)

    def close(self) -> None:
        with _interrupts_held():
            self._file.close()

    def write(self, episodes: Iterable[Episode]) -> None:
        with _interrupts_held():
            for episode in episodes:
                self._write_episode(b"/episode_%d" % self.episodes, episode)
                self.episodes += 1

    def _write_episode(self, path: bytes, episode: Episode) -> None:
        group, steps = h5g.create(self._file.id, path), len(episode.actions)
        facts = {
            "seat": episode.seat,
            "agent": self._agents[episode.seat],
            "stalled": episode.stalled,
            "starts_game": episode.starts_game,
        }
        for key, value in (facts | {"total_steps": steps}).items():
            array = np.asarray(value)
            stored, held = _types(array.dtype)
            h5a.create(group, key.encode(), stored, _SCALAR).write(array, held)

        last = np.arange(steps) == steps - 1
        parts = {
            "observations": self._encoder.present(episode.observations),
            "infos": {"action_mask": episode.masks},
            "actions": episode.actions,
            "rewards": np.where(last, episode.payoff, 0).astype(np.float32),
            "terminations": last,
            "truncations": np.zeros(steps, bool),
        }
        self._write_parts(group, path, parts)

    def _write_parts(self, group: Any, path: bytes, parts: Mapping[str, Any]) -> None:
        for key, part in parts.items():
            name = key.encode()
            if isinstance(part, Mapping):
                self._write_parts(h5g.create(group, name), b"%s/%s" % (path, name), part)
                continue
            content = part.nbytes < _SMALL_BYTES and (part.dtype, part.shape, part.tobytes())
            if content in self._shared:
                group.links.create_soft(name, self._shared[content])
                continue
            stored, held = _types(part.dtype)
            dataset = h5d.create(group, name, stored, *_layout(part.shape, part.nbytes))
            dataset.write(h5s.ALL, h5s.ALL, np.ascontiguousarray(part), held)
            if len(self._shared) >= _REMEMBERED:
                self._shared.clear()
            if content:
                self._shared[content] = b"%s/%s" % (path, name)


@cache
def _types(dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """A type in the file and in memory. Making one costs more than writing a small array."""
    return h5t.py_create(dtype, logical=True), h5t.py_create(dtype)


@lru_cache(_LAYOUTS)
def _layout(shape: tuple[int, ...], size: int) -> tuple[Any, Any]:
    """The dataspace and creation settings of an array of `size` bytes."""
    settings = h5p.create(h5p.DATASET_CREATE)
    settings.set_obj_track_times(False)  # so that a seed gives the same bytes each time
    if size >= _COMPRESSED_BYTES:
        settings.set_chunk((min(shape[0], _CHUNK_ROWS), *shape[1:]))
        settings.set_filter(h5z.FILTER_LZF, h5z.FLAG_OPTIONAL)
    return h5s.create_simple(shape), settings


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """Put off Ctrl-C and its like, which h5py's destructors would otherwise swallow."""
    received = []
    try:
        with handling_stops(lambda number, _: received.append(number)):
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
