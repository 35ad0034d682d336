"""Agents and comparisons for the arena's tests. Worker processes import them from here."""

import json
import os
import signal
from pathlib import Path
from unittest import mock

import numpy as np

from bunny_envs.agents import pretrained
from bunny_envs.agents.policies.policy import Layer, Policy
from bunny_envs.runtime.state.states import States

KUHN = "examples.kuhn_poker:GAME"


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def global_dice(observations, masks):
    return (masks * np.random.random(masks.shape)).argmax(axis=1)


def own_dice(env, seed):
    rng = np.random.default_rng(seed)
    return lambda observations, masks: (masks * rng.random(masks.shape)).argmax(axis=1)


def clumsy(observations, masks):
    slips = np.random.random(len(masks)) < 0.01
    return np.where(slips, masks.argmin(axis=1), masks.argmax(axis=1))


def chatty(observations, masks):
    print("thinking")
    return masks.argmax(axis=1)


def die_once(marker):
    """Kill this process, unless one has already left the marker."""
    try:
        Path(marker).touch(exist_ok=False)
    except FileExistsError:
        return
    os.kill(os.getpid(), signal.SIGKILL)


def save_policy(path, variant, seed=0):
    rng = np.random.default_rng(seed)
    weight = rng.normal(size=(variant.num_actions, variant.observation_size)).astype(np.float32)
    Policy(variant, [Layer(weight, np.zeros(variant.num_actions, np.float32))]).save(path)
    return path


def first_set_only():
    """A context in which no later set of policies has shipped yet."""
    first = {pretrained.FIRST: pretrained.SETS[pretrained.FIRST]}
    return mock.patch.dict(pretrained.SETS, first, clear=True)


def untimed(text):
    """Results from JSON, without the figures that the clock decides."""
    return json.loads(text, object_hook=lambda d: {k: d[k] for k in d if k != "seconds_per_move"})


def outputs(folder):
    return untimed((folder / "results.json").read_text()), (folder / "games.csv").read_text()


def listed(matches):
    """The matches of a `results.json` of format 1 or 2, as today's format has them."""
    for match in matches:
        match["scores"] = [match.pop("agent"), match.pop("opponent"), *match.pop("others", [])]
        for score in match["scores"]:  # what those formats did not say
            score |= {"sees_hidden_cards": False, "opponent_sees_hidden_cards": False}
            score["opponent_forfeits"] = 0
    return matches


def replayed(game):
    states = States(game.variant, 1)
    states.start(game.seed, episodes=game.episode)
    for action in game.actions:
        states.play([action])
    if game.forfeiter is not None:
        assert not states.over[0]
        assert states.movers[0] == game.forfeiter
        states.forfeit()
    assert states.over[0]
    return states
