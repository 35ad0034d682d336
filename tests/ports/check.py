"""A short tour of the installed package: `python check.py OUT.json [--train] [--light]`.

It needs no test tools. `OUT.json` gets digests of what was played, for platforms to compare.
An emulator is ten times slower, so `--light` plays only a small game and a large one, and stops
the arena only once.
"""

import csv
import hashlib
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import llvmlite.binding
import numpy as np

import bunny_envs
from bunny_envs.arena import run_arena
from bunny_envs.conformance import golden
from bunny_envs.games import VERSIONS
from bunny_envs.replays import load_replay, save_replay

TESTS = Path(__file__).resolve().parents[1]
GAME = "dumb_bunny"
KILLED = 9
IS_LIGHT = "--light" in sys.argv
LIGHT = ["dumb_bunny-v0", "evil_baby_orphanage-v0"]


def digest(*arrays):
    return hashlib.sha256(b"".join(np.asarray(each).tobytes() for each in arrays)).hexdigest()[:16]


def bunny(*words):
    command = [sys.executable, "-P", "-m", "bunny_envs", *map(str, words)]
    return subprocess.check_output(command, text=True, errors="replace")


def golden_games(folder):
    for game in LIGHT if IS_LIGHT else VERSIONS:
        change = golden.first_change(game, (TESTS / "golden" / f"{game}.txt").read_text("utf-8"))
        assert not change, f"{game}: {change}"


def batch_with_threads(folder):
    def play(game, threads):
        games = bunny_envs.make_vec(game, 256, threads=threads, num_players=4)
        batches = [games.reset(seed=0)]
        for step in range(40):
            masks = batches[-1].action_mask
            picks = (step + np.arange(len(masks))) % masks.sum(axis=1)
            batches.append(games.step((masks.cumsum(axis=1) > picks[:, None]).argmax(axis=1)))
        return digest(*(array for batch in batches for array in batch[:6]))

    games = [game.partition("-")[0] for game in LIGHT] if IS_LIGHT else bunny_envs.GAMES
    played = {game: play(game, threads=2) for game in games}
    assert played == {game: play(game, threads=1) for game in games}
    return played


def search_and_replay(folder):
    env = bunny_envs.make(GAME, num_players=3)
    env.reset(seed=0)
    agent = bunny_envs.make_agent("ismcts:100", env, seed=0)
    while not env.terminations["player_0"]:
        env.step(agent.act(env))
    save_replay(env, path := folder / "game.json", ["兔", "Zoë", "Ada"])
    assert np.allclose(load_replay(path).payoffs(), list(env.rewards.values()))
    assert "Ada" in bunny("replay", path)
    return {"replay": digest(path.read_bytes())}


def arena(folder, workers=2, stop=None, after=0):
    def watch(done, total):
        if stop and done > after:
            stop()

    agents = ["ismcts:8", "heuristic", "pretrained"]
    run_arena(GAME, agents, deals=12, block=2, out=folder, workers=workers, progress=watch)
    assert (folder / "report.html").exists()
    with (folder / "games.csv").open(encoding="utf-8") as file:
        return [(game["seed"], game["actions"], game["payoff_0"]) for game in csv.DictReader(file)]


def resumed_arena(folder):
    """It is killed, goes on until Ctrl-C, and then ends as a run that nothing disturbed."""

    def press_ctrl_c():
        raise KeyboardInterrupt

    def saved():
        return {path: path.stat().st_mtime_ns for path in (folder / "cut").rglob("*.npz")}

    whole = arena(folder / "whole", workers=1)
    assert subprocess.call([sys.executable, __file__, "--die", folder / "cut"]) == KILLED
    kept = [{}, saved()]
    if not IS_LIGHT:
        with suppress(KeyboardInterrupt):
            arena(folder / "cut", stop=press_ctrl_c, after=24)
        kept.append(saved())
    assert arena(folder / "cut") == whole
    assert all(a.items() < b.items() for a, b in pairwise([*kept, saved()]))
    return {"arena": digest(json.dumps(whole).encode())}


def training(folder):
    """Its weights are not compared, since PyTorch's arithmetic differs between builds."""
    tuned = ["--tune=num_envs=64", "--tune=evaluation_deals=2", "--tune=processes=2"]
    assert "heuristic" in bunny("train", GAME, "--steps=4096", *tuned, "--out", folder / "run")
    assert run_arena(GAME, [folder / "run", "random"], deals=2).plan.games == 4


def main(out, *flags):
    assert not Path(bunny_envs.__file__).is_relative_to(TESTS.parent / "bunny_envs")
    processor = llvmlite.binding.get_host_cpu_name()
    print(platform.python_version(), llvmlite.binding.get_process_triple(), processor, flush=True)
    played = {}
    parts = [golden_games, batch_with_threads, search_and_replay, resumed_arena]
    for part in parts + [training] * ("--train" in flags):
        began = time.perf_counter()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            played |= part(Path(folder)) or {}
        print(f"{part.__name__}: {time.perf_counter() - began:.0f} s", flush=True)
    Path(out).write_text(json.dumps(played, indent=1))


if __name__ == "__main__":
    if sys.argv[1] == "--die":
        arena(Path(sys.argv[2]), stop=lambda: os._exit(KILLED))
    else:
        main(*sys.argv[1:])
