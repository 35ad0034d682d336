"""Training on a GPU. These are skipped where there is none."""

import numpy as np
import pytest
import torch
from training_helpers import UPDATE, ctrl_c_after, tiny, tiny_trainer, weights

from bunny_training import train
from bunny_training.config import ALGORITHMS

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

LEAGUE = {"league": 0.5, "opponents": ["heuristic"], "snapshot_every": 2, "central_critic": True}
SETUPS = {
    **{algo: {"algo": algo} for algo in ALGORITHMS},
    **{f"{algo}-league": {"algo": algo, algo: LEAGUE} for algo in ("ppo", "mmd")},
    **{f"{algo}-bfloat16": {"algo": algo, "precision": "bfloat16"} for algo in ("ppo", "nfsp")},
    "ppo-started": {"ppo": {"start_from": "pretrained"}},
}
each_setup = pytest.mark.parametrize("settings", SETUPS.values(), ids=SETUPS)


def stopped(folder, **settings):
    with ctrl_c_after(3):
        assert tiny(folder, "dumb_bunny", steps=8 * UPDATE, **settings).results is None
    return folder


@pytest.mark.parametrize("algo", ["ppo", "mmd", "dmc", "nfsp"])
def test_updates_match_those_on_the_cpu(algo):
    """MaskablePPO is left out: it draws its actions from the device's own generator."""
    trainers = [
        tiny_trainer("dumb_bunny", algo=algo, horizon=64, device=device)
        for device in ("cpu", "cuda")
    ]
    first = trainers[0].policy().layers[0].weight
    allocations = torch.cuda.memory_stats()["allocation.all.allocated"]
    for trainer in trainers:
        for number in range(3):
            trainer.update(number, 0, np.random.default_rng(number))
    on_cpu, on_gpu = (trainer.policy().layers[0].weight - first for trainer in trainers)
    assert torch.cuda.memory_stats()["allocation.all.allocated"] > allocations
    assert np.linalg.norm(on_gpu - on_cpu) < 0.02 * np.linalg.norm(on_cpu)


@each_setup
def test_a_stopped_run_ends_as_one_never_stopped(settings, tmp_path):
    whole = tiny(tmp_path / "whole", "dumb_bunny", steps=8 * UPDATE, device="cuda", **settings)
    folder = stopped(tmp_path / "cut", device="cuda", **settings)
    train("dumb_bunny", out=folder, resume=True, quiet=True)
    assert weights(folder) == weights(whole.folder)


@each_setup
@pytest.mark.parametrize(("before", "after"), [("cpu", "cuda"), ("cuda", "cpu")])
def test_a_run_goes_on_with_another_device(settings, before, after, tmp_path):
    folder = stopped(tmp_path, device=before, **settings)
    unfinished = weights(folder)
    run = train("dumb_bunny", out=folder, resume=True, quiet=True, device=after)
    assert run.results["steps"] >= 8 * UPDATE
    assert weights(folder) != unfinished
