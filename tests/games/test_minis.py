"""Where the minis differ from their full games. They pass the same checks, and have recipes."""

import numpy as np
import pytest
from positions import Position

import bunny_envs
from bunny_envs import InputError, conformance
from bunny_envs.conformance.runs import soak
from bunny_envs.games import MINIS, make_variant
from bunny_envs.runtime.state.states import dealt
from bunny_training.runs.prepare import make_job

each_mini = pytest.mark.parametrize("name", MINIS)


def finished(name, **options):
    states = dealt(make_variant(name, **options), np.arange(2000))
    agent = bunny_envs.make_agent("random", states, 0)
    while len(rows := np.flatnonzero(~states.over)):
        states.play(agent.choose(states, rows), rows)
    return states


@pytest.mark.slow
@each_mini
def test_a_mini_passes_the_checks(name):
    conformance.check(name, games=6)


@pytest.mark.parametrize(
    ("name", "events"),
    [
        ("mini_dumb_bunny", {"LAY", "FLIP", "CLEAR", "PICK_UP", "OUT"}),
        ("mini_kill_the_hippies", {"DRAW", "CONVERT", "KILL", "ATTACK", "KILL_CONVERTED"}),
    ],
)
def test_a_mini_keeps_what_makes_its_game(name, events):
    reached = soak(make_variant(name), 500).reached["events"]
    assert all(reached[event] > 10 for event in events)


@pytest.mark.parametrize(
    ("name", "figure", "sign"),
    [("mini_dumb_bunny", "cards", -1), ("mini_kill_the_hippies", "score", 1)],
)
def test_at_the_turn_limit_the_leader_wins_and_equals_draw(name, figure, sign):
    states = finished(name, max_turns=2)
    figures = states.stats()[figure]
    assert not states.stalled.any()
    assert (states.payoffs() == sign * np.sign(figures - figures[:, ::-1])).all()
    assert set(states.payoffs()[:, 0]) == {-1, 0, 1}


def test_two_idle_rounds_are_a_draw_and_no_stall():
    game = Position("mini_kill_the_hippies", max_turns=50)
    while not game.state.over:
        game.play("draw" if "draw" in game.legal() else "end turn")
    assert game.state.turns_left > 0
    assert (game.payoffs(), bool(game.state.stalled)) == ([0, 0], False)


def test_a_deck_is_any_list_of_ranks():
    variant = make_variant("mini_dumb_bunny", deck="k,10 2 2  a 5 5", hand=1)
    assert variant.options.deck == "2 2 5 5 10 K A"
    assert [name for name in variant.action_names if " 5" in name] == [
        *("table 5", "play 5 x1", "play 5 x2")
    ]
    for deck, problem in [("2 2 2 2 2 3 3 3 3", "up to 4"), ("1", "ranks of"), ("2 3", "9 cards")]:
        with pytest.raises(InputError, match=problem):
            make_variant("mini_dumb_bunny", deck=deck)


@pytest.mark.slow
@each_mini
def test_a_mini_has_a_recipe_and_is_no_benchmark_game(name):
    job = make_job(name, {})
    assert job.is_exact
    assert job.variant.game.name not in bunny_envs.GAMES
