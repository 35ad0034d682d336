"""A whole arena: every match, on any workers, saved as it goes."""

import math
import os
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import write_atomically
from bunny_envs._support.folders import check_folder, claim_folder
from bunny_envs._support.settings import Real, Settings, Whole, validate
from bunny_envs.agents.pretrained import newest_set
from bunny_envs.arena.folder import PLAN_FILE, RESULTS_FILE, ArenaFolder, PlanFile
from bunny_envs.arena.matches.entrants import Agents, enter
from bunny_envs.arena.matches.plan import MAX_AGENTS, MAX_DEALS, Tables, count_seats, draw_up
from bunny_envs.arena.matches.resuming import AgentRecord
from bunny_envs.arena.matches.runner import Progress, Runner
from bunny_envs.arena.reports.page import html_report
from bunny_envs.arena.reports.rows import write_games
from bunny_envs.arena.results import Results
from bunny_envs.arena.stats.findings import work_out
from bunny_envs.arena.stats.totals import PlanTotals
from bunny_envs.engine.game import Game
from bunny_envs.envs.factories import make_vec
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant
from bunny_envs.version import __version__

DEFAULT_CAP = 1_000_000


class _StoppingRule(Settings):
    until: Annotated[Real, pydantic.Field(gt=0, le=1)] | None
    max_deals: Annotated[Whole, pydantic.Field(ge=1, le=MAX_DEALS)] | None

    @pydantic.model_validator(mode="after")
    def _check_cap(self) -> "_StoppingRule":
        if self.max_deals and not self.until:
            raise ValueError("max_deals is the cap for until. Give until too, or use deals")
        return self

    @property
    def cap(self) -> int:
        return self.max_deals or DEFAULT_CAP

    def next_deals(self, results: Results) -> int | None:
        """The deals to play up to, or None to stop. A resumed run gets the same answer."""
        deals = results.plan.deals
        if not self.until or results.widest <= self.until or deals >= self.cap:
            return None
        # Widths shrink as the square root. A short run is a poor guide, so it grows in steps.
        growth = 1.1 * min(results.widest / self.until, 3) ** 2
        return min(math.ceil(deals * growth), self.cap)


def run_arena(
    game: str | Game | Variant,
    agents: Agents,
    *,
    tables: Tables | None = None,
    deals: int = 1000,
    until: float | None = None,
    max_deals: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    ray: str | None = None,
    device: str | None = None,
    block: int | None = None,
    assume_same: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Play agents against each other, and report with 95% intervals.

    Args:
        game: A game's name, a `Game` or a `Variant`.
        agents: A list of anything that `make_agent` takes, or a dict of such agents by name.
        tables: Line-ups, each with an agent's name for every seat. By default each agent plays
            alone against copies of each other. In a game with teams, it holds whole teams.
        deals: The number of deals in each match. Each is played in every seating order.
        until: A width. The run goes on past `deals` until no win rate's interval is wider.
        max_deals: The cap for `until`. By default it is a million.
        seed: Fixes the deals, the agents' random choices and the intervals.
        out: A folder for the games and the reports. The same call goes on from what is there.
        workers: The number of processes that play. It never changes the games.
        ray: A Ray cluster to play on: `HOST:PORT`, `auto` or `local`.
        device: Such as `cuda`. Matches between baselines and saved policies are played there.
        block: How many deals are played and saved as one. By default it suits the slowest agent.
        assume_same: Whether to go on from `out` without checking that the agents are those that
            began there. The reports then say so.
        progress: It is called with the number of games that are done, and their total.
        **options: The game's options.
    """
    if tables is not None:
        seats = count_seats(tables)
        options = options if isinstance(game, Variant) else {"num_players": seats} | options
    variant = make_variant(game, **options)
    is_list = isinstance(agents, Sequence | Mapping) and not isinstance(agents, str)
    if not is_list or not 2 <= len(agents) <= MAX_AGENTS:
        got = len(agents) if is_list else f"one {type(agents).__name__}"
        raise InputError(f"An arena needs 2 to {MAX_AGENTS} agents; got {got}.")
    rule = validate(_StoppingRule, {"until": until, "max_deals": max_deals}, "arena setting")
    runner = Runner(workers, ray, device, progress)
    if device is not None:
        make_vec(variant, 1, device=device)  # a bad device is refused before anything is written
    path = None if out is None else Path(out)
    earlier = PlanFile.read(path) if path and check_folder(path, "an arena", PLAN_FILE) else None
    pretrained = earlier.pretrained if earlier else newest_set(variant)
    entrants = enter(agents, variant, pretrained)
    plan = draw_up(entrants, tables, deals=deals, seed=seed, block=block)
    if rule.until:
        plan = plan.with_deals(max(min(plan.deals, rule.cap), earlier.plan.deals if earlier else 0))
    header = PlanFile(
        bunny_envs=__version__,
        variant=variant.spec(),
        agents=tuple(map(AgentRecord.of, entrants)),
        pretrained=pretrained,
        plan=plan,
        sha256="",
    )

    with ExitStack() as stack:
        if path:
            stack.enter_context(claim_folder(path, "an arena", PLAN_FILE))
        elif rule.until:  # each round reads the games of those before it
            path = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if folder := ArenaFolder(path, header, variant) if path else None:
            folder.start(entrants, assume_same, device)
        while True:
            runner.play([tally := PlanTotals(plan, entrants, folder)])
            results = Results(**work_out(tally, header.agents), until=rule.until)
            if (more := rule.next_deals(results)) is None:
                break
            plan = plan.with_deals(more)
        if folder and out is not None:
            write_games(folder.path / "games.csv", results, folder.finished)
            folder.write_plan(plan)
            write_atomically(folder.path / RESULTS_FILE, results.to_json() + "\n")
            write_atomically(folder.path / "report.html", html_report(results))
    return results
