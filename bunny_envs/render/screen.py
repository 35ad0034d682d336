"""An environment's render modes."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from bunny_envs.engine.scene import Frame
from bunny_envs.errors import MissingExtraError, import_extra
from bunny_envs.render.text import paint_text

RENDER_MODES = ("ansi", "rgb_array", "human")
RENDER_FPS = 2


class Screen:
    """Shows frames. Making one loads nothing and opens nothing."""

    def __init__(self) -> None:
        self._window: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Screen, ()  # a copy has no window

    def show(self, mode: str, frame: Frame, moves: Sequence[str]) -> Any:
        """Text for `ansi`, an array of pixels for `rgb_array`, and None for `human`."""
        if mode == "ansi":
            return paint_text(frame)
        if self._window is not None and not self._window.is_open:
            return None
        picture = _picture(frame, moves)
        if mode == "rgb_array":
            return np.array(picture)
        if self._window is None:
            windows = import_extra("bunny_envs.render.window", "render")
            self._window = windows.DesktopWindow(frame.title, picture.size)
        self._window.show(picture, 1000 // RENDER_FPS)
        return None

    def png(self, frame: Frame, moves: Sequence[str]) -> bytes | None:
        """The picture for a notebook; None without the `render` extra, so that it shows text."""
        file = io.BytesIO()
        try:
            _picture(frame, moves).save(file, "PNG")
        except MissingExtraError:
            return None
        return file.getvalue()

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
            self._window = None


def _picture(frame: Frame, moves: Sequence[str]) -> Any:
    return import_extra("bunny_envs.render.picture", "render").paint_picture(frame, moves)
