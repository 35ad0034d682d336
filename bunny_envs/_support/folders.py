"""Claiming a folder for results: it must be new or hold the same work, and has one writer."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bunny_envs._support.files import PARTIALS
from bunny_envs._support.text import one_line
from bunny_envs.errors import InputError

_LOCK = ".lock"
_MAX_SHOWN = 80


def check_folder(folder: Path, what: str, marker: str, allowed: Iterable[str] = ()) -> bool:
    """Whether a folder holds earlier work. It refuses one in other use, and changes nothing.

    Args:
        folder: It need not exist.
        what: The kind of work, for messages, such as "an arena".
        marker: The name of the file that such work writes first.
        allowed: Patterns of the names that may be there without the marker, as hidden files may.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, and {what} needs a folder.")
    if (folder / marker).exists():
        return True
    if set(folder.glob("[!.]*")).difference(*map(folder.glob, allowed)):
        raise InputError(f"{folder} is in use, and not by {what}. Name a new folder.")
    return False


@contextmanager
def claim_folder(
    folder: Path, what: str, marker: str, allowed: Iterable[str] = ()
) -> Iterator[bool]:
    """`check_folder`, and then hold the folder. Read what it has only once it is held."""
    allowed = list(allowed)
    check_folder(folder, what, marker, allowed)
    with lock_folder(folder):
        yield check_folder(folder, what, marker, allowed)  # another run may have come and gone


def check_same(
    folder: Path, what: str, stored: Mapping[str, object], asked: Mapping[str, object]
) -> None:
    """Refuse to go on with stored work that differs in a term that both mappings have."""
    for term, value in asked.items():
        if stored.get(term, value) != value:
            was, now = one_line(str(stored[term])), one_line(str(value))
            detail = f" (it has {was}, not {now})" if len(was) + len(now) <= 2 * _MAX_SHOWN else ""
            raise InputError(
                f"{folder} holds {what} that differs in its {term}{detail}. Name a new folder."
            )


@contextmanager
def lock_folder(folder: Path) -> Iterator[None]:
    """Make a folder, keep other runs out of it, and clear what a killed run half wrote."""
    import filelock  # it loads asyncio, which playing does not need

    folder.mkdir(parents=True, exist_ok=True)
    lock = folder / _LOCK
    try:
        held = filelock.FileLock(lock, timeout=0).acquire()
    except filelock.Timeout:
        # On a disk without flock the file itself is the lock, and it outlives a killed run.
        raise InputError(f"Another run is using {folder}. If none is, delete {lock}.") from None
    except OSError as error:
        raise InputError(
            f"Cannot lock {folder}: {error.strerror}. Name a folder on a disk that you can write "
            "to, and that has file locks."
        ) from None
    with held:
        inner = (each for each in folder.glob("*/") if not (each / _LOCK).exists())
        for partial in [file for each in (folder, *inner) for file in each.glob(PARTIALS)]:
            with suppress(OSError):
                partial.unlink()
        yield
