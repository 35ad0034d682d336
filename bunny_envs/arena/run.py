"""A whole arena: every match, on any workers, saved as it goes."""

import math
import os
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, nullcontext
from functools import partial
from typing import Annotated, Any

import pydantic

from bunny_envs._support.files import write_atomically
from bunny_envs._support.settings import Real, Settings, Whole, validate
from bunny_envs.agents.pretrained import newest_set
from bunny_envs.arena.duels import Progress
from bunny_envs.arena.entrants import Agents, Entrant, enter
from bunny_envs.arena.folder import ArenaFolder
from bunny_envs.arena.plan import MAX_AGENTS, MAX_DEALS, Block, Plan, Tables, count_seats, draw_up
from bunny_envs.arena.referee import BlockResult, play_block
from bunny_envs.arena.report import html_report
from bunny_envs.arena.results import Results, make_results
from bunny_envs.arena.rows import write_games
from bunny_envs.arena.scores import MatchTotals
from bunny_envs.engine.game import Game
from bunny_envs.envs.factories import make_vec
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

RESULTS_FILE = "results.json"
REPORT_FILE = "report.html"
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
    progress: Progress | None = None,
    **options: Any,
) -> Results:
    """Play the agents against each other, and report with 95% intervals.

    `agents` lists anything that `make_agent` takes, or maps names to such agents. `tables` lists
    line-ups, each with an agent's name for every seat; by default, each agent plays alone against
    copies of each other. With `until`, the run goes on past `deals` until no win rate's interval
    is wider than that, or until `max_deals`, which is a million by default.

    With `out`, games are saved as they finish, and the same call goes on from there. `workers` and
    `ray` never change the games. `block` overrides how many deals are played and saved as one.
    With a `device`, such as `cuda`, matches between baselines and saved policies are played there.
    `progress` is called with the games done and the total. Other keywords are the game's options.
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
    if device is not None:
        if ray is not None:
            raise InputError("An arena plays on a device or on Ray, but not on both.")
        make_vec(variant, 1, device=device)  # a bad device is refused before anything is written
    folder = None if out is None else ArenaFolder(out)
    earlier = folder.earlier() if folder else None
    pretrained = earlier.pretrained if earlier else newest_set(variant)
    entrants = enter(agents, variant, pretrained)
    plan = draw_up(entrants, tables, deals=deals, seed=seed, block=block)
    if rule.until:
        reached = earlier.plan.deals if earlier else 0
        plan = plan.with_deals(max(min(plan.deals, rule.cap), reached))
    fingerprints = [entrant.fingerprint() for entrant in entrants]

    with ExitStack() as stack:
        if rule.until and not folder:  # each round reads the games of those before it
            folder = ArenaFolder(stack.enter_context(tempfile.TemporaryDirectory()))
        while True:
            tallies = _Tallies(variant, plan, progress)
            unplayed = tallies.unplayed(folder)
            with (
                closing(_play(plan, entrants, unplayed, workers, ray, device)) as finished,
                folder.running(variant, plan, fingerprints, pretrained)
                if folder
                else nullcontext(),
            ):
                tallies.show()
                for done, played in finished:
                    if folder:
                        folder.save(done, played)
                    tallies.add(done, played)
                results = make_results(plan, entrants, fingerprints, tallies.matches, rule.until)
                if (more := rule.next_deals(results)) is None:
                    if folder and out is not None:
                        _write_reports(folder, results)
                    return results
            plan = plan.with_deals(more)


class _Tallies:
    """Every match's totals, and the count of games that they hold."""

    def __init__(self, variant: Variant, plan: Plan, progress: Progress | None) -> None:
        self.matches = [MatchTotals(variant, plan, number) for number in range(len(plan.matches))]
        self._plan, self._progress = plan, progress
        self._games = 0

    def show(self) -> None:
        if self._progress:
            self._progress(self._games, self._plan.games)

    def add(self, block: Block, played: BlockResult) -> None:
        self.matches[block.match].add(block, played)
        self._games += len(played.payoffs)
        self.show()

    def unplayed(self, folder: ArenaFolder | None) -> Iterator[Block]:
        """The blocks that are still to play. Those that the folder has are added on the way."""
        for block in self._plan.blocks():
            if saved := folder and folder.load(block):
                self.add(block, saved)
            else:
                yield block


def _play(
    plan: Plan,
    entrants: Sequence[Entrant],
    blocks: Iterator[Block],
    workers: int | None,
    ray: str | None,
    device: str | None,
) -> Generator[tuple[Block, BlockResult], None, None]:
    from bunny_envs._support.workers import map_jobs

    modules = [_module_of(entrants[0].variant.game), *(entrant.module for entrant in entrants)]
    work = partial(play_block, plan, entrants, device=device)
    return map_jobs(work, blocks, workers=workers, ray=ray, modules=modules)


def _write_reports(folder: ArenaFolder, results: Results) -> None:
    write_atomically(folder.path / RESULTS_FILE, results.to_json() + "\n")
    write_atomically(folder.path / REPORT_FILE, html_report(results))
    write_games(folder, results.variant, results.plan)


def _module_of(game: Game) -> str:
    """The module of a game from outside the package; empty for ours."""
    module = game.state.__module__
    return "" if module.startswith("bunny_envs.") else module
