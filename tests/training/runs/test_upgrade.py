"""The commands that made an earlier release's runs still mean those runs."""

import shutil

import pytest
import tomli_w
from checkout import ROOT
from training_helpers import after_update

from bunny_envs.games import load_game
from bunny_training import run_sweep, train
from bunny_training.runs.resolve import read_config, read_toml

SAMPLES = ROOT / "tests" / "samples" / "4a4bc6e"
ROONEY = "rooneys_emporium"
FIRST_RECIPE = SAMPLES / "runs" / "rooney-recipe-1" / "stopped"


def test_a_stored_config_becomes_complete_and_explicit():
    found = read_config(FIRST_RECIPE / "config.toml", load_game(ROONEY))
    assert (found["game"], found["network"]) == (f"{ROONEY}-v0", "mlp")
    assert (found["ppo"]["keep"], found["ppo"]["opponents"][0]) == (1, "pretrained-1")


def test_a_hand_written_config_of_version_1_is_left_alone(tmp_path):
    written = {"version": 1, "game": ROONEY, "ppo": {"opponents": ["pretrained"]}}
    (tmp_path / "c.toml").write_text(tomli_w.dumps(written))
    assert read_config(tmp_path / "c.toml", load_game(ROONEY)) == written


@pytest.mark.parametrize("with_file", [False, True])
def test_the_command_that_began_a_run_still_continues_it(with_file, tmp_path):
    out, file = shutil.copytree(FIRST_RECIPE, tmp_path / "run"), tmp_path / "c.toml"
    stored = read_toml(out / "config.toml")
    file.write_text(tomli_w.dumps({"ppo": {"opponents": stored["ppo"]["opponents"]}}))
    run = train(ROONEY, out=out, config=file if with_file else None, resume=True, quiet=True)
    settings = run.results["settings"]
    assert (settings["game"], settings["hidden"]) == (f"{ROONEY}-v0", stored["hidden"])


def test_a_new_seed_of_an_old_sweep_is_trained_like_the_others(tmp_path):
    folder = shutil.copytree(SAMPLES / "sweep", tmp_path / "sweep")
    file = folder / "sweep.toml"
    file.write_text(tomli_w.dumps(read_toml(file) | {"seeds": [0, 2]}))
    with after_update(0, None) as updates:
        (cell,) = run_sweep(file, out=folder / "out").cells
    old, new = (
        read_config(folder / f"out/{cell.task}/ppo/seed-{seed}/config.toml", load_game(ROONEY))
        for seed in cell.seeds
    )
    assert updates
    assert (new["game"], new["hidden"], new["ppo"]) == (f"{ROONEY}-v0", old["hidden"], old["ppo"])
