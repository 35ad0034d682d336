"""`bunny sweep`: its file, its folders, its workers and its statistics."""

import json

import numpy as np
import pytest
import tomli_w
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from training_helpers import (
    KUHN,
    TINY,
    after_update,
    assert_refused,
    contents,
    ctrl_c_after,
    tiny,
    weights,
)

from bunny_envs import InputError
from bunny_envs._support.cluster import Resources
from bunny_envs._support.estimates import estimate
from bunny_envs._support.folders import lock_folder
from bunny_envs.errors import BunnyError
from bunny_training import Summary, run_sweep, train
from bunny_training.sweeps import run as sweeps
from bunny_training.sweeps.differences import differences
from bunny_training.sweeps.file import read_sweep

SWEEP = {"tasks": ["kuhn_poker"], "algorithms": ["ppo", "dmc"], "seeds": [0, 1], "settings": TINY}


def sweep_file(folder, **changes):
    (path := folder / "sweep.toml").write_text(tomli_w.dumps(SWEEP | changes))
    return path


def all_weights(root):
    return {run.relative_to(root): weights(run) for run in root.glob("*/*/seed-*")}


def test_each_run_is_that_of_bunny_train_and_all_are_summed_up(tmp_path, bunny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tasks = ["kuhn_poker", {"game": "kuhn_poker", "name": "short", "options": {"max_turns": 2}}]
    status, printed, _ = bunny("sweep", sweep_file(tmp_path, tasks=tasks), "--game", KUHN)
    assert status == 0
    root = tmp_path / "runs" / "sweep"
    own = {"algo": "dmc", "seed": 1, "options": {"max_turns": 2}, "milestones": 9}
    alone = train(KUHN, out="alone", **own, **TINY)
    assert weights(root / "short" / "dmc" / "seed-1") == weights(alone.folder)

    summary = Summary.load(root / "summary.json")
    names = [(task, algo) for task in ("kuhn_poker-2p", "short") for algo in ("ppo", "dmc")]
    assert [(cell.task, cell.algorithm) for cell in summary.cells] == names
    cell = summary.cells[-1]
    assert cell.win_rates[1] == alone.results["scores"]["heuristic"]["win_rate"][0]
    assert cell.win_rate.iqm == pytest.approx(np.mean(cell.win_rates))
    assert [point.steps for point in cell.curve] == [p["steps"] for p in alone.results["curve"]]
    assert (
        summary.overall["dmc"].iqm
        == estimate(summary.cells[1].payoffs, cell.payoffs, bounds=(-1, 1)).iqm
    )
    assert f"{cell.win_rate:.1%}" in summary.table().rows[3][3]
    assert printed.count("All tasks") == 2
    assert "Scaled payoff" in printed
    pixels = imread(root / "curves.png")[..., :3]
    bands = [0.8 + 0.2 * np.array(to_rgb(colour)) for colour in ("C0", "C1")]
    assert sum((abs(pixels - band).max(axis=2) < 0.01).sum() for band in bands) > 2000


def test_a_rerun_skips_finished_runs_and_resumes_the_rest(tmp_path, bunny):
    command = ["sweep", sweep_file(tmp_path), "--game", KUHN, "--json", "--out"]
    bunny(*command, tmp_path / "whole")
    with ctrl_c_after(6 + 2):
        assert bunny(*command, tmp_path / "cut").status == 130
    first = tmp_path / "cut" / "kuhn_poker-2p" / "ppo" / "seed-0"
    kept = contents(first)
    with after_update(0, None) as updates:
        printed = bunny(*command, tmp_path / "cut").out
    assert len(updates) == 4 * 6 - 9
    assert contents(first) == kept
    assert all_weights(tmp_path / "cut") == all_weights(tmp_path / "whole")
    assert json.loads(printed) == json.loads((tmp_path / "cut" / "summary.json").read_text())

    sweep_file(tmp_path, seeds=[0, 1, 2])
    with after_update(0, None) as updates:
        bunny(*command, tmp_path / "cut")
    assert len(updates) == 2 * 6
    before = contents(tmp_path / "cut")
    sweep_file(tmp_path, seeds=[3, 2], settings=TINY | {"horizon": 4})
    assert_refused(bunny(*command, tmp_path / "cut"), "horizon = 8")
    assert contents(tmp_path / "cut") == before


def test_ctrl_c_at_the_end_of_a_run_still_stops_the_sweep(tmp_path):
    with ctrl_c_after(6), pytest.raises(KeyboardInterrupt):
        run_sweep(sweep_file(tmp_path), out=tmp_path / "out", games=[KUHN])
    assert len(all_weights(tmp_path / "out")) == 1


@pytest.mark.parametrize(
    "where",
    [{"workers": 2}, pytest.param({"workers": 1, "ray": "local"}, marks=pytest.mark.slow)],
    ids=str,
)
def test_workers_and_ray_give_the_same_weights(where, tmp_path, private_ray):
    rival = tiny(tmp_path / "rival").folder
    league = {"algo": "ppo", "ppo": {"league": 0.5, "opponents": [str(rival)]}}
    file = sweep_file(tmp_path, algorithms=[league])
    run_sweep(file, out=tmp_path / "here", games=[KUHN])
    with ctrl_c_after(2), pytest.raises(KeyboardInterrupt):
        run_sweep(file, out=tmp_path / "there", games=[KUHN])

    def hide_rival(*_):
        (rival / "policy.safetensors").unlink(missing_ok=True)

    def track(update):
        (tmp_path / f"heard-{update.run.replace('/', '-')}").touch()

    given = {"games": [KUHN], "callbacks": [track], "progress": hide_rival}
    run_sweep(file, out=tmp_path / "there", **given, **where)
    assert len(list(tmp_path.glob("heard-kuhn_poker-2p-ppo-seed-?"))) == 2
    assert len(list(tmp_path.glob("there/*/*/*/milestone-*"))) == 2 * 5
    assert all_weights(tmp_path / "there") == all_weights(tmp_path / "here")
    assert len(list(tmp_path.glob("there/*/*/*/events.*"))) == 3  # one run has two parts
    assert not list(tmp_path.glob("there/*/*/*/checkpoint.*"))


def test_it_first_prints_the_settings_in_which_its_algorithms_differ(tmp_path, capsys):
    def stop(done, total):
        raise KeyboardInterrupt

    arms = ["ppo", {"algo": "mmd", "mmd": {"clip": 0.35}, "horizon": 4}]
    file = sweep_file(tmp_path, algorithms=arms)
    with pytest.raises(KeyboardInterrupt):
        run_sweep(file, out=tmp_path / "out", games=[KUHN], progress=stop)
    rows = {x[0]: x[1:] for x in map(str.split, capsys.readouterr().err.splitlines()) if x}
    assert (rows["Setting"], rows["horizon"]) == (["ppo", "mmd"], ["8", "4"])
    assert rows["ALGO.clip"][1] == "0.35"
    assert not rows.keys() & {"steps", "seed", "ALGO.minibatch"}


def test_the_differences_are_those_in_effect_with_each_network(tmp_path):
    arms = [
        {"algo": "ppo", "name": name, "network": network, "ppo": {"keep": 0.5}}
        for name, network in {
            "mlp": "mlp",
            "gru": "gru",
            "own": "examples.card_network:CardNetwork",
        }.items()
    ]
    file = sweep_file(tmp_path, tasks=["dumb_bunny"], algorithms=arms)
    (table,) = differences(read_sweep(file, code={"network": [arms[2]["network"]]}))
    rows = {key: cells for key, *cells in table.rows}
    assert rows["ALGO.keep"] == ["0.5", "1.0", "0.5"]
    assert (rows["unroll"], rows["hidden"]) == (["-", "16", "-"], ["[8]", "[8]", "-"])


def test_callbacks_hear_of_every_update_of_every_run(tmp_path, bunny, monkeypatch):
    heard = []

    def track(update):
        heard.append((update.run, update.settings["seed"], update.figures["steps"]))

    monkeypatch.setattr("training_helpers.track", track, raising=False)
    command = "sweep", sweep_file(tmp_path, algorithms=["dmc"]), "--game", KUHN, "--out"
    assert_refused(bunny(*command, tmp_path / "out", "--callback", "os:getcwd"), "one Update")
    assert not (tmp_path / "out").exists()
    bunny(*command, tmp_path / "out", "--callback", "training_helpers:track")
    runs = [(f"kuhn_poker-2p/dmc/seed-{seed}", seed) for seed in (0, 1)]
    assert heard == [(*run, 64 * number) for run in runs for number in range(1, 7)]


def test_an_algorithms_settings_win_over_a_tasks_and_those_over_the_rest(tmp_path):
    task = {"game": "dumb_bunny", "players": 3, "minutes": 1, "horizon": 2, "num_envs": 3}
    algorithm = {"algo": "mmd", "name": "wide", "num_envs": 4, "mmd": {"clip": 0.5}}
    (trial,) = read_sweep(sweep_file(tmp_path, tasks=[task], algorithms=[algorithm], seeds=[7]))
    config, hparams = trial.job.config, trial.job.hparams
    assert trial.place.as_posix() == "dumb_bunny-3p/wide/seed-7"
    assert (config.steps, config.minutes, config.horizon, config.num_envs) == (None, 1, 2, 4)
    assert (config.hidden, hparams.clip) == ((8,), 0.5)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"version": 2}, "'version'"),
        ({"task": []}, "Did you mean 'tasks'"),
        ({"tasks": []}, "'tasks'"),
        ({"tasks": ["kuhn_poker", "dumb_buny"]}, "Did you mean 'dumb_bunny'"),
        ({"tasks": ["this:s"]}, "cannot name code"),
        ({"tasks": [{"players": 2}]}, "a table with `game`"),
        ({"tasks": [{"game": "dumb_bunny", "players": 1}]}, "seats 2 to 17"),
        ({"tasks": [{"game": "kuhn_poker", "name": "../up"}]}, "Bad task name"),
        ({"tasks": [{"game": "kuhn_poker", "name": "summary.json"}]}, "own file"),
        ({"tasks": ["kuhn_poker", "kuhn_poker"]}, "Two tasks are called"),
        ({"algorithms": ["ppo", {"algo": "mmd", "name": "PPO"}]}, "Two algorithms are called"),
        ({"algorithms": ["ppo", "dcm"]}, "Unknown algorithm 'dcm'"),
        ({"algorithms": [{"algo": "dmc", "dmc": {"epsilon": 2}}]}, "dmc on kuhn_poker-2p: Bad"),
        ({"settings": {"ppo": {"league": 1, "opponents": ["this:s"]}}}, "cannot name code"),
        ({"settings": {"mmd": {"clip": 1}}}, "under `mmd` are not for ppo"),
        ({"algorithms": ["ppo", {"algo": "dmc", "ppo": {"clip": 1}}]}, "are not for dmc"),
        ({"settings": {"seed": 3}}, "comes from `seeds`"),
        ({"seeds": 3}, "should be a valid list"),
        ({"seeds": [1, 1]}, "listed twice"),
        ({"seeds": list(range(5001))}, "past the limit"),
    ],
)
def test_a_bad_file_is_refused_before_any_run(changes, words, tmp_path, bunny):
    file = sweep_file(tmp_path, **changes)
    assert_refused(bunny("sweep", file, "--game", KUHN, "--out", tmp_path / "out"), words)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["summary.json", "curves.png"])
