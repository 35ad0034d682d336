"""The data files that a user's algorithm reads, which no digest of its code can show."""

import hashlib
import os
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Any

import bunny_envs
from bunny_envs.engine.jit import cache_folder

MAX_FILES = 1000  # so that a folder of samples cannot swell a run's results
_WAS_WRITTEN: ContextVar[dict[str, bool] | None] = ContextVar("files opened", default=None)


@contextmanager
def noting_files(files: dict[str, str]) -> Iterator[None]:
    """Add to `files` a digest of each that is opened meanwhile, unless it is written too."""
    _listen()
    opened: dict[str, bool] = {}
    token = _WAS_WRITTEN.set(opened)
    try:
        yield
    finally:
        _WAS_WRITTEN.reset(token)
    for name, was_written in opened.items():
        if was_written:  # a log or a cache of its own
            files.pop(name, None)
        elif name not in files and len(files) < MAX_FILES and _is_data(Path(name)):
            files[name] = _digest(name)


def changed_files(files: Mapping[str, str]) -> list[str]:
    """Those that now differ. One that is gone can no longer be read, so it misleads nobody."""
    return [name for name, was in files.items() if _is_data(Path(name)) and _digest(name) != was]


@cache
def _listen() -> None:
    """Python cannot remove an audit hook, so this one does nothing outside `noting_files`."""

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _WAS_WRITTEN.get()) is not None:
            path, _, flags = arguments
            if isinstance(path, str | bytes | os.PathLike):
                name = os.fsdecode(path)
                opened[name] = opened.get(name) or bool(flags & (os.O_WRONLY | os.O_RDWR))

    sys.addaudithook(note)


def _is_data(path: Path) -> bool:
    """Libraries also read their own files and the system's."""
    if path.suffix in (".py", ".pyc") or not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return False
    libraries = map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
    folders = [*libraries, *bunny_envs.__path__, str(cache_folder()), "/proc", "/sys", "/etc"]
    return not any(path.resolve().is_relative_to(Path(each).resolve()) for each in folders)


def _digest(name: str) -> str:
    with open(name, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
