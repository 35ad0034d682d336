"""`bunny sweep`"""

from pathlib import Path
from typing import Annotated

import typer

from bunny_envs.cli.shared import INTERRUPTED, chatter_to_stderr, console
from bunny_envs.errors import import_extra


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Tasks, algorithms, seeds and settings, in TOML.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, the file's name in runs/.")
    ] = None,
    workers: Annotated[int | None, typer.Option(help="Runs that train at once.")] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="A Ray cluster: HOST:PORT, auto, or local."),
    ] = None,
    games: Annotated[
        list[str] | None,
        typer.Option(
            "--game", metavar="MODULE:ATTRIBUTE", help="An outside game that the file names."
        ),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    algos: Annotated[
        list[str] | None,
        typer.Option("--algo", metavar="MODULE:CLASS", help="An algorithm that the file names."),
    ] = None,
    networks: Annotated[
        list[str] | None,
        typer.Option("--network", metavar="MODULE:FACTORY", help="A network that the file names."),
    ] = None,
    rewards: Annotated[
        list[str] | None,
        typer.Option(
            "--reward", metavar="MODULE:NAME", help="A reward function that the file names."
        ),
    ] = None,
) -> None:
    """Train many runs from one file, and compare them over seeds."""
    sweep = import_extra("bunny_training.sweeps.run", "train")

    def report(done: int, total: int) -> None:
        typer.echo(f"{done} of {total} runs finished", err=True)

    try:
        with chatter_to_stderr():
            summary = sweep.run_sweep(
                file,
                out=out,
                games=games or (),
                algos=algos or (),
                networks=networks or (),
                rewards=rewards or (),
                workers=workers,
                ray=ray,
                progress=report,
            )
    except KeyboardInterrupt:
        typer.echo("Interrupted. Run the same command to go on.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    if as_json:
        typer.echo(summary.to_json())
    else:
        console().print(summary.table())
    folder = sweep.sweep_folder(file, out)
    typer.echo(f"Saved {sweep.SUMMARY_FILE} and {sweep.CURVES_FILE} in {folder}", err=True)
