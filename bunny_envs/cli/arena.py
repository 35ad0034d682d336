"""`bunny arena`: agents against each other."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bunny_envs.arena import print_results, run_arena
from bunny_envs.cli.shared import GameName, Players, Seed, Sets, console, variant_from

_INTERRUPTED = 130


@contextmanager
def _chatter_to_stderr() -> Iterator[None]:
    """Keep what agents, workers and Ray print out of the results."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


def command(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT AGENT...",
            help="random, heuristic, ismcts:N, pretrained, a run, weights, or module:factory.",
        ),
    ],
    players: Players = None,
    sets: Sets = None,
    deals: Annotated[int, typer.Option(help="Each is played once from every seat.")] = 1000,
    seed: Seed = 0,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Save games and reports here; a rerun goes on from them."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")] = False,
    workers: Annotated[int | None, typer.Option(help="Processes that play at once.")] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Ray cluster: HOST:PORT, auto, or local."),
    ] = None,
    block: Annotated[
        int | None, typer.Option(metavar="DEALS", help="Deals that are played and saved as one.")
    ] = None,
) -> None:
    """Play agents against each other, and report with 95% intervals."""
    variant = variant_from(game, players, sets)
    errors = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    task = bar.add_task("Games", total=None)
    try:
        with _chatter_to_stderr(), bar:
            results = run_arena(
                variant,
                agents,
                deals=deals,
                seed=seed,
                out=out,
                workers=workers,
                ray=ray,
                block=block,
                progress=lambda done, total: bar.update(task, completed=done, total=total),
            )
    except KeyboardInterrupt:
        advice = "Run the same command to go on." if out else "Use --out to keep finished games."
        typer.echo(f"Interrupted. {advice}", err=True)
        raise typer.Exit(_INTERRUPTED) from None
    if as_json:
        typer.echo(results.to_json())
    else:
        print_results(results, console())
    if out:
        typer.echo(f"Saved report.html, results.json and games.csv in {out}", err=True)
