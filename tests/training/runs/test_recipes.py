"""Editions of the recipes: a new run gets the newest, and nothing that was begun changes."""

import shutil

import pytest
import tomli_w
from training_helpers import ctrl_c_after

from bunny_envs import InputError
from bunny_training import run_sweep, train
from bunny_training.runs.settings import make_job

GAME = "dumb_bunny"
SHORT = {"steps": 192, "num_envs": 8, "horizon": 8, "evaluations": 0, "evaluation_deals": 2}


def stop_early(out, **settings):
    with ctrl_c_after(1):
        assert train(GAME, out=out, quiet=True, **SHORT, **settings).results is None


def test_a_new_run_gets_the_newest_recipe_and_records_it():
    settings = make_job(GAME, {}).settings()
    assert settings["recipe"] == 2
    assert settings["ppo"]["keep"] < 1
    assert settings["hidden"] != [64, 64, 64]


@pytest.mark.parametrize(
    ("given", "wide"),
    [
        ({"minutes": 1}, True),
        ({"minutes": 0.9}, False),
        ({"steps": "10000000"}, True),
        ({"steps": 9_999_999}, False),
        ({"algo": "examples.nashpg:NashPG"}, True),
        ({"algo": "mmd"}, False),
        ({"algo": "dmc"}, False),
        ({"network": "gru"}, False),
    ],
)
def test_only_a_long_run_of_ppo_gets_the_wide_network(given, wide):
    job = make_job(GAME, given)
    assert (job.config.hidden != (64, 64, 64)) == wide
    assert (getattr(job.hparams, "keep", 1) < 1) == wide


@pytest.mark.parametrize("key", ["recipe", "version"])
def test_the_first_recipe_is_that_of_the_first_release(key, tmp_path):
    (tmp_path / "config.toml").write_text(f"{key} = 1")
    for job in make_job(GAME, {key: 1}), make_job(GAME, {}, tmp_path / "config.toml"):
        settings = job.settings()
        assert not {"recipe", "keep"} & {*settings, *settings["ppo"]}
        assert settings["hidden"] == [64, 64, 64]
        assert job.hparams == type(job.hparams)(gae_lambda=0.85)


def test_a_flag_chooses_the_recipe_for_a_file_that_has_a_version(tmp_path):
    (tmp_path / "config.toml").write_text("version = 1")
    job = make_job(GAME, {"recipe": "2"}, tmp_path / "config.toml")
    assert job.settings() == make_job(GAME, {}).settings()


@pytest.mark.parametrize("given", [{}, {"recipe": 1}, {"ppo": {"keep": 1}}])
def test_a_runs_settings_make_the_same_run_again(given):
    settings = make_job(GAME, given).settings()
    assert make_job(GAME, settings).settings() == settings


@pytest.mark.parametrize("number", [0, 3, 1.5, True, "newest", [1]])
def test_an_unknown_recipe_is_refused(number):
    with pytest.raises(InputError, match="Bad config key 'recipe'"):
        make_job(GAME, {"recipe": number})


@pytest.mark.parametrize("number", [1, 2])
def test_a_run_goes_on_with_its_own_recipe_from_a_file_that_names_none(number, tmp_path):
    stop_early(tmp_path / "run", recipe=number)
    (tmp_path / "mine.toml").write_text(tomli_w.dumps(SHORT))
    again = {"out": tmp_path / "run", "config": tmp_path / "mine.toml", "resume": True}
    with pytest.raises(InputError, match="cannot go on"):
        train(GAME, recipe=3 - number, **again)
    settings = train(GAME, quiet=True, **again).results["settings"]
    assert settings.get("recipe", 1) == number


def sweep(folder, algorithms, **settings):
    file = {"tasks": [GAME], "algorithms": algorithms, "seeds": [0], "settings": SHORT | settings}
    (folder / "sweep.toml").write_text(tomli_w.dumps(file))
    summary = run_sweep(folder / "sweep.toml", out=folder / "out")
    return [cell.settings.get("recipe", 1) for cell in summary.cells]


def test_an_algorithm_that_joins_an_old_sweep_gets_that_sweeps_recipe(tmp_path):
    assert sweep(tmp_path, ["ppo"], recipe=1) == [1]
    assert sweep(tmp_path, ["dmc", "ppo"]) == [1, 1]


def test_a_sweep_that_compares_recipes_keeps_them_apart_when_it_goes_on(tmp_path):
    both = [{"algo": "ppo", "name": "old", "recipe": 1}, "ppo"]
    assert sweep(tmp_path, both) == [1, 2]
    shutil.rmtree(tmp_path / "out" / f"{GAME}-2p" / "ppo")
    assert sweep(tmp_path, both) == [1, 2]
