"""A sweep's learning curves, as a picture."""

import io
import math
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from .summary import Cell, Summary

_COLUMNS = 3
_PANEL_INCHES = (4.4, 3.2)
_COLOURS = 10  # in Matplotlib's cycle; more algorithms than that differ in their dashes too
_DASHES = ("-", "--", "-.", ":")
_OPPONENTS = {"heuristic": "the heuristic", "random": "random play"}


def draw_curves(summary: Summary) -> bytes:
    """A PNG with a panel for each task, and in it a line and a band for each algorithm.

    A task with exact exploitability has a second panel.
    """
    panels = dict.fromkeys(
        (cell.task, figure)
        for cell in summary.cells
        for figure in ("win_rate", "exploitability")
        if getattr(cell, figure)
    )
    numbers = {algorithm: number for number, algorithm in enumerate(summary.overall)}
    in_pairs = all(cell.exploitability for cell in summary.cells)
    columns = 2 if in_pairs else min(len(panels), _COLUMNS)
    rows = math.ceil(len(panels) / columns)
    width, height = _PANEL_INCHES
    figure = Figure((columns * width + 1.6, rows * height + 0.3), layout="constrained")
    for place, (task, name) in enumerate(panels, 1):
        cells = [cell for cell in summary.cells if cell.task == task]
        _panel(figure.add_subplot(rows, columns, place), cells, numbers, name)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False
    )
    figure.suptitle(summary.caption, fontsize="medium")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=130)
    return picture.getvalue()


def _panel(axes: Axes, cells: Sequence[Cell], numbers: Mapping[str, int], figure: str) -> None:
    timed = all("minutes" in cell.settings for cell in cells)
    for cell in cells:
        lap, shade = divmod(numbers[cell.algorithm], _COLOURS)
        colour, dashes = f"C{shade}", _DASHES[lap % len(_DASHES)]
        points = [point for point in cell.curve if getattr(point, figure)]
        spent = [point.seconds / 60 if timed else point.steps for point in points]
        rates = [getattr(point, figure) for point in points]
        means = [rate.iqm for rate in rates]
        axes.plot(spent, means, color=colour, linestyle=dashes, marker=".", label=cell.algorithm)
        if len(cell.seeds) > 1:
            lows, highs = ([getattr(rate, end) for rate in rates] for end in ("low", "high"))
            axes.fill_between(spent, lows, highs, color=colour, alpha=0.2, linewidth=0)
    if figure == "win_rate":
        axes.axhline(cells[0].par, color="grey", linestyle=":", linewidth=1, label="par")
        against = _OPPONENTS[cells[0].opponent]
        axes.set_ylabel(f"{cells[0].rate_name.capitalize()} against {against}")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    else:
        axes.set_ylabel("Exact exploitability")
        axes.set_ylim(bottom=0)
    axes.set_title(cells[0].task)
    axes.set_xlabel("Minutes of training" if timed else "Training steps")
    axes.set_xlim(left=0)
    if not timed:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
