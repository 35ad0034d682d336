"""Search: it does not cheat, threads do not change it, and it wins won endgames."""

from functools import cache

import numpy as np
import pytest
from positions import same_games

from bunny_envs.agents import SearchAgent, make_agent
from bunny_envs.games import GAMES, load_game, make_variant
from bunny_envs.games.dumb_bunny.state import RANKS, SUITS, Phase
from bunny_envs.runtime.state.states import States

each_game = pytest.mark.parametrize("game", GAMES)


def positions(game):
    """Games at all stages, from the first decision on."""
    states = States(make_variant(game, num_players=load_game(game).benchmark_players[-1]), 12)
    states.start(np.arange(12))
    heuristic = make_agent("heuristic", states, 0)
    for step in range(110):
        rows = np.flatnonzero(np.arange(12) * 10 > step)
        states.play(heuristic.act_batch(states, rows), rows)
        states.restart(states.over.copy())
    return states


def thoughts(states, threads=1):
    agent = SearchAgent(states.variant, seed=0, iterations=24, threads=threads)
    opinions = [agent.explain(states, row) for row in range(len(states))]
    return agent.act_batch(states).tolist(), [(p.tolist(), value) for p, value in opinions]


@each_game
def test_search_acts_alike_on_states_that_its_seat_cannot_tell_apart(game):
    states = positions(game)
    before, twins = states.take(), states.take()
    twins.resample(twins.movers, 99)
    assert not same_games(states, twins)
    assert thoughts(states) == thoughts(twins)
    assert same_games(states, before)


@each_game
def test_search_is_the_same_on_any_number_of_threads(game):
    states = positions(game)
    assert thoughts(states, 1) == thoughts(states, 2) == thoughts(states, 5)


def endgame(variant, seed):
    """Dumb Bunny with nothing hidden: all cards but a few have been cleared in plain sight."""
    states, rng = States(variant, 1), np.random.default_rng(seed)
    states.start(0)
    state = states.records[0]
    cards = iter(rng.permutation(np.repeat(np.arange(RANKS), SUITS)))
    zones = [state.seats[0].hand, state.seats[1].hand, state.pile, state.cleared]
    sizes = [rng.integers(2, 5), rng.integers(2, 4), 1]
    for zone, size in zip(zones, [*sizes, RANKS * SUITS - sum(sizes)], strict=True):
        zone.of[:RANKS] = np.bincount([next(cards) for _ in range(size)], minlength=RANKS)
        zone.count = size
    for pile in (state.deck, state.seats[0].face_down, state.seats[1].face_down):
        pile.count = 0
    state.to_beat = state.top_card = np.argmax(state.pile.of)
    state.phase = Phase.PLAYING
    states.relist()
    return states


def forcing_moves(root, is_good):
    """Seat 0's moves that force an end whose payoffs are good, by brute force."""
    known = {}

    def key(states):
        state = states.records[0]
        zones = (state.seats[0].hand, state.seats[1].hand, state.pile)
        found = (*(bytes(zone.of) for zone in zones), state.to_beat, state.mover, state.turns_left)
        known.setdefault(found, states)
        return found

    def forces_after(states, action):
        child = states.take()
        child.play([action])
        return is_good(*child.payoffs()[0]) if child.over[0] else forces(key(child))

    @cache
    def forces(position):
        states = known[position]
        needs = any if states.movers[0] == 0 else all
        return needs(forces_after(states, action) for action in states.legal())

    return {action for action in root.legal() if forces_after(root, action)}


def test_search_takes_a_winning_move_where_the_rules_force_one():
    """It may leave the opponent a stall, which that seat loses too and so has no reason to seek."""
    variant = make_variant("dumb_bunny", max_turns=30, skip_forced=False)
    search, heuristic = (make_agent(name, variant, 0) for name in ("ismcts:1000", "heuristic"))
    tested = left_a_stall = heuristic_missed = 0
    for seed in range(500):
        states = endgame(variant, seed)
        winning = forcing_moves(states, lambda ours, theirs: ours > 0)
        if set() < winning < set(states.legal()):
            tested += 1
            heuristic_missed += heuristic.act(states) not in winning
            if (move := search.act(states)) not in winning:
                assert move in forcing_moves(states, lambda ours, theirs: theirs < 0)
                left_a_stall += 1
    assert tested >= 80
    assert left_a_stall <= 1
    assert heuristic_missed >= 10  # so following the heuristic would not pass
