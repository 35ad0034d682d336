"""A folder's games belong to the agents that it names, and finished ones are never lost."""

import functools
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from arena_helpers import KUHN, first_legal, outputs, save_policy
from checkout import ROOT

from bunny_envs import Agent, InputError, OutageError, make_agent
from bunny_envs.agents.policies.shared import SharedNetwork
from bunny_envs.arena import html_report, read_game, run_arena
from bunny_envs.games import make_variant


def arena(agent, out, deals=8, **settings):
    return run_arena(KUHN, {"me": agent, "rules": "heuristic"}, deals=deals, out=out, **settings)


def files(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*.*")}


def pick(observations, masks, action):
    return masks[:, 0] * 0 + action


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("random", "heuristic"),
        ("ismcts:2", "ismcts:3"),
        ("arena_helpers:first_legal", "arena_helpers:global_dice"),
        (functools.partial(pick, action=0), functools.partial(pick, action=1)),
    ],
)
def test_a_name_cannot_pass_to_another_agent(old, new, tmp_path):
    arena(old, tmp_path)
    arena(old, tmp_path)
    before = files(tmp_path)
    with pytest.raises(InputError, match="differs in its weights or code"):
        arena(new, tmp_path)
    assert files(tmp_path) == before


def test_weights_may_move(tmp_path):
    file = save_policy(tmp_path / "a.safetensors", make_variant(KUHN))
    first = arena(file, tmp_path / "out")
    assert arena(file.rename(tmp_path / "b.safetensors"), tmp_path / "out").scores == first.scores


def test_the_same_weights_with_another_activation_are_another_agent(tmp_path):
    variant = make_variant("dumb_bunny")
    policy, file = make_agent("pretrained-1", variant).policy, tmp_path / "a.safetensors"
    policy.save(file)
    run_arena(variant, [file, "random"], deals=1, out=tmp_path / "out")
    replace(policy, activation="tanh").save(file)
    with pytest.raises(InputError, match="differs in its weights or code"):
        run_arena(variant, [file, "random"], deals=1, out=tmp_path / "out")


def test_a_shared_network_is_the_same_agent_where_sums_round_otherwise(tmp_path, monkeypatch):
    def rounded_otherwise(network, variant):
        first, *others = layers_at(network, variant)
        return [first._replace(bias=np.nextafter(first.bias, np.float32(9))), *others]

    file, layers_at = tmp_path / "shared.safetensors", SharedNetwork.layers_at
    make_agent("pretrained-3", make_variant("dumb_bunny")).policy.save(file)
    first = run_arena("dumb_bunny", [file, "random"], deals=1, out=tmp_path / "out")
    monkeypatch.setattr(SharedNetwork, "layers_at", rounded_otherwise)
    again = run_arena("dumb_bunny", [file, "random"], deals=1, out=tmp_path / "out")
    assert again.agents == first.agents


@pytest.mark.parametrize("costly", [False, True])
def test_an_agent_must_repeat_its_saved_moves_or_be_marked_as_unchecked(costly, tmp_path):
    server = {"action": 0}

    class Remote(Agent):
        def choose(self, states, rows):
            return rows * 0 + server["action"]

    agent = Remote(make_variant(KUHN))
    agent.costly = costly
    arena(agent, tmp_path)
    assert not arena(agent, tmp_path).agents[0].assumed_same
    server["action"] = 1
    with pytest.raises(InputError, match=r"does not repeat its saved moves.*--assume-same"):
        arena(agent, tmp_path, deals=9)
    results = arena(agent, tmp_path, assume_same=True)
    assert [one.assumed_same for one in results.agents] == [True, False]
    server["action"] = 0
    assert "assumed to be the same" in arena(agent, tmp_path).to_latex()


def test_a_folder_that_stored_no_identity_is_checked_by_its_games(tmp_path):
    out = shutil.copytree(ROOT / "tests" / "samples" / "arena-v1", tmp_path / "out")
    with pytest.raises(InputError, match="does not repeat"):
        run_arena("dumb_bunny", {"heuristic": "random", "random": "random"}, deals=2, out=out)


@pytest.mark.parametrize("error", [ConnectionError, OutageError])
def test_games_lost_to_an_error_are_played_again(error, tmp_path):
    server = {"calls left": 3}

    def remote(observations, masks):
        server["calls left"] -= 1
        if server["calls left"] < 0:
            raise error("down")
        return first_legal(observations, masks)

    if error is OutageError:
        with pytest.raises(OutageError):
            arena(remote, tmp_path / "cut", block=2)
    else:
        assert arena(remote, tmp_path / "cut", block=2).agents[0].forfeits
    server["calls left"] = 1000
    for name in "cut", "whole":
        arena(remote, tmp_path / name, block=2)
    assert outputs(tmp_path / "cut") == outputs(tmp_path / "whole")


def test_an_illegal_move_is_a_result_and_stays(tmp_path):
    def run():
        agents = [lambda observations, masks: masks.argmin(axis=1), "random"]
        assert run_arena("dumb_bunny", agents, deals=2, out=tmp_path).agents[0].forfeits
        return [file.stat().st_ino for file in (tmp_path / "blocks").iterdir()]

    assert run() == run()


def test_an_extension_that_is_given_up_leaves_the_finished_run_whole(tmp_path):
    def stop(done, total):
        if done > 30:
            raise KeyboardInterrupt

    first = arena("random", tmp_path, deals=6, block=4)
    before, game = outputs(tmp_path), read_game(tmp_path, 11, KUHN).actions
    with pytest.raises(KeyboardInterrupt):
        arena("random", tmp_path, deals=10**6, block=4, progress=stop)
    assert (outputs(tmp_path), read_game(tmp_path, 11, KUHN).actions) == (before, game)
    assert arena("random", tmp_path, deals=6, block=4).scores == first.scores  # times and all


def test_every_report_says_what_a_name_stood_for_and_who_saw_hidden_cards(tmp_path):
    class Oracle(Agent):
        sees_hidden_cards = True

        def choose(self, states, rows):
            return make_agent("heuristic", states, 0).choose(states, rows)

    results = arena(Oracle(make_variant(KUHN)), tmp_path)
    for text in html_report(results), results.to_latex(), results.to_latex("agents"):
        assert "rules is heuristic" in text
        assert "me sees hidden cards" in text
    stored = json.loads((tmp_path / "results.json").read_text())["agents"]
    assert [one["sees_hidden_cards"] for one in stored] == [True, False]
    assert stored[1]["description"] == "heuristic"
    assert [score.sees_hidden_cards for score in results.scores] == [True, False]
    assert '""rules"": ""heuristic""}","[""me""]"' in (tmp_path / "games.csv").read_text()


def test_the_sample_of_format_3_opens_and_goes_on(tmp_path):
    sample = ROOT / "tests" / "samples" / "arena-v3"
    out = shutil.copytree(sample, tmp_path / "out")
    agents = {"net": "pretrained", "rules": "heuristic"}
    results = run_arena("dumb_bunny-v0", agents, deals=2, max_turns=20, out=out)
    stored = json.loads((sample / "results.json").read_text())
    assert json.loads(results.to_json())["matches"] == stored["matches"]  # times and all
    assert results.agents[0].description == "pretrained-3"
