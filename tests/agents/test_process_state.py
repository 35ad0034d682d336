"""Agents and environments neither depend on the state of the process, nor change it."""

import os
import pickle
import random
import signal
import warnings

import numpy as np
import pytest
import torch

import bunny_envs
from bunny_envs.agents import LookaheadAgent
from bunny_envs.games import make_variant

DUMB = make_variant("dumb_bunny")
NAMES = ["random", "heuristic", "ismcts:8", "pretrained", "lookahead"]


def made(name):
    if name == "lookahead":
        return LookaheadAgent(bunny_envs.make_agent("pretrained", DUMB), 0, worlds=8, turns=2)
    return bunny_envs.make_agent(name, DUMB, 0)


def played(env):
    observation, info = env.reset(seed=0)
    for _ in range(6):
        observation, *_, info = env.step(info["action_mask"].argmax())
    return observation.tobytes(), env.opponents[0].explain(env.states).probabilities.tobytes()


def process_state():
    generators = random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    settings = dict(os.environ), warnings.filters.copy(), np.geterr(), torch.get_num_threads()
    return pickle.dumps(generators), handlers, settings


@pytest.mark.parametrize("name", NAMES)
def test_play_is_the_same_in_a_strict_process_elsewhere_and_leaves_it_as_it_was(
    name, tmp_path, monkeypatch
):
    usual = played(bunny_envs.make_single(DUMB, made(name)))
    (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path)
    with np.errstate(all="raise"), warnings.catch_warnings(action="error"):
        before = process_state()
        assert played(bunny_envs.make_single(DUMB, made(name))) == usual
        assert process_state() == before


@pytest.mark.parametrize("name", NAMES)
def test_an_agent_plays_the_same_from_read_only_buffers(name):
    env, buffers = bunny_envs.make_single(DUMB, made(name)), []
    usual = played(env)
    data = pickle.dumps(env, 5, buffer_callback=buffers.append)
    lent = [bytes(bytearray(each.raw())) for each in buffers]
    assert played(pickle.loads(data, buffers=lent)) == usual
    assert lent == [bytes(each.raw()) for each in buffers]


def test_environments_that_share_an_opponent_do_not_disturb_each_other():
    alone, agent = played(bunny_envs.make_single(DUMB, made("pretrained"))), made("pretrained")
    first, second = (bunny_envs.make_single(DUMB, agent) for _ in range(2))
    step = first.step
    first.step = lambda action: (second.reset(seed=1), step(action))[1]
    assert played(first) == alone
