"""Writes episodes in the layout of Minari's HDF5 storage.

Minari's own writer takes milliseconds for an episode, and a short game has about one episode for
each decision. So this uses h5py's low-level calls, and stores what repeats only once.
"""

import io
import os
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
from bunny_envs.agents import sees_hidden_cards
from bunny_envs.bridges.minari.episodes import Episode, NamedAgent
from bunny_envs.envs.encoders import Encoder

FILE_NAME = "main_data.hdf5"
_SMALL_BYTES = 2048  # only smaller arrays are likely to repeat
_COMPRESSED_BYTES = 4096
_LAYOUTS = 2048
_REMEMBERED = 8192  # small arrays
_CHUNK_ROWS = 4096
_CACHE_BYTES = 2**18
_SCALAR = h5s.create(h5s.SCALAR)
_TIMELESS = h5p.create(h5p.GROUP_CREATE)
_TIMELESS.set_obj_track_times(False)  # so that a seed gives the same bytes each time


class _Disk(io.FileIO):
    """A new file that keeps its errors from HDF5, which crashes the process after a failed write.

    What comes after the first error is held in memory, so that HDF5 can read it back and close.
    """

    def __init__(self, path: Path) -> None:
        super().__init__(path, "w+")
        self._error: OSError | None = None
        self._held: list[tuple[int, bytes]] = []

    def write(self, data: Any) -> int:
        start, rest = self.tell(), memoryview(data)
        try:
            while rest and not self._error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._error = error
        if self._error:
            self._held.append((start, bytes(data)))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start, target = self.tell(), memoryview(buffer)
        super().readinto(target)
        for place, data in self._held:
            piece = data[max(start - place, 0) : max(start + len(target) - place, 0)]
            offset = max(place - start, 0)
            target[offset : offset + len(piece)] = piece
        return len(target)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._error = self._error or error
            return 0

    def check(self) -> None:
        if self._error:
            raise OSError(self._error.errno, self._error.strerror, str(self.name))


class EpisodeWriter:
    """Adds episodes to a new HDF5 file, and counts them. `seated` has each seat's agent."""

    def __init__(self, path: Path, encoder: Encoder, seated: Sequence[NamedAgent]) -> None:
        self.games = self.episodes = self.steps = 0
        self._encoder, self._seated = encoder, seated
        self._shared: dict[object, bytes] = {}  # a small array's content: where it lies
        with _interrupts_held():
            self._disk = _Disk(path)
            self._file = h5py.File(self._disk, "w", libver=("v110", "v110"))
            # By default the cache of what was written grows to hundreds of megabytes.
            limits = self._file.id.get_mdc_config()
            limits.set_initial_size = True
            limits.initial_size = limits.min_size = limits.max_size = _CACHE_BYTES
            self._file.id.set_mdc_config(limits)

    def close(self) -> None:
        with _interrupts_held(), self._disk:
            self._file.close()
            self._disk.check()
            os.fsync(self._disk)

    def write(self, games: Iterable[list[Episode]]) -> None:
        with _interrupts_held():
            for episodes in games:
                for number, episode in enumerate(episodes):
                    self._write_episode(b"/episode_%d" % self.episodes, episode, number == 0)
                    self._disk.check()
                    self.episodes += 1
                    self.steps += len(episode.actions)
                self.games += 1

    def _write_episode(self, path: bytes, episode: Episode, starts_game: bool) -> None:
        group, steps = h5g.create(self._file.id, path, gcpl=_TIMELESS), len(episode.actions)
        player = self._seated[episode.seat]
        facts = {
            "seat": episode.seat,
            "stalled": episode.stalled,
            "starts_game": starts_game,
            "sees_hidden_cards": sees_hidden_cards(player.agent),
        }
        name = np.array(player.name, h5py.string_dtype())
        for key, value in (facts | {"agent": name, "total_steps": steps}).items():
            array = np.asarray(value)
            stored, held = _types(array.dtype)
            h5a.create(group, key.encode(), stored, _SCALAR).write(array, held)

        # Minari drops those attributes when it combines datasets, but it keeps the infos.
        infos = facts | {"seat": np.int8(episode.seat), "agent": player.explicit_name.encode()}
        repeated = {key: np.full(steps + 1, value) for key, value in infos.items()}
        last = np.arange(steps) == steps - 1
        parts = {
            "observations": self._encoder.present(episode.observations),
            "infos": {"action_mask": episode.masks} | repeated,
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
                inner = h5g.create(group, name, gcpl=_TIMELESS)
                self._write_parts(inner, b"%s/%s" % (path, name), part)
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
    settings.set_obj_track_times(False)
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
