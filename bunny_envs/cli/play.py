"""`bunny play`: play against agents, or watch them."""

import contextlib
import os
import tempfile
from functools import partial
from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from bunny_envs._support.settings import whole_number
from bunny_envs.agents import default_agent, make_agent
from bunny_envs.cli.replay import Browser, Port, Web, check_writable, serve_replay
from bunny_envs.cli.shared import Players, Sets, variant_from
from bunny_envs.errors import InputError, import_extra
from bunny_envs.games import GAMES
from bunny_envs.play import terminal
from bunny_envs.play.session import Session
from bunny_envs.play.story import heading, moments
from bunny_envs.replays import Replay


def command(
    game: Annotated[
        str | None,
        typer.Argument(
            metavar="GAME", help="A game's name, or module:attribute. Optional with --web."
        ),
    ] = None,
    players: Players = None,
    opponents: Annotated[
        list[str] | None,
        typer.Option(
            metavar="AGENT",
            help="One agent for all other seats; or repeat it for each. "
            "Default: pretrained where there is one, else heuristic, else random.",
        ),
    ] = None,
    seat: Annotated[int, typer.Option(help="Your seat. Seat 0 starts.")] = 0,
    seed: Annotated[
        int | None, typer.Option(min=0, help="Fixes the deal and the agents. Default: a new one.")
    ] = None,
    sets: Sets = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the game as a replay.")
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Agents play all the seats.")] = False,
    web: Web = False,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Play against agents in the terminal or a browser, or watch them play."""
    if game is None and (watch or not web):
        raise InputError(f"Name a game: {', '.join(GAMES)}. Or pick one on the page, with --web.")
    variant = variant_from(game or GAMES[0], players, sets)
    variant.game.require("scene", purpose="showing the table")
    if record:
        check_writable(record)
        if record.exists():
            raise InputError(f"{record} already exists. Record to another file.")
    if web and not watch:
        server = import_extra("bunny_envs.play.server", "web")
        from bunny_envs.play.api import Lobby

        whole_number("The seat", seat, 0, variant.players - 1)
        for agent in opponents or []:
            make_agent(agent, variant)  # so that a bad name is refused here, not on the page
        on_end = partial(_save, wanted=record) if record else None
        with contextlib.closing(Lobby(variant, opponents or [], seat, seed, on_end)) as lobby:
            server.serve(lobby.api(), port, open_browser=browser)
        return

    session = Session(variant, opponents or [default_agent(variant)], None if watch else seat, seed)
    try:
        with contextlib.suppress(KeyboardInterrupt):
            if watch:
                session.let_agents_play()
            else:
                terminal.play(session, default_agent(variant))
    finally:  # a game that a broken agent cut short is worth keeping too
        if record:
            _save(session.replay(), record)
    if watch:
        replay = session.replay()
        if web:
            serve_replay(replay, moments(replay, None), port, browser)
        else:
            print(heading(replay))
            terminal.narrate(moments(replay, None))


def _save(replay: Replay, wanted: Path) -> None:
    """Save as FILE, or if that is taken by now, as FILE-2, FILE-3 and so on.

    If that fails, the game goes to a temporary file, which the error names.
    """
    names = (wanted.with_stem(f"{wanted.stem}-{n}") if n > 1 else wanted for n in count(1))
    path = next(name for name in names if not name.exists())
    try:
        replay.save(path)
    except OSError as error:
        handle, spare = tempfile.mkstemp(prefix="bunny-game-", suffix=".json")
        os.close(handle)
        replay.save(spare)
        print(f"Saved {spare}", flush=True)
        problem = f"Cannot write {path}: {error.strerror}."
        raise InputError(f"{problem} The game is in {spare} instead.") from error
    print(f"Saved {path}", flush=True)
