"""The generated tables of the games' doc pages.

`python -m bunny_envs.conformance.docs docs/games/*.md` rewrites what lies between each
`<!-- generated: NAME -->` and the next `<!-- end -->`. A page is named for its game.
"""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from pathlib import Path

from bunny_envs._support.tables import markdown_table
from bunny_envs.conformance.runs import Playtest, playtest
from bunny_envs.engine.game import Game
from bunny_envs.errors import BunnyError, InputError, unknown
from bunny_envs.games import load_game, make_variant
from bunny_envs.runtime.state.layout import Layout
from bunny_envs.runtime.state.variant import Variant

FIGURE_GAMES = 10_000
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


def _variants(game: Game, **options: object) -> list[Variant]:
    counts = game.benchmark_players or game.players[:1]
    return [make_variant(game, num_players=players, **options) for players in counts]


def _by_table(variants: Sequence[Variant], value: Callable[[Variant], int]) -> str:
    return " and ".join(f"{value(v):,} with {v.players} players" for v in variants)


def options(game: Game) -> str:
    rows = ((f"`{name}`", default, meaning) for name, default, meaning in option_rows(game))
    return markdown_table(("Option", "Default", "Meaning"), rows)


def actions(game: Game) -> str:
    variants = _variants(game)
    families = [_families(variant) for variant in variants]
    rows = []
    for key, numbers in families[-1].items():
        names = [f"`{variants[-1].action_names[number]}`" for number in numbers]
        if len(names) > _NAMES_IN_FULL:
            names = [*names[:3], "...", names[-1]]
        spans = [_span(f[key][0], f[key][-1]) if key in f else "" for f in families]
        rows.append([*spans, ", ".join(names)])
    headings = [*(f"With {variant.players} players" for variant in variants), "Actions"]
    return (
        f"The number of actions is {_by_table(variants, lambda v: v.num_actions)}. "
        f"`env.unwrapped.action_names` lists them all.\n\n{markdown_table(headings, rows)}"
    )


def _families(variant: Variant) -> dict[tuple[str, int], list[int]]:
    """Runs of actions whose names start with the same word."""
    words = [name.split()[0] for name in variant.action_names]
    families = {}
    runs: Counter[str] = Counter()
    for word, numbers in groupby(range(len(words)), words.__getitem__):
        runs[word] += 1
        families[word, runs[word]] = list(numbers)
    return families


def observation(game: Game) -> str:
    variants = _variants(game)
    return (
        f"The vector's length is {_by_table(variants, lambda v: v.observation_size)}. "
        "Each number is a count divided by the field's highest value, given under High. "
        "An axis of `players` lists the seats in order of play from the viewer's own, "
        "and `others` does the same without the viewer.\n\n"
        f"{_fields(variants, [variant.view for variant in variants])}\n"
        "`state()` is the mover's observation, then the fields below, then its seat one-hot. "
        f"Its length is {_by_table(variants, lambda v: v.state_size)}.\n\n"
        f"{_fields(variants, [variant.secrets for variant in variants], after_view=True)}"
    )


def _fields(variants: list[Variant], layouts: list[Layout], after_view: bool = False) -> str:
    named = [{field.name: field for field in layout.fields} for layout in layouts]
    starts = [variant.observation_size * after_view for variant in variants]
    rows = []
    for name, field in named[-1].items():
        found = [fields.get(name) for fields in named]
        spans = [
            _span(start + f.start, start + f.stop - 1) if f else ""
            for start, f in zip(starts, found, strict=True)
        ]
        axes = [
            axis if axis in ("players", "others") else f"{length} {axis}"
            for axis, length in zip(field.axes, field.shape, strict=True)
        ]
        highs = " or ".join(dict.fromkeys(str(f.high) for f in found if f))
        rows.append([f"`{name}`", *spans, " x ".join(axes), highs, field.meaning])
    tables = (f"With {variant.players} players" for variant in variants)
    return markdown_table(["Field", *tables, "Axes", "High", "Meaning"], rows)


def figures(game: Game) -> str:
    variants = list(_variants(game, **game.benchmark_options))
    results = [playtest(variant, FIGURE_GAMES) for variant in variants]
    headings = Playtest.headings(variants[0])
    rate = "share of wins" if game.payoffs_are_wins else variants[0].rate_name
    sets = "".join(f" --set {key}={value}" for key, value in game.benchmark_options.items())
    return (
        f"{markdown_table(headings, (result.cells() for result in results))}\n"
        f"Means over {FIGURE_GAMES:,} games between heuristics; decisions leave out forced moves. "
        f"The last two columns are the {rate} of one heuristic among random players, and "
        f"what an equal player would get. Rates are within {100 * results[0].margin:.1f} points "
        f"(95%). `bunny check {game.id}{sets} --playtest {FIGURE_GAMES}` measures them.\n"
    )


SECTIONS: dict[str, Callable[[Game], str]] = {
    section.__name__: section for section in (options, actions, observation, figures)
}
TRAINED_PLAY = "trained_play"
"""A section that is left as it is: the repository's `benchmarks.playtests` writes it."""
BALANCE = "balance"
"""Another such, which only a game with criteria of balance has."""


def fill(page: str, game: Game, sections: Iterable[str] = SECTIONS) -> str:
    """The page with these sections written afresh."""
    wanted = set(sections)

    def written(name: str, old: str) -> str:
        if name not in (*SECTIONS, TRAINED_PLAY, BALANCE):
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
