"""`bunny replay`: narrate, animate or step through a recorded game."""

import os
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from bunny_envs._support.files import write_atomically
from bunny_envs._support.settings import choice
from bunny_envs.engine.events import seat_name
from bunny_envs.errors import InputError, import_extra
from bunny_envs.play.story import Moment, heading, moments
from bunny_envs.play.terminal import narrate
from bunny_envs.replays import Replay, load_replay

MAX_GIF_FRAMES = 1000

Web = Annotated[bool, typer.Option("--web", help="Use a local web page.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="For --web; 0 takes any free port.")]
Browser = Annotated[bool, typer.Option(help="Open the page of --web in the default browser.")]


def command(
    source: Annotated[Path, typer.Argument(metavar="FILE", help="A replay, or an arena's folder.")],
    game: Annotated[
        int | None, typer.Option(metavar="N", help="Which of an arena's games.")
    ] = None,
    view: Annotated[
        str, typer.Option(metavar="SEAT", help="player_0, player_1, ... or all, to show all cards.")
    ] = "all",
    first: Annotated[int, typer.Option("--from", min=1, help="The first step to show.")] = 1,
    last: Annotated[int | None, typer.Option("--to", min=1, help="The last step to show.")] = None,
    tables: Annotated[bool, typer.Option("--tables", help="Print every step's table.")] = False,
    gif: Annotated[Path | None, typer.Option(metavar="OUT", help="Write an animation.")] = None,
    pause: Annotated[
        int, typer.Option(min=20, max=60_000, help="Milliseconds for each step of --gif.")
    ] = 1000,
    save: Annotated[Path | None, typer.Option(metavar="OUT", help="Write a replay file.")] = None,
    rules: Annotated[
        str | None,
        typer.Option(metavar="MODULE:ATTRIBUTE", help="The game, if from outside the package."),
    ] = None,
    web: Web = False,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Narrate a recorded game, animate it, or step through it in a browser."""
    replay = _load(source, game, rules)
    seats = [seat_name(seat) for seat in range(replay.variant.players)]
    viewer = None if choice("view", view, ["all", *seats]) == "all" else seats.index(view)
    shown = list(islice(moments(replay, viewer), first - 1, last))
    if not shown:
        steps = sum(1 for _ in moments(replay, viewer))
        raise InputError(f"--from and --to leave no step to show. The steps are 1 to {steps}.")
    for out in filter(None, [gif, save]):
        check_writable(out)
        if gif == save or (out.exists() and (out == save or out.suffix.lower() != ".gif")):
            raise InputError(f"{out} is taken, and may hold a game. Write to another file.")

    if gif:
        write_atomically(gif, _animation(shown, pause))
        print(f"Saved {gif}")
    if save:
        replay.save(save)
        print(f"Saved {save}")
    if web:
        serve_replay(replay, shown, port, browser)
    elif not (gif or save):
        print(heading(replay))
        narrate(shown, tables=tables)


def serve_replay(replay: Replay, shown: Iterable[Moment], port: int, browser: bool) -> None:
    server = import_extra("bunny_envs.play.server", "web")
    from bunny_envs.play.api import replay_api

    server.serve(replay_api(replay, list(shown)), port, open_browser=browser)


def check_writable(path: Path) -> None:
    """Refuse before the work a file that could not be written after it."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder {path.parent} is missing or read-only.")


def _load(source: Path, index: int | None, rules: str | None) -> Replay:
    if not source.is_dir():
        if index is not None:
            raise InputError(f"--game picks from an arena's folder, and {source} is not a folder.")
        return load_replay(source, rules)
    if index is None:
        raise InputError(f"{source} is a folder. For an arena's, say which game: --game 0.")
    from bunny_envs.arena import read_game

    game = read_game(source, index, rules)
    forfeit = game.forfeiter is not None
    return Replay(game.variant, game.seed, game.episode, game.actions, forfeit, game.agents)


def _animation(shown: list[Moment], pause: int) -> bytes:
    if len(shown) > MAX_GIF_FRAMES:
        raise InputError(
            f"A GIF holds at most {MAX_GIF_FRAMES:,} steps, not {len(shown):,}. "
            "Choose some with --from and --to."
        )
    paint = import_extra("bunny_envs.render.picture", "render").paint_picture
    from bunny_envs.render.animation import animate

    return animate((paint(moment.frame(), moment.moves()) for moment in shown), pause)
