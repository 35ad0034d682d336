"""What the docs publish agrees with the result files, the shipped policies and the code."""

import json
import shutil
import subprocess
import sys

import pytest
from checkout import ROOT
from pages import blocks

from benchmarks import tables
from bunny_envs.agents.pretrained import SETS, load_pretrained
from bunny_envs.arena import duel
from bunny_envs.score import benchmark_tasks
from bunny_training.algorithms import ALGORITHMS
from bunny_training.config import Config
from bunny_training.runs.upgrade import upgraded_settings
from bunny_training.sweeps.file import read_sweep

EVERY_TASK = {task.id: task for task in (*benchmark_tasks(1).values(), *benchmark_tasks().values())}


@pytest.mark.parametrize("page", tables.PAGES, ids=lambda page: page.name)
def test_the_tables_are_those_of_the_result_files(page):
    assert page.read_text("utf-8") == tables.filled(page), "Run: python -m benchmarks.tables"


@pytest.mark.parametrize("task", EVERY_TASK.values(), ids=EVERY_TASK.keys())
def test_a_shipped_policy_beats_the_heuristic(task):
    score = duel(task.variant, "pretrained", "heuristic", deals=250, seed=1)
    assert score.win_rate.low > score.par


@pytest.mark.parametrize("name", SETS)
def test_the_shipped_policies_were_made_by_the_published_sweep(name, monkeypatch):
    monkeypatch.chdir(ROOT)  # a sweep names its sparring partners from there
    stages = sorted((ROOT / "benchmarks").glob(f"{name}*.toml"), key=lambda file: file.stem)
    last = {trial.task: trial for stage in stages for trial in read_sweep(stage)}
    assert last
    for trial in last.values():
        variant = trial.job.variant
        stored = upgraded_settings(
            load_pretrained(variant, name).training["settings"], variant.game
        )
        unused = dict.fromkeys(["version", "milestones", "processes"])  # no sweep file sets them
        assert {"network_settings": {}} | stored | unused == trial.job.settings() | unused


def test_the_training_page_lists_each_setting_with_its_default():
    page = (ROOT / "docs" / "training.md").read_text("utf-8")
    for model in (Config, *(each.hparams_class() for each in ALGORITHMS.values())):
        for key, field in model.model_fields.items():
            has_default = not field.is_required() and field.default is not None
            default = f"`{json.dumps(field.default)}`" if has_default else ""
            assert f"| `{key}` | {default} | {field.description} |" in page


def test_the_arena_prints_what_its_page_shows():
    command, output, *_ = blocks(ROOT / "docs" / "evaluating.md")
    words = command.code.partition("--out")[0].split()[1:]
    printed = subprocess.check_output([sys.executable, "-m", "bunny_envs", *words], text=True)
    shown = output.code.partition("...")[0]
    assert "heuristic" in shown
    assert " ".join(shown.split()) in " ".join(printed.split())


def test_a_changed_result_makes_each_page_stale(monkeypatch, tmp_path):
    def halved(part):
        text = (published / f"{part}.json").read_text("utf-8")
        return json.loads(text, parse_float=lambda number: float(number) / 2)

    published = tables.RESULTS
    (tmp_path / "scores").mkdir()
    shutil.copy(published / "scores" / "pretrained.json", tmp_path / "scores")  # and no other
    monkeypatch.setattr(tables, "RESULTS", tmp_path)
    monkeypatch.setattr(tables, "results", halved)
    for page in tables.PAGES:
        assert page.read_text("utf-8") != tables.filled(page)
