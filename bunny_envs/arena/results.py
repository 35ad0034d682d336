"""An arena's results, and the forms in which they are exported."""

import dataclasses
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from bunny_envs._support.intervals import Interval
from bunny_envs._support.settings import choice
from bunny_envs.arena.folder import FORMAT
from bunny_envs.arena.reports.summary import TABLES, cast, headline, warnings
from bunny_envs.arena.stats.findings import Findings
from bunny_envs.errors import import_extra

if TYPE_CHECKING:
    import pandas


class Results(Findings):
    """All that `run_arena` found: its figures, and ways to export them."""

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each `Score`, with its match and table. This needs the extra `pandas`.

        An interval is three columns, such as `win_rate`, `win_rate_low` and `win_rate_high`.
        """
        rows = []
        for number, match in enumerate(self.matches):
            for score in match.scores:
                row = {"match": number, "table": ",".join(match.table)}
                for key, value in vars(score).items():
                    if isinstance(value, Interval):
                        row |= {key: value.mean, f"{key}_low": value.low, f"{key}_high": value.high}
                    else:
                        row[key] = value
                rows.append(row)
        return import_extra("pandas", "pandas").DataFrame(rows)

    def to_latex(self, table: str = "matches") -> str:
        """A `table` for booktabs: `matches`, `comparisons`, `agents`, or `seats` by agent."""
        shown = TABLES[choice("table", table, TABLES)](self)
        names = cast(self)
        return shown.noted(f"{headline(self)}.", names and f"{names}.", *warnings(self)).to_latex()

    def to_json(self) -> str:
        """Every figure and setting, as `results.json` holds them."""
        plan = self.plan
        data = {
            "versions": self.versions,
            "variant": self.variant.spec(),
            "seed": plan.seed,
            "deals": plan.deals,
            "block_sizes": [match.block for match in plan.matches],
            "games": plan.games,
            "par": self.variant.par,
            "agents": self.agents,
            "matches": self.matches,
            "seat_win_rates": self.seat_win_rates,
            "cross_play": self.cross_play(),
            "comparisons": self.comparisons,
            "cycles": self.cycles,
            "until": self.until,
        }
        if not self.variant.game.payoffs_are_wins:
            data["win_rate_means"] = self.variant.rate_name
        return json.dumps(FORMAT.header() | plain_data(data), indent=2, allow_nan=False)


def plain_data(value: Any) -> Any:
    """JSON data, with each interval and record as an object."""
    if isinstance(value, Interval):
        return value._asdict()
    if dataclasses.is_dataclass(value):
        return plain_data(vars(value))
    if isinstance(value, Mapping):
        return {key: plain_data(item) for key, item in value.items()}
    return [plain_data(item) for item in value] if isinstance(value, list | tuple) else value
