"""Measuring the published results again."""

import shutil

import pytest

from benchmarks import algorithms, arena_intervals, measure, shipped_figures, tables
from bunny_envs.agents import pretrained
from bunny_envs.games import make_variant
from bunny_envs.score import Task
from bunny_training import Summary

TASK = Task("dumb_bunny", 2)


@pytest.fixture
def work(tmp_path, monkeypatch):
    """Work and results of its own, for one task, with runs of a few steps."""
    shutil.copytree(tables.RESULTS, tmp_path / "results")
    monkeypatch.setattr(tables, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(tables, "PAGES", [])
    for module in measure, shipped_figures:
        monkeypatch.setattr(module, "WORK", tmp_path / "work")
    monkeypatch.setattr(measure, "TASKS", [TASK])
    monkeypatch.setattr(algorithms, "all_tasks", lambda _: {TASK.name: TASK})
    monkeypatch.setattr(algorithms, "TRACKS", {"10M": 128})
    settings = {"steps": 128, "num_envs": 8, "horizon": 8, "evaluations": 0, "evaluation_deals": 2}
    stage = {"tasks": [TASK.game], "seeds": [0], "settings": settings}
    changes = [{"dmc": {"epsilon": epsilon}} for epsilon in (0.3, 0.4)] + [{"horizon": 4}]
    plan = {"changes": {"dmc": changes}, "tuning": stage, "leaderboard": stage | {"seeds": [0, 1]}}
    monkeypatch.setattr(algorithms, "PLAN", plan)
    return tmp_path / "work"


def test_a_row_of_the_leaderboard_uses_the_changes_that_won_in_tuning(work, monkeypatch):
    win_rates = iter([0.2, 0.4, 0.3, 0.5])
    monkeypatch.setattr(algorithms, "mean", lambda _: next(win_rates))
    measure.main(["tuning", "--workers", "1"])
    assert [row["kept"] for row in tables.results("tuning")["rows"]] == [True, True, False, True]
    assert "| `dmc` | `dmc.epsilon = 0.3`, `horizon = 4` |" in tables.tuning()

    runs = measure.trained("dmc", "10M", 1)
    assert [run.name for run in runs if run.is_dir()] == ["seed-0", "seed-1"]
    (cell,) = Summary.load(work / "tracks/10M/dmc/summary.json").cells
    assert (cell.settings["dmc"]["epsilon"], cell.settings["horizon"]) == (0.3, 4)


def test_a_shipped_policy_meets_the_set_before_it_and_each_short_run(work, monkeypatch):
    monkeypatch.setattr(shipped_figures, "PREVIOUS_GAMES", 8)
    monkeypatch.setattr(shipped_figures, "SHORT_RUN_GAMES", 4)
    measure.main(["policies", "--workers", "1"])
    played = [(x["agent"], x["opponent"], x["games"]) for x in tables.results("policies")["rows"]]
    *_, previous, newest = pretrained.SETS
    assert played == [(newest, previous, 8), (newest, "seed-0", 4), (newest, "seed-1", 4)]
    assert f"| `{TASK.name}` | `{newest}` | 50 |" in tables.policies()


def test_an_unknown_part_is_refused(capsys):
    with pytest.raises(SystemExit):
        measure.main(["exploits"])
    assert "choose from kuhn" in capsys.readouterr().err


@pytest.mark.parametrize(("released", "written"), [(3, ["dumb_bunny-v0-4.safetensors"]), (4, [])])
def test_new_weights_never_reach_a_released_set(released, written, tmp_path, monkeypatch):
    folder = shutil.copytree(pretrained.FOLDER, tmp_path / "sets")
    monkeypatch.setattr(pretrained, "FOLDER", folder)
    monkeypatch.setattr(measure, "RELEASED", [*pretrained.SETS][:released])
    (tmp_path / "new").write_bytes(b"new")
    measure.ship(tmp_path / "new", make_variant("dumb_bunny"))
    assert [f.name for f in folder.glob("*.safetensors") if f.read_bytes() == b"new"] == written


def test_replaying_deals_cancels_luck_only_between_agents_that_play_alike(monkeypatch):
    monkeypatch.setattr(arena_intervals, "MATCHES", 10)
    monkeypatch.setattr(arena_intervals, "WIDTH_DEALS", 1000)
    found = arena_intervals.figures(make_variant("dumb_bunny"))
    assert found["width_identical"] < 0.5 < found["width_equal"]
    assert found["covers_true_rate"] >= 0.7
