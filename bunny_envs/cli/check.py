"""`bunny check`: the conformance suite, the playtest and the soak."""

import os
import subprocess
import sys
from contextlib import nullcontext
from typing import Annotated

import numba
import typer

from bunny_envs._support.tables import Table
from bunny_envs.cli.shared import GameName, Players, Seed, Sets, console, game_options
from bunny_envs.conformance import Fault, runs, suite
from bunny_envs.engine import debug_mode
from bunny_envs.errors import InputError, shell_command
from bunny_envs.runtime.state.variant import Variant

_PLAYTEST = 1000


def _count(most: int, purpose: str) -> object:
    return typer.Option(min=1, max=most, help=f"Games {purpose}.")


def command(
    context: typer.Context,
    game: GameName,
    players: Players = None,
    sets: Sets = None,
    seed: Seed = 0,
    only: Annotated[
        list[str] | None, typer.Option(metavar="CHECK", help="Run this check alone; repeatable.")
    ] = None,
    games: Annotated[int | None, _count(suite.MAX_GAMES, "to take positions from (24)")] = None,
    playtest: Annotated[int | None, _count(runs.MAX_PLAYTEST, "to measure, with no checks")] = None,
    soak: Annotated[int | None, _count(runs.MAX_SOAK, "to audit in all, with no checks")] = None,
    debug: Annotated[bool, typer.Option("--debug", help="Run the rules as plain Python.")] = False,
) -> None:
    """Check a game or a card table for faults, and playtest it, at every player count."""
    if sum(bool(mode) for mode in (soak, playtest, only or games)) > 1:
        raise InputError("Choose one of --soak, --playtest, and the checks (--only, --games).")
    with debug_mode() if debug else nullcontext():
        variants, refused = suite.tables(game, **game_options(players, sets))
    if not (numba.config.BOUNDSCHECK or debug):
        raise typer.Exit(_again_with_bounds_checks(context))

    job = _CheckJob(game, sets or [], runs.usable_seed(seed))
    for count, error in refused.items():
        job.say(f"{count} players: skipped. {error}")
    if soak:
        job.soak(variants, soak)
    elif playtest:
        job.playtest(variants, playtest)
    else:
        job.check(variants, only or [], games)
        if not (only or job.faults):
            usual = [v for v in variants if v.players in v.game.benchmark_players]
            job.playtest(usual or variants[:1], _PLAYTEST)
    if job.faults:
        typer.echo(f"Found {job.faults} fault{'s' * (job.faults > 1)}.", err=True)
        raise typer.Exit(1)


def _again_with_bounds_checks(context: typer.Context) -> int:
    """Numba reads its settings as it loads, so the work goes to a new process."""
    given = {name: value for name, value in context.params.items() if name != "debug"}
    arguments = [sys.executable, "-P", "-m", "bunny_envs", "check", given.pop("game")]
    for name, value in given.items():
        values = value if isinstance(value, list | tuple) else [value] * (value is not None)
        arguments += [f"--{'set' if name == 'sets' else name}={each}" for each in values]
    status = subprocess.call(arguments, env=os.environ | {"NUMBA_BOUNDSCHECK": "1"})
    if status < 0:
        typer.echo(f"The game crashed its process, with signal {-status}.", err=True)
    return status if status >= 0 else 1


class _CheckJob:
    """Prints results as they come, each fault with the command that finds it again."""

    def __init__(self, game: str, sets: list[str], seed: int) -> None:
        self.arguments = [game, *(word for each in sets for word in ("--set", each))]
        self.seed = seed
        self.faults = 0

    def say(self, line: str) -> None:
        console().print(line, soft_wrap=True)

    def fault(self, variant: Variant, name: str, fault: Exception, *arguments: object) -> None:
        self.faults += 1
        words = ["bunny", "check", *self.arguments, "--players", variant.players, *arguments]
        self.say(f"{variant}: FAULT in {name}: {fault}")
        self.say(f"  Reproduce: {shell_command(*words)}")

    def check(self, variants: list[Variant], only: list[str], games: int | None) -> None:
        notes = []
        for variant in variants:
            report = suite.check_variant(
                variant, seed=self.seed, games=games or suite.DEFAULT_GAMES, only=only
            )
            for name, fault in report.faults.items():
                size = ("--games", games) if games else ()
                self.fault(variant, name, fault, "--seed", self.seed, "--only", name, *size)
            if "rules" in report.faults:
                return
            if not report.faults:
                count = len(report.passed)
                self.say(f"{variant}: {count} check{'s' * (count > 1)} passed")
            notes.append(report.notes)
        for title, fields in notes[0].items():
            if everywhere := [f for f in fields if all(f in note.get(title, []) for note in notes)]:
                self.say(f"Note. {title}: {', '.join(everywhere)}")
        for name, parts in report.skipped.items():
            self.say(f"Skipped {name}: the game has no {' and no '.join(parts)}.")
        if report.skipped:
            self.say("To add these parts, see docs/adding-a-game.md.")

    def playtest(self, variants: list[Variant], games: int) -> None:
        rows = []
        for variant in variants:
            try:
                result = runs.playtest(variant, games, self.seed)
            except Fault as fault:
                self.fault(variant, "the playtest", fault, "--seed", self.seed, "--playtest", games)
                return
            rows.append(result.cells(variant))
        players = "" if variant.game.heuristic else " between random players"
        margin = f"{100 * result.margin:.1f} points (95%)"
        self.say(f"Playtest of {games:,} games{players}; rates are within {margin}.")
        console().print(Table([*rows[0]], [[*row.values()] for row in rows]))

    def soak(self, variants: list[Variant], games: int) -> None:
        soaks = []
        for place, variant in enumerate(variants[:games]):
            share = len(range(place, games, len(variants)))
            try:
                soaks.append(runs.soak(variant, share, self.seed))
            except Fault as fault:
                again = (fault.seed, 1) if isinstance(fault, runs.GameFault) else (self.seed, share)
                self.fault(variant, "the soak", fault, "--seed", again[0], "--soak", again[1])
                return
            self.say(f"{variant}: {_played(soaks[-1])}")
        total = runs.Soak.total(soaks)
        sought = ", empty mask or lost card" if variant.game.census else " or empty mask"
        self.say(f"No crash, hang{sought} in {_played(total)}.")
        for sort, missed in total.unreached.items():
            count = len(total.reached[sort])
            never = f" Never: {', '.join(missed)}" if missed else ""
            if count:
                self.say(f"Reached {count - len(missed)} of {count} {sort}.{never}")


def _played(soak: runs.Soak) -> str:
    return f"{soak.games:,} games, {soak.decisions:,} decisions, {soak.stalls:,} stalls"
