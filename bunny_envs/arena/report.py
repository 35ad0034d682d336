"""Results as one HTML file, with no scripts and nothing to fetch."""

from collections.abc import Sequence
from html import escape
from typing import NamedTuple

from bunny_envs.arena import summary
from bunny_envs.arena.bootstrap import Interval
from bunny_envs.arena.results import Results

_STYLE = """
:root { color-scheme: light dark; --ink: #1d2430; --dim: #5b6675; --line: #d9dee6; --page: #fff;
  --above: 33 102 172; --below: 200 90 20 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --dim: #a3adba; --line: #39414d;
  --page: #15191f; --above: 90 160 235; --below: 235 140 70 } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--page);
  max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin: 0 } h2 { margin: 2rem 0 0; font-size: 1.15rem }
p, dt, small { color: var(--dim) } p { margin: .2rem 0 .6rem }
.scroll, pre { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; text-align: right } td { white-space: nowrap }
th { max-width: 16rem } th:first-child { text-align: left; padding-left: 0 }
tbody th { font-weight: normal } tbody { border-top: 1px solid var(--line) }
.matrix td, .matrix thead th { text-align: center; min-width: 6.5rem }
.matrix td { padding: .7rem; border: 2px solid var(--page) }
.matrix small { display: block; color: inherit }
svg { display: block; width: 240px; height: 20px; overflow: visible; color: var(--dim) }
svg.above { color: rgb(var(--above)) } svg.below { color: rgb(var(--below)) }
svg text { font: 11px system-ui, sans-serif; fill: var(--dim); text-anchor: middle }
.plot { padding: 0 1.6rem }
.warning { color: var(--ink); border-left: 4px solid rgb(var(--below)); padding: .4rem .8rem;
  background: rgb(var(--below) / .12) }
dl { display: grid; grid-template-columns: max-content minmax(0, 1fr); gap: .2rem 1rem }
dd { margin: 0 }
"""
_PLOT_WIDTH = 240
_DEEPEST_SHADE = 0.55


class _Plot(NamedTuple):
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

    def axis(self) -> str:
        low, high = self.ends
        clear_ends = [end for end in (low, high) if abs(end - self.par) > (high - low) / 5]
        ticks = "".join(
            f'<text x="{self.x(value)}" y="14">{value:{self.label}}</text>'
            for value in (self.par, *clear_ends)
        )
        return f'<th class="plot"><svg aria-hidden="true">{ticks}</svg></th>'

    def cell(self, row: int) -> str:
        one, par = self.intervals[row], self.x(self.par)
        side = "above" if one.low > self.par else "below" if one.high < self.par else "level"
        mean, low, high = map(self.x, one)
        return (
            f'<td class="plot"><svg class="{side}" aria-hidden="true">'
            f'<path d="M{par} -6V26" stroke="var(--dim)" stroke-dasharray="2 2"/>'
            f'<path d="M{low} 5v10m0-5H{high}m0-5v10" stroke="currentColor" fill="none"/>'
            f'<circle cx="{mean}" cy="10" r="3" fill="currentColor"/></svg></td>'
        )


def html_report(results: Results) -> str:
    """A page with the tables, the cross-play matrix, and the intervals drawn."""
    variant, plan = results.variant, results.plan
    ratings = [agent.rating for agent in summary.ranked(results) if agent.rating]
    win_rates = [score.win_rate for score in results.scores]
    facts = summary.provenance(results).items()
    parts = [
        f"<h1>{escape(variant.game.title)} arena</h1>",
        f"<p>{escape(summary.headline(results))}. In each match, every deal is played "
        f"{plan.players} times, with the first agent in each seat and the second in the rest.</p>",
        *(f'<p class="warning">{escape(line)}</p>' for line in summary.warnings(results)),
        _table(summary.agents(results), _Plot(ratings, 0, "z.0f") if ratings else None),
        _matrix(results),
        _table(summary.matches(results), _Plot(win_rates, variant.par, ".1%")),
        _table(summary.seats(results), _Plot(results.seat_win_rates, variant.par, ".1%")),
        "<h2>Settings</h2><dl>",
        *(f"<dt>{key}</dt><dd>{escape(value)}</dd>" for key, value in facts),
        "</dl>",
    ]
    if variant.table:
        cards = escape(variant.table.csv)
        parts.append(f"<details><summary>The card table</summary><pre>{cards}</pre></details>")
    head = [
        '<!doctype html><html lang="en"><meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">",
        f"<title>{escape(summary.headline(results))}</title><style>{_STYLE}</style>",
    ]
    return "\n".join([*head, "<main>", *parts, "</main></html>\n"])


def _table(section: summary.Section, plot: _Plot | None) -> str:
    """A section whose second column, if there is a plot, is also drawn."""
    header = [f'<th scope="col">{escape(title)}</th>' for title in section.header]
    rows = [
        [_row_name(row[0]), *(f"<td>{escape(c)}</td>" for c in row[1:])] for row in section.rows
    ]
    if plot:
        header.insert(2, plot.axis())
        for number, cells in enumerate(rows):
            cells.insert(2, plot.cell(number))
    return _section(section, header, rows, "figures")


def _matrix(results: Results) -> str:
    section, par = summary.cross_play(results), results.variant.par

    def cell(rate: Interval | None) -> str:
        if rate is None:
            return "<td></td>"
        side, room = ("above", 1 - par) if rate.mean > par else ("below", par)
        shade = f"rgb(var(--{side}) / {_DEEPEST_SHADE * abs(rate.mean - par) / room:.2f})"
        mean, _, interval = summary.percent(rate).partition(" ")
        return f'<td style="background: {shade}"><b>{mean}</b><small>{interval}</small></td>'

    header = [f'<th scope="col">{escape(title)}</th>' for title in section.header]
    rows = [
        [_row_name(name), *map(cell, rates)]
        for name, rates in zip(results.plan.names, results.cross_play(), strict=True)
    ]
    note = f"{section.note} Blue is above par, and orange is below."
    return _section(section._replace(note=note), header, rows, "matrix")


def _row_name(name: str) -> str:
    return f'<th scope="row">{escape(name)}</th>'


def _section(section: summary.Section, header: list[str], rows: list[list[str]], kind: str) -> str:
    lines = [f"<tr>{''.join(cells)}</tr>\n" for cells in rows]
    size = section.group or len(lines)
    groups = (f"<tbody>{''.join(lines[i : i + size])}</tbody>" for i in range(0, len(lines), size))
    return (
        f"<h2>{section.title}</h2><p>{escape(section.note)}</p>\n"
        f'<div class="scroll"><table class="{kind}"><thead><tr>{"".join(header)}</tr></thead>\n'
        f"{''.join(groups)}</table></div>"
    )
