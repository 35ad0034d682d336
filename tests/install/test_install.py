"""Installs into new environments outside the checkout.

`make test` runs the test of the wheel. The others are slow, and are left to `make test-extended`.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT, copy_checkout
from pages import PAGES, blocks

import bunny_envs

PLAY = """
import sys, bunny_envs
assert bunny_envs.__file__.startswith(sys.prefix)
for game, agent in [*((game, "heuristic") for game in bunny_envs.GAMES), sys.argv[1:]]:
    env = bunny_envs.make(game)
    player = bunny_envs.make_agent(agent, env, seed=0)
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(player.act(env))
assert "torch" not in sys.modules
"""
TRAINED = "kill_the_hippies"  # it has a card table
TRAIN = f"bunny train {TRAINED} --steps 2048 --tune num_envs=64 --tune evaluation_deals=2 --out"


class Machine:
    """A new virtual environment, and an empty folder to work in."""

    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        self.folder = folder / "work"
        self.folder.mkdir()
        # pip takes a list of constraint files here, so the machine's own still hold.
        constraints = (
            f"{os.environ.get('PIP_CONSTRAINT', '')} {(ROOT / 'constraints.txt').as_uri()}"
        )
        self.variables = os.environ | {
            "PATH": f"{folder / 'venv' / 'bin'}{os.pathsep}{os.defpath}",
            "PYTHONPATH": "",
            "PIP_CONSTRAINT": constraints.strip(),
            "PIP_NO_COMPILE": "0",  # pip reads this one backwards: it saves byte-compiling torch
        }

    def run(self, command, status=0):
        done = subprocess.run(
            command, shell=True, cwd=self.folder, env=self.variables, capture_output=True, text=True
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    def play(self, *game_and_agent):
        self.run(shlex.join(["python", "-c", PLAY, *map(str, game_and_agent)]))


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("repository"))
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Snapshot"]):
        subprocess.run([*git, *words], check=True, capture_output=True)
    return folder


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights") / "run"
    subprocess.run([sys.executable, "-m", "bunny_envs", *TRAIN.split()[1:], folder], check=True)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    build = [sys.executable, "-m", "build", "--outdir", folder, repository]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)
    return str(next(folder.glob("*.whl")))


def source_archive(wheel):
    return str(next(Path(wheel).parent.glob("*.tar.gz")))


def test_the_wheel_and_the_source_archive_pass_twine(wheel, tmp_path):
    machine = Machine(tmp_path)
    machine.run("pip install twine")
    said = machine.run(shlex.join(["twine", "check", "--strict", wheel, source_archive(wheel)]))
    assert said.count("PASSED") == 2


def test_the_wheel_plays_and_writes_a_report(wheel, tmp_path):
    machine = Machine(tmp_path)
    machine.run(shlex.join(["pip", "install", wheel]))
    machine.run(f"bunny arena {TRAINED} pretrained random --deals 2 --workers 2 --out arena")
    assert "4 games on 2 deals" in (machine.folder / "arena" / "report.html").read_text()


def test_the_source_archive_plays(wheel, tmp_path):
    machine = Machine(tmp_path)
    machine.run(shlex.join(["pip", "install", source_archive(wheel)]))
    assert TRAINED in machine.run(f"bunny arena {TRAINED} pretrained random --deals 2")


def test_make_train_installs_only_what_training_needs(tmp_path):
    machine = Machine(tmp_path)
    copy_checkout(machine.folder)
    machine.run("make .venv/ready-to-train GPU=")
    assert "pip" not in machine.run("make --dry-run train")
    installed = machine.run(".venv/bin/pip freeze").lower()
    assert not re.search(r"^(ray|open.spiel|playwright|mkdocs|nvidia|cuda)", installed, re.M)
    assert "heuristic" in machine.run(f".venv/bin/{TRAIN} run")


@pytest.mark.parametrize("kind", ["wheel", "git"])
def test_it_plays_with_no_extra_and_trains_after_the_command_it_suggests(
    kind, repository, wheel, weights, tmp_path
):
    source = wheel if kind == "wheel" else f"git+{repository.as_uri()}"
    machine = Machine(tmp_path)
    machine.run(shlex.join(["pip", "install", source]))
    assert "torch" not in machine.run("pip list")
    machine.play(TRAINED, weights)
    assert all(game in machine.run("bunny games") for game in bunny_envs.GAMES)
    assert "train" in machine.run("bunny --help")
    machine.run("bunny arena dumb_bunny heuristic random ismcts:2 --deals 2 --out arena")

    refusal = machine.run(f"{TRAIN} run", status=2)
    machine.run(refusal.partition("Install it with: ")[2])
    assert "heuristic" in machine.run(f"{TRAIN} run")
    settings = [(run / "config.toml").read_text() for run in (machine.folder / "run", weights)]
    assert settings[0] == settings[1]  # so it found the packaged recipe
    machine.play(TRAINED, "run")


def test_the_install_lines_in_the_docs_work(repository, tmp_path):
    code = "".join(b.code for page in PAGES for b in blocks(page) if b.language == "bash")
    lines = dict.fromkeys(re.findall(r"pip install .*", code))
    assert lines
    machine = Machine(tmp_path)
    copy_checkout(machine.folder)
    for line in lines:
        here = re.sub(r"git\+[^\s\"']+", f"git+file://localhost{repository}", line)
        machine.run(here)
        assert bunny_envs.__version__ in machine.run("bunny --version")
