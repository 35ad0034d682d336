"""`lookahead:N` is fair, finds what its policy misses, and takes any policy that has a value."""

import copy
import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import bunny_envs
from bunny_envs import InputError, States, make_agent
from bunny_envs.agents import LookaheadAgent
from bunny_envs.agents.policies.policy import Layer, Policy
from bunny_envs.agents.search import lookahead
from bunny_envs.agents.search.playouts import Playouts
from bunny_envs.agents.search.race import Race
from bunny_envs.arena import duel
from bunny_envs.arena.matches.entrants import enter
from bunny_envs.games import GAMES, make_variant

DUMB = make_variant("dumb_bunny")
KUHN = make_variant("examples.kuhn_poker:GAME")


@pytest.fixture(autouse=True)
def brief_pilot(monkeypatch):
    monkeypatch.setattr(lookahead, "_PILOT_GAMES", 16)


def positions(variant, count=16, steps=9, log=False):
    states = States(variant, count, log=log)
    states.start(states.all_rows)
    player = make_agent("heuristic", variant, 0)
    for _ in range(steps):
        states.play(player.act_batch(states))
        states.restart(states.over)
    return states


def uniform_policy(variant, encoder="flat"):
    """Its values are random, so that a search's move hangs on the worlds that it draws."""
    size = bunny_envs.envs.encoders.encoder_for(variant, encoder).size
    weight = np.zeros((variant.num_actions + 1, size), np.float32)
    weight[-1] = np.random.default_rng(0).normal(0, 0.05, size)
    return Policy(variant, [Layer(weight, weight[:, 0] * 0)], encoder=encoder)


def network_policy(variant, factory=None):
    from bunny_envs.agents.policies.network import NetworkPolicy
    from bunny_envs.agents.policies.saved import NetworkHeader

    name = "own_training:" + factory.__name__ if factory else "gru"
    about = {"encoder": "flat", "hidden": (8, 8), "temperature": 1, "has_values": True}
    return NetworkPolicy.untrained(
        variant, NetworkHeader(network=name, training={}, **about), factory
    )


def searcher(policy, worlds=2, turns=2):
    return LookaheadAgent(make_agent(policy, policy.variant), 0, worlds, turns)


def assert_blind(search, states):
    def moves(games, seed):
        agent = copy.copy(search)
        agent.reseed(seed)
        return agent.act_batch(games).tolist()

    twins = states.sample_worlds(None, 1, seed=1)
    assert (twins.expose() != states.expose()).any()
    assert moves(states, 0) == moves(twins, 0) != moves(states, 1)


@pytest.mark.parametrize("encoder", ["flat", "history:4"])
@pytest.mark.parametrize("game", GAMES)
def test_cards_that_its_seat_cannot_see_never_change_its_move(game, encoder):
    variant = make_variant(game, num_players=3)
    assert_blind(searcher(uniform_policy(variant, encoder)), positions(variant, log=True))


def test_it_beats_the_shipped_policy_that_it_searches_with():
    search = LookaheadAgent(make_agent("pretrained-1", DUMB), 0, worlds=8, turns=12)
    score = duel(DUMB, search, "pretrained-1", deals=30)
    assert score.win_rate.low > score.par


def test_in_kuhn_poker_it_calls_with_a_king_and_folds_a_jack():
    states = States(KUHN, 24)
    states.start(states.all_rows)
    states.play(np.ones(24, int))  # a bet
    cards = states.observe()[:, 2:5].argmax(axis=1)
    calls = searcher(uniform_policy(KUHN), worlds=16).act_batch(states)
    assert set(calls[cards == 0]) == {0}
    assert set(calls[cards == 2]) == {1}


def test_a_compiled_perceptron_searches_as_numpy_does():
    class Uncompiled(Policy):
        def outputs(self, observations, memory=None):
            return super().outputs(observations)

    policy, states = make_agent("pretrained-1", DUMB).policy, positions(DUMB)
    opinions = [
        searcher(kind(DUMB, policy.layers), worlds=8).explain(states, 3)
        for kind in (Policy, Uncompiled)
    ]
    assert opinions[0].value == pytest.approx(opinions[1].value, abs=1e-4)
    assert opinions[0].probabilities == pytest.approx(opinions[1].probabilities, abs=1e-2)


@pytest.mark.parametrize("encoder", ["flat", "history:2"])
def test_rollouts_on_a_device_are_those_of_the_cpu(gpu, encoder):
    import torch

    from bunny_envs.agents.policies.tensors import DevicePolicy
    from bunny_envs.agents.search.device_playouts import DevicePlayouts

    variant = make_variant("dumb_bunny", max_turns=14)
    policy, states = uniform_policy(variant, encoder), positions(variant, 6, 4, log=True)
    worlds = states.sample_worlds(states.all_rows, 2, 0)
    rows, actions = worlds.masks().nonzero()
    asked = worlds, rows, actions, np.array([1, 3, 14])
    wanted = Playouts(policy).values(*asked)
    assert (wanted[:, -1] == -1).all()
    assert len(np.unique(wanted[:, 1])) > len(worlds)
    found = DevicePlayouts(DevicePolicy(policy, torch.device("cuda", 0))).values(*asked)
    assert found == pytest.approx(wanted, abs=1e-5)


