"""Every game's code for a GPU assembles, and plays as the CPU's does. One test compiles each."""

import re
import shutil
import subprocess
from contextlib import suppress
from importlib import metadata

import numpy as np
import pytest
from device_helpers import assert_same, on_host
from versions import OLDER_ARE_SLOW

from bunny_envs import make_agent, make_vec
from bunny_envs.games import load_game
from bunny_envs.runtime.device import kernels, views

OUTSIDE = ["examples.high_card:GAME", "examples.kuhn_poker:GAME", "examples.pickpocket:GAME"]
GAMES = 12
# A GPU fuses an add or a multiply that names no rounding, and these others are approximate.
INEXACT = re.compile(r"\b(fma|mad)\.\w*\.?f\d|\b(add|sub|mul)\.f\d|\.approx|\.ftz|\.full|\.extern")
MOST_STACK = 16_384  # bytes. The driver sets this much aside for every thread that a GPU can run.


def find_ptxas():
    with suppress(metadata.PackageNotFoundError):
        files = metadata.files("nvidia-cuda-nvcc-cu12")
        return next(file.locate() for file in files if file.stem == "ptxas")
    return shutil.which("ptxas")


def check_ptx(ptx, folder):
    assert not INEXACT.search(ptx)
    if not (ptxas := find_ptxas()):
        return  # the test still counts, since it has played the games
    (folder / "code.ptx").write_text(ptx)
    command = [ptxas, "-O0", "-v", "-arch=sm_90", "code.ptx"]
    report = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert report.returncode == 0, report.stderr
    assert "warning" not in report.stderr  # such as a stack whose size is not known
    assert sum(map(int, re.findall(r"(\d+) bytes stack frame", report.stderr))) < MOST_STACK


@pytest.mark.parametrize("name", [*OLDER_ARE_SLOW, *OUTSIDE])
def test_a_game_plays_as_on_the_cpu_with_every_encoder(name, gpu, tmp_path):
    game = load_game(name)
    agent = "heuristic" if game.has("heuristic") else "random"
    cases = [("flat", game.players[-1], 40), ("dict", game.players[0], 40)]
    cases += [("history:3", min(game.players[-1], 4), 120)] * game.has("events")
    won = 0
    for encoder, players, steps in cases:
        here = make_vec(game, GAMES, encoder=encoder, num_players=players)
        there = make_vec(here.variant, GAMES, encoder=encoder, device="cuda")
        # Each game starts later in its play than the last, so that a few steps meet every phase.
        positions, player = (
            make_vec(here.variant, GAMES, encoder=encoder),
            make_agent(agent, here, 0),
        )
        positions.reset(players)
        for step in range(GAMES * 37):
            rows = np.flatnonzero(np.arange(GAMES) * 37 > step)
            positions.states.play(player.act_batch(positions, rows), rows)
            positions.states.restart(positions.states.over)
        here.reset(1, positions.states), there.reset(1, positions.states)
        here.states.draw_from(None)  # from here on, new games are dealt
        there.states.load(here.states)

        choosers = [make_agent(each, there, 0) for each in (agent, agent, agent, "random")]
        for step in range(steps):
            actions = choosers[step % 4].act_batch(there)
            batch = here.step(on_host(actions))
            assert_same(there.step(actions), batch)
            won += (batch.done & ~batch.stalled).sum()
        assert there.states.take().records.tobytes() == here.states.records.tobytes()
        if game.has("secrets"):
            assert_same(there.state(), here.state())
    assert won

    used = [kernels.play_games, views.view_filler(game.view, "observe")]
    used += [views.view_filler(game.secrets, "expose")] * game.has("secrets")
    used += [kernels.heuristic_actions] * game.has("heuristic")
    for kernel in used:
        check_ptx(kernel.code(here.variant).ptx, tmp_path)


@pytest.mark.skipif(not find_ptxas(), reason="ptxas is not installed")
def test_the_kernels_that_serve_every_game_assemble(tmp_path):
    from bunny_envs.agents.policies import tensors
    from bunny_training.rollout import buffer

    found = [
        each
        for module in (kernels, views, tensors, buffer)
        for each in vars(module).values()
        if isinstance(each, type(kernels.play_games)) and not each.rules
    ]
    assert len(found) >= 10
    for kernel in found:
        check_ptx(kernel.code().ptx, tmp_path)
