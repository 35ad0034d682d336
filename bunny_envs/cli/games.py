"""`bunny games`: what there is to play."""

import sys
from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from bunny_envs._support.tables import Table
from bunny_envs.cli.shared import Players, Sets, console, game_options
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import PACKAGED, load_game, make_variant
from bunny_envs.runtime.state.variant import Variant


def command(
    game: Annotated[
        str | None, typer.Argument(metavar="[GAME]", help="A game's name, or module:attribute.")
    ] = None,
    cards: Annotated[bool, typer.Option("--cards", help="Print its card table as CSV.")] = False,
    players: Players = None,
    sets: Sets = None,
) -> None:
    """List the games, or show one game's rules, options and sizes."""
    options = game_options(players, sets)
    if game is None:
        if cards or options:
            raise InputError(f"Name a game first. Choose from: {', '.join(PACKAGED)}.")
        _list_games()
    elif cards:
        _show_cards(make_variant(game, **options))
    else:
        _show_game(load_game(game), options)


def _print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    console().print(Table(headings, [[*map(str, row)] for row in rows], labels=len(headings)))


def _seats(game: Game) -> str:
    return "-".join(dict.fromkeys(str(game.players[end]) for end in (0, -1)))


def _list_games() -> None:
    games = [load_game(name) for name in PACKAGED]
    rows = ((g.id, g.title, _seats(g), "table" if g.table else "fixed") for g in games)
    _print_table(("Game", "Title", "Players", "Cards"), rows)


def _show_game(game: Game, options: dict[str, object]) -> None:
    from bunny_envs.conformance.docs import option_rows
    from bunny_envs.conformance.suite import tables

    variants, _ = tables(game, **options)
    out = console()
    out.print(f"{game.title} ({game.id}), {_seats(game)} players\n\n{game.summary}\n")
    _print_table(("Option", "Default", "Meaning"), option_rows(game))
    out.print()
    _print_table(
        ("Players", "Actions", "Observation", "State", "Turn limit"),
        (
            (v.players, v.num_actions, v.observation_size, v.state_size, v.max_turns)
            for v in variants
        ),
    )


def _show_cards(variant: Variant) -> None:
    if variant.table:
        sys.stdout.buffer.write(variant.table.csv.encode())  # UTF-8, whatever the locale
        sys.stdout.flush()
        return
    console().print(
        f"{variant.game.title} has no card table: its rules fix its cards. "
        f"With {variant.players} players they are:"
    )
    listed = zip(variant.game_spec.cards, variant.game_spec.copies, strict=False)
    _print_table(("Card", "Copies", "Text"), ((c.name, copies, c.text) for c, copies in listed))
