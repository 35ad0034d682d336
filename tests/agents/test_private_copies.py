"""A user's agent is given a private copy of the games, with the hidden cards drawn afresh."""

import copy
import dataclasses
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier, Lock

import numpy as np
import pytest

import bunny_envs
from bunny_envs import Agent, States, make_agent
from bunny_envs.agents import sees_hidden_cards
from bunny_envs.agents.baselines import HeuristicAgent
from bunny_envs.arena import duel, run_arena
from bunny_envs.games import VERSIONS, make_variant
from bunny_envs.play import TextAgent, read_transcripts
from bunny_envs.play.session import Session
from examples import kuhn_poker

DUMB = make_variant("dumb_bunny", max_turns=10)
KUHN = make_variant(kuhn_poker.GAME)


def positions(variant, count=6):
    states, player = States(variant, count, log=True), make_agent("heuristic", variant, 0)
    states.start(5, episodes=states.all_rows)
    for _ in range(9):
        states.play(player.act_batch(states))
        states.restart(states.over)
    return states


def keep(self, states, rows):
    self.given = states
    return states.masks(rows).argmax(axis=1)


class Keeper(Agent):
    choose = keep


class Mixin:
    choose = keep


class FromMixin(Mixin, Agent):
    pass


class FromOurs(HeuristicAgent):
    def choose(self, states, rows):
        self.given = states
        return super().choose(states, rows)


class NotAFunction(Agent):
    @classmethod
    def choose(cls, states, rows):
        return keep(cls, states, rows)


class Oracle(Keeper):
    sees_hidden_cards = True


class Peeker(Agent):
    """In Kuhn poker it bets just when it finds that it holds the higher card."""

    def __init__(self, env, seed=0):
        super().__init__(KUHN, seed)

    def choose(self, states, rows):
        bets = states.take(rows)
        for _ in range(2):
            bets.play(np.ones((~bets.over).sum(), np.int64), ~bets.over)
        return (bets.payoffs()[bets.all_rows, states.movers[rows]] > 0).astype(np.int64)


def seen_by(kind, states, rows):
    agent = kind(states.variant, 0)
    agent.act_batch(states, rows)
    return agent.given


@pytest.mark.parametrize("game", VERSIONS)
def test_the_copy_looks_the_same_to_the_mover_and_depends_on_nothing_else(game):
    real, rows = positions(make_variant(game)), [4, 1]
    given = seen_by(Keeper, real, rows)
    assert np.array_equal(given.observe(rows), real.observe(rows))
    assert np.array_equal(given.masks(rows), real.masks(rows))
    assert given.events(int(real.movers[4]), 4) == real.events(int(real.movers[4]), 4)
    assert np.array_equal(given.serials, real.serials)
    assert 5 not in given.slots["seed"]

    twin = real.sample_worlds(None, 1, seed=1)
    twin.start(6, [0, 2, 3, 5])
    other = seen_by(Keeper, twin, rows)
    assert other.records.tobytes() == given.records.tobytes()
    assert all(other.events(None, row) == given.events(None, row) for row in range(6))


@pytest.mark.parametrize("kind", [Keeper, FromMixin, FromOurs, NotAFunction])
def test_however_choose_is_written_it_cannot_see_or_change_the_real_games(kind):
    real = positions(DUMB)
    before, given = real.records.tobytes(), seen_by(kind, real, None)
    assert not np.array_equal(given.expose(), real.expose())
    given.forfeit()
    assert real.records.tobytes() == before
    assert not sees_hidden_cards(kind(DUMB))


def test_explain_and_choose_on_device_get_a_copy_too():
    secrets = []

    class Both(Keeper):
        def explain(self, states, row=0):
            secrets.append(states.expose([row])[0])

        def choose_on_device(self, states, rows):
            secrets.append(states.take().expose()[3])
            return states.masks(rows).argmax(1)

    vec = bunny_envs.make_vec(DUMB, 4, device="cpu")
    vec.reset(seed=0)
    real = vec.states.take()
    Both(DUMB, 0).explain(real, 3)
    vec.step(Both(DUMB, 0).act_batch(vec))
    assert [np.array_equal(each, real.expose()[3]) for each in secrets] == [False, False]


def test_an_agent_that_opts_out_gets_the_real_games_and_is_marked():
    real = positions(DUMB)
    assert seen_by(Oracle, real, None) is real
    assert sees_hidden_cards(Oracle(DUMB))


def test_without_resampling_a_users_agent_is_marked_and_still_gets_a_copy():
    variant = make_variant(dataclasses.replace(kuhn_poker.GAME, forget=None, redraw=None))
    real = positions(variant)
    assert seen_by(Keeper, real, None) is not real
    assert sees_hidden_cards(Keeper(variant))
    assert not sees_hidden_cards(make_agent(lambda seen, masks: masks.argmax(axis=1), variant))


def test_peeking_gains_nothing_in_the_arena_unless_it_is_declared():
    class Declared(Peeker):
        sees_hidden_cards = True

    blind, seeing = (duel(KUHN, kind(KUHN), "random", deals=1500) for kind in (Peeker, Declared))
    assert blind.forfeits == seeing.forfeits == 0
    assert blind.payoff.high < seeing.payoff.low


