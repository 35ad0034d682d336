"""A score belongs to its agent, means what it says, and is never lost to a later command."""

import json
import shutil
from dataclasses import replace

import pytest
from arena_helpers import first_legal, save_policy
from checkout import ROOT
from damage import edited

from bunny_envs import Agent, InputError, make_agent
from bunny_envs.agents import Policy
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.score import Scorecard, benchmark_tasks, run_score, to_latex, to_markdown, to_svg

pytestmark = pytest.mark.usefixtures("no_search_opponents")

TASK, LARGER = "dumb_bunny-2p", "dumb_bunny-4p"
VARIANT = benchmark_tasks()[TASK].variant
SAMPLE = ROOT / "tests" / "samples" / "score-v1"


def score(agents, out=None, tasks=TASK, fraction=0.001, **settings):
    return run_score(agents, tasks=tasks, fraction=fraction, search=False, out=out, **settings)


def trained(path, weights, **settings):
    policy = Policy.load(save_policy(path, VARIANT, weights), VARIANT)
    replace(policy, training={"settings": {"algo": "ppo"} | settings}).save(path)
    return path


def test_a_factory_whose_weights_file_changed_is_refused(tmp_path, monkeypatch):
    file = save_policy(tmp_path / "weights.safetensors", VARIANT)
    monkeypatch.setattr(
        "arena_helpers.load", lambda env, seed: make_agent(file, env, seed), raising=False
    )
    score("arena_helpers:load", tmp_path / "out")
    save_policy(file, VARIANT, seed=1)
    with pytest.raises(InputError, match="differs in its weights or code"):
        score("arena_helpers:load", tmp_path / "out")


def test_an_outage_is_played_again_and_then_the_agent_must_repeat_itself(tmp_path):
    server = {}

    def remote(observations, masks):
        return (masks * server["weights"]).argmax(axis=1)

    assert score(remote, tmp_path).score.mean == 0
    server["weights"] = 1
    assert score(remote, tmp_path).score == score(first_legal).score
    assert "forfeit" not in (tmp_path / "score.md").read_text()
    server["weights"] = range(1, VARIANT.num_actions + 1)
    with pytest.raises(InputError, match="does not repeat"):
        score(remote, tmp_path)


