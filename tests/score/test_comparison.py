"""Scorecards side by side. The cards here are made up, so no game is played."""

import json
import math
import re
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from checkout import ROOT
from scipy import stats

from bunny_envs import InputError
from bunny_envs.arena import Interval
from bunny_envs.score import (
    PROTOCOL,
    AlgorithmScore,
    Budget,
    OpponentScore,
    RunScore,
    Scorecard,
    ScoreComparison,
    benchmark_tasks,
    compare_scores,
    to_markdown,
)

TASKS = ["dumb_bunny-2p", "kill_the_hippies-2p"]
MINE, PPO = [[60, 70, 65, 10], [55, 50, 58, 54]], [[50, 62, 40, 45], [30, 35, 52, 33]]


def card(name, scores, tasks=TASKS, steps=1000, forfeits=0, protocol=PROTOCOL, **fields):
    """A scorecard of two-player tasks, whose scores are then the win rates in percent."""

    def run(task, seed, score):
        rate = Interval.of(score / 100, score / 100 - 0.01, score / 100 + 0.01)
        rest = {"stall_rate": 0, "seconds_per_move": 0, "first_forfeit": "game 0: a bug"}
        rest |= {"win_rate": rate, "payoff": Interval(0, 0, 0), "forfeits": forfeits}
        matches = {x.name: OpponentScore(games=x.games, **rest) for x in task.lineups()}
        about = {"agent": name, "fingerprint": f"{seed}", "pretrained": "", "search_gain": None}
        about |= {"sees_hidden_cards": False, "budget": Budget(steps=steps)} | fields
        return RunScore(opponents=matches, **about)

    chosen = zip(map(benchmark_tasks(protocol).get, tasks), scores, strict=False)
    runs = {task: [run(task, *each) for each in enumerate(own)] for task, own in chosen}
    return Scorecard.of(runs, name, seed=0, fraction=1)


def with_curves(*names, **fields):
    earlier = [card("x", np.array(MINE) / 2, steps=500)]
    rows = [AlgorithmScore.of(card(x, MINE, **fields), earlier) for x in names]
    return ScoreComparison.of(rows, PROTOCOL)


@pytest.fixture(scope="module")
def found():
    return compare_scores([card("mine", MINE), card("ppo", PPO, steps=2000)])


@pytest.fixture
def files(tmp_path):
    for each in card("mine", MINE), card("ppo", PPO), card("short", PPO[:1]):
        (tmp_path / each.name).mkdir()
        (tmp_path / each.name / "score.json").write_text(each.to_json())
    return tmp_path


def test_a_row_has_interquartile_means_by_task_and_overall(found):
    mine = found.algorithms[0]
    assert np.array([*mine.scores.values()]) == pytest.approx(np.array(MINE))
    assert [each.iqm for each in mine.by_task.values()] == pytest.approx([62.5, 54.5])
    assert mine.overall.iqm == pytest.approx(stats.trim_mean(MINE, 0.25, axis=None))
    assert mine.overall.low < mine.overall.iqm < mine.overall.high
    assert mine.mean.mean == pytest.approx(np.mean(MINE))
    assert [x.probability for x in found.pairs[0].by_task.values()] == [11 / 16, 15 / 16]
    assert found.improvement("mine", "ppo").probability == 26 / 32
    assert found.improvement("ppo", "mine").probability == 6 / 32


def test_every_form_has_the_same_figures(found):
    mine, chance = found.algorithms[0].overall, found.improvement("mine", "ppo")
    for text in found.to_markdown(), found.to_latex().replace("{[}", "["):
        assert f"{mine:.1f}" in text
        assert f"{chance:.2f}" in text
        assert "1,000 steps for mine; 2,000 steps for ppo" in text
    stored = json.loads(found.to_json())
    assert (stored["algorithms"][0]["overall"], stored["format_version"]) == (dict(mine), 1)
    assert stored["pairs"][0]["overall"] == dict(chance)
    frame = found.to_frame()
    assert list(frame.index) == ["mine", "ppo"]
    assert list(frame.loc["mine", ["overall", "overall_low", "overall_high"]]) == [
        *dict(mine).values()
    ]
    assert frame.loc["mine", TASKS[0]] == 62.5
    assert frame.loc["ppo", "beats_mine_high"] == pytest.approx(1 - chance.low)


def test_one_seed_has_no_interval():
    found = compare_scores({"mine": card("a", MINE), "rules": card("a", [[47], [56]])})
    assert found.table().rows[1] == ["rules", "47.0", "56.0", "51.5"]
    assert "[" not in "".join(found.table().rows[2])
    assert math.isnan(found.to_frame().loc["rules", "overall_low"])
    assert "4 seeds for mine; 1 seed for rules" in found.to_latex()


def test_many_tasks_go_in_bands_that_lose_no_figure():
    tasks = [name for name in benchmark_tasks(1) if name.endswith("2p")]
    scores = np.arange(10).reshape(5, 2) + 40
    found = compare_scores({"ab"[n]: card("x", scores + n, tasks, protocol=1) for n in (0, 1)})
    wide, folded = found.table(wide=True), found.table()
    assert {len(row) for row in (folded.header, *folded.rows)} == {4}
    assert [row[1:] for row in folded.rows if row[0] == "a"] == [
        wide.rows[0][1:4],
        wide.rows[0][4:],
    ]
    assert sum(folded.sizes) == len(folded.rows)


