"""OpenSpiel's search and learners on our games, and its bots in our arena."""

import numpy as np
import pytest
from open_spiel.python import policy, rl_environment
from open_spiel.python.algorithms import (
    exploitability,
    ismcts,
    mcts,
    outcome_sampling_mccfr,
    tabular_qlearner,
)
from small_games import FEW_CARDS

import bunny_envs
from benchmarks import search_against_openspiel
from bunny_envs import InputError, States
from bunny_envs.arena import duel, run_arena
from bunny_envs.bridges import openspiel
from bunny_envs.errors import MissingPartError
from bunny_envs.games import GAMES, make_variant
from examples import high_card, kuhn_poker

KUHN = make_variant(kuhn_poker.GAME)


def dealt(game, seed):
    if game.tree:
        return game.new_initial_state().child(seed % 6)
    return game.new_initial_state().child(0).child(0).child(0).child(seed)


def searcher(iterations):
    def make_bot(game, player, seed):
        evaluator, rng = openspiel.HeuristicEvaluator(seed), np.random.RandomState(seed)
        return ismcts.ISMCTSBot(game, evaluator, 1.4, iterations, random_state=rng)

    return make_bot


class Spy:
    """A bot that keeps the states that it is shown, and plays its last legal action."""

    def __init__(self):
        self.shown = []

    def step(self, state):
        self.shown.append(state)
        return state.legal_actions()[-1]


@pytest.mark.parametrize("name", GAMES)
def test_their_search_runs_on_every_game_with_its_own_evaluator(name):
    game = openspiel.load(name, num_players=3, max_turns=3)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(), 1.4, 8)
    state = dealt(game, 1)
    for _ in range(3):
        if not state.is_terminal():
            state.apply_action_with_legality_check(bot.step(state))
    assert len(state.history()) > 4


def test_the_evaluator_plays_the_heuristic_and_leaves_the_state_alone():
    game, evaluator = openspiel.load(KUHN), openspiel.HeuristicEvaluator(0)
    for seed in range(12):
        state, env = dealt(game, seed), bunny_envs.make(KUHN)
        env.reset(seed=seed)
        env.states.records[:] = state.chronicle.states.records
        agent = bunny_envs.make_agent("heuristic", env)
        while not env.states.over[0]:
            env.step(agent.act(env))
        assert evaluator.evaluate(state).tolist() == list(env.rewards.values())
        assert str(state) == str(dealt(game, seed))
    with pytest.raises(MissingPartError, match="has no heuristic"):
        evaluator.evaluate(dealt(openspiel.load(FEW_CARDS), 0))


def test_their_sampling_cfr_learns_our_kuhn_poker():
    np.random.seed(0)
    game = openspiel.load(KUHN)
    solver = outcome_sampling_mccfr.OutcomeSamplingSolver(game)
    for _ in range(700):
        solver.iteration()
    uniform = exploitability.exploitability(game, policy.TabularPolicy(game))
    assert exploitability.exploitability(game, solver.average_policy()) < uniform / 2


def test_their_q_learner_learns_through_their_environment():
    np.random.seed(0)
    env = rl_environment.Environment(openspiel.load(FEW_CARDS))
    env.seed(0)
    learner = tabular_qlearner.QLearner(0, 2, step_size=0.3)
    for _ in range(400):
        step = env.reset()
        while not step.last():
            mine = step.observations["current_player"] == 0
            step = env.step([learner.step(step).action if mine else high_card.STAY])
        learner.step(step)
    choices = {}
    while len(choices) < 5:
        step = env.reset()
        card = round(9 * step.observations["info_state"][0][0])
        choices[card] = learner.step(step, is_evaluation=True).action
    assert (choices[0], choices[4]) == (high_card.FOLD, high_card.STAY)


def test_their_search_beats_random_in_our_arena():
    score = duel(KUHN, openspiel.BotAgent(KUHN, searcher(20)), "random", deals=60)
    assert score.forfeits == 0
    assert score.payoff.low > 0


def test_workers_play_the_same_games():
    agents = {"theirs": openspiel.BotAgent(KUHN, searcher(4)), "ours": "random"}
    here, there = (
        run_arena(KUHN, agents, deals=12, block=4, workers=workers).matches[0].agent
        for workers in (1, 2)
    )
    assert here.forfeits == there.forfeits == 0
    assert (here.payoff, here.moves) == (there.payoff, there.moves)


@pytest.mark.parametrize("name", GAMES)
def test_a_seated_bot_is_shown_the_same_whatever_is_hidden(name):
    variant = make_variant(name, num_players=3)
    states = States(variant, 1, log=True)
    states.start(4)
    for _ in range(9):
        states.play(states.legal()[-1:])
    twin = states.take()
    twin.resample(twin.movers, 123)
    assert twin.records.tobytes() != states.records.tobytes()
    shown = []
    for world in (states, twin):
        spy = Spy()
        openspiel.BotAgent(variant, lambda *_, spy=spy: spy, seed=0).act(world)
        (state,) = spy.shown
        inside = state.chronicle.states
        strings = [state.information_state_string(seat) for seat in range(3)]
        shown.append((inside.records.tobytes(), inside.slots["seed"][0], inside.events(None)))
        shown[-1] += (strings, state.history())
        with pytest.raises(InputError, match="cannot be serialised"):
            state.serialize()
    assert shown[0] == shown[1]


def test_a_seated_bot_has_the_information_states_that_it_has_in_openspiel():
    variant, spy = make_variant("kill_the_hippies", max_turns=6), Spy()
    env, agent = bunny_envs.make(variant), openspiel.BotAgent(variant, lambda *_: spy)
    for seed in (1, 2, 2):
        env.reset(seed=seed)
        state = dealt(openspiel.load(variant), seed)
        while not state.is_terminal():
            action = agent.act(env)
            assert agent.act(env) == action  # asking twice adds no memory
            assert spy.shown[-1].information_state_string() == state.information_state_string()
            env.step(action)
            state.apply_action(action)


def test_the_arena_keeps_the_events_that_a_bot_needs():
    spy = Spy()
    duel(KUHN, openspiel.BotAgent(KUHN, lambda *_: spy), "random", deals=10)
    assert any("player_0 bets" in state.information_state_string() for state in spy.shown)


def test_bad_bots_are_refused_or_forfeit():
    with pytest.raises(MissingPartError, match="has no resampling"):
        openspiel.BotAgent(make_variant(high_card.GAME), searcher(2))
    with pytest.raises(InputError, match="make_bot"):
        openspiel.BotAgent(KUHN, Spy())

    class Illegal:
        def step(self, state):
            return 7

    with pytest.warns(RuntimeWarning, match="Action 7"):
        score = duel(KUHN, openspiel.BotAgent(KUHN, lambda *_: Illegal()), "random", deals=2)
    assert score.forfeits == score.games


def test_the_benchmark_plays_both_matches():
    first, second = search_against_openspiel.figures(KUHN, iterations=4, deals=3)
    assert (first["equal"], first["iterations"]) == ("iterations", [4, 4])
    assert (second["equal"], second["iterations"][1]) == ("time", 4)
    assert first["games"] == second["games"] == 6
