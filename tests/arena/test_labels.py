"""A figure means what its label says."""

import json
from dataclasses import replace

import pytest
from arena_helpers import KUHN

import bunny_envs
from bunny_envs import InputError
from bunny_envs.arena import duel, html_report, read_game, run_arena
from bunny_envs.exploit import exploit
from bunny_envs.games import load_game, make_variant


def broken(observations, masks):
    raise KeyError("weights")


def test_a_payoff_in_chips_is_never_called_a_win_rate(bunny, tmp_path):
    shown = bunny("arena", KUHN, "heuristic", "random", "random", "--deals", 5, "--out", tmp_path)
    for text in shown.out, (tmp_path / "report.html").read_text("utf-8"):
        assert "Scaled payoff" in text
        assert "win rate" not in text.lower()
    assert json.loads((tmp_path / "results.json").read_text())["win_rate_means"] == "scaled payoff"
    assert "Scaled payoff by seat" in bunny("check", KUHN, "--playtest", 20).out


def test_the_five_games_have_win_rates():
    assert {make_variant(game).rate_name for game in bunny_envs.GAMES} == {"win rate"}
    results = run_arena("dumb_bunny", ["heuristic", "random"], deals=2)
    assert "Win rate" in html_report(results)
    assert "win_rate_means" not in results.to_json()


def test_any_gain_of_chips_is_a_success_but_a_shared_win_is_not():
    payoffs = [-1, -0.5, 0, 0.5, 1]
    assert make_variant(KUHN).won(payoffs).tolist() == [False, False, False, True, True]
    assert make_variant("badass_bunnies").won(payoffs).tolist() == [False] * 4 + [True]


@pytest.mark.parametrize(("game", "share"), [("badass_bunnies", 1 / 3), ("dumb_bunny", 1)])
def test_the_other_seats_share_the_win_of_a_forfeited_game(game, share):
    results = run_arena(game, [broken, "random"], num_players=4, deals=3)
    assert [score.win_rate.mean for score in results.scores] == pytest.approx([0, share], abs=1e-5)


@pytest.mark.parametrize("agents", [(broken, "random"), ("random", broken)])
def test_a_duel_warns_when_either_side_forfeits(agents):
    with pytest.warns(RuntimeWarning, match=r"broken forfeited \d of 6 games.*KeyError: 'weights'"):
        duel(KUHN, *agents, deals=3)


@pytest.mark.filterwarnings("error")
def test_a_duel_takes_the_options_of_an_arena():
    settings = {"num_players": 3, "max_turns": 40, "deals": 5}
    score = duel("dumb_bunny", "heuristic", "random", **settings)
    arena = run_arena("dumb_bunny", ["heuristic", "random"], **settings).scores[0]
    assert (score.games, score.payoff, score.stalls) == (15, arena.payoff, arena.stalls)


@pytest.mark.parametrize("game", ["badass_bunnies", "dumb_bunny"])
def test_an_agent_gains_nothing_in_its_other_seats_by_its_own_forfeit(game, tmp_path):
    results = run_arena(game, ["random", broken], num_players=4, deals=3, out=tmp_path)
    lone, three = results.scores
    assert (lone.win_rate.mean, three.win_rate.mean, three.payoff.mean) == (1, 0, -1)
    assert read_game(tmp_path, 0).payoffs.count(-1) == 3
    for table in "matches", "comparisons", "agents", "seats":
        assert "broken forfeited 12 of 12 games" in results.to_latex(table)


def test_scaled_payoffs_cover_the_whole_range_at_any_table():
    variant = make_variant(
        replace(load_game("badass_bunnies"), payoffs_are_wins=False), num_players=4
    )
    assert (variant.win_share([-1, -0.5, 1]).tolist(), variant.par) == ([0, 0.25, 1], 0.5)


def test_payoffs_that_are_no_shares_of_a_win_are_refused_and_not_clipped():
    mislabelled = replace(load_game("dumb_bunny"), one_loser=False)
    with pytest.raises(InputError, match=r"outside the game's range, from -0\.3+ to 1"):
        duel(mislabelled, "heuristic", "heuristic", num_players=4, deals=2)


def test_a_duel_says_what_its_opponent_saw_and_forfeited():
    class Oracle(bunny_envs.Agent):
        sees_hidden_cards = True

        def choose(self, states, rows):
            raise RuntimeError("a bug")

    with pytest.warns(RuntimeWarning, match="Oracle forfeited"):
        score = duel(KUHN, "random", Oracle(make_variant(KUHN)), deals=3)
    assert (score.forfeits, score.opponent_forfeits) == (0, 6)
    assert (score.sees_hidden_cards, score.opponent_sees_hidden_cards) == (False, True)


def test_reports_say_when_a_game_has_no_resampling():
    class Mine(bunny_envs.Agent):
        def choose(self, states, rows):
            return states.masks(rows).argmax(axis=1)

    variant = make_variant(replace(load_game(KUHN), forget=None, redraw=None))
    results = run_arena(variant, [Mine(variant), "random"], deals=2)
    for report in results.to_latex(), html_report(results):
        assert "Mine sees hidden cards" in report
        assert "has no resampling" in report
    assert "resampling" not in run_arena(variant, ["heuristic", "random"], deals=2).to_latex()


def test_agents_that_no_games_connect_have_no_ratings():
    agents = {"a": "heuristic", "b": "random", "c": "heuristic", "d": "random"}
    apart = run_arena(KUHN, agents, tables=[("a", "b"), ("c", "d")], deals=2)
    assert [agent.rating for agent in apart.agents] == [None] * 4
    assert "There are no ratings" in html_report(apart)
    linked = run_arena(KUHN, agents, tables=[("a", "b"), ("b", "c"), ("c", "d")], deals=2)
    assert all(agent.rating for agent in linked.agents)


def test_an_exploitation_tells_of_the_agents_forfeits_and_hidden_cards():
    fair = exploit("dumb_bunny", "pretrained-1", worlds=2, deals=2, method="search")
    assert "hidden" not in fair.table().note
    score = replace(fair.search.score, opponent_forfeits=3, opponent_sees_hidden_cards=True)
    found = replace(fair, search=replace(fair.search, score=score))
    for report in found.table().to_markdown(), found.table().to_latex():
        assert "pretrained-1 forfeited 3 games" in report
        assert "pretrained-1 sees hidden cards" in report
    assert json.loads(found.to_json())["search"]["score"]["opponent_forfeits"] == 3
