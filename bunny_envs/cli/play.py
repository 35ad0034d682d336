"""`bunny play`: play against agents, or watch them."""

import contextlib
import signal
from pathlib import Path
from typing import Annotated

import typer

from bunny_envs._support.signals import handling_stops
from bunny_envs.agents import default_agent, make_agent
from bunny_envs.cli.replay import Browser, Port, Web, check_writable, serve_replay
from bunny_envs.cli.shared import Players, Sets, variant_from
from bunny_envs.errors import InputError, import_extra
from bunny_envs.games import NAMES
from bunny_envs.play import terminal
from bunny_envs.play.session import Session
from bunny_envs.play.story import heading, moments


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
        Path | None,
        typer.Option(metavar="FILE", help="Save the game as a replay, after every move."),
    ] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Agents play all the seats.")] = False,
    web: Web = False,
    port: Port = 0,
    browser: Browser = True,
) -> None:
    """Play against agents in the terminal or a browser, or watch them play."""
    if game is None and (watch or not web):
        raise InputError(f"Name a game: {', '.join(NAMES)}. Or pick one on the page, with --web.")
    variant = variant_from(game or NAMES[0], players, sets)
    variant.game.require("scene", purpose="showing the table")
    if record:
        check_writable(record)
        if record.exists():
            raise InputError(f"{record} already exists. Record to another file.")
    if web and not watch:
        server = import_extra("bunny_envs.play.server", "web")
        from bunny_envs.play.api import Lobby

        lobby = Lobby(variant, opponents or [], seat, seed, record)
        for agent in opponents or []:
            make_agent(agent, variant)  # so that a bad name is refused here, not on the page
        server.serve(lobby.api(), port, open_browser=browser)
        return

    adviser = default_agent(variant)
    session = Session(variant, opponents or [adviser], None if watch else seat, seed, record)
    with contextlib.suppress(KeyboardInterrupt), handling_stops(signal.default_int_handler):
        if watch:
            session.let_agents_play()
        else:
            terminal.play(session, adviser)
    session.save()
    if session.unsaved:
        raise InputError(session.unsaved)
    if session.recording:
        print(f"Saved {session.recording.path}", flush=True)
    if watch:
        replay = session.replay()
        print("\n".join(filter(None, [heading(replay), session.trouble])))
        if web:
            serve_replay(replay, moments(replay, None), port, browser)
        else:
            terminal.narrate(moments(replay, None))