def test_somebody_elses_file_is_not_replaced(name, tmp_path):
    (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match=name):
        run_sweep(sweep_file(tmp_path), out=tmp_path, games=[KUHN])
    assert {path.name for path in tmp_path.iterdir()} == {name, "sweep.toml"}


@pytest.mark.parametrize("damage", [{"scores": {}}, {"curve": [{}]}, {"steps": "many"}])
def test_damaged_results_are_refused(damage, tmp_path):
    run = train(KUHN, out=tmp_path / "kuhn_poker-2p" / "ppo" / "seed-0", **TINY)
    (run.folder / "results.json").write_text(json.dumps(run.results | damage))
    with pytest.raises(InputError, match=r"results\.json is damaged"):
        run_sweep(sweep_file(tmp_path), out=tmp_path, games=[KUHN])


def test_one_seed_and_no_curve_still_give_a_summary(tmp_path, bunny):
    file = sweep_file(tmp_path, seeds=[0], algorithms=["ppo"], settings=TINY | {"evaluations": 0})
    assert bunny("sweep", file, "--game", KUHN, "--out", tmp_path).status == 0
    (cell,) = Summary.load(tmp_path / "summary.json").cells
    assert vars(cell.win_rate) == {"iqm": cell.win_rates[0], "low": None, "high": None}


