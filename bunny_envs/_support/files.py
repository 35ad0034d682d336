"""What every stored file shares: an atomic write, and a version header."""

import json
import os
import secrets
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, BinaryIO

from bunny_envs._support.text import read_text
from bunny_envs.errors import InputError

PARTIALS = f".*.{'[0-9a-f]' * 8}.partial"
_ABANDONED_SECONDS = 24 * 3600  # no write pauses for so long


@contextmanager
def atomic_file(path: Path) -> Iterator[BinaryIO]:
    """A file that takes its name only once it is whole, so that a crash leaves the old one."""
    _clear_abandoned(path.parent)
    partial = path.parent / f".{path.name}.{secrets.token_hex(4)}.partial"
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            partial.unlink()


@cache
def _clear_abandoned(folder: Path) -> None:
    """Once in each process. With no lock, only its age shows that a partial file has no writer."""
    for partial in folder.glob(PARTIALS):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()


def write_atomically(path: Path, data: bytes | str) -> None:
    """Readers find either the old contents or the new, never a part."""
    with atomic_file(path) as file:
        file.write(data.encode(errors="replace") if isinstance(data, str) else data)


def set_aside(*files: Path) -> None:
    """Keep those of these files that exist, as `NAME-earlier-N`, before others take their names."""
    for number in count(1):
        names = {file: file.with_stem(f"{file.stem}-earlier-{number}") for file in files}
        if not any(name.exists() for name in names.values()):
            for file in filter(Path.exists, files):
                file.rename(names[file])
            return


@dataclass(frozen=True)
class FileFormat:
    """One kind of stored file, and the newest version of it.

    A new format needs only its `name`. The other fields describe headers that were released.
    """

    name: str
    version: int = 1
    version_key: str = "format_version"
    named: bool = True  # whether the header gives the name, under the key "format"

    def header(self) -> dict[str, Any]:
        return ({"format": self.name} if self.named else {}) | {self.version_key: self.version}

    def check(self, data: object, source: object) -> dict[str, Any]:
        """A file's data, if its header names this format and a version that we read."""
        if not isinstance(data, dict) or (self.named and data.get("format") != self.name):
            raise InputError(f"{source} is not a bunny-envs file of the format {self.name!r}.")
        found = data.get(self.version_key)
        if type(found) is not int or not 1 <= found <= self.version:
            raise InputError(
                f"{source} has format version {found!r:.40}, and this release reads up to "
                f"{self.version}. Upgrade bunny-envs."
            )
        return data

    def dumps(self, data: Mapping[str, Any], indent: int = 1) -> str:
        """The data as JSON, under the header."""
        return json.dumps(self.header() | dict(data), indent=indent)

    def write_json(self, path: Path, data: Mapping[str, Any], indent: int = 1) -> None:
        write_atomically(path, self.dumps(data, indent) + "\n")

    def read_json(self, path: Path, limit: int) -> dict[str, Any]:
        """The data of a JSON file of at most `limit` bytes."""
        text = read_text(path, limit)
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is damaged: {error}.") from None
        return self.check(data, path)
