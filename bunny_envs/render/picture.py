"""A frame as a picture of a card table."""

from collections.abc import Sequence
from itertools import count
from math import ceil

from PIL import Image

from bunny_envs.engine.events import seat_name
from bunny_envs.engine.scene import Area, Frame
from bunny_envs.render.cards import Size, bunny, zone_widget
from bunny_envs.render.text import question, seat_legend
from bunny_envs.render.theme import COLOURS as C
from bunny_envs.render.widgets import (
    Font,
    Widget,
    centre,
    column,
    flow,
    layers,
    pill,
    plate,
    row,
    words,
)

_GAP = 10
_PADDING = 10
_SIDE_WIDTH = 270
_WIDE_MAT = 800  # on a wider one, the cards lie in the middle
_ZOOM_STEP = 0.08
_MOST_MOVES = 14  # listed by name

# The sizes of the viewer's cards, the table's and the other seats'. The first that fit are used.
_SIZES = (
    (Size.FULL, Size.FULL, Size.SMALL),
    (Size.FULL, Size.SMALL, Size.SMALL),
    (Size.FULL, Size.FULL, Size.CHIP),
    (Size.FULL, Size.SMALL, Size.CHIP),
    (Size.SMALL, Size.SMALL, Size.SMALL),
    (Size.SMALL, Size.SMALL, Size.CHIP),
    (Size.SMALL, Size.CHIP, Size.CHIP),
)


def picture_size(seats: int) -> tuple[int, int]:
    """The width and height of every picture of a table with this many seats."""
    return (1280, 800) if seats <= 4 else (1440, 896) if seats <= 8 else (1600, 1008)


def paint_picture(frame: Frame, moves: Sequence[str] = ()) -> Image.Image:
    """The picture. `moves`, the viewer's legal ones, are listed and their cards marked."""
    image = lay_out(frame, moves).paint(C["night"])
    size = picture_size(len(frame.scene.seats))
    return image if image.size == size else image.resize(size, Image.Resampling.LANCZOS)


def lay_out(frame: Frame, moves: Sequence[str] = ()) -> Widget:
    """The whole page. It is larger than `picture_size` if even the smallest cards do not fit."""
    pages = (
        _page(frame, moves, sizes, 1 + _ZOOM_STEP * zoom) for zoom in count() for sizes in _SIZES
    )
    return next(page for page in pages if page)


def _page(frame: Frame, moves: Sequence[str], sizes: Sequence[Size], zoom: float) -> Widget | None:
    width, height = (round(n * zoom) for n in picture_size(len(frame.scene.seats)))
    felt_width, inside = width - _SIDE_WIDTH - 3 * _GAP, height - 2 * _GAP
    felt = _felt(frame, frozenset(moves), sizes, felt_width, inside)
    side = felt and _side(frame, moves, inside)
    if not felt or not side:
        return None
    return layers(Widget(width, height), (_GAP, _GAP, row([felt, side], _GAP)))


