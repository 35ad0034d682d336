"""An agent's own encoder and memory work wherever it is seated."""

import copy
from dataclasses import replace
from typing import ClassVar

import gymnasium
import numpy as np
import pytest

import bunny_envs
from bunny_envs import InputError, States, make, make_agent, make_vec
from bunny_envs.agents import Policy
from bunny_envs.agents.policies.policy import Layer
from bunny_envs.arena import duel
from bunny_envs.games import make_variant
from bunny_envs.play.session import Session

VARIANT = make_variant("dumb_bunny", num_players=3, max_turns=8)


class Witness(bunny_envs.Agent):
    """Fails unless it is told of each new game exactly once, and sees that game's events."""

    encoder = "history:4"
    met: ClassVar[list] = []

    def __init__(self, variant, seed=None):
        super().__init__(getattr(variant, "variant", variant), seed)
        self.counts = {}

    def begin(self, rows):
        self.counts |= dict.fromkeys(rows.tolist())

    def choose(self, states, rows):
        seen = self.observe(states, rows)
        assert seen.shape[1] > self.variant.observation_size
        for row, vector in zip(rows.tolist(), seen, strict=True):
            events = len(states.events(int(states.movers[row]), row))
            assert bool(events) == vector[self.variant.observation_size :].any()
            if self.counts[row] is None:
                assert states.records["turns_left"][row] >= states.variant.max_turns - 1
                self.met.append(row)
            else:
                assert events >= self.counts[row]
            self.counts[row] = events
        return states.masks(rows).argmax(axis=1)


@pytest.fixture
def met():
    Witness.met.clear()
    return Witness.met


def test_in_the_arena_each_seat_meets_each_game_once_even_if_one_agent_plays_all(met):
    witness = Witness(VARIANT)
    assert duel(VARIANT, witness, "random", deals=5).forfeits == 0
    assert sorted(met) == sorted([0, *range(15)])  # one more for the move that warms it up
    met.clear()
    assert duel(VARIANT, witness, witness, deals=5).forfeits == 0
    assert sorted(met) == sorted([0, 0, *range(15), *range(15), *range(15)])


def test_in_a_batch_it_meets_each_restarted_game(met):
    vec, witness = make_vec(VARIANT, 4), Witness(VARIANT)
    vec.reset(seed=0)
    ended = sum(vec.step(witness.act_batch(vec)).done.sum() for _ in range(60))
    witness.act_batch(vec)
    assert ended >= 8
    assert len(met) == 4 + ended
    assert max(witness.counts.values()) > 3


def test_seated_at_a_batch_beforehand_it_may_make_its_first_move_late():
    vec = make_vec(VARIANT, 2)
    agent = make_agent(lambda seen, masks: masks.argmax(axis=1), vec, encoder="history:2")
    batch = vec.reset(seed=0)
    for _ in range(12):
        batch = vec.step(batch.action_mask.argmax(axis=1))
    assert agent.observe(vec.states)[:, VARIANT.observation_size :].any()


def test_in_an_aec_game_the_same_seed_again_is_a_new_game_and_a_copy_is_not(met):
    env, witness = make(VARIANT), Witness(VARIANT)
    for _ in range(2):
        env.reset(seed=0)
        for _ in range(12):
            env.step(witness.act(env))
    witness.act(copy.deepcopy(env))
    assert met == [0, 0]


def test_as_a_single_agents_opponent_also_when_it_joins_in_mid_game(met):
    envs = gymnasium.make_vec("bunny_envs/dumb_bunny-v0", 3, num_players=3, max_turns=8)
    _, infos = envs.reset(seed=0)
    for step in range(40):
        if step == 4:
            envs.set_opponents(Witness(VARIANT))
        *_, infos = envs.step(infos["action_mask"].argmax(axis=1))
    assert len(met) >= 6


def test_at_the_browsers_table(met, monkeypatch):
    monkeypatch.setattr(bunny_envs, "Witness", Witness, raising=False)
    session = Session(VARIANT, ["bunny_envs:Witness"], None, 0)
    session.let_agents_play()
    assert session.over
    assert met == [0, 0, 0]


