"""Files that earlier releases wrote still open. Never make these samples again."""

import json
import shutil

import numpy as np
import pytest
from checkout import ROOT
from safetensors.numpy import load_file
from training_helpers import KUHN, UPDATE, after_update, contents

import bunny_envs
from bunny_training import Summary, run_exploit, run_sweep, train

SAMPLES = ROOT / "tests" / "samples"


@pytest.mark.parametrize("algo", ["ppo", "dmc", "nfsp", "sb3"])
def test_a_stopped_run_of_version_1_goes_on_from_its_config_and_checkpoint(algo, tmp_path):
    out = shutil.copytree(SAMPLES / "stopped-v1" / algo, tmp_path / "run")
    with after_update(0, None) as updates:
        run = train(KUHN, out=out, resume=True, quiet=True)
    assert (len(updates), run.results["steps"]) == (2, 6 * UPDATE)


def test_weights_of_version_1_compute_what_they_did():
    file = SAMPLES / "stopped-v1" / "ppo" / "policy.safetensors"
    policy = bunny_envs.make_agent(file, bunny_envs.make(KUHN)).policy
    stored, inputs = load_file(file), np.eye(policy.variant.observation_size)
    hidden = np.maximum(inputs @ stored["layers.0.weight"].T + stored["layers.0.bias"], 0)
    outputs = hidden @ stored["layers.1.weight"].T + stored["layers.1.bias"]
    np.testing.assert_allclose(policy.outputs(inputs), outputs, atol=1e-5)
    assert policy.training["steps"] == 4 * UPDATE


def test_a_sweep_of_version_1_is_read_and_not_trained_again(tmp_path):
    folder = shutil.copytree(SAMPLES / "sweep-v1", tmp_path / "sweep")
    out = folder / "out"
    stored, runs = Summary.load(out / "summary.json"), contents(out / "kuhn_poker-2p")
    (cell,) = run_sweep(folder / "sweep.toml", out=out, games=[KUHN]).cells
    assert (cell.win_rates, cell.curve) == (stored.cells[0].win_rates, stored.cells[0].curve)
    assert contents(out / "kuhn_poker-2p") == runs
    results = json.loads(next(out.rglob("results.json")).read_text())
    assert stored.cells[0].win_rate.iqm == results["scores"]["heuristic"]["win_rate"][0]


def test_an_exploit_of_version_1_is_measured_again_with_no_training(tmp_path):
    folder = shutil.copytree(SAMPLES / "exploit-v1", tmp_path / "exploit")
    stored = json.loads((folder / "exploit.json").read_text())
    with after_update(0, None) as updates:
        found = run_exploit(KUHN, "random", deals=20, out=folder / "out", resume=True)
    assert not updates
    printed = found.figures()
    for key in stored.keys() - {"format", "format_version", "bunny_envs", "folder", "settings"}:
        assert printed[key] == stored[key]


def test_a_stopped_recurrent_run_of_version_1_plays_and_goes_on(tmp_path):
    out = shutil.copytree(SAMPLES / "stopped-v1" / "gru", tmp_path / "run")
    policy = bunny_envs.make_agent(out, bunny_envs.make(KUHN)).policy
    assert (policy.encoder, policy.memory_size) == ("history:2", 4)
    np.testing.assert_equal(policy.arrays(), load_file(out / "policy.safetensors"))
    with after_update(0, None) as updates:
        run = train(KUHN, out=out, resume=True, quiet=True)
    assert (len(updates), run.results["steps"]) == (2, 6 * UPDATE)
