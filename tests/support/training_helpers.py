"""Tiny training runs, and ways to stop them."""

import signal
import sys
import time
from contextlib import contextmanager
from unittest import mock

import tomli_w

from bunny_training import train
from bunny_training.algorithms import ALGORITHMS
from bunny_training.runs.monitor import Monitor
from bunny_training.runs.prepare import make_job
from bunny_training.runs.resolve import merged

KUHN = "examples.kuhn_poker:GAME"
BUNNY = [sys.executable, "-m", "bunny_envs"]
UPDATE = 64  # decisions
TINY = {
    "steps": 6 * UPDATE,
    "num_envs": 8,
    "horizon": 8,
    "hidden": [8],
    "precision": "float32",
    "evaluations": 2,
    "evaluation_deals": 2,
    "curriculum": [],
}
TINY_TABLES = {
    "ppo": {"minibatch": 32, "keep": 1},
    "mmd": {"minibatch": 32, "keep": 1},
    "shared": {"minibatch": 32, "keep": 1},
    "dmc": {"minibatch": 32},
    "nfsp": {"minibatch": 16, "gradient_steps": 2, "replay": 100, "reservoir": 30},
    "sb3": {"minibatch": 32, "rollouts": 1, "snapshots": 2},
}
LEAGUE = {"league": 0.6, "opponents": ["heuristic", "random"], "snapshot_every": 2, "snapshots": 2}
SHORT_FIRST = [{"until": 0.3, "options": {"max_turns": 4}}, {"until": 0.6, "options": {}}]
SETUPS = {
    **{algo: {"algo": algo} for algo in ALGORITHMS},
    **{f"{algo}-curriculum": {"algo": algo, "curriculum": SHORT_FIRST} for algo in ("dmc", "sb3")},
    "ppo-all": {"ppo": LEAGUE | {"central_critic": True}, "curriculum": SHORT_FIRST},
    "mmd-all": {
        "algo": "mmd",
        "mmd": LEAGUE | {"central_critic": True, "gae_lambda": 1, "keep": 0.5},
    },
    "nfsp-bfloat16": {"algo": "nfsp", "precision": "bfloat16", "curriculum": SHORT_FIRST},
    "ppo-bfloat16": {"precision": "bfloat16", "ppo": {"keep": 0.4}},
    "ppo-started": {"ppo": {"start_from": "pretrained-1"}},
    "gru-all": {"network": "gru", "encoder": "history:2", "unroll": 3, "ppo": LEAGUE},
    "dmc-gru": {"algo": "dmc", "network": "gru"},
    "sb3-history": {"algo": "sb3", "encoder": "history:2"},
    "sb3-opponents": {"algo": "sb3", "sb3": {"opponents": ["random"]}},
    "sb3-restart": {"algo": "sb3", "sb3": {"restart": True}},
}


def tiny_settings(**settings):
    """`TINY` and the algorithm's own tiny table, under these settings."""
    algo = settings.get("algo", "ppo")
    table = {algo: TINY_TABLES[algo]} if algo in TINY_TABLES else {}
    starts = "start_from" in settings.get(algo, {})  # which sets the widths
    return merged({k: x for k, x in TINY.items() if k != "hidden" or not starts}, table, settings)


def tiny(out, game=KUHN, **settings):
    return train(game, out=out, quiet=True, **tiny_settings(**settings))


def tiny_trainer(game=KUHN, **settings):
    job = make_job(game, tiny_settings(**settings))
    return job.algorithm(job)


def tiny_config(folder, **settings):
    path = folder / "tiny.toml"
    path.write_text(tomli_w.dumps(tiny_settings(**settings)))
    return path


def weights(folder):
    return (folder / "policy.safetensors").read_bytes()


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@contextmanager
def after_update(count, action):
    """Do something once this many updates have been made, in whichever runs."""
    show, updates = Monitor.show, []

    def counting(*arguments):
        show(*arguments)
        updates.append(1)
        if len(updates) == count:
            action()

    with mock.patch.object(Monitor, "show", counting):
        yield updates


@contextmanager
def ctrl_c_after(count, number=signal.SIGINT):
    # A shell's background job starts with Ctrl-C ignored.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with after_update(count, lambda: signal.raise_signal(number)):
            yield
    finally:
        signal.signal(signal.SIGINT, before)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, "The process ended first"
        time.sleep(0.01)


def assert_refused(outcome, words):
    assert outcome.status == 2
    assert words in outcome.err
    assert outcome.err.startswith("Error: ")
    assert outcome.err.count("\n") == 1
