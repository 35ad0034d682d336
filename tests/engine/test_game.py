"""The contract for a game: what is required, what is optional, and how versions are picked."""

import dataclasses
import importlib
import re

import gymnasium
import pytest
from checkout import ROOT

import bunny_envs
from bunny_envs import games, registry
from bunny_envs.agents import default_agent
from bunny_envs.conformance import CHECKS, check_variant
from bunny_envs.engine import GameSpec, Record
from bunny_envs.engine.game import OPTIONAL_PARTS
from bunny_envs.games import load_game, make_variant
from bunny_envs.play import text_prompt
from bunny_envs.replays import load_replay, save_replay
from examples import high_card, kuhn_poker

SMALLEST = "examples.high_card:GAME"


def dealt(game=SMALLEST):
    env = bunny_envs.make(game)
    env.reset(seed=0)
    return env


def without(part):
    blank = {name: {} if name == "events" else None for name in OPTIONAL_PARTS[part]}
    return dataclasses.replace(kuhn_poker.GAME, **blank)


def test_the_smallest_game_passes_and_lists_the_checks_that_were_skipped(bunny):
    status, out, _ = bunny("check", SMALLEST)
    assert status == 0
    assert f"high_card-v0 with 2 players: {len(CHECKS) - 6} checks passed" in out
    assert "Skipped leaks: the game has no resampling." in out
    assert "Skipped windows: the game has no resampling and no scene." in out
    assert "Skipped descriptions: the game has no resampling and no scene." in out
    assert "between random players" in out


@pytest.mark.parametrize("part", OPTIONAL_PARTS)
def test_a_game_passes_without_any_one_part_and_says_what_went_unchecked(part):
    report = check_variant(make_variant(without(part)), games=4)
    assert not report.faults
    assert report.skipped
    assert all(missing == [part] for missing in report.skipped.values())


@pytest.mark.parametrize(
    ("part", "use"),
    [
        ("heuristic", lambda: bunny_envs.make_agent("heuristic", dealt())),
        ("heuristic", lambda: bunny_envs.make_single(SMALLEST)),
        ("heuristic", lambda: bunny_envs.make_agent("ismcts:5", dealt(without("heuristic")))),
        ("resampling", lambda: bunny_envs.make_agent("ismcts:5", dealt())),
        ("resampling", lambda: dealt().resample("player_0")),
        ("secrets", lambda: dealt().state()),
        ("census", lambda: dealt().states.census()),
        ("stats", lambda: dealt().states.stats()),
        ("events", lambda: bunny_envs.make(SMALLEST, encoder="history")),
        ("scene", lambda: dealt().describe()),
        ("scene", lambda: text_prompt(dealt())),
        ("scene", lambda: bunny_envs.make(SMALLEST, render_mode="ansi")),
    ],
)
def test_what_needs_a_missing_part_names_it_and_links_its_section(part, use):
    with pytest.raises(bunny_envs.MissingPartError, match=f"has no {part}, which") as caught:
        use()
    page, anchor = re.search(r"(docs/\S+\.md)#(\w+)", str(caught.value)).groups()
    assert f"\n### {anchor}\n" in (ROOT / page).read_text().lower()


def test_the_smallest_game_plays_alone_in_a_batch_and_in_the_arena(bunny):
    env = bunny_envs.make_single(SMALLEST, opponents="random", seat=0)
    env.reset(seed=0)
    assert env.step(high_card.FOLD)[1:3] == (-0.5, True)
    assert default_agent(env.variant) == "random"
    assert dealt()._repr_png_() is None
    assert bunny("arena", SMALLEST, "random", "random", "--deals", 5).status == 0
    assert bunny("games", SMALLEST).status == 0
    assert "has no scene" in bunny("play", SMALLEST).err


def test_a_game_that_emits_events_but_gives_no_wording_logs_none():
    env = dealt(without("events"))
    env.step(0)
    assert env.states.events(None) == []
    assert "Hand" in env.describe()


def test_a_setup_may_be_empty():
    class Nothing(Record):
        pass

    def deal(state, setup):
        state.cards[1] = 9

    def make_spec(options):
        return GameSpec(Nothing.new(), 2, {0: "fold", 1: "stay"})

    game = dataclasses.replace(high_card.GAME, setup=Nothing, deal=deal, make_spec=make_spec)
    assert dealt(game).observe("player_1")["observation"].tolist() == [1, 1]


@pytest.mark.parametrize(
    ("changes", "need"),
    [
        ({"setup": high_card.View.new()}, r"a setup made by Setup.new\(\)"),
        ({"max_turns": 40_000}, "max_turns from 1 to 30,000"),
        ({"actions": {0: "a", 1: "a"}}, "unique action names"),
        ({"actions": {}}, "unique action names"),
        ({"actions": {-1: "a"}}, "action codes below 1024"),
    ],
)
def test_a_spec_that_compiled_code_could_not_rely_on_is_refused(changes, need):
    spec = dataclasses.replace(high_card.make_spec(None), **changes)
    with pytest.raises(bunny_envs.InputError, match=need):
        make_variant(dataclasses.replace(high_card.GAME, make_spec=lambda options: spec))


def test_half_a_part_is_refused():
    with pytest.raises(bunny_envs.InputError, match="needs both forget and redraw"):
        dataclasses.replace(kuhn_poker.GAME, redraw=None)


@pytest.fixture
def second_version(monkeypatch):
    newer = dataclasses.replace(load_game("dumb_bunny"), version=1)
    monkeypatch.setattr(games.dumb_bunny, "NEWER", newer, raising=False)
    monkeypatch.setitem(games.VERSIONS, "dumb_bunny-v1", "bunny_envs.games.dumb_bunny:NEWER")
    return newer


def test_a_name_picks_its_version_and_a_plain_name_the_newest(second_version, bunny, tmp_path):
    names = "dumb_bunny", "dumb_bunny-v0", "dumb_bunny_v0", "dumb_bunny-v1", "dumb_bunny_v1"
    assert [bunny_envs.make(name).variant.game.version for name in names] == [1, 0, 0, 1, 1]
    assert "dumb_bunny-v1" in bunny("games").out
    for name in names:
        save_replay(dealt(name), tmp_path / "game.json")
        assert load_replay(tmp_path / "game.json").variant.game is load_game(name)
    with pytest.raises(bunny_envs.InputError, match="bunny train dumb_bunny --players"):
        bunny_envs.make_agent("pretrained", dealt("dumb_bunny-v1"))


@pytest.mark.filterwarnings("ignore")
def test_each_version_has_its_gymnasium_id(second_version, monkeypatch):
    monkeypatch.setattr(gymnasium.envs.registration, "registry", {})
    monkeypatch.delattr("pettingzoo.register", raising=False)
    registry.register()
    for version in (0, 1):
        env = gymnasium.make(f"bunny_envs/dumb_bunny-v{version}")
        assert env.unwrapped.variant.game.version == version
        module = importlib.import_module(f"bunny_envs.dumb_bunny_v{version}")
        assert module is getattr(bunny_envs, f"dumb_bunny_v{version}")
        assert module.env().variant.game is module.parallel_env().variant.game
        assert module.env().variant.game.version == version


def test_a_version_that_does_not_exist_is_refused_with_those_that_do():
    with pytest.raises(
        bunny_envs.InputError, match=r"no dumb_bunny-v7\. Choose from: dumb_bunny-v0"
    ):
        bunny_envs.make("dumb_bunny-v7")


def test_the_registry_names_each_game_by_its_own_id():
    assert [load_game(name).id for name in games.VERSIONS] == list(games.VERSIONS)
