"""The generated parts of the games' doc pages."""

import re
from pathlib import Path

import pytest
from flawed_game import GAME

from bunny_envs import InputError
from bunny_envs.conformance import docs
from bunny_envs.games import VERSIONS, load_game, make_variant

PAGES = Path(__file__).parents[2] / "docs" / "games"


def section(name, text=""):
    return f"<!-- generated: {name} -->\n{text}<!-- end -->\n"


@pytest.mark.parametrize("game", VERSIONS)
def test_a_games_page_is_up_to_date(game):
    page = (PAGES / f"{game.removesuffix('-v0').replace('-', '_')}.md").read_text("utf-8")
    filled = re.findall(r"<!-- generated: (\w+) -->\n(?!<!-- end)", page)
    assert [name for name in filled if name != docs.BALANCE] == [*docs.SECTIONS, docs.TRAINED_PLAY]
    fresh = docs.fill(page, load_game(game), ["options", "actions", "observation"])
    assert page == fresh, "Run: python -m bunny_envs.conformance.docs docs/games/*.md"


@pytest.mark.parametrize("game", VERSIONS)
def test_the_tables_account_for_every_action_and_every_number_once(game):
    variant = make_variant(game, num_players=4)
    for text, column, count in (
        (docs.actions(variant.game), 2, variant.num_actions),
        (docs.observation(variant.game), 3, variant.state_size - variant.players),
    ):
        cells = [line.split("|")[column] for line in text.splitlines() if line.startswith("| ")]
        spans = [re.findall(r"\d+", cell) for cell in cells if "players" not in cell]
        numbers = [n for ends in spans for n in range(int(ends[0]), int(ends[-1]) + 1)]
        assert numbers == list(range(count))


def test_only_the_marked_sections_are_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before\n{section('actions', 'old')}Between\n{section('figures', 'kept')}")
    docs.main([str(page), "--game", "flawed_game:GAME", "--only", "actions"])
    written = section("actions", docs.actions(GAME))
    assert page.read_text() == f"Before\n{written}Between\n{section('figures', 'kept')}"


def test_figures_come_with_the_command_that_measures_them(bunny):
    text = docs.figures(GAME)
    command = re.search(r"`bunny (check .*)`", text)[1].replace("pinch", "flawed_game:GAME")
    printed = bunny(*command.split()).out.splitlines()[-1]
    assert text.splitlines()[2].replace("|", " ").split() == printed.split()


@pytest.mark.parametrize(
    ("page", "words"),
    [
        (section("action"), "Did you mean 'actions'"),
        ("<!-- generated: options -->\nProse\n" + section("actions"), "no <!-- end -->"),
    ],
)
def test_a_broken_marker_is_refused(page, words):
    with pytest.raises(InputError, match=words):
        docs.fill(page, GAME)