def test_every_form_tells_of_forfeits_hidden_cards_and_uncounted_training(tmp_path):
    budget = Budget(steps=1000, simulated_steps=64_000, builds_on_others=True)
    found = with_curves("mine", forfeits=1, sees_hidden_cards=True, budget=budget)
    found.save(tmp_path)
    for name in "comparison.md", "comparison.tex", "comparison.json", "curves.svg":
        text = " ".join(re.sub("<.*?>", " ", (tmp_path / name).read_text()).split())
        for words in "forfeit", "sees hidden cards", "simulate", "builds.on":
            assert re.search(words, text), name
    row = found.to_frame().loc["mine"]
    assert (row.forfeits, row.sees_hidden_cards, row.simulated_steps) == (56, True, 64_000)
    assert "1,000 steps and 64,000 simulated" in to_markdown(card("a", MINE, budget=budget))


@pytest.mark.parametrize(
    ("budget", "track"),
    [
        (Budget(steps=10_027_008), "10M"),
        (Budget(steps=11e6), "100M"),
        (Budget(steps=1e6, simulated_steps=64e6), "100M"),
        (Budget(steps=2e8), "unlimited"),
        (Budget(steps=1000, builds_on_others=True), "unlimited"),
        (None, "unlimited"),
    ],
)
def test_the_track_is_that_of_the_longest_run(budget, track):
    runs = card("a", MINE).runs_by_task() | card("a", MINE[:1], budget=budget).runs_by_task()
    mixed = Scorecard.of(runs, "a", seed=0, fraction=1)
    assert f"Track: {track}." in to_markdown(mixed)
    assert f"Track: {track}." in compare_scores([mixed]).to_markdown()


def test_the_figure_is_vector_graphics_that_fit_one_column(tmp_path):
    names = "_mine $x$ <b>", "ppo", "a-very-long-name-" * 4
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}):  # the user's own
        found = with_curves(*names)
        found.save(tmp_path)
        figure = found.to_figure()
    assert figure.get_figwidth() == 3.25
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[500, 28.375], [1000, 56.75]]
    page = ElementTree.parse(tmp_path / "curves.svg").getroot()
    assert names[0] in [each.text for each in page.findall(".//{*}text")]
    assert not page.findall(".//{*}image")
    pdf = (tmp_path / "curves.pdf").read_bytes()
    assert b"/Type3" not in pdf
    assert b"/Subtype /Image" not in pdf
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert 0 <= drawn.x0 < drawn.x1 <= 3.25


def test_another_comparison_sets_the_earlier_files_aside(found, tmp_path):
    before = {file.name: file.read_bytes() for file in found.save(tmp_path)}
    found.save(tmp_path)
    assert len(list(tmp_path.glob("c*"))) == len(before) == 3
    compare_scores([card("mine", MINE)]).save(tmp_path)
    for name, content in before.items():
        assert (tmp_path / name.replace(".", "-earlier-1.")).read_bytes() == content


def test_the_command_compares_folders_and_files(bunny, files):
    words = files / "mine", f"PPO, tuned={files / 'ppo' / 'score.json'}", "--out", files / "out"
    done = bunny("score", *words)
    assert "P(mine > PPO" in done.out
    assert "comparison.json, comparison.md and comparison.tex" in done.err
    printed = bunny("score", *words, "--json").out
    assert printed == (files / "out" / "comparison.json").read_text()
    shared = bunny("score", files / "mine", files / "short", "--task", TASKS[0], "--json").out
    assert json.loads(shared)["algorithms"][0]["overall"]["iqm"] == 62.5


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["mine", "mine"], "Two scorecards are called 'mine'"),
        (["mine", "short"], "lacks kill_the_hippies-2p. With --task, choose from dumb_bunny-2p"),
        (["mine", "heuristic"], "no mixture"),
        (["mine", "missing.json"], "Cannot read missing.json"),
        (["mine", "ppo", "--fraction", "0.5"], "--fraction is not for scorecards"),
        (["mine", "ppo", "--out", "mine"], "in use, and not by a comparison"),
        (["heuristic", "--network", "a:b"], "MODULE:NAME@RUN"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(words, cause, bunny, files, monkeypatch):
    monkeypatch.chdir(files)
    before = set(files.rglob("*"))
    done = bunny("score", "--out", "out", *words)
    assert done.status == 2
    assert cause in done.err
    assert set(files.rglob("*")) == before


def test_scorecards_of_earlier_releases_compare_unless_their_seeds_are_one_agent():
    old = ROOT / "tests" / "samples" / "score-v1"
    assert compare_scores([old, card("mine", MINE[:1], protocol=1)]).protocol == 1
    with pytest.raises(InputError, match="protocol 1, and mine under protocol 2"):
        compare_scores([old, card("mine", MINE[:1])])
    copies = card("old", MINE, fingerprint="same", sees_hidden_cards=None)
    assert "not of training" in to_markdown(copies)
    with pytest.raises(InputError, match="one agent as several seeds"):
        compare_scores([copies])
