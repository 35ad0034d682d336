"""Scores against steps, drawn for one column of a paper. It needs Matplotlib."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from bunny_envs.score.rows import AlgorithmScore, marked_name

_WIDTH, _PLOT_HEIGHT, _LINE = 3.25, 2.1, 0.145  # inches
_LETTERS = 50  # of the legend's size that fit across
_HANDLE = 7  # letters' worth of space that a legend's line and its gap take
# Okabe and Ito's colours, which colour-blind readers can tell apart. Marks and dashes serve print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_MARKERS, _DASHES = "os^Dv", ("-", "--", "-.", ":")
_STYLE = {
    "font.size": 8,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a name stays text
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
    "svg.hashsalt": "",  # else each file gets other ids
}


@contextmanager
def _our_style() -> Iterator[None]:
    with style.context(["default", _STYLE]):
        yield


def draw(rows: Sequence[AlgorithmScore], caption: str) -> Figure:
    """A line and a band for each algorithm, with the legend above and the caption below."""
    labels = [textwrap.fill(marked_name(row), _LETTERS - _HANDLE) for row in rows]
    widest = max(len(line) for label in labels for line in label.splitlines())
    columns = min(len(rows), _LETTERS // (widest + _HANDLE))
    caption = textwrap.fill(caption, _LETTERS + 10)
    lines = math.ceil(len(rows) / columns) + "".join([*labels, caption]).count("\n") + 1
    with _our_style():
        figure = Figure((_WIDTH, _PLOT_HEIGHT + _LINE * lines), layout="constrained")
        axes = figure.add_subplot(xlabel="Training steps in each run", ylabel="Score")
        for row, *look in zip(rows, cycle(_COLOURS), cycle(_MARKERS), cycle(_DASHES)):
            _plot(axes, row, *look)
        handles = list(axes.lines)
        axes.axhline(50, color="0.6", linewidth=0.6, zorder=0)  # level with the opponents
        axes.set_xlim(left=0)
        axes.tick_params(labelsize=8)  # ticks are made only when it is drawn
        axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        spacing = {"labelspacing": 0.25, "columnspacing": 1, "handlelength": 2.4, "borderpad": 0}
        figure.legend(
            handles, labels, loc="outside upper center", ncols=columns, frameon=False, **spacing
        )
        figure.supxlabel(caption, fontsize=7)
    return figure


def _plot(axes: Axes, row: AlgorithmScore, colour: str, marker: str, dashes: str) -> None:
    steps, scores = [point.steps for point in row.curve], [point.score for point in row.curve]
    look: dict[str, Any] = {"color": colour, "marker": marker, "linestyle": dashes}
    axes.plot(steps, [score.iqm for score in scores], linewidth=1.2, markersize=2.8, **look)
    if row.seeds > 1:
        lows, highs = ([getattr(score, end) for score in scores] for end in ("low", "high"))
        if len(steps) > 1:
            axes.fill_between(steps, lows, highs, color=colour, alpha=0.18, linewidth=0)
        else:
            axes.vlines(steps, lows, highs, color=colour, linewidth=0.8)


def rendered(figure: Figure, form: str) -> bytes:
    """A figure as `pdf` or `svg`. It holds no date, so the same scores give the same file."""
    file, date = io.BytesIO(), "CreationDate" if form == "pdf" else "Date"
    with _our_style():
        figure.savefig(file, format=form, metadata={date: None})
    return file.getvalue()
