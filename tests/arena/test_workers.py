"""Jobs in other processes: the same results, whoever plays them and whoever dies."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time

import psutil
import pytest
from arena_helpers import die_once, global_dice, outputs, save_policy, untimed

import bunny_envs
from bunny_envs import InputError
from bunny_envs._support import workers as jobs
from bunny_envs._support.workers import WorkerLostError, map_jobs
from bunny_envs.arena import run_arena
from bunny_envs.games import make_variant


def test_results_are_identical_for_any_number_of_workers_even_if_one_is_killed(tmp_path):
    variant = make_variant("dumb_bunny", max_turns=150)
    weights = save_policy(tmp_path / "net.safetensors", variant)
    parent, marker, calls = os.getpid(), tmp_path / "killed", []

    def mortal(observations, masks):
        calls.append(os.getpid())
        if calls.count(os.getpid()) == 20 and os.getpid() != parent:
            die_once(marker)
        return global_dice(observations, masks)

    agents = [mortal, "arena_helpers:own_dice", weights, "ismcts:3"]
    for workers in 2, 1:
        run_arena(variant, agents, deals=7, block=3, workers=workers, out=tmp_path / f"{workers}")
    assert marker.exists()
    assert outputs(tmp_path / "2") == outputs(tmp_path / "1")


@pytest.mark.slow
def test_a_maskable_ppo_model_plays_the_same_in_workers():
    sb3_contrib = pytest.importorskip("sb3_contrib")
    env = bunny_envs.make_single("dumb_bunny", max_turns=100)
    model = sb3_contrib.MaskablePPO("MlpPolicy", env, n_steps=8, batch_size=8, seed=0).learn(8)
    here, there = (
        run_arena("dumb_bunny", [model, "random"], max_turns=100, deals=4, workers=workers)
        for workers in (1, 2)
    )
    assert untimed(here.to_json()) == untimed(there.to_json())
    assert (here.agents[0].name, here.agents[0].forfeits) == ("MaskablePPO", 0)


def test_jobs_are_drawn_as_needed_and_closing_ends_busy_workers():
    endless = itertools.count()
    finished = map_jobs(lambda job: time.sleep(600) if job else os.getpid(), endless, workers=2)
    job, worker = next(finished)
    finished.close()
    assert job == 0
    assert next(endless) == 4
    assert worker not in [os.getpid(), *(child.pid for child in multiprocessing.active_children())]


def test_an_error_in_a_job_reaches_the_caller():
    with pytest.raises(InputError, match="Unknown game"):
        list(map_jobs(make_variant, ["chess"], workers=2))


def test_a_job_that_always_kills_its_worker_is_given_up(monkeypatch):
    monkeypatch.setattr(jobs, "RETRIES", 1)
    with pytest.raises(WorkerLostError, match="died 2 times"):
        list(map_jobs(lambda job: os.kill(os.getpid(), signal.SIGKILL), [0], workers=2))


UNGUARDED = """
from bunny_envs.arena import run_arena

def first_legal(observations, masks):
    return masks.argmax(axis=1)

print("started")
for workers in 2, 1:
    results = run_arena("dumb_bunny", [first_legal, "random"], deals=4, block=2, workers=workers)
    print(results.agents[0].forfeits, results.scores[0].moves)
"""


@pytest.mark.parametrize("as_file", [True, False], ids=["script", "notebook"])
@pytest.mark.slow
def test_workers_need_no_main_guard_and_no_source_file(as_file, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED)
    command = [sys.executable, script] if as_file else [sys.executable, "-c", UNGUARDED]
    started, there, here = subprocess.check_output(command, text=True, timeout=120).splitlines()
    assert (started, there.split()[0], there) == ("started", "0", here)


def test_a_worker_has_one_thread_unless_told_otherwise_and_ignores_ctrl_c(monkeypatch):
    def work(name):
        signal.raise_signal(signal.SIGINT)
        return os.environ[name]

    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setenv("MKL_NUM_THREADS", "3")
    expected = {"OMP_NUM_THREADS": "1", "MKL_NUM_THREADS": "3"}
    assert dict(map_jobs(work, expected, workers=2)) == expected


BUSY = """
import os, time
from bunny_envs._support.workers import map_jobs

list(map_jobs(lambda job: print(os.getpid(), flush=True) or time.sleep(600), [0], workers=2))
"""


def test_a_busy_worker_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", BUSY], stdout=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            assert parent.communicate(timeout=60)[0] == b""  # the workers hold the pipe open
        except subprocess.TimeoutExpired:
            worker.kill()
            raise


def test_work_that_cannot_travel_is_refused_with_advice():
    lock = threading.Lock()
    with pytest.raises(InputError, match="module:factory"):
        map_jobs(lambda job: lock, [0], workers=2)
