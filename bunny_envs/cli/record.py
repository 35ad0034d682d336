"""`bunny record`: agents' games as a Minari dataset."""

import signal
from typing import Annotated

import typer

from bunny_envs._support.signals import handling_stops
from bunny_envs.cli.shared import (
    INTERRUPTED,
    GameName,
    Players,
    Seed,
    Sets,
    progress_bar,
    variant_from,
)
from bunny_envs.errors import BunnyError


def command(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Argument(metavar="AGENT...", help="One agent for all seats, or one for each seat."),
    ],
    players: Players = None,
    sets: Sets = None,
    dataset_id: Annotated[
        str | None,
        typer.Option("--id", metavar="ID", help="The dataset's id; GAME-vN/AGENTS-v0 by default."),
    ] = None,
    games: Annotated[int | None, typer.Option(help="Games to record; 1,000 by default.")] = None,
    decisions: Annotated[
        int | None, typer.Option(help="Record whole games until they hold this many decisions.")
    ] = None,
    seed: Seed = 0,
    encoder: Annotated[str, typer.Option(help="flat, dict, history or history:N.")] = "flat",
) -> None:
    """Play agents, and write their games as a Minari dataset."""
    from bunny_envs.bridges.minari import record

    variant = variant_from(game, players, sets)
    try:
        with (
            handling_stops(signal.default_int_handler),
            progress_bar("Games" if decisions is None else "Decisions") as progress,
        ):
            dataset = record(
                variant,
                agents,
                dataset_id,
                games=games,
                decisions=decisions,
                seed=seed,
                encoder=encoder,
                progress=progress,
            )
    except (KeyboardInterrupt, BunnyError) as error:
        for kept in getattr(error, "__notes__", []):
            typer.echo(kept, err=True)
        if isinstance(error, BunnyError):
            raise
        typer.echo("Interrupted.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    metadata = dataset.storage.metadata
    typer.echo(
        f"Recorded {metadata['bunny_envs']['games']:,} games, as {dataset.total_episodes:,} "
        f"episodes with {dataset.total_steps:,} decisions, in {dataset.storage.data_path.parent}\n"
        f"Played by {metadata['algorithm_name']}\n"
        f"Open it with minari.load_dataset({dataset.id!r})"
    )
