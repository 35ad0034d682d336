"""What the release `4a4bc6e` stored opens whole, goes on where it stopped, and can be repeated."""

import csv
import json
import shutil
import tomllib

import numpy as np
import pytest
from checkout import ROOT
from safetensors.numpy import load_file

import bunny_envs
from bunny_envs.arena import read_game, run_arena
from bunny_envs.bench import report
from bunny_envs.play import read_transcripts
from bunny_envs.replays import load_replay
from bunny_envs.score import Scorecard, run_score
from bunny_training import Summary, run_exploit, run_sweep, train

SAMPLES = ROOT / "tests" / "samples" / "4a4bc6e"
ROONEY = "rooneys_emporium-v0"  # the files call it `rooneys_emporium`
OPINIONS = json.loads((SAMPLES / "runs" / "opinions.json").read_text())
OWN_CODE = {
    "algo": "sample_code:Method",
    "network": "sample_code:Network",
    "reward": "sample_code:halved",
}
each_run = pytest.mark.parametrize("name", OPINIONS)


@pytest.fixture
def copy(tmp_path):
    return lambda name: shutil.copytree(SAMPLES / name, tmp_path / name)


def read_json(path):
    return json.loads(path.read_text())


def game_of(name):
    return ROONEY if name.startswith("rooney") else "dumb_bunny"


def train_as(name, **how):
    return train(game_of(name), quiet=True, **how, **(OWN_CODE if name == "own-code" else {}))


def assert_holds(new, old, but=()):
    """`new` has every field of `old` with the same value, at any depth, except those in `but`."""
    if isinstance(old, dict):
        for key in old.keys() - set(but):
            assert_holds(new[key], old[key], but)
    elif isinstance(old, list):
        for now, before in zip(new, old, strict=True):
            assert_holds(now, before, but)
    else:
        assert new == (pytest.approx(old, abs=1e-5) if isinstance(old, float) else old)


def assert_same_weights(folder, name):
    found = load_file(folder / "policy.safetensors")
    stored = load_file(SAMPLES / "runs" / name / "finished" / "policy.safetensors")
    assert found.keys() == stored.keys()
    for key, array in stored.items():
        np.testing.assert_allclose(found[key], array, rtol=1e-3, atol=1e-4, err_msg=key)


@each_run
def test_a_policy_thinks_what_it_thought(name):
    env = bunny_envs.make(game_of(name), max_turns=6 if game_of(name) == ROONEY else 4)
    env.reset(seed=0)
    network = f"{OWN_CODE['network']}@" if name == "own-code" else ""
    agent = bunny_envs.make_agent(f"{network}{SAMPLES / 'runs' / name / 'finished'}", env, seed=0)
    probabilities, value = agent.explain(env.states)
    if name == "own-code":  # it learnt a shaped reward, so its value is not offered as a payoff
        assert value is None
        value = agent.policy.values(env.states.observe())[0]
    found = {"probabilities": probabilities[env.states.legal()], "value": value}
    assert_holds(found, OPINIONS[name])


@each_run
def test_a_stopped_run_goes_on_to_the_weights_of_one_that_never_stopped(name, copy):
    updates = []
    out = copy(f"runs/{name}/stopped")
    train_as(name, out=out, resume=True, callbacks=[updates.append])
    assert [update.figures["updates"] for update in updates] == [5, 6]
    assert_same_weights(out, name)


@each_run
def test_a_stored_config_repeats_its_run(name, tmp_path):
    config = SAMPLES / "runs" / name / "finished" / "config.toml"
    train_as(name, out=tmp_path, config=config)
    new, old = (tomllib.loads(file.read_text()) for file in (tmp_path / "config.toml", config))
    assert_holds(new, old, but=["version", "recipe", "game", "opponents"])
    assert_same_weights(tmp_path, name)


@each_run
def test_a_finished_run_gives_its_results_and_trains_no_more(name, copy):
    updates = []
    out = copy(f"runs/{name}/finished")
    stored = read_json(out / "results.json")
    run = train_as(name, out=out, resume=True, callbacks=[updates.append])
    assert not updates
    assert_holds(run.results, {key: stored[key] for key in ("steps", "seconds", "curve", "scores")})


ARENAS = {
    "rooney": (ROONEY, ["pretrained", "heuristic"], {}),
    "own-agents": (
        "dumb_bunny",
        {"mine": "sample_code:first_move", "run": SAMPLES / "runs" / "ppo" / "finished"},
        {"max_turns": 4},
    ),
}


def games_in(folder):
    return list(csv.DictReader((folder / "games.csv").read_text().splitlines()))


@pytest.mark.parametrize("name", ARENAS)
def test_every_game_of_an_arena_opens(name):
    folder = SAMPLES / "arenas" / name / "finished"
    rows = games_in(folder)
    assert len(rows) == 8
    for index, row in enumerate(rows):
        game = read_game(folder, index)
        assert (game.variant.game.id, game.seed) == (row["game"], int(row["seed"]))
        assert game.actions == tuple(map(int, row["actions"].split()))
        assert game.payoffs == (float(row["payoff_0"]), float(row["payoff_1"]))


@pytest.mark.parametrize("name", ARENAS)
def test_a_stopped_arena_goes_on_to_the_games_of_one_that_never_stopped(name, copy):
    game, agents, options = ARENAS[name]
    out, finished = copy(f"arenas/{name}/stopped"), SAMPLES / "arenas" / name / "finished"
    saved = (out / "blocks" / "0-0.npz").read_bytes()
    run_arena(game, agents, deals=4, block=2, out=out, **options)
    assert (out / "blocks" / "0-0.npz").read_bytes() == saved
    assert_holds(games_in(out), games_in(finished), but=["bunny_envs"])


