"""A run or a sweep goes on only with the code and the agents that began it."""

import importlib
import shutil
import sys
from dataclasses import replace

import numpy as np
import pytest
import tomli_w
from checkout import ROOT
from training_helpers import KUHN, TINY, assert_refused, contents, ctrl_c_after, tiny, weights

from bunny_envs import InputError, make, make_agent
from bunny_envs.engine import kernel
from bunny_training import PPO, run_exploit, run_sweep, train
from bunny_training.runs.code import name_of
from bunny_training.runs.prepare import make_job
from examples.high_card import GAME as OTHER
from examples.kuhn_poker import GAME

CODE = """
from pathlib import Path
import torch
import bunny_training as bt

def factor():
    return {}

def on_disk():
    return float(Path(__file__).with_name("factor.txt").read_text())

class Mine(bt.PPO):
    def penalty(self, batch, outputs):
        return factor() * batch.mean(outputs[:, -1].square())

class Net(torch.nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.layer, self.gain = torch.nn.Linear(inputs, actions + 1), on_disk()

    def forward(self, observations):
        outputs = self.gain * self.layer(observations)
        return factor() * outputs[:, :-1], outputs[:, -1]

def shape(before, after, payoffs):
    return factor() * on_disk() * payoffs

def rival(observations, masks):
    return masks.argmax(1) if factor() * on_disk() == 1 else 1 - masks[:, ::-1].argmax(1)
"""
USES = {
    "algorithm": {"algo": "edited:Mine"},
    "network": {"network": "edited:Net"},
    "reward": {"reward": "edited:shape"},
    "edited:rival": {"ppo": {"league": 1, "opponents": ["edited:rival"]}},
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    def write(in_code=1, on_disk=1, comment=""):
        (tmp_path / "edited.py").write_text(comment + CODE.format(in_code))
        (tmp_path / "factor.txt").write_text(str(on_disk))
        sys.modules.pop("edited", None)
        importlib.invalidate_caches()

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write()
    yield write
    sys.modules.pop("edited", None)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("part", USES)
def test_a_changed_helper_or_data_file_is_refused_and_a_comment_is_not(part, write, tmp_path):
    out = tmp_path / "run"
    with ctrl_c_after(2):
        tiny(out, **USES[part])
    before = contents(out)
    for change in [{"in_code": 2}, {"on_disk": 2}][: 1 if part == "algorithm" else 2]:
        write(**change)
        with pytest.raises(InputError, match=f"other weights or code for .*{part}"):
            tiny(out, resume=True, **USES[part])
    assert contents(out) == before
    write(comment="# tidied\n")
    assert tiny(out, resume=True, **USES[part]).results["unverified"] == []


@pytest.mark.parametrize("method", ["__init__", "update"])
def test_an_algorithm_whose_data_file_has_changed_is_refused(method, tmp_path):
    data, log, out = tmp_path / "targets.npy", tmp_path / "log.txt", tmp_path / "run"

    def reading(self, *arguments):
        self.targets = np.load(data)
        log.write_text(log.read_text() + ".")
        return getattr(PPO, method)(self, *arguments)

    mine = type("Mine", (PPO,), {method: reading})
    np.save(data, [1])
    log.touch()
    with ctrl_c_after(2):
        tiny(out, algo=mine)
    shutil.copytree(out, tmp_path / "twin")
    np.save(data, [2])
    with pytest.raises(InputError, match=r"targets\.npy, which has changed"):
        tiny(out, algo=mine, resume=True)
    assumed = tiny(tmp_path / "twin", algo=mine, resume=True, assume_same=True)
    assert assumed.results["unverified"] == [str(data)]

    np.save(data, [1])
    results = tiny(out, algo=mine, resume=True).results
    assert (results["unverified"], list(results["files"])) == ([], [str(data)])
    np.save(data, [2])
    with pytest.raises(InputError, match="has changed"):
        tiny(out, algo=mine, resume=True)


def test_a_finished_sweep_does_not_answer_for_an_algorithms_other_data(tmp_path):
    data = tmp_path / "weight.txt"

    class Mine(PPO):
        def penalty(self, batch, outputs):
            return float(data.read_text()) * batch.mean(outputs[:, -1].square())

    file = {"tasks": ["kuhn_poker"], "algorithms": [name_of(Mine)], "seeds": [0], "settings": TINY}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    given = {"out": tmp_path / "out", "games": [KUHN], "algos": [Mine]}
    data.write_text("1")
    run_sweep(tmp_path / "s.toml", **given)
    data.write_text("2")
    with pytest.raises(InputError, match=r"weight\.txt, which has changed"):
        run_sweep(tmp_path / "s.toml", **given)


def test_a_loss_whose_weight_is_in_a_dict_is_refused_once_that_changes(tmp_path):
    config = {"weight": 1.0}

    class Mine(PPO):
        def penalty(self, batch, outputs):
            return config["weight"] * batch.mean(outputs[:, -1].square())

    tiny(tmp_path, algo=Mine)
    config["weight"] = 2.0
    with pytest.raises(InputError, match="for the algorithm"):
        tiny(tmp_path, algo=Mine, resume=True)


def test_a_finished_sweep_does_not_answer_for_another_reward(write, tmp_path):
    file = {"tasks": ["kuhn_poker"], "seeds": [0], "settings": TINY | USES["reward"]}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    given = {"out": tmp_path / "out", "games": [KUHN], "rewards": ["edited:shape"]}
    run_sweep(tmp_path / "s.toml", **given)
    write(in_code=-1)
    with pytest.raises(InputError, match="for the reward"):
        run_sweep(tmp_path / "s.toml", **given)


def test_another_teacher_is_refused(tmp_path):
    teacher, env = tmp_path / "teacher.safetensors", make("dumb_bunny")
    given = {"algo": "shared", "shared": {"teacher": str(teacher), "focus": 1}, "steps": 1}
    make_agent("pretrained-1", env).policy.save(teacher)
    tiny(tmp_path / "run", "dumb_bunny", **given)
    make_agent("pretrained-3", env).policy.save(teacher)
    with pytest.raises(InputError, match=r"for .*teacher\.safetensors"):
        train("dumb_bunny", out=tmp_path / "run", resume=True)


def test_a_users_game_is_known_by_its_play_and_not_by_its_name():
    impostor = replace(OTHER, name=GAME.name)
    assert make_job(impostor, {}).fingerprints != make_job(GAME, {}).fingerprints
    assert make_job(GAME, {"seed": 3}).fingerprints == make_job(GAME, {}).fingerprints


def test_a_users_game_is_also_known_by_the_heuristic_that_its_results_are_against():
    @kernel
    def last_move(state, setup, moves, rng):
        return moves.codes[moves.count - 1]

    edited = replace(GAME, heuristic=last_move)
    assert make_job(edited, {}).fingerprints != make_job(GAME, {}).fingerprints


def unrepeatable(before, after, payoffs):
    return payoffs + np.random.default_rng().normal(0, 0.1, payoffs.shape)


UNREPEATABLE = f"{__name__}:unrepeatable"


def test_a_reward_that_cannot_be_identified_goes_on_only_if_assumed_the_same(tmp_path, bunny):
    with ctrl_c_after(2):
        tiny(tmp_path, reward=unrepeatable)
    before = contents(tmp_path)
    again = "train", KUHN, "--out", tmp_path, "--resume", "--reward", UNREPEATABLE
    assert_refused(bunny(*again), "the reward's output. Choose another --out")
    assert contents(tmp_path) == before
    with pytest.warns(RuntimeWarning, match="no way to tell .*: the reward's output"):
        results = tiny(tmp_path, reward=unrepeatable, resume=True, assume_same=True).results
    assert results["unverified"] == ["the reward's output"]
    with pytest.warns(RuntimeWarning, match="no way to tell"):  # it trains no more
        assert tiny(tmp_path, reward=unrepeatable, resume=True).results == results


def test_a_sweep_uses_runs_that_cannot_be_identified_only_if_assumed_the_same(tmp_path):
    file = {"tasks": ["kuhn_poker"], "seeds": [0], "settings": TINY | {"reward": UNREPEATABLE}}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    given = {"out": tmp_path / "out", "games": [KUHN], "rewards": [unrepeatable]}
    summary = run_sweep(tmp_path / "s.toml", **given)
    with pytest.raises(InputError, match="add --assume-same"):
        run_sweep(tmp_path / "s.toml", **given)
    with pytest.warns(RuntimeWarning, match="no way to tell"):
        assert run_sweep(tmp_path / "s.toml", assume_same=True, **given) == summary


def test_a_reward_that_draws_on_numpys_global_generator_resumes_exactly(tmp_path):
    def noisy(before, after, payoffs):
        return payoffs + np.random.normal(0, 0.1, payoffs.shape)

    with ctrl_c_after(2):
        tiny(tmp_path / "cut", reward=noisy)
    tiny(tmp_path / "cut", reward=noisy, resume=True)
    assert weights(tmp_path / "cut") == weights(tiny(tmp_path / "whole", reward=noisy).folder)


def test_an_old_run_says_what_it_cannot_check_and_refuses_what_it_can(tmp_path, monkeypatch):
    out = shutil.copytree(ROOT / "tests/samples/4a4bc6e/runs/own-code/finished", tmp_path / "run")
    names = {"algo": "Method", "network": "Network", "reward": "halved"}
    code = {key: f"sample_code:{name}" for key, name in names.items()}
    with pytest.warns(RuntimeWarning, match="the algorithm, the network.*the reward"):
        train("dumb_bunny", out=out, resume=True, **code)
    monkeypatch.setattr("inspect.getsource", lambda _: "edited")
    with pytest.raises(InputError, match="other weights or code for the"):
        train("dumb_bunny", out=out, resume=True, **code)


def test_a_league_always_has_an_opponent(tmp_path):
    league = {"league": 0.5, "opponents": ["pretrained"], "snapshots": 0, "focus": 1}
    filed = {"version": 1, "algo": "shared", "options": {"num_players": 4}, "shared": league}
    job = make_job("rooneys_emporium-v1", {}, TINY | filed)
    assert job.algorithm(job).tables[4].job.opponents

    with pytest.raises(InputError, match="The league is empty"):
        make_job(KUHN, {"ppo": {"league": 0.5, "snapshots": 0}})
    for_two = str(tiny(tmp_path, "dumb_bunny", steps=1).folder)
    with pytest.raises(InputError, match="would never play"):
        make_job("dumb_bunny", {"algo": "shared", "shared": league | {"opponents": [for_two]}})
    with pytest.raises(InputError, match="shared trains only"):
        run_exploit("dumb_bunny", "random", algo="shared", out=tmp_path / "response")
