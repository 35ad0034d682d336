"""Debug mode runs a game's rules as plain Python, and plays the same games."""

import dataclasses
import traceback

import numpy as np
import pytest

import bunny_envs
from bunny_envs.conformance import check_variant
from bunny_envs.engine import debug_mode, piles
from bunny_envs.games import VERSIONS, make_variant
from examples import high_card


def played(variant):
    states = bunny_envs.States(variant, 2, log=True)
    states.start([1, 2])
    agents = [bunny_envs.make_agent(name, variant, 0) for name in ("heuristic", "random")]
    seen = []
    for step in range(40):
        states.play(agents[step % 2].act_batch(states))
        seen += [states.payoffs(), states.logs.tobytes()]
        states.restart(states.over.copy())
        seen += [states.records.tobytes(), states.masks(), states.whole_table()]
    states.resample(0, [3, 4])
    return [np.asarray(part).tobytes() for part in (*seen, states.records, states.census())]


@pytest.mark.parametrize("game", VERSIONS)
def test_every_game_plays_the_same_as_plain_python(game):
    with debug_mode():
        interpreted = make_variant(game, num_players=4)
    compiled = make_variant(game, num_players=4)
    assert (interpreted.debug, compiled.debug) == (True, False)
    assert played(interpreted) == played(compiled)


def chatty(state, setup, action):
    print(f"{state.mover} plays {action} with {len(set(state.cards))} cards out")
    high_card.apply(state, setup, action)


def test_a_rule_can_print_and_use_any_python(capsys, monkeypatch):
    monkeypatch.setenv("BUNNY_DEBUG", "1")
    env = bunny_envs.make(dataclasses.replace(high_card.GAME, apply=chatty))
    env.reset(seed=0)
    env.step(high_card.STAY)
    assert capsys.readouterr().out == "0 plays 1 with 2 cards out\n"
    assert env.agent_selection == "player_1"


def reads_past_the_end(state, setup, action):
    state.over = state.cards[state.mover + 2] >= 0


def reads_before_the_start(state, setup, action):
    state.over = state.cards[state.forfeiter] >= 0


def draws_too_many(state, setup, action):
    for _ in range(9):
        piles.take_top(state.deck)


@pytest.mark.parametrize(
    ("rule", "line", "problem"),
    [
        (reads_past_the_end, 1, "index 2 is out of bounds for `cards`, of length 2"),
        (reads_before_the_start, 1, "index -1 is out of bounds for `cards`, of length 2"),
        (draws_too_many, 2, "index -1 is out of bounds for `cards`, of length 200"),
    ],
)
def test_an_index_out_of_bounds_shows_its_line(rule, line, problem):
    game, line = (
        dataclasses.replace(high_card.GAME, apply=rule),
        rule.__code__.co_firstlineno + line,
    )
    with debug_mode():
        env = bunny_envs.make(game)
    env.reset(seed=0)
    with pytest.raises(IndexError, match=problem) as caught:
        env.step(0)
    assert (__file__, line) in [(f.filename, f.lineno) for f in traceback.extract_tb(caught.tb)]

    fault = str(check_variant(make_variant(game)).faults["rules"])
    assert problem in fault
    assert f"{__file__}, line {line}, in {rule.__name__}" in fault


def test_a_check_other_than_the_soak_shows_the_line_too():
    variant = make_variant(dataclasses.replace(high_card.GAME, apply=reads_past_the_end))
    fault = check_variant(variant, only=["credit"]).faults["credit"]
    assert "in reads_past_the_end" in str(fault)


def test_check_runs_in_debug_mode_when_asked(bunny, monkeypatch):
    monkeypatch.setattr(
        high_card, "CHATTY", dataclasses.replace(high_card.GAME, apply=chatty), False
    )
    status, out, _ = bunny("check", "examples.high_card:CHATTY", "--debug", "--soak", 2)
    assert status == 0
    assert "0 plays 0" in out