def test_the_interquartile_mean_ignores_the_outer_quarters():
    assert estimate([-90, 0, 1, 2, 3, 6, 7, 500], bounds=(-90, 500)).iqm == 3


def test_seeds_that_tie_keep_the_interval_of_their_games():
    found = estimate([(0, 0, 0.09)] * 3)
    assert (found.iqm, found.low, found.high) == pytest.approx((0, 0, 0.09 / 3**0.5))


def test_healthy_runs_finish_and_then_the_failed_ones_are_named(tmp_path, bunny):
    hot = {"name": "hot", "algo": "ppo", "ppo": {"learning_rate": 1e30}}
    file = sweep_file(tmp_path, algorithms=[hot, "ppo"])
    status, _, errors = bunny("sweep", file, "--game", KUHN, "--out", tmp_path)
    assert status == 2
    assert "2 of 4 runs failed" in errors
    for seed in (0, 1):
        assert f"{tmp_path}/kuhn_poker-2p/hot/seed-{seed}: Training diverged" in errors
    (cell,) = Summary.load(tmp_path / "summary.json").cells
    assert (cell.algorithm, cell.seeds) == ("ppo", (0, 1))


def test_one_failed_seed_keeps_its_algorithm_out_of_the_summary(tmp_path):
    with after_update(1, lambda: 1 / 0), pytest.raises(BunnyError, match="0: ZeroDivisionError"):
        run_sweep(sweep_file(tmp_path), out=tmp_path, games=[KUHN])
    assert list(Summary.load(tmp_path / "summary.json").overall) == ["dmc"]
    assert list(run_sweep(sweep_file(tmp_path), out=tmp_path, games=[KUHN]).overall) == [
        "ppo",
        "dmc",
    ]


