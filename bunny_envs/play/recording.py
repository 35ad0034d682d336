"""The replay file of a game in progress."""

import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from bunny_envs.replays import Replay


class Recording:
    """Saves one game again and again as it goes on, so that no way of stopping loses it."""

    def __init__(self, wanted: Path) -> None:
        self.path = wanted  # or if that is taken, FILE-2, FILE-3 and so on
        self.problem = ""  # why the latest save failed, and where the game went instead
        self._claimed = False
        self._spare: Path | None = None

    def save(self, replay: Replay) -> None:
        """Write the game so far, or if that fails, write it to a temporary file."""
        try:
            if not self._claimed:
                self.path, self._claimed = _claim(self.path), True
            replay.save(self.path)
            self.problem = ""
        except OSError as error:
            self.problem = f"Cannot write {self.path}: {error.strerror}."
            with suppress(OSError):
                self._spare = self._spare or _claim(Path(tempfile.gettempdir(), "bunny-game.json"))
                replay.save(self._spare)
                self.problem += f" The game is in {self._spare} instead."


def _claim(wanted: Path) -> Path:
    """Make the first file that is free, so that no other game can take it."""
    path = wanted
    for number in count(2):
        with suppress(FileExistsError):
            path.touch(exist_ok=False)
            break
        path = wanted.with_stem(f"{wanted.stem}-{number}")
    return path
