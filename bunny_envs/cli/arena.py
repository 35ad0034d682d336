"""`bunny arena`: agents against each other."""

import os
import re
from typing import Annotated

import typer

from bunny_envs.arena import print_results, run_arena
from bunny_envs.arena.matches.entrants import numbered
from bunny_envs.cli.shared import (
    AsJson,
    AssumeSame,
    GameName,
    GamesFolder,
    Players,
    Ray,
    Seed,
    Sets,
    Workers,
    console,
    game_options,
    playing_games,
)
from bunny_envs.games import make_variant

_NAMED = re.compile(r"([^=:/\\]+)=(.+)")  # so that transfer:runs/lr=0.1 stays whole


def _name_and_agent(word: str) -> tuple[str, str]:
    named = None if os.path.exists(word) else _NAMED.fullmatch(word)
    return (named[1], named[2]) if named else (word, word)


def command(
    game: GameName,
    agents: Annotated[
        list[str],
        typer.Argument(
            metavar="AGENT AGENT...",
            help="random, heuristic, ismcts:N, pretrained, lookahead:N, a run, weights, or "
            "module:factory. "
            "NAME=AGENT names one.",
        ),
    ],
    players: Players = None,
    sets: Sets = None,
    tables: Annotated[
        list[str] | None,
        typer.Option(
            "--table",
            metavar="A,A,B,B",
            help="A line-up, with a name for each seat. Repeat it for more tables.",
        ),
    ] = None,
    deals: Annotated[int, typer.Option(help="Each is played in every seating order.")] = 1000,
    until: Annotated[
        float | None,
        typer.Option(metavar="WIDTH", help="Play on until no win rate's interval is wider."),
    ] = None,
    max_deals: Annotated[
        int | None, typer.Option(metavar="DEALS", help="The cap for --until. Default: a million.")
    ] = None,
    seed: Seed = 0,
    out: GamesFolder = None,
    assume_same: AssumeSame = False,
    as_json: AsJson = False,
    workers: Workers = None,
    ray: Ray = None,
    device: Annotated[
        str | None, typer.Option(help="Such as cuda: baselines and saved policies play there.")
    ] = None,
    block: Annotated[
        int | None, typer.Option(metavar="DEALS", help="Deals that are played and saved as one.")
    ] = None,
) -> None:
    """Play agents against each other, and report with 95% intervals."""
    lineups = [table.split(",") for table in tables] if tables else None
    seats = {"num_players": len(lineups[0])} if lineups else {}
    variant = make_variant(game, **seats | game_options(players, sets))
    with playing_games(out) as progress:
        results = run_arena(
            variant,
            numbered(map(_name_and_agent, agents)),
            tables=lineups,
            deals=deals,
            until=until,
            max_deals=max_deals,
            seed=seed,
            out=out,
            workers=workers,
            ray=ray,
            device=device,
            block=block,
            assume_same=assume_same,
            progress=progress,
        )
    if as_json:
        typer.echo(results.to_json())
    else:
        print_results(results, console())
    if out:
        typer.echo(f"Saved report.html, results.json and games.csv in {out}", err=True)