@pytest.mark.parametrize(
    ("weights", "settings", "cause"),
    [
        (0, {"seed": 2}, "have the same weights"),
        (1, {"seed": 1}, "have the same training seed"),
        (1, {"seed": 2, "algo": "dmc"}, "differ in their algo"),
        (1, {"seed": 2, "ppo": {"clip": 0.3}}, r"differ in their ppo\.clip"),
        (1, {"seed": 2, "reward": "mine:shape"}, "differ in their reward"),
        (1, {"seed": 2, "ppo": {"clip": 0.2, "start_from": "a"}}, r"their ppo\.start_from"),
        (1, {"seed": 2, "ppo": {}}, r"differ in their ppo\.clip"),
    ],
)
def test_only_different_runs_of_one_method_are_seeds(weights, settings, cause, tmp_path):
    first = trained(tmp_path / "a.safetensors", 0, seed=1, ppo={"clip": 0.2})
    second = trained(tmp_path / "b.safetensors", weights, **{"ppo": {"clip": 0.2}} | settings)
    with pytest.raises(InputError, match=cause):
        score([first, second], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_released_run_and_a_later_seed_of_it_are_one_method(tmp_path):
    old = trained(tmp_path / "a.safetensors", 0, seed=0, version=1, game="dumb_bunny", recipe=2)
    new = trained(tmp_path / "b.safetensors", 1, seed=1, version=2, game="dumb_bunny-v0")
    assert score([old, new]).seeds == 2


@pytest.mark.parametrize(
    "agents", [["heuristic"] * 1000, ["heuristic", "random"], [first_legal] * 2]
)
def test_baselines_and_copies_are_no_seeds(agents):
    with pytest.raises(InputError, match="seeds of one method"):
        score(agents)


def test_many_agents_play_in_rounds_to_the_same_score(tmp_path, monkeypatch):
    runs = [trained(tmp_path / f"{n}.safetensors", n, seed=n, threads=n) for n in (1, 2)]
    together = score(runs)
    monkeypatch.setattr("bunny_envs.score.run._AT_ONCE", 1)
    assert score(runs, tmp_path / "out").score == together.score
    with pytest.raises(InputError, match="2 seed"):
        score(runs[:1], tmp_path / "out")


def test_a_later_command_only_adds_to_a_folder(tmp_path):
    out = shutil.copytree(SAMPLE, tmp_path / "out")
    (before,) = Scorecard.load(out).tasks
    with pytest.raises(InputError, match="at least as much"):
        score("heuristic", out)
    with pytest.raises(InputError, match=f"play {TASK} too"):
        score("heuristic", out, LARGER, 0.01)
    card = score("heuristic", out, LARGER, 0.005)
    assert card == Scorecard.load(out)
    assert (card.tasks[0], card.tasks[1].game) == (before, "dumb_bunny-v0")


def test_a_task_is_not_added_to_those_of_a_changed_agent_with_the_same_name(tmp_path, monkeypatch):
    server = {"agent": "heuristic"}

    def remote(env, seed):
        return make_agent(server["agent"], env, seed)

    monkeypatch.setattr("arena_helpers.remote", remote, raising=False)
    score("arena_helpers:remote", tmp_path)
    server["agent"] = "random"
    with pytest.raises(InputError, match="does not repeat"):
        score("arena_helpers:remote", tmp_path, LARGER)
    assert not list(tmp_path.glob(f"blocks/{LARGER}*"))


def test_a_first_look_leaves_the_games_of_a_stopped_score(tmp_path):
    out = shutil.copytree(SAMPLE, tmp_path / "out")
    (out / "score.json").unlink()
    games = {file: file.read_bytes() for file in out.glob("blocks/*")}
    score("heuristic", out)
    assert games == {file: file.read_bytes() for file in games}


def test_every_report_tells_of_forfeits_hidden_cards_and_the_share_of_games():
    class Oracle(Agent):
        sees_hidden_cards = True

        def choose(self, states, rows):
            return states.masks(rows).argmin(axis=1)

    card = score(Oracle(VARIANT), seed=3)
    for report in to_markdown(card), to_latex(card), to_svg(card):
        for words in "It forfeited", "sees hidden cards", "seed 3", "0.001 times":
            assert words in report


def test_an_agent_that_simulates_games_as_it_plays_is_marked():
    class Planner(Agent):
        def choose(self, states, rows):
            worlds = states.sample_worlds(rows, 1, 0)
            worlds.play(actions := worlds.masks().argmax(axis=1))
            return actions

    cards = [score(agent) for agent in ("ismcts:2", Planner(VARIANT), first_legal)]
    assert [card.searches for card in cards] == [True, True, False]
    for report in to_markdown, to_latex, to_svg:
        assert "searches at play time" in report(cards[1])


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("score", "mean"), 99),
        (("score",), {"mean": 99, "low": 98, "high": 100}),
        (("fraction",), 1),
        (("protocol",), 0),
        (("protocol",), 2),
        (("tasks", 0, "par"), 0.1),
        (("tasks", 0, "task"), "os:system-2p"),
        (("tasks", 0, "worst", "high"), 0.999),
        (("tasks", 0, "runs", 0, "opponents"), {}),
        (("tasks", 0, "runs", 0, "opponents", "ppo", "forfeits"), 10**6),
        (("tasks", 0, "runs", 0, "opponents", "ppo", "win_rate", "low"), 0),
    ],
)
def test_a_scorecard_whose_figures_do_not_add_up_is_refused(place, value, tmp_path):
    data = edited(json.loads((SAMPLE / "score.json").read_text()), place, value)
    (tmp_path / "score.json").write_text(json.dumps(data))
    with pytest.raises(InputError, match="damaged"):
        Scorecard.load(tmp_path)


def test_the_sample_of_format_2_opens_and_goes_on(tmp_path):
    out = shutil.copytree(SAMPLE.with_name("score-v2"), tmp_path / "out")
    stored = Scorecard.load(out)
    (run,) = score("pretrained", out).tasks[0].runs
    assert run.opponents == stored.tasks[0].runs[0].opponents  # times and all
    assert stored.name == "pretrained-3"


def test_a_version_of_a_game_with_no_task_is_refused_by_name(tmp_path, monkeypatch):
    later = replace(VARIANT.game, version=7)
    monkeypatch.setattr("arena_helpers.LATER", later, raising=False)
    monkeypatch.setitem(VERSIONS, later.id, "arena_helpers:LATER")
    with pytest.raises(InputError, match="no task for dumb_bunny-v7"):
        score("random", tasks=["kill_the_hippies", "dumb_bunny"])
    with pytest.raises(InputError, match=r"none of the tasks.*dumb_bunny-v7"):
        score(save_policy(tmp_path / "later.safetensors", make_variant(later)), tasks=None)
