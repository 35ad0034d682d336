"""`NAME-vN` in training: folders, stored files, recipes, resuming and sweeps."""

import json
import tomllib
from dataclasses import replace

import pytest
import tomli_w
from training_helpers import TINY, assert_refused, contents, ctrl_c_after, tiny, tiny_config

from bunny_envs import InputError, games
from bunny_training import run_sweep, train
from bunny_training.runs.prepare import make_job
from examples.kuhn_poker import GAME as KUHN

V0, V1 = "dumb_bunny-v0", "dumb_bunny-v1"
SHORT = {"options": {"max_turns": 14}}


@pytest.fixture(autouse=True)
def second_version(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(games, "NEXT", replace(games.load_game(V0), version=1), raising=False)
    monkeypatch.setitem(games.VERSIONS, V1, "bunny_envs.games:NEXT")


def sweep(folder, tasks, **keywords):
    file = {"tasks": tasks, "seeds": [0], "settings": TINY | SHORT}
    (folder / "sweep.toml").write_text(tomli_w.dumps(file))
    return run_sweep(folder / "sweep.toml", out=folder / "sweep", **keywords)


@pytest.mark.parametrize(("given", "stored"), [(V1, V1), (V0, V0), ("dumb_bunny", V1)])
def test_the_folder_and_its_files_name_the_version(given, stored):
    run = tiny(None, given, **SHORT)
    assert run.folder.as_posix() == f"runs/{stored.removesuffix('-v1')}-2p-ppo-1"
    assert tomllib.loads((run.folder / "config.toml").read_text())["game"] == stored
    assert run.results["settings"]["game"] == run.policy.training["settings"]["game"] == stored
    assert make_job(stored, {"game": given}).variant.game is games.load_game(given)


@pytest.mark.parametrize(("own", "other"), [(V0, V1), (V1, V0)])
def test_a_run_resumes_only_as_its_own_version(own, other, tmp_path, bunny):
    config = tiny_config(tmp_path, **SHORT)
    with ctrl_c_after(2):
        assert f"train {own} --out" in bunny("train", own, "--config", config, "--out", "r").out
    before = contents(tmp_path)
    assert_refused(bunny("train", other, "--out", "r", "--resume"), f"is for {own!r}")
    with_config = bunny("train", other, "--config", config, "--out", "r", "--resume")
    assert_refused(with_config, f"has game = {own!r}")
    assert contents(tmp_path) == before
    assert bunny("train", "dumb_bunny", "--out", "r", "--resume").status == 0


def test_exploit_names_the_version(tmp_path, bunny):
    config = tiny_config(tmp_path, **SHORT)
    found = json.loads(
        bunny("exploit", V1, "random", "--deals", 2, "--config", config, "--json").out
    )
    assert found["game"] == found["response"]["settings"]["game"] == V1


def test_a_sweep_keeps_versions_apart(tmp_path):
    cells = sweep(tmp_path, [V0, "dumb_bunny"]).cells
    assert [(c.task, c.settings["game"]) for c in cells] == [(f"{V0}-2p", V0), (f"{V1}-2p", V1)]
    assert (tmp_path / "sweep" / f"{V1}-2p" / "ppo" / "seed-0" / "results.json").exists()
    with pytest.raises(InputError, match=f"has game = {V0!r}"):
        sweep(tmp_path, [{"game": V1, "name": f"{V0}-2p"}])


def test_a_sweep_tells_an_outside_games_versions_apart(tmp_path):
    names = ["kuhn_poker-v0", "kuhn_poker"]
    cells = sweep(tmp_path, names, games=[replace(KUHN, version=1), KUHN]).cells
    assert [cell.settings["game"] for cell in cells] == ["kuhn_poker-v0", "kuhn_poker-v1"]


def test_an_outside_games_run_may_be_stored_under_its_plain_name(tmp_path):
    """The first release wrote no version in a config."""
    later, config = replace(KUHN, version=1), tmp_path / "config.toml"
    with ctrl_c_after(2):
        tiny(tmp_path, later)
    text = config.read_text().replace("kuhn_poker-v1", "kuhn_poker")
    config.write_text(text.replace("version = 2", "version = 1"))
    with pytest.raises(InputError, match="is for another game"):
        train(replace(KUHN, version=2), out=tmp_path, resume=True)
    assert train(later, out=tmp_path, resume=True).results["steps"] == TINY["steps"]