SCORES = {
    "dumb-bunny": ("pretrained", "dumb_bunny-2p", True),
    "rooney": ("heuristic", "rooneys_emporium-v0-2p", False),
}


def figures(card):
    (task,) = card["tasks"]
    opponents = {name: rate["mean"] for name, rate in task["opponents"].items()}
    gain = task["search_gain"] and task["search_gain"]["mean"]
    return {"score": card["score"]["mean"], "opponents": opponents, "gain": gain}


@pytest.mark.parametrize("name", SCORES)
def test_a_scorecard_opens_whole(name):
    folder = SAMPLES / "scores" / name / "finished"
    found = json.loads(Scorecard.load(folder).to_json())
    assert_holds(found, read_json(folder / "score.json"), but=["format_version", "task"])


@pytest.mark.parametrize("name", SCORES)
def test_a_stopped_score_goes_on_to_the_figures_of_one_that_never_stopped(name, copy):
    agent, task, search = SCORES[name]
    out = copy(f"scores/{name}/stopped")
    saved = {file.read_bytes() for file in out.glob("blocks/*")}
    card = run_score(agent, tasks=task, search=search, fraction=0.002, out=out)
    assert saved < {file.read_bytes() for file in out.rglob("*.*")}
    stored = read_json(SAMPLES / "scores" / name / "finished" / "score.json")
    assert_holds(figures(json.loads(card.to_json())), figures(stored))


def test_a_sweeps_summary_opens_whole():
    file = SAMPLES / "sweep" / "out" / "summary.json"
    found = Summary.load(file).model_dump(mode="json")
    assert_holds(found, read_json(file), but=["format_version", "settings", "task"])


def test_a_stopped_sweep_keeps_its_finished_run_and_trains_the_other_as_before(copy):
    folder = copy("sweep")
    kept, lost = sorted(folder.glob("out/*/ppo/seed-*"))
    results, weights = (kept / "results.json").read_bytes(), load_file(lost / "policy.safetensors")
    shutil.rmtree(lost)
    (folder / "out" / "summary.json").unlink()
    (cell,) = run_sweep(folder / "sweep.toml", out=folder / "out").cells
    assert (list(cell.seeds), (kept / "results.json").read_bytes()) == ([0, 1], results)
    for key, array in load_file(lost / "policy.safetensors").items():
        np.testing.assert_allclose(array, weights[key], rtol=1e-3, atol=1e-4)


def test_a_trained_response_is_measured_again_with_the_same_gain(copy):
    out = copy("exploit/out")
    weights = (out / "policy.safetensors").read_bytes()
    found = run_exploit("dumb_bunny", "pretrained", deals=8, out=out, resume=True)
    assert (out / "policy.safetensors").read_bytes() == weights
    assert_holds(found.gain.mean, read_json(SAMPLES / "exploit" / "both.json")["gain"]["mean"])


def test_a_search_reports_every_figure_that_it_reported(bunny):
    """Their values differ, since the sample's search drew its worlds from a learned belief."""
    flags = "--method", "search", "--deals", 4, "--worlds", 2, "--json"
    found = json.loads(bunny("exploit", "dumb_bunny", "pretrained-3", *flags).out)
    stored = read_json(SAMPLES / "exploit" / "search.json")
    assert stored["search"].keys() <= found["search"].keys()
    assert stored["search"]["gain"].keys() <= found["search"]["gain"].keys()


def test_a_replay_is_of_the_version_that_it_was_played_in():
    replay, stored = load_replay(SAMPLES / "replay.json"), read_json(SAMPLES / "replay.json")
    assert replay.variant.game.id == ROONEY
    names = [replay.variant.action_names[action] for action in replay.actions]
    assert names == [name for _, name, _ in stored["steps"]]
    assert replay.payoffs() == stored["end"]["payoffs"]


def test_a_transcript_opens_whole():
    (transcript,), (file,) = read_transcripts(SAMPLES / "transcripts"), SAMPLES.glob("tr*/*")
    header, calls = map(json.loads, file.read_text().splitlines())
    found = transcript.model_dump()
    assert_holds(found, header, but=["format", "format_version"])
    assert_holds(found["exchanges"], calls)


@pytest.mark.parametrize("file", [SAMPLES / "bench/speed.json", SAMPLES.parent / "bench-v1.json"])
def test_a_speed_report_opens_whole(file):
    assert report.FORMAT.read_json(file, 10_000) == read_json(file)


@pytest.mark.parametrize(("name", "agents"), [("flat", "heuristic random"), ("dict", "heuristic")])
def test_a_dataset_opens_with_each_episodes_seat_and_agent(name, agents, copy, monkeypatch):
    minari = pytest.importorskip("minari")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(copy("datasets")))
    dataset = minari.load_dataset(f"{name}-v0")
    facts = list(dataset.storage.get_episode_metadata(dataset.episode_indices))
    assert [fact["seat"] for fact in facts] == [0, 1]
    assert {fact["agent"] for fact in facts} == set(agents.split())
    for episode in dataset:
        assert episode.infos["action_mask"][np.arange(len(episode)), episode.actions].all()


def test_an_openspiel_state_opens_in_its_version():
    pyspiel = pytest.importorskip("pyspiel")
    from bunny_envs.bridges import openspiel

    openspiel.register()
    game = pyspiel.load_game(f"bunny_{ROONEY}(max_turns=6)")
    state = game.deserialize_state((SAMPLES / "openspiel-state.json").read_text())
    assert state.history() == read_json(SAMPLES / "openspiel-state.json")["steps"]
    assert state.is_terminal()
