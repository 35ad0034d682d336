"""A desktop window that shows pictures."""

import io
import os
import warnings
from contextlib import redirect_stdout

from PIL import Image

from bunny_envs.errors import BunnyError

with redirect_stdout(io.StringIO()):  # pygame prints a greeting
    import pygame

_POLL_MS = 20


class DesktopWindow:
    """Opens at once. If the user closes it, it stays closed and play goes on."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        try:
            pygame.display.init()
            screen = pygame.display.get_desktop_sizes()[0]
            scale = min(
                1, *(0.9 * most / wanted for most, wanted in zip(screen, size, strict=True))
            )
            fitted = round(size[0] * scale), round(size[1] * scale)
            self._window = pygame.Window(title, fitted, resizable=True)
        except pygame.error as error:
            raise BunnyError(
                f"Cannot open a window ({error}). render_mode='rgb_array' needs no display."
            ) from None
        if pygame.display.get_driver() == "offscreen" and "SDL_VIDEODRIVER" not in os.environ:
            warnings.warn("There is no display to show on: use 'rgb_array'.", stacklevel=4)
        self.is_open = True

    def show(self, image: Image.Image, milliseconds: int) -> None:
        """Show a picture, as large as fits, for at least this long."""
        picture = pygame.image.frombytes(image.tobytes(), image.size, "RGB")
        surface = self._window.get_surface()
        place = picture.get_rect().fit(surface.get_rect())
        surface.fill(picture.get_at((0, 0)))
        surface.blit(pygame.transform.smoothscale(picture, place.size), place)
        self._window.flip()
        for _ in range(max(milliseconds // _POLL_MS, 1)):
            self._take_events()
            if not self.is_open:
                return
            pygame.time.wait(_POLL_MS)

    def _take_events(self) -> None:
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
                self.close()
            elif event.type == pygame.WINDOWCLOSE and event.window is not None:
                pygame.event.post(event)  # it is for another environment's window

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self._window.destroy()
