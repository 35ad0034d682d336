"""Boxes of text and shapes that are measured first and painted after, so that nothing overlaps."""

import importlib.util
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import accumulate
from math import ceil
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

SMOOTHING = 4  # shapes and text are drawn this much larger, then reduced


class Font(NamedTuple):
    size: int
    bold: bool = False

    @property
    def line(self) -> int:
        return round(self.size * 1.25)


@dataclass(frozen=True)
class Widget:
    """A rectangle. Its `stencil`, if any, is painted in its colour, under its children."""

    width: int
    height: int
    children: tuple[tuple[int, int, "Widget"], ...] = ()
    stencil: Callable[[], Image.Image] | None = None
    colour: str = ""
    text: str = ""  # what the stencil spells, if it is a line of text

    def walk(self, x: int = 0, y: int = 0) -> Iterator[tuple[int, int, "Widget"]]:
        """This widget and all within it, each with its place, from back to front."""
        yield x, y, self
        for left, top, child in self.children:
            yield from child.walk(x + left, y + top)

    def paint(self, background: str) -> Image.Image:
        image = Image.new("RGB", (self.width, self.height), background)
        for x, y, widget in self.walk():
            if widget.stencil:
                image.paste(widget.colour, (x, y), widget.stencil())
        return image


def row(widgets: Iterable[Widget], gap: int = 0, *, centred: bool = False) -> Widget:
    """Side by side, level at the top or in the middle."""
    parts = [widget for widget in widgets if widget.width]
    height = max((widget.height for widget in parts), default=0)
    *lefts, end = accumulate((widget.width + gap for widget in parts), initial=0)
    tops = ((height - widget.height) // 2 * centred for widget in parts)
    return Widget(max(end - gap, 0), height, tuple(zip(lefts, tops, parts, strict=True)))


def column(widgets: Iterable[Widget], gap: int = 0, *, centred: bool = False) -> Widget:
    """One under another, flush left or centred."""
    parts = [widget for widget in widgets if widget.height]
    width = max((widget.width for widget in parts), default=0)
    *tops, end = accumulate((widget.height + gap for widget in parts), initial=0)
    lefts = ((width - widget.width) // 2 * centred for widget in parts)
    return Widget(width, max(end - gap, 0), tuple(zip(lefts, tops, parts, strict=True)))


def flow(
    widgets: Iterable[Widget], width: int, gap: int, leading: int, *, centred: bool = False
) -> Widget:
    """In as many rows as this width needs, `gap` apart within a row and `leading` between rows."""
    rows: list[list[Widget]] = [[]]
    used = 0
    for widget in widgets:
        if rows[-1] and used + widget.width > width:
            rows.append([])
            used = 0
        rows[-1].append(widget)
        used += widget.width + gap
    return column((row(parts, gap, centred=centred) for parts in rows), leading)


def layers(back: Widget, *placed: tuple[int, int, Widget]) -> Widget:
    """Widgets laid on another, which gives the size."""
    return Widget(back.width, back.height, ((0, 0, back), *placed))


def centre(back: Widget, front: Widget) -> Widget:
    return layers(back, ((back.width - front.width) // 2, (back.height - front.height) // 2, front))


def plate(
    width: int, height: int, colour: str, radius: int, edge: str = "", rim: int = 1
) -> Widget:
    """A rounded rectangle, with a rim if `edge` gives it a colour."""
    if edge:
        inner = plate(width - 2 * rim, height - 2 * rim, colour, max(radius - rim, 1))
        return centre(plate(width, height, edge, radius), inner)
    return Widget(width, height, stencil=partial(_rounded, width, height, radius), colour=colour)


def pill(content: Widget, colour: str, margin: int = 6, edge: str = "", rim: int = 1) -> Widget:
    """A small plate made to fit what is on it."""
    back = plate(content.width + 2 * margin, content.height + margin, colour, 6, edge, rim)
    return centre(back, content)


def words(text: str, font: Font, colour: str, width: int, *, centred: bool = False) -> Widget:
    """Text, wrapped to a width."""
    lines = (
        Widget(measure(line, font), font.line, (), partial(_lettering, line, font), colour, line)
        for line in _wrap(text, font, width)
    )
    return column(lines, centred=centred)


@lru_cache(maxsize=8192)
def measure(text: str, font: Font) -> int:
    return ceil(_face(text, font).getlength(text) / SMOOTHING)


@lru_cache(maxsize=4096)
def _wrap(text: str, font: Font, width: int) -> Sequence[str]:
    lines: list[str] = []
    for word in text.split():
        if lines and measure(f"{lines[-1]} {word}", font) <= width:
            lines[-1] += f" {word}"
            continue
        lines.append("")
        for letter in [word] if measure(word, font) <= width else word:
            if lines[-1] and measure(lines[-1] + letter, font) > width:
                lines.append("")
            lines[-1] += letter
    return lines


def _face(text: str, font: Font) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    # Pillow's own font has one weight and no accents. pygame's is bold and has them.
    return _load_face(font.size * SMOOTHING, font.bold or not text.isascii())


@cache
def _load_face(size: int, from_pygame: bool) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    spec = importlib.util.find_spec("pygame") if from_pygame else None
    if spec and spec.origin and (path := Path(spec.origin).with_name("freesansbold.ttf")).exists():
        return ImageFont.truetype(path, size, layout_engine=ImageFont.Layout.BASIC)
    return ImageFont.load_default(size)


@lru_cache(maxsize=4096)
def _lettering(text: str, font: Font) -> Image.Image:
    stencil = Image.new("L", (measure(text, font) * SMOOTHING, font.line * SMOOTHING))
    baseline = round(font.size * 0.97) * SMOOTHING
    ImageDraw.Draw(stencil).text((0, baseline), text, 255, _face(text, font), anchor="ls")
    return stencil.reduce(SMOOTHING)


@lru_cache(maxsize=256)
def _rounded(width: int, height: int, radius: int) -> Image.Image:
    radius = min(radius, width // 2, height // 2)
    stencil = Image.new("L", (width, height), 255)
    for right in (0, 1):
        for low in (0, 1):
            x, y = radius * right, radius * low
            corner = _disc(radius).crop((x, y, x + radius, y + radius))
            stencil.paste(corner, ((width - radius) * right, (height - radius) * low))
    return stencil


@cache
def _disc(radius: int) -> Image.Image:
    size = 2 * radius * SMOOTHING
    disc = Image.new("L", (size, size))
    ImageDraw.Draw(disc).ellipse((0, 0, size - 1, size - 1), 255)
    return disc.reduce(SMOOTHING)
