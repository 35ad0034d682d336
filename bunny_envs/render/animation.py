"""Pictures joined into an animated GIF."""

import io
from collections.abc import Iterable
from itertools import chain

from PIL import Image, ImageColor

from bunny_envs.render.theme import COLOURS

_LAST_FRAME_MS = 3000


def animate(pictures: Iterable[Image.Image], milliseconds: int) -> bytes:
    """A looping GIF of one or more pictures, which rests on the last."""
    rest = iter(pictures)
    first = next(rest)
    palette = _palette(first)
    frames = [p.quantize(palette=palette, dither=Image.Dither.NONE) for p in chain([first], rest)]
    durations = [milliseconds] * (len(frames) - 1) + [max(milliseconds, _LAST_FRAME_MS)]
    file = io.BytesIO()
    frames[0].save(file, "GIF", save_all=True, append_images=frames[1:], duration=durations, loop=0)
    return file.getvalue()


def _palette(sample: Image.Image) -> Image.Image:
    """The theme and its blends. With one palette, frames store only what changes."""
    theme = [level for colour in COLOURS.values() for level in ImageColor.getrgb(colour)]
    blends = sample.quantize(128 - len(COLOURS), Image.Quantize.MAXCOVERAGE).getpalette() or []
    palette = Image.new("P", (1, 1))
    palette.putpalette(theme + blends)
    return palette
