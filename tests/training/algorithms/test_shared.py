"""One network for every table size: its training, and its file."""

import dataclasses
from collections import Counter

import numpy as np
import pytest
import torch
from checkout import ROOT
from damage import edited, places
from training_helpers import tiny, tiny_trainer

import bunny_envs
from bunny_envs import InputError
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents import Policy
from bunny_envs.agents.policies.layers import Layer
from bunny_envs.agents.policies.shared import SHARED_FORMAT, SharedLayout
from bunny_envs.games import VERSIONS, load_game, make_variant

GAME = "badass_bunnies"
SAMPLE = ROOT / "tests" / "samples" / "shared-policy-v1.safetensors"


def table(players, game=GAME, **options):
    return make_variant(game, num_players=players, **options)


def positions(variant):
    vec = bunny_envs.make_vec(variant, 64)
    vec.reset(0)
    agent = bunny_envs.make_agent("heuristic", vec, 0)
    for _ in range(30):
        batch = vec.step(agent.act_batch(vec))
    return batch.observation, batch.action_mask


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return tiny(tmp_path_factory.mktemp("shared"), GAME, algo="shared")


@pytest.mark.parametrize("game", VERSIONS)
def test_a_field_or_an_action_has_one_place_at_every_table(game):
    variants = [table(players, game) for players in load_game(game).players]
    layout, meanings = SharedLayout.covering(variants), {}
    for variant in variants:
        named = variant.view.named(layout.columns(variant))
        for name, columns in named.items():
            for index, column in np.ndenumerate(columns):
                assert meanings.setdefault(("in", column), (name, index)) == (name, index)
        for code, row in zip((*variant.codes, "value"), layout.rows(variant), strict=True):
            assert meanings.setdefault(("out", row), code) == code
    assert len(set(meanings.values())) == len(meanings)
    assert len({tuple(layout.flags(variant)) for variant in variants}) == len(variants)


def test_one_run_plays_every_table_and_any_turn_limit(run):
    for players in (2, 3, 4):
        policy = Policy.load(run.folder, table(players, max_turns=77))
        observations, masks = positions(policy.variant)
        assert policy.probabilities(observations, masks)[masks == 0].sum() == 0
        assert policy.values(observations).std() > 0
        assert policy.training["settings"]["algo"] == "shared"
    with pytest.raises(InputError, match="holds weights for badass_bunnies-v0"):
        Policy.load(run.folder, table(2, "dumb_bunny"))


def test_a_copy_plays_every_table_unless_its_layers_were_changed(run, tmp_path):
    Policy.load(run.folder, table(3)).save(tmp_path / "copy")
    copied, first = (Policy.load(path, table(4)) for path in (tmp_path / "copy", run.folder))
    np.testing.assert_equal(copied.arrays(), first.arrays())
    doubled = [Layer(2 * weight, bias) for weight, bias in first.layers]
    dataclasses.replace(first, layers=doubled).save(tmp_path / "changed")
    np.testing.assert_equal(Policy.load(tmp_path / "changed", table(4)).layers, doubled)
    with pytest.raises(InputError, match="with 4 players"):
        Policy.load(tmp_path / "changed", table(3))


def test_it_plays_other_cards_only_as_a_transfer(tmp_path):
    game = "kill_the_hippies"
    folder = tiny(tmp_path / "run", game, algo="shared", steps=1).folder
    (tmp_path / "cards.csv").write_text(table(2, game).table.csv.replace("Hymn Book", "Psalter"))
    other = table(5, game, cards=tmp_path / "cards.csv")
    with pytest.raises(InputError, match="another card table"):
        Policy.load(folder, other)
    moved, own = Policy.load(folder, other, other_cards=True), Policy.load(folder, table(5, game))
    np.testing.assert_equal(moved.arrays(), own.arrays())


def test_the_focused_tables_play_in_every_update_and_the_others_in_turn():
    trainer = tiny_trainer("kill_the_hippies", algo="shared", shared={"focus": 0.8}, num_envs=20)
    played = []
    for players, own in trainer.tables.items():
        own.act = lambda step, n=players, act=own.act: (
            played.extend([n] * len(step.games)) or act(step)
        )
    for number in range(3):
        trainer.update(number, 0, np.random.default_rng(number))
    assert Counter(played) == {2: 192, 4: 192, 3: 32, 5: 32, 6: 32}
    assert len(played) == 3 * trainer.steps_per_update


