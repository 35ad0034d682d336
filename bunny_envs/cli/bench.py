"""`bunny bench`"""

import importlib.util
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from bunny_envs._support.settings import choice
from bunny_envs._support.tables import Table
from bunny_envs.cli.shared import console
from bunny_envs.errors import InputError
from bunny_envs.games import GAMES, load_game, make_variant


def command(
    games: Annotated[
        list[str] | None, typer.Argument(metavar="[GAME]...", help="By default, all five.")
    ] = None,
    part: Annotated[
        list[str] | None,
        typer.Option(
            help="environments (default), threads, sizes, search, copying, training, cores, "
            "startup or all; repeatable."
        ),
    ] = None,
    seconds: Annotated[float, typer.Option(min=0, max=60, help="The length of a round.")] = 0.5,
    pgx: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="An interpreter that has Pgx.")
    ] = None,
    envpool: Annotated[
        str | None, typer.Option(metavar="PYTHON", help="An interpreter that has EnvPool.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write speed.json and speed.png here.")
    ] = None,
) -> None:
    """Measure speed beside OpenSpiel, PettingZoo, RLCard, Pgx and EnvPool, in one run."""
    from bunny_envs.bench import report
    from bunny_envs.bench.meter import one_core
    from bunny_envs.bench.peers import PLAYERS
    from bunny_envs.bench.sections import SECTIONS, BenchSettings

    parts = [choice("part", name, [*SECTIONS, "all"]) for name in part or ["environments"]]
    seats = {name: min(load_game(name).players[-1], PLAYERS) for name in games or GAMES}
    variants = {name: make_variant(name, num_players=count) for name, count in seats.items()}
    settings = BenchSettings(
        variants, seconds, _interpreter("pgx", pgx), _interpreter("envpool", envpool)
    )
    if out:
        out.mkdir(parents=True, exist_ok=True)

    tables = {}
    for name in SECTIONS if "all" in parts else parts:
        with nullcontext() if name in ("threads", "cores", "startup") else one_core():
            found = tables[name] = SECTIONS[name](settings)
        rows = [[*map(report.cell, row)] for row in found.rows]
        console().print(Table(found.columns, rows, found.title))
    if out:
        report.save(tables, out)


def _interpreter(package: str, given: str | None) -> str | None:
    """The Python that runs a peer: the one given, or else this one if it has the package."""
    if given is None:
        return sys.executable if importlib.util.find_spec(package) else None
    if not shutil.which(given):
        raise InputError(f"--{package} needs the path of a Python interpreter; {given} is none.")
    return given
