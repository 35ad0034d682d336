"""Measuring the published results again."""

import json
import shutil

import pytest

from benchmarks import algorithm_figures, arena_intervals, measure, shipped_figures, tables
from bunny_envs.agents import pretrained
from bunny_envs.games import make_variant
from bunny_training import Summary

TASK = "dumb_bunny-2p"


@pytest.fixture
def published(tmp_path, monkeypatch):
    """A copy of the results, as if from this machine, with matches of two deals."""
    shutil.copytree(tables.RESULTS, tmp_path / "results")
    monkeypatch.setattr(tables, "RESULTS", tmp_path / "results")
    monkeypatch.setattr(tables, "PAGES", [])
    monkeypatch.setattr(shipped_figures, "WORK", tmp_path / "work")
    monkeypatch.setattr(shipped_figures, "GAMES", 4)
    monkeypatch.setitem(shipped_figures.SEARCH_DEALS, "dumb_bunny", (2, 3))
    before = tables.results("policies")
    monkeypatch.setattr(measure, "machine", lambda: before["machine"])
    return before


def test_one_task_replaces_only_its_own_rows(published):
    measure.main(["policies", "--task", TASK, "--workers", "1"])
    for old, new in zip(published["rows"], tables.results("policies")["rows"], strict=True):
        assert (new["task"], new["opponent"]) == (old["task"], old["opponent"])
        assert new["games"] == 4 if old["task"] == TASK else new == old


def test_the_match_of_two_searches_times_both(published, monkeypatch):
    monkeypatch.setattr(measure, "SMALLEST", [measure.Task("dumb_bunny", 2)])
    monkeypatch.setattr(shipped_figures, "WORLDS", 2)
    monkeypatch.setattr(shipped_figures, "STRONG_SEARCH", "ismcts:2")
    monkeypatch.setitem(shipped_figures.STRONG_SEARCH_DEALS, "dumb_bunny", 1)
    measure.main(["strong_search", "--workers", "1"])
    (row,) = tables.results("strong_search")["rows"]
    assert (row["agent"], row["games"]) == ("lookahead:2:pretrained-3", 2)
    assert 0 < row["seconds_per_move"] != row["their_seconds"] > 0
    assert f"| `{TASK}` | 50 |" in tables.strong_search()


def test_the_table_of_algorithms_uses_the_changes_that_won_in_tuning(
    published, tmp_path, monkeypatch
):
    stage = {"tasks": {"dumb_bunny": 2}, "seeds": [0], "steps": 128, "fraction": 0.001}
    stage |= {"algorithms": ["dmc"], "settings": {"evaluations": 1, "evaluation_deals": 2}}
    changes = [{"dmc": {"epsilon": epsilon}} for epsilon in (0.3, 0.4)] + [{"horizon": 4}]
    plan = {"settings": {"num_envs": 8, "horizon": 8}, "changes": {"dmc": changes}}
    monkeypatch.setattr(algorithm_figures, "PLAN", plan | {"tuning": stage, "algorithms": stage})
    monkeypatch.setattr(measure, "WORK", tmp_path / "work")
    win_rates = iter([0.2, 0.4, 0.3, 0.5])
    monkeypatch.setattr(algorithm_figures, "mean", lambda _: next(win_rates))
    measure.main(["tuning", "algorithms", "--workers", "1"])

    assert [row["kept"] for row in tables.results("tuning")["rows"]] == [True, True, False, True]
    for folder in "tuning/dmc-3", "algorithms/dmc":
        (cell,) = Summary.load(tmp_path / "work" / folder / "summary.json").cells
        assert (cell.settings["dmc"]["epsilon"], cell.settings["horizon"]) == (0.3, 4)
    assert "| `dmc` | `epsilon = 0.3`, `horizon = 4` | 20.0 | 50.0 |" in tables.tuning()
    assert f"| `{TASK}` |" in tables.algorithms()


def test_rows_from_two_machines_are_never_mixed(published, monkeypatch, capsys):
    monkeypatch.setattr(measure, "machine", lambda: published["machine"] | {"chip": "another"})
    with pytest.raises(SystemExit):
        measure.main(["policies", "--task", TASK])
    assert "another machine" in capsys.readouterr().err
    assert json.loads((tables.RESULTS / "policies.json").read_text()) == published


def test_a_part_that_has_no_tasks_refuses_one(published, capsys):
    with pytest.raises(SystemExit):
        measure.main(["kuhn", "--task", TASK])
    assert "choose from policies, exploits, lookahead" in capsys.readouterr().err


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
