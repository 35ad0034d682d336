"""Fixtures for all tests. Compiled code runs with bounds checks here."""

import os
import secrets
import tempfile
from typing import NamedTuple

os.environ.setdefault("NUMBA_BOUNDSCHECK", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("SDL_VIDEODRIVER", "dummy")

import pytest
from hypothesis import settings

import bunny_envs
from bunny_envs.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

RAY_TOKEN = secrets.token_hex(16)  # one for all tests, since Ray reads it once in each process


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def bunny(capsys, monkeypatch):
    """Run the `bunny` command in this process. An error that it does not catch fails the test."""
    monkeypatch.setenv("COLUMNS", "200")

    def run(*arguments):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(argument) for argument in arguments])
        return Outcome(stopped.value.code or 0, *capsys.readouterr())

    return run


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


@pytest.fixture
def fake(monkeypatch):
    """`cuda` works, through a stand-in that runs the GPU's code on the host."""
    pytest.importorskip("cuda.bindings")
    from fake_gpu import fake_gpu

    monkeypatch.setattr("bunny_envs.envs.device_vec._CHECKED_STEPS", 20)  # to save time
    with fake_gpu() as seen:
        yield seen


@pytest.fixture(params=["fake", pytest.param("real", marks=pytest.mark.gpu)])
def gpu(request):
    """Run a test on the stand-in, and again on a real GPU if there is one."""
    if request.param == "fake":
        return request.getfixturevalue("fake")
    from fake_gpu import REAL_GPU

    return REAL_GPU


@pytest.fixture
def private_ray(monkeypatch):
    """Ray with a folder and a token of its own. Its sockets need a short path."""
    pytest.importorskip("ray")
    with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
        monkeypatch.setenv("RAY_TMPDIR", folder)
        monkeypatch.setenv("RAY_AUTH_TOKEN", RAY_TOKEN)
        yield


@pytest.fixture
def played():
    """Make an environment, and have an agent play it to the end or for some steps."""

    def play(game="dumb_bunny", steps=None, agent="heuristic", seed=1, **options):
        env = bunny_envs.make(game, **options)
        env.reset(seed=seed)
        player = bunny_envs.make_agent(agent, env, seed=seed)
        while not env.terminations["player_0"] and len(env.history) != steps:
            env.step(player.act(env))
        return env

    return play


@pytest.fixture(scope="module")
def no_search_opponents():
    """The newest protocol without its slow opponents, for tests of what surrounds the games."""
    from unittest.mock import patch

    from bunny_envs.score.protocol import PROTOCOL, listing

    with patch.dict(listing(PROTOCOL), lookahead={}):
        yield
