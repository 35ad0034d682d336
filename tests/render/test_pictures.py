import copy
import io
import subprocess
import sys
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pettingzoo.test import render_test
from PIL import Image

import bunny_envs
from bunny_envs.engine.scene import Area, Card, Frame, Scene, Tone, Zone
from bunny_envs.games import VERSIONS, load_game
from bunny_envs.play.story import moments
from bunny_envs.render import screen
from bunny_envs.render.picture import lay_out, paint_picture, picture_size
from bunny_envs.render.text import seat_legend
from bunny_envs.replays import Replay

TABLES = [(game, load_game(game).players[end]) for game in VERSIONS for end in (0, -1)]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(screen, "RENDER_FPS", 1000)


def assert_tidy(page):
    """Every widget lies within its parent, and no two lines of text touch."""
    for _, _, widget in page.walk():
        for x, y, child in widget.children:
            assert 0 <= x <= widget.width - child.width, child.text
            assert 0 <= y <= widget.height - child.height, child.text
    lines = [(x, y, widget) for x, y, widget in page.walk() if widget.text]
    for (x, y, one), (u, v, other) in combinations(lines, 2):
        apart = x + one.width <= u or u + other.width <= x
        assert apart or y + one.height <= v or v + other.height <= y, (one.text, other.text)


def letters(page):
    return "".join(widget.text for _, _, widget in page.walk()).replace(" ", "")


@pytest.mark.parametrize("game", VERSIONS)
@pytest.mark.slow
def test_pettingzoos_render_test_passes(game):
    assert bunny_envs.make(game).metadata["render_modes"] == ["ansi", "rgb_array", "human"]
    render_test(partial(bunny_envs.make, game))


@pytest.mark.parametrize(("game", "players"), TABLES)
@pytest.mark.parametrize("viewer", [0, None])
def test_a_picture_is_tidy_and_shows_all_that_matters(played, game, players, viewer):
    seen = list(moments(Replay.of(played(game, num_players=players)), viewer))
    for moment in [*seen[:: len(seen) // 4 + 1], seen[-1]]:
        frame = moment.frame()
        page = lay_out(frame, moment.moves())
        assert_tidy(page)
        areas = [frame.scene.table, *frame.scene.seats]
        wanted = [frame.title, frame.scene.prompt, *frame.recent[-1:], frame.verdict]
        wanted += [frame.scene.situation, *map(frame.label, moment.moves()[:5])]
        wanted += [f"{name}{value}" for area in areas for name, value in area.stats.items()]
        for zone in (zone for area in areas for zone in area.zones):
            wanted += [zone.name, *(card.name for card in zone.cards[-zone.stack :])]
        shown = letters(page)
        assert [text for text in wanted if text.replace(" ", "") not in shown] == []
        assert page.width <= 1.35 * picture_size(players)[0], "the text would be too small to read"


_texts = st.text("Wm é<&1-", max_size=40)
_cards = st.builds(
    Card,
    _texts.filter(str.strip),
    _texts,
    _texts,
    st.sampled_from(get_args(Tone)),
    _texts,
    st.integers(1, 99),
)
_zones = st.builds(Zone, _texts, st.lists(_cards, max_size=9), st.integers(0, 200), st.booleans())
_areas = st.builds(Area, st.lists(_zones, max_size=3), st.dictionaries(_texts, _texts, max_size=3))


@settings(max_examples=12)
@given(_areas, _areas, st.integers(2, 7), st.sampled_from([None, 1]), _texts)
def test_any_scene_is_painted_tidily_at_its_tables_size(table, seat, players, viewer, text):
    frame = Frame(text, Scene(table, [seat] * players, 0, text), viewer, [text] * 8)
    assert_tidy(lay_out(frame, [text] * 20))
    assert paint_picture(frame).size == picture_size(players)


@pytest.mark.parametrize("game", VERSIONS)
def test_a_seats_picture_is_the_same_whatever_is_hidden_from_it(played, game):
    env = played(game, 12, render_mode="rgb_array", render_view="player_1")
    twin = env.resample("player_1", 5)
    assert np.array_equal(env.render(), twin.render())
    env.render_view = twin.render_view = "all"
    assert env.describe() != twin.describe()


def test_the_view_of_all_cards_paints_the_hidden_ones(played):
    env = played(steps=3, render_mode="rgb_array", render_view="all")
    assert env.render().shape == (800, 1280, 3)
    assert not np.array_equal(env.render(), env.resample("player_0", 5).render())


def test_cards_that_a_legal_move_uses_are_marked():
    def pixels(card_moves):
        hand = Area([Zone("Hand", [Card("Ace", moves=card_moves)])])
        frame = Frame("Test", Scene(Area([]), [hand, Area([])], 0, "Go."), 0)
        return paint_picture(frame, ["play"]).tobytes()

    assert pixels(("play",)) != pixels(()) == pixels(("discard",))


def test_seats_named_by_their_place_are_spelt_out(played):
    frame = played(steps=0, num_players=4).states.frame(3)
    legend = seat_legend(frame, ["hit +1", "hit +2", "right neighbour", "raise +9"])
    assert legend == "+1 is player_0, +2 is player_1, right neighbour is player_2"
    assert seat_legend(replace(frame, viewer=None), ["hit +1"]) == ""


@pytest.mark.parametrize(("view", "asked"), [("mover", True), ("all", True), ("player_1", False)])
def test_a_rendered_picture_lists_moves_only_for_the_seat_that_is_asked(view, asked):
    env = bunny_envs.make("dumb_bunny", render_mode="rgb_array", render_view=view)
    env.reset(seed=0)
    moves = [env.action_names[action] for action in env.states.legal()] * asked
    assert np.array_equal(env.render(), paint_picture(env.frame(), moves))


def test_a_notebook_shows_the_table_once_it_is_dealt():
    env = bunny_envs.make("dumb_bunny", render_mode="rgb_array")
    assert env._repr_png_() is None
    env.reset(seed=0)
    assert np.array_equal(np.array(Image.open(io.BytesIO(env._repr_png_()))), env.render())


def test_play_goes_on_when_the_user_closes_the_window(played):
    import pygame

    env = played(steps=1, render_mode="human")
    window = env._screen._window
    assert copy.deepcopy(env).describe() == env.describe()
    pygame.event.post(pygame.event.Event(pygame.WINDOWCLOSE, window=window._window))
    for _ in range(2):
        env.step(env.states.legal()[0])
    assert not window.is_open
    assert env._screen._window is window
    env.close()


def test_without_the_extras_text_works_and_pictures_say_what_to_install():
    script = """
import sys
sys.modules.update(PIL=None, pygame=None, fastapi=None, uvicorn=None)
import bunny_envs, bunny_envs.cli, bunny_envs.play
env = bunny_envs.make("dumb_bunny", render_mode="rgb_array")
env.reset(seed=0)
assert env._repr_png_() is None and bunny_envs.play.text_prompt(env)
try:
    env.render()
except ImportError as error:
    print(error)
bunny_envs.cli.main(["play", "--web"])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "[render]" in done.stdout, done.stderr
    assert "[web]" in done.stderr
    assert "Traceback" not in done.stderr
