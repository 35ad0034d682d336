"""Threads that share games, and Ctrl-C while threads are at work."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import numpy as np
import pytest

from bunny_envs import BunnyError, IllegalActionError, make, make_agent, make_vec
from bunny_envs._support.threads import in_threads
from bunny_envs.agents import SearchAgent
from bunny_envs.conformance import playtest
from bunny_envs.games.dumb_bunny.state import Action
from bunny_envs.runtime.stepping import crew


@contextmanager
def ctrl_c_soon():
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.5)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def in_two_threads(work):
    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(work, range(2)))


def test_two_threads_that_step_one_batch_lose_no_card():
    vec = make_vec("dumb_bunny", 512, num_players=4, threads=2, on_illegal="forfeit")
    vec.reset(seed=0)

    def work(seed):
        agent = make_agent("random", vec, seed)
        for _ in range(300):
            vec.step(agent.act_batch(vec))

    in_two_threads(work)
    assert (vec.states.census() == vec.variant.game_spec.copies).all()


@pytest.fixture
def many_cores(monkeypatch):
    monkeypatch.setattr(crew, "usable_cores", lambda: 3)


def dealt(games, **options):
    vec = make_vec("dumb_bunny", games, **options)
    vec.reset(seed=0)
    return vec


@pytest.mark.parametrize("games", [1, 65, 700])
def test_a_crew_plays_each_game_once_however_the_blocks_fall(many_cores, games):
    alone, together = (dealt(games, threads=n, final_observations=True, copy=False) for n in (1, 3))
    agent = make_agent("heuristic", alone, 0)
    for _ in range(80):
        actions = agent.act_batch(alone)
        assert all(map(np.array_equal, alone.step(actions), together.step(actions)))


def test_a_crew_refuses_the_first_illegal_action_before_any_game_moves(many_cores):
    vec = dealt(700, threads=3)
    before, legal = vec.states.records.tobytes(), make_agent("random", vec, 0).act_batch(vec)
    wrong = np.where(np.isin(vec.states.all_rows, [400, 699]), 0, legal)
    with pytest.raises(IllegalActionError, match="in game 400"):
        vec.step(wrong)
    assert vec.states.records.tobytes() == before
    vec.step(legal)


@pytest.mark.parametrize("row", [0, 19_999])
def test_an_error_of_the_rules_reaches_the_caller_from_any_thread(many_cores, row):
    vec = dealt(20_000, threads=3)
    agent = make_agent("random", vec, 0)
    actions = agent.act_batch(vec)
    hand = vec.states.records[row].seats[0].hand.of
    hand[:] = np.arange(len(hand)) == actions[row] - Action.TABLE  # it lays its only card
    with pytest.raises(RuntimeError, match="no legal move"):
        vec.step(actions)
    vec.reset(seed=0)
    assert np.array_equal(vec.step(actions).observation, dealt(20_000).step(actions).observation)


def test_a_crew_does_not_serve_a_forked_process(monkeypatch):
    threads = crew.Crew(2)
    assert threads.serves(2)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    assert not threads.serves(2)


def test_two_threads_that_step_one_aec_environment_play_one_real_game():
    env, again = make("dumb_bunny", num_players=8), make("dumb_bunny", num_players=8)
    env.reset(seed=0)
    again.reset(seed=0)

    def work(seed):
        agent = make_agent("random", env, seed)
        for _ in range(1000):
            with suppress(BunnyError):  # the other thread moved first
                env.step(agent.act(env))

    in_two_threads(work)
    assert len(env.history) > 100
    for action in env.history:
        again.step(action)
    assert again.states.records.tobytes() == env.states.records.tobytes()


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_a_search_that_would_take_days(threads):
    vec = make_vec("dumb_bunny", 20_000)
    vec.reset(seed=0)
    SearchAgent(vec.variant, 0, 2).act_batch(vec, [0])
    agent, before = SearchAgent(vec.variant, 0, 1_000_000, threads), vec.states.records.tobytes()
    with ctrl_c_soon():
        agent.act_batch(vec)
    assert vec.states.records.tobytes() == before


def test_no_share_is_still_running_when_an_error_is_raised():
    began, failed, finished = threading.Event(), threading.Event(), []

    def work(start, stop):
        if start == 0:
            began.wait()
            failed.set()
            raise KeyError(start)
        began.set()
        failed.wait()
        finished.append(sum(range(200_000)))

    with pytest.raises(KeyError):
        in_threads(work, 2, 2)
    assert finished


def test_an_error_in_another_thread_is_raised_here():
    with pytest.raises(ZeroDivisionError):
        in_threads(lambda start, stop: 1 / (start - 1), 2, 2)


def test_ctrl_c_ends_a_playtests_thread():
    variant = make("dumb_bunny", num_players=17).variant
    playtest(variant, 1)
    before = set(threading.enumerate())
    with ctrl_c_soon():
        playtest(variant, 1_000_000)
    for thread in set(threading.enumerate()) - before:
        thread.join(10)
        assert not thread.is_alive()
