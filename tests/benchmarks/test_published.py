"""What the docs publish agrees with the result files, the shipped policies and the code."""

import json
import subprocess
import sys

import numpy as np
import pytest
from checkout import ROOT
from pages import blocks
from scipy import stats

from benchmarks import tables
from benchmarks.algorithm_figures import PLAN
from benchmarks.measure import SUITE, TASKS
from bunny_envs.agents.pretrained import load_pretrained
from bunny_envs.arena import duel
from bunny_envs.games import VERSIONS, load_game
from bunny_training.algorithms import ALGORITHMS
from bunny_training.config import Config
from bunny_training.sweeps.file import read_sweep

each_task = pytest.mark.parametrize("task", SUITE, ids=lambda task: task.name)


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_result_files(page):
    assert page.read_text("utf-8") == tables.filled(page), "Run: python -m benchmarks.tables"


@each_task
def test_a_shipped_policy_beats_the_heuristic(task):
    score = duel(task.variant, "pretrained", "heuristic", deals=250, seed=1)
    assert score.win_rate.low > score.par


@pytest.mark.parametrize(
    ("name", "later_stages", "tasks"),
    [
        ("pretrained-1", [], TASKS),
        ("pretrained-2", [], [task for task in SUITE if task not in TASKS]),
        ("pretrained-3", ["pretrained-3-more"], SUITE[::2]),
    ],
)
def test_the_shipped_policies_were_made_by_the_published_sweep(name, later_stages, tasks):
    sweeps = (read_sweep(ROOT / "benchmarks" / f"{stage}.toml") for stage in (name, *later_stages))
    last = {trial.task: trial for trials in sweeps for trial in trials}
    assert sorted(last) == sorted(task.name for task in tasks)
    for trial in last.values():
        assert load_pretrained(trial.job.variant, name).training["settings"] == trial.job.settings()


def test_the_algorithm_table_has_the_intervals_of_its_seeds():
    for row in tables.results("algorithms")["rows"]:
        by_task = [(task["score"], task["seed_scores"]) for task in row["tasks"].values()]
        overall = row["score"], np.mean([seeds for _, seeds in by_task], axis=0)
        for (mean, low, high), seeds in (*by_task, overall):
            assert len(seeds) == 5
            assert mean == pytest.approx(np.mean(seeds))
            margin = stats.t.ppf(0.975, 4) * stats.sem(seeds) - 1e-6
            assert low <= max(mean - margin, 0) < min(mean + margin, 100) <= high


def test_what_the_benchmark_page_says_of_the_algorithms_is_in_its_results():
    short, long = (
        {row["algorithm"]: row for row in tables.results(part)["rows"]}
        for part in ("algorithms", "longer_runs")
    )
    ranked = sorted(short, key=lambda name: -short[name]["score"][0])
    assert ranked == ["mmd", "ppo", "sb3", "dmc", "nfsp"]
    assert short["mmd"]["score"][1] < short["ppo"]["score"][2]
    before, after = (
        np.array([rows[name]["tasks"]["dumb_bunny-2p"]["score"][0] for name in long])
        for rows in (short, long)
    )
    assert set((after - before).round()) <= {*range(7, 12)}
    assert list(before.argsort()) == list(after.argsort())


def test_every_algorithm_had_the_same_number_of_trials():
    rows = tables.results("tuning")["rows"]
    for algo, changes in PLAN["changes"].items():
        assert [row["change"] for row in rows if row["algorithm"] == algo] == [{}, *changes]
        assert len(changes) == 5


def test_what_the_benchmark_page_says_of_the_recipes_is_in_its_results():
    for row in tables.results("recipes")["rows"]:
        assert row["versus"]["win_rate"][1] > row["par"]
        assert row["score"][0] > row["first"]["score"][0]
        clear = row["win_rate"][1] > row["first"]["win_rate"][2]
        assert clear == row["task"].startswith(("dumb", "kill", "rooney"))


def test_the_training_page_lists_each_setting_with_its_default():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for model in (Config, *(each.hparams_class() for each in ALGORITHMS.values())):
        for key, field in model.model_fields.items():
            has_default = not field.is_required() and field.default is not None
            default = f"`{json.dumps(field.default)}`" if has_default else ""
            assert f"| `{key}` | {default} | {field.description} |" in page


def test_what_the_benchmark_page_says_of_the_shipped_policies_is_in_its_results():
    for row in tables.results("policies")["rows"]:
        _, low, high = row["win_rate"]
        assert low > row["par"] if row["agent"] == "pretrained-3" else high < row["par"]
    rows = tables.results("table_sizes")["rows"]
    assert len(rows) == 3 * sum(len(load_game(game).players) for game in VERSIONS)
    for duelled, ours, heuristics in zip(rows[::3], rows[1::3], rows[2::3], strict=True):
        assert duelled["win_rate"][1] > duelled["par"]
        assert ours["win_rate"][2] >= heuristics["win_rate"][0]
    (searched,) = tables.results("search_gain")["rows"]
    assert searched["gain"][1] > 0.12


def test_what_the_benchmark_page_says_of_lookahead_is_in_its_results():
    for row in tables.results("lookahead")["rows"]:
        _, low, high = row["win_rate"]
        assert high > row["par"]
        assert (low > row["par"]) == ("badass" not in row["task"])
        times = row["cpu_seconds_per_move"]
        assert max(times["batched"], times["alone"]) < times["ismcts"]
    for row in tables.results("strong_search")["rows"]:
        assert row["win_rate"][1] > row["par"]
        assert row["seconds_per_move"] < 0.11 * row["their_seconds"]


def test_the_arena_prints_what_its_page_shows():
    command, output, *_ = blocks(ROOT / "docs" / "evaluating.md")
    words = command.code.partition("--out")[0].split()[1:]
    printed = subprocess.check_output([sys.executable, "-m", "bunny_envs", *words], text=True)
    shown = output.code.partition("...")[0]
    assert "heuristic" in shown
    assert printed.split()[: len(shown.split())] == shown.split()


def test_a_changed_result_makes_each_page_stale(monkeypatch):
    def halved(part):
        text = (tables.RESULTS / f"{part}.json").read_text("utf-8")
        return json.loads(text, parse_float=lambda number: float(number) / 2)

    monkeypatch.setattr(tables, "results", halved)
    for page in tables.PAGES:
        assert page.read_text("utf-8") != tables.filled(page)
