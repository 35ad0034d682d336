"""Results as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bunny_envs._support.intervals import Interval
from bunny_envs._support.templates import render_template
from bunny_envs.arena.reports import summary
from bunny_envs.arena.stats.findings import Findings

_PLOT_WIDTH = 240  # as in report.css


class _IntervalPlot(NamedTuple):
    """One interval for each row of a table, on an axis with a mark at par."""

    intervals: Sequence[Interval]
    par: float
    label: str  # the format of the axis's numbers

    @property
    def ends(self) -> tuple[float, float]:
        bounds = [self.par, *(bound for one in self.intervals for bound in one)]
        return min(bounds), max(bounds)

    def x(self, value: float) -> str:
        low, high = self.ends
        return f"{_PLOT_WIDTH * (value - low) / (high - low or 1):.1f}"

    def ticks(self) -> list[tuple[str, str]]:
        """The place and label of par, and of each end that is clear of it."""
        low, high = self.ends
        clear_ends = [end for end in (low, high) if abs(end - self.par) > (high - low) / 5]
        return [(self.x(value), format(value, self.label)) for value in (self.par, *clear_ends)]


def html_report(results: Findings) -> str:
    """An arena's `results` as a page: the tables, the cross-play matrix and the intervals."""
    par = results.variant.par
    ratings = [agent.rating for agent in summary.ranked(results) if agent.rating]
    return render_template(
        Path(__file__).with_name("report.html.j2"),
        results=results,
        summary=summary,
        rating_plot=_IntervalPlot(ratings, 0, "z.0f") if ratings else None,
        match_plot=_IntervalPlot([score.win_rate for score in results.scores], par, ".1%"),
        seat_plot=_IntervalPlot(results.seat_win_rates, par, ".1%"),
    )