def test_it_searches_on_the_device_that_has_its_games(fake):
    here, there = (bunny_envs.make_vec(DUMB, 3, **where) for where in ({}, {"device": "cuda"}))
    here.reset(0), there.reset(0)
    ours, theirs = (searcher(uniform_policy(DUMB), worlds=8) for _ in range(2))
    fake.launches.clear()
    assert theirs.act_batch(there).tolist() == ours.act_batch(here).tolist()
    assert fake.launches
    assert theirs.acts_on_device
    assert not searcher(network_policy(DUMB)).acts_on_device


def test_its_opinion_is_over_legal_moves_and_it_survives_pickling():
    search, states = make_agent("lookahead:8:pretrained-1", DUMB, 0), positions(DUMB)
    twin = pickle.loads(pickle.dumps(search))
    probabilities, value = search.explain(states, 1)
    assert probabilities @ states.masks([1])[0] == pytest.approx(1)
    assert -1 <= value <= 1
    assert twin.explain(states, 1).value == value


def test_memory_does_not_grow_with_the_worlds():
    states, peaks = States(KUHN, 1), []
    states.start(0)
    for worlds in (1024, 1024, 20_000):
        search = searcher(uniform_policy(KUHN), worlds)
        tracemalloc.start()
        search.explain(states)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


def test_it_looks_further_with_more_worlds():
    depths = [make_agent(f"lookahead:{n}:pretrained-1", DUMB).turns for n in (2, 1000)]
    assert depths[0] < depths[1] == 16


def test_a_noisy_gain_does_not_overrule_the_policy_but_a_steady_one_does():
    race = Race(np.array([[0, -8.0, 5]] * 2), np.array([[1, 1, 0]] * 2))
    results = np.zeros((2, 3, 8))
    results[0, 1], results[1, 1] = 0.1 + np.array([1, -1] * 4), 0.1
    race.add(np.arange(2), results)
    race.thin_out()
    assert race.winners().tolist() == [0, 1]
    assert race.unsettled.tolist() == [True, False]


class TestNetworks:
    @pytest.fixture(autouse=True)
    def own(self):
        pytest.importorskip("torch")
        import own_training

        return own_training

    def test_a_users_network_is_named_after_the_worlds(self, own, tmp_path):
        network_policy(DUMB, own.Net).save(tmp_path / "net.safetensors")
        name = f"lookahead:2:own_training:Net@{tmp_path / 'net.safetensors'}"
        (entrant,) = enter([name], DUMB)
        assert entrant.module == "own_training"
        assert_blind(entrant.seated(0), positions(DUMB))

    def test_a_recurrent_search_remembers_only_the_real_game(self):
        policy, states = network_policy(DUMB), positions(DUMB, steps=0)
        search, plain = searcher(policy), make_agent(policy, DUMB)
        for _ in range(8):
            search.explain(states)
            plain.act_batch(states)
            states.play(search.act_batch(states))
        states.restart([0])
        assert np.array_equal(search.player.memories(states), plain.memories(states))
        assert plain.memories(states)[1:].all()

    def test_rollouts_carry_the_searchers_memory_and_no_other_seats(self, own):
        """This network's value is a hundredth of the seat's decisions so far."""
        states, search = positions(DUMB, 1), searcher(network_policy(DUMB, own.Counter), turns=1)
        assert search.explain(states).value == pytest.approx(0.01, abs=0.005)
        memory, mover = search.player.memories(states)[0], states.movers[0]
        memory[mover], memory[1 - mover] = 30, 70
        assert search.explain(states).value == pytest.approx(0.31, abs=0.005)

        states, search = positions(DUMB), searcher(network_policy(DUMB))
        before = copy.copy(search).explain(states).value
        search.player.memories(states)[0, 1 - states.movers[0]] = 1
        assert search.explain(states).value == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("lookahead", "Did you mean 'lookahead:N'"),
        ("lookahead:", "a number of worlds"),
        ("lookahead:pretrained", "a number of worlds"),
        ("lookahead:-4", "a number of worlds"),
        ("lookahead:" + "9" * 5000, "a number of worlds"),
        ("lookahead:4:lookahead:4", "a number of worlds"),
        ("lookahead:0", "N of lookahead:N"),
        ("lookahead:100001", "N of lookahead:N"),
        ("lookahead:4:", "a number of worlds"),
        ("lookahead:4:heuristic", "value function"),
    ],
    ids=lambda text: text[:24],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        make_agent(name, DUMB)


def test_a_policy_without_a_value_is_refused():
    policy = uniform_policy(DUMB)
    valueless = replace(policy, layers=[Layer(*(part[:-1] for part in policy.layers[0]))])
    with pytest.raises(InputError, match="value function"):
        searcher(valueless)


def test_the_arena_knows_a_search_by_its_set_and_weights():
    (search,), (policy,) = (enter([x], DUMB, "pretrained-1") for x in ("lookahead:1", "pretrained"))
    assert search.shipped == "pretrained-1"
    assert search.fingerprint() == policy.fingerprint() != ""
