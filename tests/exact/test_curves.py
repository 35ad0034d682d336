"""Exact exploitability in a run's curve and in a sweep's summary."""

import pytest
import tomli_w
from training_helpers import KUHN, TINY

from bunny_envs import InputError
from bunny_envs.exact import exploitability
from bunny_training import Summary, run_exploit, run_sweep, train


def test_a_run_logs_the_exploitability_of_its_policy(tmp_path):
    logged = []
    settings = TINY | {"exploitability": True, "callbacks": [lambda x: logged.append(x.figures)]}
    run = train(KUHN, out=tmp_path, quiet=True, **settings)
    first, last = (point["exploitability"] for point in run.results["curve"])
    assert first != last == run.results["exploitability"] == exploitability(KUHN, run.policy)
    assert [x["exploitability"] for x in logged if "exploitability" in x] == [first, last]


def test_a_response_has_no_curve_of_it(tmp_path):
    settings = TINY | {"exploitability": True}
    found = run_exploit(KUHN, "random", deals=2, out=tmp_path, quiet=True, **settings)
    assert '"exploitability": 0' not in (found.folder / "results.json").read_text()


def test_a_large_game_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match=r"too large to list.*set exploitability to false"):
        train("dumb_bunny", out=tmp_path / "run", exploitability=True, **TINY)
    assert not (tmp_path / "run").exists()


def test_a_sweep_has_a_column_for_it(tmp_path):
    tasks = [{"game": "kuhn_poker", "exploitability": True}, {"game": "kuhn_poker", "name": "not"}]
    file = tmp_path / "sweep.toml"
    file.write_text(tomli_w.dumps({"tasks": tasks, "seeds": [0, 1], "settings": TINY}))
    run_sweep(file, out=tmp_path / "out", games=[KUHN], workers=1, quiet=True)
    summary = Summary.load(tmp_path / "out" / "summary.json")
    exact, plain = summary.cells
    runs = sorted((tmp_path / "out" / exact.task).glob("*/seed-*"))
    mean = sum(exploitability(KUHN, run) for run in runs) / 2
    assert exact.exploitability.iqm == exact.curve[-1].exploitability.iqm == pytest.approx(mean)
    assert plain.exploitability is None
    assert f"{exact.exploitability:.3f}" in summary.table().to_markdown()
