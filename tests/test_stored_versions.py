"""Commands and stored files pick the version of a game that they name."""

import csv
import dataclasses
import json

import pytest

import bunny_envs
from bunny_envs import InputError, games
from bunny_envs.arena import read_game, run_arena
from bunny_envs.bench import sections
from bunny_envs.games import dumb_bunny
from bunny_envs.replays import load_replay, save_replay

NAMES = [("dumb_bunny", 1), ("dumb_bunny-v0", 0), ("dumb_bunny-v1", 1)]


@pytest.fixture(autouse=True)
def second_version(monkeypatch):
    second = dataclasses.replace(dumb_bunny.GAME, version=1)
    monkeypatch.setattr(dumb_bunny, "SECOND", second, raising=False)
    monkeypatch.setitem(games.VERSIONS, "dumb_bunny-v1", f"{dumb_bunny.__name__}:SECOND")


@pytest.mark.parametrize(("name", "version"), NAMES)
def test_an_arena_keeps_to_its_version(name, version, bunny, tmp_path):
    assert bunny("arena", name, "random", "random", "--deals", 2, "--out", tmp_path).status == 0
    assert read_game(tmp_path, 0).variant.game.version == version
    assert json.loads((tmp_path / "results.json").read_text())["variant"]["version"] == version
    rows = csv.DictReader((tmp_path / "games.csv").read_text().splitlines())
    assert {row["game"] for row in rows} == {f"dumb_bunny-v{version}"}
    with pytest.raises(InputError, match="differs in its game"):
        run_arena(f"dumb_bunny-v{1 - version}", ["random", "random"], deals=2, out=tmp_path)


@pytest.mark.parametrize(("name", "version"), NAMES)
def test_a_replay_opens_in_its_version(name, version, tmp_path):
    env, file = bunny_envs.make(name), tmp_path / "game.json"
    env.reset(seed=0)
    save_replay(env, file)
    assert load_replay(file).variant.game.version == version
    with pytest.raises(InputError, match=f"is for dumb_bunny-v{version}, not"):
        load_replay(file, f"dumb_bunny-v{1 - version}")


def test_the_benchmark_gives_each_version_its_own_row(bunny, monkeypatch, tmp_path):
    monkeypatch.setattr(sections, "BATCH_SIZES", (10, 100))
    flags = "--part", "sizes", "--seconds", 0, "--out", tmp_path
    assert bunny("bench", "dumb_bunny-v1", "dumb_bunny-v0", *flags).status == 0
    rows = json.loads((tmp_path / "speed.json").read_text())["tables"]["sizes"]["rows"]
    assert [row[0] for row in rows] == ["dumb_bunny-v1", "dumb_bunny-v0"]
