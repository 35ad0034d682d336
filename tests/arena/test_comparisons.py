"""Paired tests, the verdict, cycles, the Nash average, and tables for papers."""

import dataclasses
import sys

import numpy as np
import pytest
from arena_helpers import KUHN
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from bunny_envs import InputError
from bunny_envs.arena import Comparison, Interval, html_report, print_results, run_arena
from bunny_envs.arena.reports.verdict import verdict
from bunny_envs.arena.stats.bootstrap import Bootstrap
from bunny_envs.arena.stats.metagame import find_cycles, max_entropy_nash, nash_average
from bunny_envs.errors import MissingExtraError


@pytest.fixture(scope="module")
def results():
    return run_arena("dumb_bunny", {"a": "random", "b": "heuristic", "c": "random"}, deals=100)


def beats(winner, loser, by=0.2):
    return Comparison(winner, loser, Interval(by, by - 0.1, by + 0.1), 0.01, 1, 100)


@pytest.mark.slow
def test_equal_agents_are_called_different_about_5_percent_of_the_time():
    agents = {"a": "random", "b": "random"}
    tests = [run_arena(KUHN, agents, deals=100, seed=s).compare("a", "b") for s in range(400)]
    assert 0.03 <= np.mean([test.p_value < 0.05 for test in tests]) <= 0.07
    for test in tests:
        if abs(test.p_value - 0.05) > 0.001:
            assert (test.p_value < 0.05) == (test.is_clear_win or test.swapped().is_clear_win)


@pytest.mark.parametrize("lead", [0.0, 0.03, 0.06])
def test_a_p_value_agrees_with_a_paired_t_test(lead):
    leads = np.random.default_rng(2).uniform(-0.9, 0.9, 1000) + lead
    expected = stats.ttest_1samp(leads, 0).pvalue
    assert Bootstrap(1000, 0).p_value(leads, (-1, 1)) == pytest.approx(expected, 0.15, 0.003)


def test_a_comparison_reads_from_either_side(results):
    ahead, behind = results.compare("b", "a"), results.compare("a", "b")
    assert (ahead.agent, ahead.other, ahead.p_value) == ("b", "a", behind.p_value)
    assert (ahead.difference.low, ahead.p_value) == (-behind.difference.high, 0.0005)
    gap = results.score("b", "a").win_rate.mean - results.score("a", "b").win_rate.mean
    assert ahead.difference.mean == pytest.approx(gap)
    for other, message in ("a", "under two names"), ("d", "Unknown agent"):
        with pytest.raises(InputError, match=message):
            results.compare("a", other)


def test_both_reports_open_with_the_verdict_and_explain_its_brackets(results, capsys):
    print_results(results)
    page = html_report(results).partition("</h1>")[2].partition(">")[2]
    for text in " ".join(capsys.readouterr().out.split()), page:
        assert text.startswith("b is best: it beats every other agent")
        assert text.count("[", 0, text.index("Brackets hold 95% confidence intervals")) == 1
        assert all(words in text for words in ("Nash average", "No cycle", "Agents by seat"))
    assert [(a.nash_weight, a.nash_average < 0) for a in results.agents] == [
        (0, True),
        (1, False),
        (0, True),
    ]


@pytest.mark.parametrize(
    ("comparisons", "sentence"),
    [
        ([beats("a", "b"), beats("a", "c"), beats("b", "c")], "a is best"),
        ([beats("b", "a", 0.05), beats("b", "c"), beats("a", "c")], "No agent is clearly best: b"),
        ([beats("a", "b"), beats("b", "c"), beats("c", "a")], "No agent is clearly best"),
        ([beats("b", "a"), beats("a", "c")], "b beat all that it met, but did not meet all"),
    ],
)
def test_an_agent_is_best_only_if_it_clearly_beats_all(comparisons, sentence, results):
    assert sentence in verdict(dataclasses.replace(results, comparisons=comparisons))


def test_a_cycle_is_a_circle_of_clear_wins_of_any_length(results):
    ring = [beats("a", "b"), beats("b", "c"), beats("c", "d"), beats("a", "e")]
    assert find_cycles("abcde", [*ring, beats("a", "d", -0.2)]) == (("a", "b", "c", "d"),)
    assert find_cycles("abcde", [*ring, beats("d", "a", 0.05)]) == ()
    page = html_report(dataclasses.replace(results, cycles=(("a", "c", "b"),)))
    assert "Cycle: a beats c beats b beats a." in page


def test_a_copy_of_an_agent_shares_its_nash_weight_and_changes_no_average():
    rock_paper_scissors = [beats("r", "s"), beats("s", "p"), beats("p", "r")]
    weak = [beats(name, "w", 0.3) for name in "rps"]
    copy = [beats("R", "s"), beats("p", "R"), beats("R", "w", 0.3), beats("r", "R", 0)]
    weights, averages = zip(*nash_average("rRpsw", rock_paper_scissors + weak + copy), strict=True)
    assert weights == pytest.approx([1 / 6, 1 / 6, 1 / 3, 1 / 3, 0], abs=1e-5)
    assert averages == pytest.approx([0, 0, 0, 0, -0.3], abs=1e-5)
    assert nash_average("rpsw", rock_paper_scissors) is None


def test_the_mixture_is_only_as_even_as_an_outsider_allows():
    # The first two tie. The third leads any mixture with more than a quarter of the first.
    leads = np.array([[0, 0, -3], [0, 0, 1], [3, -1, 0]])
    assert max_entropy_nash(leads) == pytest.approx([0.25, 0.75, 0], abs=1e-5)


@settings(max_examples=60, deadline=None)
@given(st.integers(2, 8).flatmap(lambda n: arrays(int, (n, n), elements=st.integers(-2, 2))))
def test_no_agent_leads_the_nash_mixture_and_order_does_not_matter(square):
    leads = square - square.T
    weights = max_entropy_nash(leads)
    assert (weights.sum(), (leads @ weights).max()) == pytest.approx((1, 0), abs=1e-6)
    assert max_entropy_nash(leads[::-1, ::-1])[::-1] == pytest.approx(weights, abs=1e-4)


def test_a_frame_has_a_row_for_each_score(results, monkeypatch):
    frame = results.to_frame()
    assert frame["table"].tolist() == ["a,b", "a,b", "a,c", "a,c", "b,c", "b,c"]
    rates = frame[["win_rate", "win_rate_low", "win_rate_high"]].to_numpy().tolist()
    assert rates == [list(score.win_rate) for score in results.scores]
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(MissingExtraError, match="'pandas' extra"):
        results.to_frame()


@pytest.mark.parametrize("table", ["matches", "comparisons", "agents", "seats"])
def test_names_stay_text_in_latex(table):
    found = run_arena(KUHN, {r"\input{x}&_%$#": "random", "[1]^~<": "random"}, deals=2)
    text = found.to_latex(table)
    assert r"\textbackslash{}input\{x\}\&\_\%\$\#" in text
    assert r"{[}1]\textasciicircum{}\textasciitilde{}\textless{}" in text
    _, begin, *lines = text.splitlines()
    assert "%" not in "".join(lines).replace(r"\%", "")
    rows = lines[: lines.index(r"\bottomrule")]
    columns = {line.count(" & ") + 1 for line in rows if line.endswith(r"\\")}
    assert columns == {len(begin.removeprefix(r"\begin{tabular}").strip("{}"))}