def test_every_gradient_step_learns_from_each_table_in_play(monkeypatch):
    trainer, steps = tiny_trainer(GAME, algo="shared", num_envs=32), []

    losses = [torch.ones((), requires_grad=True) for _ in trainer.tables]
    for own, loss in zip(trainer.tables.values(), losses, strict=True):
        monkeypatch.setattr(own, "minibatch_loss", lambda *_, loss=loss: (loss, {}))

    def record(loss, _):
        steps.append([float(weight) for weight in torch.autograd.grad(loss, losses)])

    monkeypatch.setattr(trainer.network, "optimizer_step", record)
    trainer.update(0, 0, np.random.default_rng(0))
    assert steps == [[0.375, 0.375, 0.25]] * 8


def test_the_league_meets_only_tables_of_three_or_more_and_only_those_that_it_fits():
    league = {"league": 0.5, "opponents": ["random", "pretrained-1"]}
    tables = tiny_trainer(GAME, algo="shared", shared=league).tables
    assert [tables[n].league.share for n in (2, 3, 4)] == [0, 0.5, 0.5]
    assert [len(tables[n].job.opponents) for n in (2, 3, 4)] == [2, 1, 2]


def test_it_learns_its_teachers_moves_at_each_table(tmp_path):
    def agreement(folder, players):
        ours, teacher = (bunny_envs.make_agent(a, table(players)) for a in (folder, "pretrained-1"))
        seen = positions(table(players))
        return (
            (ours.policy.probabilities(*seen) * teacher.policy.probabilities(*seen)).sum(1).mean()
        )

    lesson = {"teacher": "pretrained-1", "teacher_until": 1, "learning_rate": 0.01}
    sizes = {"steps": 20_000, "num_envs": 32, "horizon": 32, "hidden": [32]}
    taught = tiny(tmp_path, GAME, algo="shared", shared=lesson | {"minibatch": 128}, **sizes).folder
    for players in (2, 4):
        assert agreement(taught, players) > agreement(SAMPLE, players) + 0.2


@pytest.mark.parametrize(("progress", "steps"), [(0.4, 8), (0.5, 2)])
def test_it_learns_from_every_decision_while_it_has_a_teacher(progress, steps, monkeypatch):
    lesson = {"teacher": "pretrained-1", "teacher_until": 0.5, "keep": 0.25}
    trainer, taken = tiny_trainer(GAME, algo="shared", shared=lesson, num_envs=32), []
    monkeypatch.setattr(trainer.network, "optimizer_step", lambda *_: taken.append(1))
    trainer.update(0, progress, np.random.default_rng(0))
    assert len(taken) == steps


def test_it_starts_from_its_own_policies_at_every_table(run):
    trainer = tiny_trainer(GAME, algo="shared", shared={"start_from": str(run.folder)}, seed=5)
    for players, own in trainer.tables.items():
        start = Policy.load(run.folder, table(players))
        np.testing.assert_equal(own.policy().arrays(), start.arrays())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"network": "gru"}, "only the networks mlp and gated"),
        ({"encoder": "history:2"}, "flat observations"),
        ({"shared": {"central_critic": True}}, "no centralised critic"),
        ({"shared": {"start_from": "pretrained-1"}}, "as teacher"),
        ({"shared": {"teacher": "heuristic"}}, "must be a saved mlp"),
        ({"shared": {"teacher": "os:system"}}, "must be a saved mlp"),
    ],
)
def test_what_it_cannot_do_is_refused_before_anything_is_written(settings, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        tiny(tmp_path / "run", GAME, algo="shared", **settings)
    assert not (tmp_path / "run").exists()


def test_version_1_of_the_file_plays_as_it_did():
    values = [Policy.load(SAMPLE, table(n)).values(positions(table(n))[0])[0] for n in (2, 3, 4)]
    assert values == pytest.approx([-0.003979, 0.001301, 0.001596], abs=1e-5)


def test_a_file_with_a_true_checksum_must_still_make_sense(tmp_path):
    about, arrays = read_tensors(SAMPLE, SHARED_FORMAT, 10**6)
    paths = [path for path in places(about) if path[0] == "shared"]
    odd = [(edited(about, path, x), arrays) for path in paths for x in (..., -1, 8000, "a", [])]
    odd += [(about, edited(arrays, [name], x)) for name in arrays for x in (..., np.ones(3))]
    odd += [(about, arrays | {name: arrays[name] * np.nan}) for name in arrays]
    refused = 0
    for parts in odd:
        write_tensors(tmp_path / "odd", SHARED_FORMAT, *parts)
        try:
            policy = Policy.load(tmp_path / "odd", table(3))
        except InputError:
            refused += 1
        else:
            assert np.isfinite(policy.values(np.ones(policy.variant.observation_size)))
    assert refused > len(odd) * 0.8
