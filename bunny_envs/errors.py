"""The errors that a user's input can cause, and helpers that word them."""

import difflib
import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from bunny_envs.version import __version__


class BunnyError(Exception):
    """The base of our errors. The command prints each as one line, without a traceback."""


class InputError(BunnyError, ValueError):
    """A name, option or file that cannot be used."""


class IllegalActionError(InputError):
    """An action that the seat to decide may not take. Nothing was changed."""


class OtherTableError(InputError):
    """An agent that is sound, but is for another game or number of players."""


class MissingPartError(InputError, NotImplementedError):
    """A feature needs an optional part of a game, such as its heuristic, and the game has none."""


class KernelError(InputError, TypeError):
    """A mistake in a game's kernel, found as it is compiled."""


class TooLargeError(InputError, MemoryError):
    """A setting that needs more memory than there is."""


class ResetNeededError(BunnyError, RuntimeError):
    """An environment was used with no game in progress."""


class ForfeitError(BunnyError, RuntimeError):
    """An agent gives up some of the games that it was asked about. Nothing was played.

    Args:
        reasons: Why, for the row of each such game. It is kept as an attribute, as is `actions`.
        actions: An action for each row that was asked about, and -1 for those given up.
    """

    def __init__(self, reasons: Mapping[int, str], actions: Any) -> None:
        super().__init__(reasons, actions)
        self.reasons, self.actions = dict(reasons), actions

    def __str__(self) -> str:
        row, reason = min(self.reasons.items())
        more = f" and {len(self.reasons) - 1:,} more" * (len(self.reasons) > 1)
        return f"The agent forfeits {f'game {row}{more}' if row or more else 'the game'}: {reason}"


class OutageError(BunnyError, RuntimeError):
    """An agent's model could not be asked. Nothing was played, and no game is lost by it."""


class DeviceError(BunnyError, RuntimeError):
    """A GPU refused our code, or played a game differently, or a game's rules raised there."""


class WorkerLostError(BunnyError, RuntimeError):
    """Worker processes kept dying on the same job."""


class MissingExtraError(BunnyError, ImportError):
    """A feature needs an optional dependency that is not installed."""


def unknown(what: str, name: object, allowed: Iterable[str]) -> InputError:
    """An error that names a bad choice, the nearest valid one, and all that are allowed."""
    names = list(allowed)
    nearest = difflib.get_close_matches(str(name)[:200].lower(), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return InputError(f"Unknown {what} {name!r:.200}.{hint} Choose from: {', '.join(names)}.")


@contextmanager
def users_code(what: str) -> Iterator[None]:
    """Turn whatever a user's code raises into one line, with the place in their file."""
    try:
        yield
    except BunnyError:
        raise
    except Exception as error:
        libraries = ("bunny_envs", "bunny_training", "contextlib", "importlib", "numpy", "torch")
        places = [
            f" at {frame.f_code.co_filename}, line {line}"
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).partition(".")[0] not in libraries
        ]
        reason = " ".join(str(error).split())[:500]
        where = places[-1] if places else ""
        raise InputError(f"{what} raised {type(error).__name__}{where}: {reason}") from error


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that needs an extra, or say how to install that extra."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"This needs the {extra!r} extra ({error.name} is not installed). "
            f"{_torch_advice() if extra == 'train' else ''}"
            f"Install it with: {install_command(extra)}"
        ) from error


def _torch_advice() -> str:
    has_torch = "torch" in sys.modules or importlib.util.find_spec("torch")
    if has_torch or sys.platform != "linux" or shutil.which("nvidia-smi"):
        return ""
    index = "https://download.pytorch.org/whl/cpu"
    command = shell_command(sys.executable, "-m", "pip", "install", "torch", "--index-url", index)
    return f"It brings gigabytes of CUDA libraries, unless you first run `{command}`. "


def shell_command(*words: object) -> str:
    """A command for a message to suggest, quoted for this platform's shell."""
    quote = _quote_for_windows if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quote_for_windows(word: str) -> str:
    if re.fullmatch(r"[\w+=:./\\-]+", word):
        return word
    # The library quotes only words with a space, but the shell also acts on & | < > and ^.
    return subprocess.list2cmdline([f" {word}"]).replace(" ", "", 1)


def install_command(extra: str) -> str:
    """The command that adds an extra to this very installation.

    The name is not on PyPI, but an installed copy satisfies it, so pip fetches only the extra.
    """
    home = Path(__file__).resolve().parents[1]
    in_checkout = (home / "pyproject.toml").exists()
    wanted = ["-e", f"{home}[{extra}]"] if in_checkout else [f"bunny-envs[{extra}]=={__version__}"]
    return shell_command(sys.executable, "-m", "pip", "install", *wanted)


def import_attribute(reference: str) -> object:
    """The object named by `module:attribute`."""
    module, _, attribute = reference.partition(":")
    try:
        found: object = importlib.import_module(module)
        for part in attribute.split("."):
            found = getattr(found, part)
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise InputError(f"Cannot load {reference!r:.200}: {error!s:.500}.") from error
    return found
