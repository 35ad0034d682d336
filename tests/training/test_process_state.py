"""Training and loading a network neither depend on the process's state nor change it."""

import random
from contextlib import contextmanager
from unittest import mock

import numpy as np
import pytest
import torch
from training_helpers import KUHN, UPDATE, tiny, weights

from bunny_envs import make, make_agent
from bunny_training import distributed

RUNS = {
    "ppo": {},
    "sb3": {"algo": "sb3"},
    "gru": {"network": "gru"},
    "own": {"algo": "own_training:Plain", "network": "own_training:Net"},
}


def state():
    generators = (
        random.getstate(),
        np.random.get_state()[1].tolist(),
        torch.get_rng_state().tolist(),
    )
    return generators, torch.get_num_threads(), torch.get_default_dtype(), torch.is_grad_enabled()


@contextmanager
def unusual_torch():
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode(), torch.autocast("cpu"), torch.device("meta"):
            yield
    finally:
        torch.set_default_dtype(torch.float32)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_and_its_agent_leave_the_process_as_it_was(name, tmp_path):
    settings = RUNS[name] | {"steps": 2 * UPDATE}
    usual = tiny(tmp_path / "usual", **settings)
    agent = "own_training:Net@" * (name == "own") + str(usual.folder)
    torch.manual_seed(1234)
    with unusual_torch(), mock.patch("torch.cuda.manual_seed_all") as gpus_seeded:
        before = state()
        unusual = tiny(tmp_path / "unusual", **settings)
        loaded = make_agent(agent, make(KUHN), 0).policy
        assert state() == before
    assert not gpus_seeded.called
    assert weights(unusual.folder) == weights(usual.folder)
    np.testing.assert_equal(loaded.arrays(), usual.policy.arrays())


@pytest.mark.parametrize(
    ("name", "devices", "uses_nccl"),
    [("cuda", ["cuda:0", "cuda:1"], True), ("cuda:1", ["cuda:1", "cuda:1"], False)],
)
def test_processes_use_nccl_only_on_gpus_of_their_own(name, devices, uses_nccl, monkeypatch):
    """The GPUs and the other process are mocked."""
    backend, found = mock.Mock(), []
    monkeypatch.setattr(distributed, "distributed", backend)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        monkeypatch.setenv("LOCAL_RANK", rank)
        found.append(distributed.ProcessGroup().own_device(name))
    assert found == devices

    places = [("here", torch.device(device)) for device in found]
    monkeypatch.setattr(distributed.ProcessGroup, "gather", lambda *_: places)
    group = distributed._gradient_group(backend.group.WORLD, places[1][1])
    assert (group is not backend.group.WORLD) == uses_nccl
