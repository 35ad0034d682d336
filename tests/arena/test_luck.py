"""The control variate narrows intervals and biases nothing, and search's gain is a true bound."""

import json
import subprocess
import sys

import numpy as np
import pytest

from bunny_envs import InputError, States
from bunny_envs.agents.policies.policy import Layer, Policy
from bunny_envs.arena import duel, search_gain
from bunny_envs.arena.matches.entrants import enter
from bunny_envs.arena.matches.plan import draw_up
from bunny_envs.arena.matches.referee import play_block
from bunny_envs.arena.stats import luck
from bunny_envs.games import GAMES, make_variant

KUHN = make_variant("examples.kuhn_poker:GAME")


def kuhn_policy(bets=(0.0, 0.0, 0.0), values=(-0.6, 0.1, 0.9)):
    """Its logit for a bet, and its value, depend on its card alone."""
    weight = np.zeros((3, KUHN.observation_size), np.float32)
    weight[1, 2:5], weight[2, 2:5] = bets, values
    return Policy(KUHN, [Layer(weight, np.zeros(3, np.float32))])


def exact_payoff(policy, choose):
    """In Kuhn poker, of a player who never draws lots, against `policy`, over seats and deals."""
    states = States(KUHN, 100)
    states.start(states.all_rows)
    cards = np.stack([states.observe(seats=seat)[:, 2:5].argmax(axis=1) for seat in (0, 1)], 1)

    def value(game, seat):
        if game.over[0]:
            return game.payoffs()[0, seat]
        odds = policy.probabilities(game.observe(), game.masks())[0]
        odds = np.eye(2)[choose(game)[0]] if game.movers[0] == seat else odds
        children = [game.take(), game.take()]
        for action, child in enumerate(children):
            child.play([action])
        return sum(p * value(child, seat) for p, child in zip(odds, children, strict=True) if p)

    deals = np.unique(cards, axis=0, return_index=True)[1]
    return np.mean([value(states.take([row]), seat) for row in deals for seat in (0, 1)])


def always_bets(observations, masks):
    return np.ones(len(masks), int)


def test_its_intervals_cover_the_exact_payoff_and_it_has_no_bias(monkeypatch):
    monkeypatch.setattr(luck, "_FUTURES", 4)
    policy = kuhn_policy(bets=(-1, 0, 1))
    exact = exact_payoff(policy, lambda game: [1])
    found = np.array(
        [
            duel(KUHN, always_bets, policy, deals=200, seed=seed, control_variate=True).payoff
            for seed in range(100)
        ]
    )
    assert np.mean((found[:, 1] <= exact) & (exact <= found[:, 2])) >= 0.9
    assert np.mean(found[:, 2] - found[:, 1]) == pytest.approx(3.92 * found[:, 0].std(), rel=0.25)
    assert abs(found[:, 0].mean() - exact) < 2.5 * found[:, 0].std() / 100**0.5
    assert found[0, 0] != duel(KUHN, always_bets, policy, deals=200).payoff.mean


@pytest.mark.parametrize("game", GAMES)
def test_luck_averages_zero_in_every_game(game, monkeypatch):
    monkeypatch.setattr(luck, "_FUTURES", 1)
    variant = make_variant(f"{game}-v0", max_turns=12)
    entrants = enter(["heuristic", "pretrained-1"], variant)
    plan = draw_up(entrants, deals=200, seed=0)
    (block,) = plan.blocks()
    meter = luck.LuckMeter(entrants[1].seated(0), variant, plan)
    found = meter.measure(block, play_block(plan, entrants, block)).reshape(200, -1).mean(axis=1)
    assert abs(found.mean()) < 3 * found.std() / 200**0.5


def test_it_narrows_the_interval_in_kill_the_hippies(monkeypatch):
    monkeypatch.setattr(luck, "_FUTURES", 8)
    plain, steadied = (
        duel("kill_the_hippies", "heuristic", "pretrained-1", deals=150, control_variate=flag)
        for flag in (False, True)
    )
    widths = [score.win_rate.high - score.win_rate.low for score in (plain, steadied)]
    assert widths[1] < 0.9 * widths[0]
    assert steadied.win_rate.mean == pytest.approx((steadied.payoff.mean + 1) / 2, abs=1e-6)


def test_a_groups_weight_never_depends_on_its_own_half():
    rng = np.random.default_rng(0)
    found = rng.normal(size=200)
    payoffs = 0.7 * found + 0.1 * rng.normal(size=200)
    before = luck.weighted_luck(payoffs, found)
    payoffs[::2] = 0
    assert before == pytest.approx(0.7 * found, rel=0.05)
    assert np.array_equal(luck.weighted_luck(payoffs, found)[::2], before[::2])


def test_a_forfeit_is_no_luck():
    def gives_up(observations, masks):
        raise ValueError("no")

    with pytest.warns(RuntimeWarning):
        assert duel(KUHN, gives_up, kuhn_policy(), deals=20, control_variate=True).payoff.mean == -1


def test_an_opponent_that_cannot_be_simulated_is_refused():
    with pytest.raises(InputError, match="a policy with a value function"):
        duel(KUHN, "random", "random", control_variate=True)
    with pytest.raises(InputError, match="value function"):
        search_gain(KUHN, "random")


def test_the_searchs_gain_on_uniform_kuhn_poker_is_that_of_a_perfect_response():
    perfect = 11 / 24 / 2  # 11/24 of a chip, of at most two
    gain = search_gain(KUHN, kuhn_policy(values=(0, 0, 0)), worlds=4096, deals=200).gain
    assert perfect - 0.05 < gain.low < perfect < gain.high < perfect + 0.05


def test_the_search_needs_no_pytorch():
    program = (
        "import sys; sys.modules['torch'] = None; from bunny_envs.cli import main; "
        "main('exploit kill_the_hippies pretrained-1 --method search --worlds 2 --deals 2 --json'"
        ".split())"
    )
    found = json.loads(subprocess.check_output([sys.executable, "-c", program]))
    assert (found["agent"], found["search"]["deals"]) == ("pretrained-1", 2)
