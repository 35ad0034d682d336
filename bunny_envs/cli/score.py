"""`bunny score`: an agent against the benchmark's held-out opponents."""

from typing import Annotated

import typer

from bunny_envs.cli.shared import (
    AsJson,
    AssumeSame,
    GamesFolder,
    Ray,
    Seed,
    Workers,
    console,
    playing_games,
)
from bunny_envs.score import print_scorecard, run_score


def command(
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT...",
            help="Any agent. Each plays the tasks that it can, and several for one task are seeds.",
        ),
    ],
    tasks: Annotated[
        list[str] | None,
        typer.Option(
            "--task", metavar="NAME", help="A task such as dumb_bunny-2p, or a game; repeatable."
        ),
    ] = None,
    name: Annotated[str | None, typer.Option(help="What to call the agent in reports.")] = None,
    search: Annotated[
        bool, typer.Option(help="Measure what search gains against an agent that has a value.")
    ] = True,
    fraction: Annotated[
        float, typer.Option(help="Play this share of the games, for a slow agent or a first look.")
    ] = 1.0,
    seed: Seed = 0,
    out: GamesFolder = None,
    assume_same: AssumeSame = False,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
) -> None:
    """Score an agent against held-out opponents, on the benchmark's tasks."""
    with playing_games(out) as progress:
        card = run_score(
            agents,
            tasks=tasks or None,
            name=name,
            search=search,
            fraction=fraction,
            seed=seed,
            out=out,
            workers=workers,
            ray=ray,
            assume_same=assume_same,
            progress=progress,
        )
    if as_json:
        typer.echo(card.to_json())
    else:
        print_scorecard(card, console())
    files = "score.json, score.md, score.tex and score.svg"
    typer.echo(f"Saved {files} in {out}" if out else f"Use --out DIR to save {files}.", err=True)