def _felt(
    frame: Frame, legal: frozenset[str], sizes: Sequence[Size], width: int, height: int
) -> Widget | None:
    """The other seats in playing order, the middle of the table, and the viewer nearest."""
    own_size, table_size, other_size = sizes
    players, viewer = len(frame.scene.seats), frame.viewer
    others = list(range(players))
    if viewer is not None:
        others = others[viewer + 1 :] + others[:viewer]
    across = ceil(len(others) / ceil(len(others) / (3 if players <= 10 else 4)))
    bands: list[tuple[Sequence[int | None], int, Size]] = [
        (others[first : first + across], across, other_size)
        for first in range(0, len(others), across)
    ]
    if viewer is None:
        bands.insert(len(bands) // 2, ([None], 1, table_size))
    else:
        bands += [([None], 1, table_size), ([viewer], 1, own_size)]

    measured = []
    for seats, columns, size in bands:
        each = (width - _GAP) // columns - _GAP
        contents = [_area(frame, seat, size, each - 2 * _PADDING, legal) for seat in seats]
        measured.append((seats, contents, each, max(c.height for c in contents) + 2 * _PADDING))
    spare = height - _GAP - sum(tallest + _GAP for *_, tallest in measured)
    if spare < 0:
        return None
    rows = []
    for seats, contents, each, tallest in measured:
        shape = each, tallest + spare // len(bands)
        mats = [_mat(frame, seat, c, *shape) for seat, c in zip(seats, contents, strict=True)]
        rows.append(row(mats, _GAP))
    return layers(plate(width, height, C["felt"], 18), (_GAP, _GAP, column(rows, _GAP)))


def _mat(frame: Frame, seat: int | None, content: Widget, width: int, height: int) -> Widget:
    if seat is None:
        return centre(Widget(width, height), content)
    mat = plate(width, height, C["mat"], 12, C["gold"] if _has_turn(frame, seat) else "", 2)
    if width > _WIDE_MAT:
        return centre(mat, content)
    return layers(mat, (_PADDING, _PADDING, content))


def _has_turn(frame: Frame, seat: int) -> bool:
    return seat == frame.scene.turn and not frame.result


def _area(frame: Frame, seat: int | None, size: Size, width: int, legal: frozenset[str]) -> Widget:
    """A seat's name, figures and zones; for no seat, those of the middle of the table."""
    area: Area = frame.scene.table if seat is None else frame.scene.seats[seat]
    heading = []
    if seat is not None:
        name = seat_name(seat) + " (you)" * (seat == frame.viewer)
        heading.append(words(name, Font(16, True), C["chalk"], width))
        if _has_turn(frame, seat):
            heading.append(pill(words("to play", Font(12, True), C["ink"], width), C["gold"], 5))
    heading += [_figure(name, str(value), width) for name, value in area.stats.items()]
    zones = [zone_widget(zone, size, width, legal) for zone in area.zones]
    chips = size == Size.CHIP
    return column(
        [
            flow(heading, width, 6, 4, centred=True),
            flow(zones, width, 12 if chips else 18, 4 if chips else 8, centred=chips),
        ],
        6,
        centred=width + 2 * _PADDING > _WIDE_MAT,
    )


def _figure(name: str, value: str, width: int) -> Widget:
    room = width - 10
    parts = [
        words(name, Font(13), C["faint"], room),
        words(value, Font(13, True), C["chalk"], room),
    ]
    return pill(flow(parts, room, 4, 0), C["night"], 5)


def _side(frame: Frame, moves: Sequence[str], height: int) -> Widget | None:
    """The title, what is asked or how the game ended, and as many latest events as fit."""
    width = _SIDE_WIDTH
    title = words(frame.title, Font(20, True), C["chalk"], width - 44)
    view = "All cards shown" if frame.viewer is None else f"As {seat_name(frame.viewer)} sees it"
    caption = column([title, words(view, Font(13), C["faint"], width - 44)])
    parts = [row([bunny(36, C["gold"]), caption], 8, centred=True), _status(frame, moves)]

    room = height - column(parts, 14).height - 14
    if room < 0:
        return None
    events = [words(event, Font(14), C["faint"], width) for event in frame.recent[:-1]]
    events += [words(event, Font(14, True), C["chalk"], width) for event in frame.recent[-1:]]
    for oldest in range(len(events)):
        log = column(
            [words("Latest events", Font(14, True), C["gold"], width), *events[oldest:]], 7
        )
        if log.height <= room:
            return column([*parts, log], 14)
    return None if events else column(parts, 14)


def _status(frame: Frame, moves: Sequence[str]) -> Widget:
    width, scene = _SIDE_WIDTH - 2 * _PADDING, frame.scene
    if frame.result:
        heading, text = frame.headline, frame.verdict or frame.result
    else:
        asked = scene.prompt and frame.viewer is not None
        heading = "Your move" if asked else f"{seat_name(scene.turn)}'s turn"
        text = question(frame)
    labels = [frame.label(move) for move in moves]
    names = labels[:_MOST_MOVES]
    names += [f"and {len(moves) - _MOST_MOVES} more"] * (len(moves) > _MOST_MOVES)
    buttons = [pill(words(name, Font(13), C["ink"], width - 12), C["paper"]) for name in names]
    content = column(
        [
            words(heading, Font(17, True), C["ink"], width),
            words(text, Font(15), C["ink"], width),
            flow(buttons, width, 4, 4),
            words(seat_legend(frame, labels), Font(13), C["ink"], width),
        ],
        6,
    )
    back = plate(_SIDE_WIDTH, content.height + 2 * _PADDING, C["gold"], 10)
    return layers(back, (_PADDING, _PADDING, content))
