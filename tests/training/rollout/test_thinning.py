"""Learning from a share of the decisions."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from training_helpers import tiny_trainer

from bunny_training.rollout.thinning import keep_chances

SIZES = {"num_envs": 64, "horizon": 16}


def collected(**settings):
    trainer = tiny_trainer(**SIZES, **settings)
    return trainer, trainer.collector.collect(trainer.act, 0, np.random.default_rng(0), 1, 0.9)


@given(st.integers(0, 2**32), st.floats(0.01, 0.9))
def test_every_decision_has_a_chance_and_the_chances_add_up_to_the_share(seed, share):
    rng = np.random.default_rng(seed)
    chances = keep_chances(rng.laplace(size=500), -rng.exponential(size=500), share)
    assert ((chances > 0) & (chances <= 1)).all()
    assert chances.mean() == pytest.approx(share, rel=0.05)


def test_large_advantages_and_unlikely_moves_are_kept_more_often():
    plain, large, unlikely = keep_chances(np.array([0.1, -1, 0.1]), np.log([0.9, 0.9, 0.1]), 0.2)
    assert min(large, unlikely) > 2 * plain


def test_the_weighted_mean_stands_for_the_whole_rollout_and_the_plain_mean_does_not():
    def size(rows):
        return (rows.returns - rows.values).abs()

    trainer, rollout = collected()
    rng = np.random.default_rng(1)
    batches = [b for _ in range(100) for b in trainer.minibatches(rollout, 128, rng, keep=0.25)]
    whole = float(size(rollout.transitions[rollout.ready]).mean())
    assert len(batches) == 200
    assert np.mean([len(b) for b in batches]) == pytest.approx(len(rollout.ready) / 8, rel=0.03)
    assert np.mean([b.mean(size(b)) for b in batches]) == pytest.approx(whole, rel=0.015)
    assert np.mean([size(b).mean() for b in batches]) > 1.04 * whole


def test_a_rollout_with_nothing_ready_gives_empty_minibatches():
    trainer, rollout = collected()
    empty = rollout._replace(ready=rollout.ready[:0])
    batches = list(trainer.minibatches(empty, 128, np.random.default_rng(1), keep=0.25))
    assert [float(batch.mean(torch.ones(len(batch)))) for batch in batches] == [0, 0]


def test_a_network_with_memory_learns_from_every_decision():
    trainer, rollout = collected(network="gru")
    batches = trainer.minibatches(rollout, 128, np.random.default_rng(1), keep=0.25)
    assert sum(map(len, batches)) == len(rollout.ready)
