"""Everything follows the teams and the range of payoffs that a game declares."""

import json
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from team_games import UNIT_WHIST, WHIST, WIN_WHIST, counting_policy, declaring, seat_share_payoff
from training_helpers import ctrl_c_after, tiny, tiny_trainer

import bunny_envs
from bunny_envs import InputError
from bunny_envs.agents import LookaheadAgent, make_agent
from bunny_envs.agents.policies.tensors import policy_on
from bunny_envs.agents.search.device_playouts import DevicePlayouts
from bunny_envs.agents.search.playouts import Playouts
from bunny_envs.arena import duel, read_game, run_arena, search_gain
from bunny_envs.arena.matches.entrants import enter
from bunny_envs.arena.matches.plan import draw_up
from bunny_envs.arena.matches.referee import play_block
from bunny_envs.arena.stats.luck import LuckMeter
from bunny_envs.conformance import Fault, playtest, soak
from bunny_envs.games import make_variant
from bunny_envs.play.text import introduction
from bunny_envs.runtime.state.payoffs import all_rules, first_fault
from bunny_envs.runtime.state.states import dealt
from bunny_training import ActorOutput, sample
from bunny_training.algorithms import ALGORITHMS

THREE_TEAMS = make_variant(
    declaring("kill_the_hippies", teams=[(0, 3), (1, 4), (2, 5)]), num_players=6
)


def broken(observations, masks):
    raise KeyError("weights")


@pytest.mark.parametrize(
    "teams",
    [
        [(0, 2), (1, 2)],
        [(0,), (1, 2, 3)],
        [(0, 1, 2, 3)],
        [(0, 2), (1, 4)],
        [0, 1, 0, 1],
        ["02", "13"],
        [(0.0, 2.0), (1.0, 3.0)],
        [],
    ],
)
def test_teams_that_do_not_divide_the_seats_evenly_are_refused(teams):
    with pytest.raises(InputError, match="two or more teams of one size"):
        make_variant(declaring(WHIST.game, teams=teams))


@pytest.mark.parametrize(
    "ends", [(0, 26), (4, -4), (-4,), 4, (-np.inf, 4), (np.nan, 4), ("-4", "4"), (-1e-9, 1e-9)]
)
def test_a_range_that_does_not_lie_around_zero_is_refused(ends):
    with pytest.raises(InputError, match="payoff_range of two numbers"):
        make_variant(declaring(WHIST.game, payoff_range=ends))


def test_par_is_that_of_a_team():
    lopsided = make_variant(declaring(WHIST.game, payoff_range=(-2, 6)))
    pars = [variant.par for variant in (WHIST, WIN_WHIST, THREE_TEAMS, lopsided)]
    assert pars == pytest.approx([1 / 2, 1 / 2, 1 / 3, 1 / 4], abs=1e-5)
    assert WHIST.win_share([-4, -2, 4]).tolist() == [0, 0.25, 1]


@pytest.mark.parametrize(
    ("variant", "loss", "gain"), [(WHIST, -4, 4), (WIN_WHIST, -1, 1), (THREE_TEAMS, -1, 0.5)]
)
def test_a_forfeit_costs_the_whole_team_the_worst_payoff(variant, loss, gain):
    states = dealt(variant, range(8))
    offenders = np.take(variant.team_of, states.movers)
    states.forfeit()
    expected = np.where(offenders[:, None] == variant.team_of, loss, gain)
    assert states.payoffs().tolist() == expected.tolist()


@given(st.data(), st.integers(2, 7))
def test_partners_sit_together_and_every_agent_has_each_seat_equally_often(data, teams):
    seats = data.draw(st.permutations(range(2 * teams)))
    game = declaring("dumb_bunny", teams=[seats[at : at + 2] for at in range(0, 2 * teams, 2)])
    variant = make_variant(game, num_players=2 * teams)
    held = ["a", "b", *data.draw(st.permutations("abcdefg"))[: teams - 2]]
    table = data.draw(st.permutations(held * 2))
    plan = draw_up(enter(dict.fromkeys(held, "random"), variant), [table], deals=1, seed=0)
    seatings = np.array(plan.side_names(0))[plan.seatings(*plan.blocks())]
    for one, other in variant.teams:
        assert seatings[:, one].tolist() == seatings[:, other].tolist()
        assert Counter(seatings[:, one].tolist() * teams) == Counter(held * len(seatings))


def test_a_table_that_splits_a_team_is_refused():
    with pytest.raises(InputError, match="splits a team"):
        run_arena(WHIST, {"a": "heuristic", "b": "random"}, tables=[list("abbb")])


