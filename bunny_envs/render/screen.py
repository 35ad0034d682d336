"""An environment's render modes."""

from typing import Any

from bunny_envs.engine.scene import Frame
from bunny_envs.render.text import paint_text

RENDER_MODES = ("ansi",)
RENDER_FPS = 2


class Screen:
    """Shows frames. Making one loads nothing and opens nothing."""

    def show(self, mode: str, frame: Frame) -> Any:
        return paint_text(frame)

    def png(self, frame: Frame) -> bytes | None:
        return None

    def close(self) -> None:
        pass
