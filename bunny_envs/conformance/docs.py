"""The generated tables of the games' doc pages.

`python -m bunny_envs.conformance.docs docs/games/*.md` rewrites what lies between each
`<!-- generated: NAME -->` and the next `<!-- end -->`. A page is named for its game.
"""

import argparse
import re
from collections.abc import Callable, Iterable
from itertools import groupby
from pathlib import Path

from bunny_envs._support.tables import markdown_table
from bunny_envs.engine.game import Game
from bunny_envs.errors import BunnyError, InputError, unknown
from bunny_envs.games import load_game, make_variant
from bunny_envs.runtime.state.layout import Layout
from bunny_envs.runtime.state.variant import Variant

_BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n)((?:(?!<!-- generated).)*?)(<!-- end -->)", re.S)
_NAMES_IN_FULL = 6


def option_rows(game: Game) -> list[tuple[str, str, str]]:
    """Each option's name, default and meaning."""
    fewest, most = game.players[0], game.players[-1]
    rows = []
    for name, field in game.options.model_fields.items():
        default, meaning = str(field.get_default()), field.description or ""
        if name == "num_players":
            default, meaning = str(fewest), meaning + f", {fewest} to {most}" * (most > fewest)
        elif name == "max_turns":
            default = _turn_limits(game)
        rows.append((name, default, meaning))
    if game.table:
        rows.append(("cards", "ours", "The path of a card table"))
    return rows


def _turn_limits(game: Game) -> str:
    limits = {n: make_variant(game, num_players=n).max_turns for n in game.players}
    if len(set(limits.values())) == 1:
        return f"{limits[game.players[0]]:,}"
    if len(each := {limit / players for players, limit in limits.items()}) == 1:
        return f"{each.pop():g} per player"
    spans = ((limit, list(counts)) for limit, counts in groupby(limits, limits.__getitem__))
    return ", ".join(
        f"{limit:,} ({_span(counts[0], counts[-1])} players)" for limit, counts in spans
    )


def _span(first: int, last: int) -> str:
    return str(first) if first == last else f"{first}-{last}"


def described_tables(game: Game) -> list[int]:
    """The numbers of players that a page describes: the fewest, four and the most."""
    return sorted({game.players[0], _usual(game).players, game.players[-1]})


def _usual(game: Game) -> Variant:
    """The table whose actions and observation a page lists: that of four, or the nearest."""
    return make_variant(game, num_players=min(game.players, key=lambda count: abs(count - 4)))


def specs(game: Game) -> str:
    variants = [make_variant(game, num_players=count) for count in described_tables(game)]
    sizes = {
        "Actions": [variant.num_actions for variant in variants],
        "Observation's length": [variant.observation_size for variant in variants],
        "Length of `state()`": [variant.state_size for variant in variants],
        "Turn limit": [variant.max_turns for variant in variants],
    }
    rows = ([name, *(f"{size:,}" for size in row)] for name, row in sizes.items())
    return markdown_table([f"`{game.id}`", *(f"{v.players} players" for v in variants)], rows)


def options(game: Game) -> str:
    rows = ((f"`{name}`", default, meaning) for name, default, meaning in option_rows(game))
    return markdown_table(("Option", "Default", "Meaning"), rows)


def actions(game: Game) -> str:
    variant, rows = _usual(game), []
    for _, family in groupby(enumerate(variant.action_names), lambda pair: pair[1].split()[0]):
        numbers, names = zip(*((number, f"`{name}`") for number, name in family), strict=True)
        if len(names) > _NAMES_IN_FULL:
            names = (*names[:2], "...", names[-1])
        rows.append([_span(numbers[0], numbers[-1]), ", ".join(names)])
    return markdown_table([f"With {variant.players} players", "Actions"], rows)


def observation(game: Game) -> str:
    variant = _usual(game)
    return (
        f"The vector's fields for {variant.players} players, in order. Each number is a count "
        "divided by its High. `players` runs in order of play from the viewer, whom `others` "
        f"omits.\n\n{_fields(variant.view)}\n"
        "`state()` is the mover's observation, then these fields, then its seat one-hot.\n\n"
        f"{_fields(variant.secrets)}"
    )


def _fields(layout: Layout) -> str:
    rows = []
    for field in layout.fields:
        axes = [
            axis if axis in ("players", "others") else f"{length} {axis}"
            for axis, length in zip(field.axes, field.shape, strict=True)
        ]
        rows.append([f"`{field.name}`", " x ".join(axes), str(field.high), field.meaning])
    return markdown_table(["Field", "Axes", "High", "Meaning"], rows)


SECTIONS: dict[str, Callable[[Game], str]] = {
    section.__name__: section for section in (specs, options, actions, observation)
}
MEASURED = ("play", "balance")
"""Sections that are left as they are: the repository's `benchmarks.playtests` writes them."""


def fill(page: str, game: Game, sections: Iterable[str] = SECTIONS) -> str:
    """The page with these sections written afresh."""
    wanted = set(sections)

    def written(name: str, old: str) -> str:
        if name not in (*SECTIONS, *MEASURED):
            raise unknown("generated section", name, SECTIONS)
        return SECTIONS[name](game) if name in wanted else old

    return fill_sections(page, written)


def fill_sections(page: str, written: Callable[[str, str], str]) -> str:
    """Replace each generated section by `written(its name, its old text)`."""
    filled, blocks = _BLOCK.subn(lambda b: b[1] + written(b[2], b[3]) + b[4], page)
    if blocks != page.count("<!-- generated:"):
        raise InputError("A generated section of the page has no <!-- end -->.")
    return filled


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Fill the generated tables of games' doc pages.")
    parser.add_argument("pages", nargs="+", type=Path)
    parser.add_argument("--game", help="a name or module:attribute; by default each page's name")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="just this section")
    given = parser.parse_args(arguments)
    try:
        for path in given.pages:
            page = path.read_text(encoding="utf-8")
            filled = fill(page, load_game(given.game or path.stem), given.only or SECTIONS)
            if filled != page:
                path.write_text(filled, encoding="utf-8", newline="\n")
            print(f"{'Wrote' if filled != page else 'Up to date:'} {path}")
    except (BunnyError, OSError) as error:
        parser.exit(2, f"Error: {error}\n")


if __name__ == "__main__":
    main()
