"""`bunny sweep`"""

from pathlib import Path
from typing import Annotated, Any

import typer

from bunny_envs.cli.shared import AsJson, Ray, Workers, console, long_work
from bunny_envs.cli.train import AssumeSame
from bunny_envs.errors import import_extra, shell_command


def _own(kind: str) -> Any:
    text = f"Your own {kind}, which the file names; repeatable."
    return typer.Option(f"--{kind}", metavar="MODULE:NAME", help=text)


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="Tasks, algorithms, seeds and settings, in TOML.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, the file's name in runs/.")
    ] = None,
    workers: Workers = None,
    ray: Ray = None,
    as_json: AsJson = False,
    assume_same: AssumeSame = False,
    games: Annotated[list[str] | None, _own("game")] = None,
    algos: Annotated[list[str] | None, _own("algo")] = None,
    networks: Annotated[list[str] | None, _own("network")] = None,
    rewards: Annotated[list[str] | None, _own("reward")] = None,
    callbacks: Annotated[
        list[str] | None,
        typer.Option(
            "--callback", metavar="MODULE:NAME", help="Called after each update; repeatable."
        ),
    ] = None,
) -> None:
    """Train many runs from one file, and compare them over seeds."""
    sweep = import_extra("bunny_training.sweeps.run", "train")
    finder = import_extra("bunny_training.runs.code", "train")
    named = {"games": games, "algos": algos, "networks": networks, "rewards": rewards}
    code: dict[str, Any] = {key: names for key, names in named.items() if names}
    code["callbacks"] = [finder.find_function("--callback", name) for name in callbacks or ()]
    with long_work("Runs", "Run the same command to go on.") as progress:
        summary = sweep.run_sweep(
            file,
            out=out,
            workers=workers,
            ray=ray,
            assume_same=assume_same,
            progress=progress,
            **code,
        )
    if as_json:
        typer.echo(summary.to_json())
    else:
        console().print(summary.table())
    folder = sweep.sweep_folder(file, out)
    typer.echo(f"Saved {sweep.SUMMARY_FILE} and {sweep.CURVES_FILE} in {folder}", err=True)
    own = [word for name in networks or () for word in ("--network", name)]
    typer.echo(f"To score it: {shell_command('bunny', 'score', folder, *own)}", err=True)
