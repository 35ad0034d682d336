"""A run whose numbers stop being finite says so at once, and keeps what was good."""

import tempfile
from unittest import mock

import pytest
import torch
from training_helpers import KUHN, UPDATE, after_update, tiny, tiny_trainer, weights

from bunny_envs.errors import BunnyError
from bunny_training import train
from bunny_training.algorithms import ALGORITHMS

NETWORKS = [
    *(("ppo", "network"), ("ppo", "critic"), ("mmd", "network"), ("dmc", "network")),
    *(("nfsp", "average"), ("nfsp", "response"), ("sb3", "model")),
]


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_a_huge_learning_rate_stops_the_first_update(algo, tmp_path):
    with after_update(0, None) as updates, pytest.raises(BunnyError, match="Training diverged"):
        tiny(tmp_path, algo=algo, checkpoint_seconds=0, **{algo: {"learning_rate": 1e30}})
    assert not updates
    assert not list(tmp_path.glob("*.safetensors"))


@pytest.mark.parametrize(("algo", "part"), NETWORKS)
def test_any_network_may_diverge_and_the_last_checkpoint_stays_whole(algo, part, tmp_path):
    settings = {"algo": algo, "checkpoint_seconds": 0, "steps": 10 * UPDATE}
    if algo == "ppo":
        settings["ppo"] = {"central_critic": True}
    update = ALGORITHMS[algo].update

    def spoiling(self, number, *arguments):
        metrics = update(self, number, *arguments)
        if number == 3:
            next(getattr(self, part).module.parameters()).data.fill_(torch.nan)
        return metrics

    with (
        mock.patch.object(ALGORITHMS[algo], "update", spoiling),
        pytest.raises(BunnyError, match="Training diverged in update 4"),
    ):
        tiny(tmp_path / "cut", **settings)
    with after_update(0, None) as updates:
        train(KUHN, out=tmp_path / "cut", resume=True, quiet=True)
    whole = tiny(tmp_path / "whole", **settings)
    assert len(updates) == whole.results["updates"] - 3
    assert weights(tmp_path / "cut") == weights(whole.folder)


def test_sb3_survives_a_last_minibatch_of_one_and_leaves_no_folders(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    run = tiny(tmp_path / "run", algo="sb3", sb3={"minibatch": UPDATE - 1})
    assert run.results["steps"] >= 6 * UPDATE
    assert not list(tmp_path.glob("SB3-*"))


def test_gradients_are_clipped_on_a_device_with_no_foreach_kernels(monkeypatch):
    """As on Apple's `mps`."""
    for name in ("_has_foreach_support", "_device_has_foreach_support"):
        monkeypatch.setattr(torch.nn.utils.clip_grad, name, lambda *_: False)
    network = tiny_trainer().network
    network.optimizer_step(sum(100 * each.sum() for each in network.parameters), 0.01)
    norm = torch.cat([each.grad.flatten() for each in network.parameters]).norm()
    assert float(norm) == pytest.approx(1)
