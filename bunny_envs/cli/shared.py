"""Arguments and output that the commands share."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.runtime.state.variant import Variant

INTERRUPTED = 130  # the exit status after Ctrl-C

GameName = Annotated[
    str, typer.Argument(metavar="GAME", help="A game's name, or module:attribute.")
]
Players = Annotated[int | None, typer.Option("--players", help="Seats at the table.")]
Sets = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A game option; repeatable.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, help="Fixes every random choice.")]
GamesFolder = Annotated[
    Path | None,
    typer.Option(
        "--out", metavar="DIR", help="Save games and reports here; a rerun goes on from them."
    ),
]
AssumeSame = Annotated[
    bool,
    typer.Option("--assume-same", help="Go on from --out without checking the agents, and say so."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, not tables.")]
Workers = Annotated[int | None, typer.Option("--workers", help="Processes that work at once.")]
Ray = Annotated[
    str | None,
    typer.Option("--ray", metavar="ADDRESS", help="A Ray cluster: HOST:PORT, auto, or local."),
]


def console() -> Console:
    """Standard output, with markup off so that users' text stays text."""
    return Console(markup=False, emoji=False, highlight=False)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a bar on a terminal. It yields a function of the work done and the total."""
    errors = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal)
    task = bar.add_task(label)

    def show(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        bar.start()  # only now, since earlier work may show a bar of its own

    try:
        yield show
    finally:
        bar.live.stop()


@contextmanager
def chatter_to_stderr() -> Iterator[None]:
    """Keep what agents, workers and Ray print out of the results."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        os.dup2(stdout, 1)
        os.close(stdout)


@contextmanager
def long_work(label: str, advice: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar, and advice after Ctrl-C: the interruption's own, if it has any."""
    try:
        with chatter_to_stderr(), progress_bar(label) as progress:
            yield progress
    except KeyboardInterrupt as stop:
        typer.echo(f"Interrupted. {str(stop) or advice}", err=True)
        raise typer.Exit(INTERRUPTED) from None


def playing_games(out: Path | None) -> AbstractContextManager[Callable[[int, int], None]]:
    advice = "Run the same command to go on." if out else "Use --out to keep finished games."
    return long_work("Games", advice)


def pairs(texts: list[str] | None, flag: str = "--set") -> dict[str, Any]:
    """`key=value` arguments as a dict of strings, which validation then converts."""
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{flag} takes key=value; got {text!r}.")
    return {key.strip(): value for key, _, value in (text.partition("=") for text in texts or [])}


def game_options(players: int | None, sets: list[str] | None) -> dict[str, Any]:
    return pairs(sets) | ({} if players is None else {"num_players": players})


def variant_from(game: str, players: int | None, sets: list[str] | None) -> Variant:
    return make_variant(game, **game_options(players, sets))