@pytest.mark.parametrize("variant", [WHIST, WIN_WHIST], ids=["points", "wins"])
def test_an_arenas_figures_are_those_of_each_teams_games(variant, tmp_path):
    results = run_arena(variant, ["heuristic", "random"], deals=30, out=tmp_path)
    games = [read_game(tmp_path, index, variant.game) for index in range(results.plan.games)]
    assert Counter(game.agents for game in games) == {
        ("heuristic", "random") * 2: 30,
        ("random", "heuristic") * 2: 30,
    }
    paid = np.array([game.payoffs[game.agents.index("heuristic")] for game in games])
    score = results.score("heuristic", "random")
    rate = np.mean(paid > 0) if variant is WIN_WHIST else (paid.mean() + 4) / 8
    assert (score.payoff.mean, score.win_rate.mean) == pytest.approx((paid.mean(), rate))
    assert (score.seats, score.par) == (2, 0.5)
    alone = duel(variant, "heuristic", "random", deals=30)
    assert (alone.payoff, alone.win_rate) == (score.payoff, score.win_rate)


@pytest.mark.parametrize(
    ("variant", "payoffs", "rates"),
    [(WHIST, [-4, 4], [0, 1]), (WIN_WHIST, [-1, 1], [0, 1]), (THREE_TEAMS, [-1, 0.5], [0, 0.5])],
)
def test_the_other_teams_share_the_win_of_a_forfeited_game(variant, payoffs, rates):
    scores = run_arena(variant, [broken, "random"], deals=2).scores
    assert [score.payoff.mean for score in scores] == payoffs
    assert [score.win_rate.mean for score in scores] == rates


def test_an_arenas_folder_goes_on_only_with_the_same_teams(tmp_path):
    agents, split = ["heuristic", "random"], declaring(WHIST.game, teams=None)
    run_arena(WHIST, agents, deals=2, out=tmp_path)
    assert run_arena(WHIST, agents, deals=4, out=tmp_path).plan.games == 8
    with pytest.raises(InputError, match="teams"):
        run_arena(split, agents, deals=4, out=tmp_path)
    with pytest.raises(InputError, match="other teams"):
        read_game(tmp_path, 0, split)


def test_a_plan_without_teams_is_stored_without_them(tmp_path):
    run_arena("dumb_bunny", ["heuristic", "random"], deals=1, out=tmp_path)
    assert "partnerships" not in json.loads((tmp_path / "plan.json").read_text())["plan"]


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (declaring(WHIST.game, payoff_range=None), r"range, from -1 to 1.*`payoff_range`"),
        (declaring(WHIST.game, teams=[(0, 1), (2, 3)]), r"between partners.*\(0, 1\), \(2, 3\)"),
        (replace(WIN_WHIST.game, payoff=seat_share_payoff), "`share_payoff` counts seats"),
    ],
)
def test_payoffs_that_would_give_a_wrong_rate_are_explained_by_the_check_and_the_arena(
    game, reason
):
    with pytest.raises(Fault, match=reason):
        soak(make_variant(game), 20)
    with pytest.raises(InputError, match=reason):
        duel(game, "heuristic", "random", deals=20)


@pytest.mark.parametrize("variant", [WHIST, WIN_WHIST], ids=["points", "wins"])
def test_the_check_names_the_teams_that_a_game_did_not_declare(variant):
    assert soak(variant, 100).games == 100
    with pytest.raises(Fault, match=r"Declare teams=\[\(0, 2\), \(1, 3\)\]"):
        soak(make_variant(declaring(variant.game, teams=None)), 100)


@pytest.mark.parametrize(
    ("game", "payoffs", "stalled", "problem"),
    [
        (WHIST.game, [3, 1, 3, 1], False, "do not sum to 0"),
        (WHIST.game, [0, 0, 0, 0], True, "follow a stall, but are no loss"),
        (WHIST.game, [np.nan] * 4, False, "are outside the game's range"),
        ("dumb_bunny", [-0.5, 1 / 6, 1 / 6, 1 / 6], False, "are not all -1 or 0.333333"),
        ("dumb_bunny", [1 / 3] * 4, True, "follow a stall, but are no loss"),
        (WHIST.game, [-4] * 4, True, None),
        (WIN_WHIST.game, [0] * 4, False, None),
    ],
)
def test_each_rule_of_payoffs_has_its_own_reason(game, payoffs, stalled, problem):
    paid, variant = np.float32([payoffs]), make_variant(game, num_players=4)
    fault = first_fault(all_rules(variant, paid, np.array([stalled])), paid)
    assert problem in fault.problem if problem else fault is None


def test_the_playtest_seats_the_heuristic_as_a_team():
    rate = duel(WHIST, "heuristic", "random", deals=4000).win_rate
    assert playtest(WHIST, 8000).against_random == pytest.approx(rate.mean, abs=0.008)