def test_two_sweeps_cannot_share_a_folder(tmp_path):
    with lock_folder(tmp_path), pytest.raises(InputError, match="Another run"):
        run_sweep(sweep_file(tmp_path), out=tmp_path, games=[KUHN])
    assert not all_weights(tmp_path)


def test_on_ray_a_run_asks_for_its_resources_and_the_driver_needs_none(tmp_path, monkeypatch):
    def note(work, orders, needs, **_):
        raise LookupError(needs, [order.job.config.precision for order in orders])

    algorithms = [{"algo": "ppo", "device": "cuda:99"}, {"algo": "dmc", "threads": 3}]
    settings = TINY | {"precision": "auto"}
    file = sweep_file(tmp_path, algorithms=algorithms, seeds=[0], settings=settings)
    monkeypatch.setattr(sweeps, "map_jobs", note)
    with pytest.raises(LookupError) as sent:
        run_sweep(file, out=tmp_path, games=[KUHN], ray="local")
    assert sent.value.args == ([Resources(1, 1), Resources(3, 0)], ["auto", "auto"])
    with pytest.raises(InputError, match="device 'cuda:99'"):
        run_sweep(file, out=tmp_path, games=[KUHN])


def test_a_smaller_sweep_in_the_same_folder_keeps_the_larger_ones_summary(tmp_path):
    def sweep(**changes):
        return run_sweep(sweep_file(tmp_path, **changes), out=tmp_path, games=[KUHN])

    sweep(algorithms=["ppo"], seeds=[0])
    larger, chart = sweep(algorithms=["ppo"]), (tmp_path / "curves.png").read_bytes()
    assert not list(tmp_path.glob("*-earlier-*"))
    sweep(algorithms=["ppo"], seeds=[1])
    assert Summary.load(tmp_path / "summary-earlier-1.json") == larger
    assert (tmp_path / "curves-earlier-1.png").read_bytes() == chart
