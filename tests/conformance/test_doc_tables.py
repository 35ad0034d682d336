"""The generated parts of the games' doc pages."""

import math
import re
from pathlib import Path

import pytest
from flawed_game import GAME

from bunny_envs import InputError
from bunny_envs.conformance import docs
from bunny_envs.games import GAMES, load_game, make_variant

PAGES = Path(__file__).parents[2] / "docs" / "games"


def section(name, text=""):
    return f"<!-- generated: {name} -->\n{text}<!-- end -->\n"


@pytest.mark.parametrize("game", GAMES)
def test_a_games_page_is_up_to_date(game):
    page = (PAGES / f"{game}.md").read_text("utf-8")
    filled = re.findall(r"<!-- generated: (\w+) -->\n(?!<!-- end)", page)
    assert [name for name in filled if name != "balance"] == [*docs.SECTIONS, "play"]
    fresh = docs.fill(page, load_game(game))
    assert page == fresh, "Run: python -m bunny_envs.conformance.docs docs/games/*.md"


@pytest.mark.parametrize("game", GAMES)
def test_the_tables_account_for_every_action_and_every_number_once(game):
    variant = make_variant(game, num_players=4)
    spans = re.findall(r"^\| (\d+)-?(\d*) ", docs.actions(variant.game), re.M)
    numbers = [n for first, last in spans for n in range(int(first), int(last or first) + 1)]
    assert numbers == list(range(variant.num_actions))

    text = docs.observation(variant.game).replace("players", "4").replace("others", "3")
    shapes = re.findall(r"^\| `\w+` \|(.*?)\|", text, re.M)
    sizes = [math.prod(map(int, re.findall(r"\b\d+\b", shape))) for shape in shapes]
    assert sum(sizes) == variant.state_size - variant.players


def test_only_the_marked_sections_are_rewritten(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"Before\n{section('actions', 'old')}Between\n{section('play', 'kept')}")
    docs.main([str(page), "--game", "flawed_game:GAME", "--only", "actions"])
    written = section("actions", docs.actions(GAME))
    assert page.read_text() == f"Before\n{written}Between\n{section('play', 'kept')}"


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