@pytest.mark.parametrize("search", ["ismcts", "lookahead", "policy"])
def test_agents_choose_alike_at_any_stakes_and_expect_payoffs_in_points(search):
    def opinions(variant):
        agent = make_agent(
            "ismcts:60" if search == "ismcts" else counting_policy(variant), variant, 0
        )
        agent = LookaheadAgent(agent, 0, worlds=8) if search == "lookahead" else agent
        states = dealt(variant, range(12))
        for _ in range(3):
            states.play(states.masks().argmax(axis=1))
        return agent.explain_batch(states)

    (weights, values), (unit_weights, unit_values) = opinions(WHIST), opinions(UNIT_WHIST)
    assert weights.tolist() == unit_weights.tolist()
    assert values.tolist() == (4 * unit_values).tolist()
    assert values.any()


def test_rollouts_on_a_device_stop_at_a_partner_as_on_the_cpu(gpu):
    policy, states = counting_policy(WHIST), dealt(WHIST, range(16))
    player = make_agent(policy, WHIST, 0)
    for _ in range(2):
        states.play(player.act_batch(states))
    asked = states, states.all_rows, player.act_batch(states), np.array([0, 99])
    there = DevicePlayouts(policy_on(player, torch.device("cuda"))).values(*asked)
    assert there == pytest.approx(Playouts(policy).values(*asked), abs=1e-5)


def test_a_teams_luck_averages_zero_though_the_opponent_plays_unlike_its_partner():
    entrants = enter(["ismcts:30", counting_policy(WHIST)], WHIST)
    plan = draw_up(entrants, deals=400, seed=0, block=400)
    (block,) = plan.blocks()
    played = play_block(plan, entrants, block)
    luck = LuckMeter(entrants[1].seated(0), WHIST, plan).measure(block, played)
    by_deal = luck.reshape(400, -1).mean(axis=1)
    assert abs(by_deal.mean()) < 3 * by_deal.std() / 400**0.5
    paid = played.payoffs[np.arange(800), plan.seatings(block).argmin(axis=1)]
    assert np.var(paid - luck) < np.var(paid)


def test_a_searchs_gain_is_a_teams_and_is_in_points():
    points, unit = (
        search_gain(variant, counting_policy(variant), worlds=16, deals=60)
        for variant in (WHIST, UNIT_WHIST)
    )
    assert (points.score.seats, points.own_payoff.mean) == (2, 0)
    assert points.gain.low > 0
    assert points.gain == pytest.approx(np.multiply(unit.gain, 4), abs=1e-4)
    assert points.score.win_rate.mean == pytest.approx((points.score.payoff.mean + 4) / 8)


@pytest.mark.parametrize(
    "algo", [x if x == "ppo" else pytest.param(x, marks=pytest.mark.slow) for x in ALGORITHMS]
)
def test_training_learns_the_same_at_any_stakes(algo, tmp_path):
    points, unit = (
        tiny(tmp_path / name, variant.game, algo=algo, processes=1)
        for name, variant in {"points": WHIST, "unit": UNIT_WHIST}.items()
    )
    for name, weights in points.policy.arrays().items():
        assert np.array_equal(weights, unit.policy.arrays()[name])
    score, unit_score = (run.results["scores"]["heuristic"] for run in (points, unit))
    assert score["payoff"] == pytest.approx(np.multiply(unit_score["payoff"], 4))
    assert (score["par"], score["games"]) == (0.5, 2 * 20)


def test_in_a_league_game_the_learner_holds_one_whole_team():
    league = {"league": 1, "snapshots": 0, "opponents": ["random"]}
    collector = tiny_trainer(WHIST.game, horizon=40, ppo=league).collector
    states, seats_of = collector.envs.states, defaultdict(set)

    def act(turn):
        for row in turn.games.tolist():
            seats_of[row, int(states.slots["episode"][row])].add(int(states.movers[row]))
        return ActorOutput(*sample(torch.zeros(turn.masks.shape), turn.masks, turn.seed), 0.0)

    collector.collect(act, 0, np.random.default_rng(0), gamma=1, gae_lambda=1)
    assert {tuple(sorted(x)) for x in seats_of.values() if len(x) > 1} == set(WHIST.teams)


def test_a_run_goes_on_only_with_the_same_range(tmp_path):
    with ctrl_c_after(2):
        tiny(tmp_path, WHIST.game, processes=1)
    with pytest.raises(InputError, match="teams and range"):
        tiny(tmp_path, declaring(WHIST.game, payoff_range=(-8, 8)), processes=1, resume=True)
    assert tiny(tmp_path, WHIST.game, processes=1, resume=True).results


def test_openspiel_gets_the_range():
    from bunny_envs.bridges import openspiel

    game = openspiel.load(WHIST)
    assert (game.min_utility(), game.max_utility()) == (-4, 4)


def test_people_and_language_models_are_told_of_their_partner():
    assert "You win or lose together with player_3" in introduction(WHIST, 1)
    env = bunny_envs.make(WIN_WHIST)
    env.reset(seed=0)
    while not env.terminations["player_0"]:
        env.step(env.states.legal()[0])
    winner = int(env.rewards["player_1"] > 0)
    assert env.states.frame(winner).headline == f"You and player_{winner + 2} win"