def test_an_agent_that_reads_events_without_an_encoder_sees_them_in_the_arena():
    seen = []

    class Reader(bunny_envs.Agent):
        def choose(self, states, rows):
            seen.append(len(states.events(None, rows[0])))
            return states.masks(rows).argmax(axis=1)

    duel(VARIANT, "random", Reader(VARIANT), deals=1)
    assert max(seen) > 5


def test_an_agent_that_asks_itself_about_copies_keeps_its_memory():
    begun = []

    class Thinker(bunny_envs.Agent):
        def begin(self, rows):
            begun.append(rows.tolist())

        def choose(self, states, rows):
            if len(states) == 1:
                return self.act_batch(states.sample_worlds(rows, 3, 0))[:1]
            return states.masks(rows).argmax(axis=1)

    env, thinker = make(VARIANT), Thinker(VARIANT)
    env.reset(seed=0)
    for _ in range(3):
        env.step(thinker.act(env))
    assert begun == [[0]]


def test_a_function_gets_the_encoder_that_it_asks_for(played):
    env, named, given = played(steps=9), played(steps=9, encoder="dict"), []

    def function(observations, masks):
        given.append(observations)
        return masks.argmax(axis=1)

    make_agent(function, env, encoder="dict").act(env)
    wanted = named.last()[0]["observation"]
    assert given[0].keys() == wanted.keys()
    assert all(np.array_equal(given[0][name][0], wanted[name]) for name in wanted)
    with pytest.raises(InputError, match="Did you mean 'dict'"):
        make_agent(function, env, encoder="dicts")
    with pytest.raises(InputError, match="Only a function"):
        make_agent("random", env, encoder="dict")


@pytest.mark.parametrize("encoder", ["flat", "dict", "history:3"])
def test_a_saved_policy_remembers_its_encoder_and_gives_values(encoder, played, tmp_path):
    env = played(steps=9, encoder=encoder)
    variant, seen = env.variant, env.last()[0]["observation"]
    weight = np.random.default_rng(0).normal(0, 0.05, (variant.num_actions + 1, env.encoder.size))
    layer = Layer(weight.astype(np.float32), np.zeros(len(weight), np.float32))
    Policy(variant, [layer], encoder=encoder).save(tmp_path / "weights.safetensors")

    plain = played(steps=9)
    agent = make_agent(tmp_path / "weights.safetensors", plain)
    value = float(weight[-1] @ env.encoder.flatten(seen))
    assert agent.encoder == agent.policy.encoder == encoder
    assert agent.policy.values(seen) == pytest.approx(value, abs=1e-5)
    assert agent.explain(plain.states).value == pytest.approx(value, abs=1e-5)
    with pytest.raises(InputError, match="takes observations of"):
        agent.policy.values(np.zeros(3))
    with pytest.raises(InputError, match="no output that estimates a value"):
        replace(agent.policy, layers=[Layer(layer.weight[:-1], layer.bias[:-1])]).values(seen)


def test_weights_play_on_other_cards_of_the_same_shape_only_when_asked(tmp_path):
    standard = make_variant("kill_the_hippies")
    table = tmp_path / "cards.csv"
    table.write_text(standard.table.csv.replace("Hymn Book,4", "Song Book,3"))
    other = make_variant("kill_the_hippies", cards=table)
    shipped = make_agent("pretrained", standard).policy
    shipped.save(tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match="transfer:PATH"):
        Policy.load(tmp_path / "weights.safetensors", other)

    states = States(other, 2)
    states.start([0, 1])
    for name in ("transfer:pretrained", f"transfer:{tmp_path / 'weights.safetensors'}"):
        moved = make_agent(name, other).policy
        assert np.array_equal(moved.logits(states.observe()), shipped.logits(states.observe()))
    assert duel(other, "transfer:pretrained", "random", deals=20).win_rate.mean > 0.5

    lines = standard.table.csv.splitlines(keepends=True)
    table.write_text("".join(line for line in lines if not line.startswith("Hymn Book")))
    with pytest.raises(InputError, match=r"another shape \(actions: \d+ there, and \d+ here\)"):
        make_agent("transfer:pretrained", make_variant("kill_the_hippies", cards=table))
    with pytest.raises(InputError, match="holds weights for kill_the_hippies-v0"):
        Policy.load(tmp_path / "weights.safetensors", VARIANT, other_cards=True)
