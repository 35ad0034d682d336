"""Data-parallel training, with two real processes on loopback."""

import json
import os
import subprocess
import sys

import pytest
from checkout import ROOT
from training_helpers import KUHN, assert_refused

# The second keeps the resolver from asking any name server.
ON_LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "RES_OPTIONS": "attempts:0"}


@pytest.mark.slow
def test_two_processes_train_one_policy_and_resume_it(tmp_path, bunny):
    command = [sys.executable, ROOT / "tests" / "support" / "torchrun_job.py", tmp_path]
    settings = os.environ | ON_LOOPBACK | {"PYTHONPATH": str(ROOT)}
    printed = subprocess.check_output(command, env=settings, text=True, timeout=900)
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))

    seeds = first.pop("seeds") + second.pop("seeds")
    assert len(set(seeds)) == len(seeds) == 8  # they share out the games
    assert first == second
    for algo in ("ppo", "mmd"):
        whole, stopped, resumed = first[algo]
        assert resumed == whole != stopped
    assert "not empty" in first["ppo error"]
    assert "Only ppo and mmd" in first["dmc error"]
    assert printed.count("heuristic") == 1
    alone = "--out", tmp_path / "unfinished", "--resume", "--tune", "processes=1"
    assert_refused(bunny("train", KUHN, *alone), "2 process")