def test_no_seat_of_ours_hands_over_the_real_games(monkeypatch):
    single = bunny_envs.make_single(DUMB, agent := Keeper(DUMB), seat=1)
    single.reset(seed=0)
    single.step(single.action_masks().argmax())
    assert agent.given is not single.states

    made = []
    factory = lambda env, seed: made.append((env, Keeper(DUMB))) or made[-1][1]  # noqa: E731
    monkeypatch.setattr(bunny_envs, "factory", factory, raising=False)
    session = Session(DUMB, ["bunny_envs:factory"], None, 0)
    session.let_agents_play()
    assert len(made) == 2
    assert all(session.env.states not in (env.states, each.given) for env, each in made)


def test_neither_another_thread_nor_a_copy_made_in_mid_move_sees_the_real_games():
    real, both_in, given = positions(DUMB), Barrier(2, timeout=30), []

    class Shared(Agent):
        def choose(self, states, rows):
            given.append((states, copy.copy(self)))
            both_in.wait() if len(given) < 3 else None
            return states.masks(rows).argmax(axis=1)

    agent = Shared(DUMB, 0)
    with ThreadPoolExecutor(2) as threads:
        list(threads.map(agent.act_batch, [real, real]))
    given[0][1].act_batch(real)
    assert [states is real for states, _ in given] == [False] * 3


def test_copies_follow_from_the_seed_and_leave_the_agents_own_draws_alone():
    real, agent = positions(DUMB), Keeper(DUMB, 0)
    first, second = (agent.act_batch(real) is None or agent.given for _ in range(2))
    assert not np.array_equal(first.expose(), second.expose())
    assert np.array_equal(first.episode_uniforms(2), second.episode_uniforms(2))
    assert agent.next_call() == 1
    agent.reseed(0)
    agent.act_batch(real)
    assert agent.given.records.tobytes() == first.records.tobytes()


def test_a_subclass_of_the_text_agent_records_the_real_deal(tmp_path):
    class Mine(TextAgent):
        pass

    real = positions(DUMB)
    move = real.move_names(row=2)[0]
    Mine(DUMB, lambda prompt: move, transcripts=tmp_path).act_batch(real, [2])
    (transcript,) = read_transcripts(tmp_path)
    assert (transcript.seed, transcript.episode) == (5, real.slots["episode"][2])


def test_an_opponent_with_a_memory_is_not_shared_between_two_environments():
    class Counter(Keeper):
        games = 0

        def begin(self, rows):
            self.games += len(rows)

    agent = Counter(DUMB)
    envs = [bunny_envs.make_single(DUMB, agent, seat=1) for _ in range(2)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    for env in envs * 6:
        env.step(env.action_masks().argmax())
    assert envs[0].opponents == [agent]
    assert [env.opponents[0].games for env in envs] == [1, 1]


@pytest.mark.parametrize("where", ["arena", "dataset"])
def test_a_memory_kept_by_row_never_carries_one_seats_cards_to_another(
    where, tmp_path, monkeypatch
):
    variant, met = make_variant("dumb_bunny", num_players=4, max_turns=10), []

    class ByRow(Agent):
        def __init__(self):
            super().__init__(variant)
            self.seats, self.client, self.network = {}, Lock(), met.append

        def begin(self, rows):
            self.seats |= {row: set() for row in rows.tolist()}

        def choose(self, states, rows):
            for row in rows.tolist():
                self.seats[row].add(int(states.movers[row]))
                self.network(frozenset(self.seats[row]))
            return states.masks(rows).argmax(axis=1)

    if where == "arena":
        run_arena(variant, {"a": ByRow(), "b": "random"}, tables=[[*"aaab"], [*"aabb"]], deals=2)
    else:
        monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
        pytest.importorskip("bunny_envs.bridges.minari").record(variant, ByRow(), games=3)
    assert set(met) == {frozenset([seat]) for seat in range(4)}


def test_an_agent_with_a_memory_refuses_to_go_back_to_a_game_that_it_has_forgotten():
    class Remembers(Keeper):
        def begin(self, rows):
            pass

    agent, envs = Remembers(DUMB), [bunny_envs.make(DUMB) for _ in range(3)]
    for env in envs:
        env.reset(seed=0)
        env.step(agent.act(env))
    with pytest.raises(bunny_envs.InputError, match="its own agent"):
        agent.act(envs[0])
    envs[0].reset()
    envs[0].step(agent.act(envs[0]))


@pytest.mark.parametrize("seed", [None, 1])
@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: env.clone()])
def test_a_memory_follows_a_game_into_a_copy_but_not_into_the_copys_next_game(copied, seed):
    class Counter(Keeper):
        games = 0

        def begin(self, rows):
            self.games += 1

    agent, env = Counter(DUMB), bunny_envs.make(DUMB)
    env.reset(seed=0)
    copies = [copied(env) for _ in range(3)]
    for each in (env, *copies):
        agent.act(each)
    assert agent.games == 1
    for each in copies:
        each.reset(seed=seed)
        agent.act(each)
    assert agent.games == 4
