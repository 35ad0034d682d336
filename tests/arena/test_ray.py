"""Real Ray clusters, wholly on loopback."""

import os
import socket
import subprocess
import sys

import pytest
from arena_helpers import outputs, save_policy, untimed

from bunny_envs import InputError
from bunny_envs._support.cluster import LOCAL_NODE, LOOPBACK, on_loopback
from bunny_envs.arena import run_arena
from bunny_envs.games import make_variant

pytest.importorskip("ray")

DICE = """
import numpy as np

def roll(rng, masks):
    return (masks * rng.random(masks.shape)).argmax(axis=1)
"""

# On Ray it signs in, waits for the other node, and once kills its worker in mid-game.
TRAVELLER = """
import os, pathlib, signal, time
import numpy as np
import ray
import travelling_dice

notes = pathlib.Path({notes!r})

def make(env, seed):
    rng, calls = np.random.default_rng(seed), []
    on_ray = os.getpid() != {driver}
    if on_ray:
        (notes / f"node-{{ray.get_runtime_context().get_node_id()}}").write_text(__file__)
        deadline = time.monotonic() + 120
        while len(list(notes.glob("node-*"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.1)

    def play(observations, masks):
        calls.append(1)
        if on_ray and len(calls) == 5 and not (notes / "killed").exists():
            (notes / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return travelling_dice.roll(rng, masks)

    return play
"""

# Notes each Python process and address, and stops any use of one that is not loopback.
WATCH = """
import sys

def note(line):
    with open({log!r}, "a") as file:
        print(line, file=file)

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo"):
        address = arguments if event == "socket.getaddrinfo" else arguments[1]
        if isinstance(address, tuple) and address[0] not in ("127.0.0.1", "::1", "localhost"):
            note(f"outside {{event}} {{address[0]}}")
            raise ConnectionRefusedError("not loopback")

note("process " + " ".join(sys.orig_argv))
sys.addaudithook(watch)
"""


@pytest.fixture
def two_nodes(private_ray):
    with on_loopback():
        from ray.cluster_utils import Cluster

        cluster = Cluster()
        try:
            for _ in range(2):
                cluster.add_node(num_cpus=1, node_ip_address=LOOPBACK, **LOCAL_NODE)
            yield cluster.address
        finally:
            cluster.shutdown()


@pytest.mark.slow
def test_two_nodes_with_a_killed_worker_give_the_same_results(two_nodes, tmp_path, monkeypatch):
    code, notes = tmp_path / "code", tmp_path / "notes"
    code.mkdir()
    notes.mkdir()
    (code / "travelling_dice.py").write_text(DICE)
    (code / "traveller.py").write_text(TRAVELLER.format(notes=str(notes), driver=os.getpid()))
    monkeypatch.syspath_prepend(code)
    variant = make_variant("dumb_bunny", max_turns=150)
    weights = save_policy(tmp_path / "net.safetensors", variant)

    def run(name, **settings):
        agents = ["traveller:make", weights, "heuristic"]
        run_arena(variant, agents, deals=20, block=4, out=tmp_path / name, **settings)
        return outputs(tmp_path / name)

    expected = run("here")
    assert (
        run("ray", ray=two_nodes, progress=lambda *_: weights.unlink(missing_ok=True)) == expected
    )
    assert (notes / "killed").exists()
    loaded_from = [note.read_text() for note in notes.glob("node-*")]
    assert len(loaded_from) == 2
    assert not any(file.startswith(str(code)) for file in loaded_from)


def test_a_local_cluster_uses_only_loopback(private_ray, tmp_path, monkeypatch):
    log = tmp_path / "log"
    (tmp_path / "sitecustomize.py").write_text(WATCH.format(log=str(log)))
    expected = run_arena("dumb_bunny", ["heuristic", "random"], deals=20).to_json()
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    arguments = "arena dumb_bunny heuristic random --deals 20 --json --ray local --workers 1"
    command = [sys.executable, "-m", "bunny_envs", *arguments.split()]
    printed = subprocess.check_output(command, text=True, timeout=300)
    assert untimed(printed) == untimed(expected)
    seen = log.read_text()
    assert f"--node-ip-address={LOOPBACK}" in seen
    assert "dashboard.py" not in seen
    assert not [line for line in seen.splitlines() if line.startswith("outside")]


def test_a_bad_or_silent_address_is_refused_before_anything_is_written(tmp_path):
    with socket.socket() as deaf:
        deaf.bind((LOOPBACK, 0))
        silent = f"{LOOPBACK}:{deaf.getsockname()[1]}"
        for address, message in ("locl", "local, auto or HOST:PORT"), (silent, "No Ray cluster"):
            with pytest.raises(InputError, match=message):
                run_arena("dumb_bunny", ["random", "random"], ray=address, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()
