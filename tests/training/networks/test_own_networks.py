"""A user's network is saved as it was trained, or refused before training."""

import copy

import cloudpickle
import numpy as np
import pytest
import torch
from torch import nn
from training_helpers import KUHN, UPDATE, tiny

from bunny_envs import InputError
from bunny_envs.agents.policies.saved import load_policy


class Plain(nn.Module):
    def __init__(self, inputs, actions):
        super().__init__()
        self.body, self.head = nn.Linear(inputs, 8), nn.Linear(8, actions + 1)

    def features(self, observations):
        return self.body(observations.to(self.head.weight.dtype)).relu()

    def forward(self, observations):
        outputs = self.head(self.features(observations))
        return outputs[:, :-1], outputs[:, -1]


class Closure(Plain):
    """As with `self.forward = torch.compile(self.forward)`."""

    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.forward = lambda observations: Plain.forward(self, observations)


class KeepsFeatures(Plain):
    def features(self, observations):
        self.last = super().features(observations)
        return self.last


class RandomProjection(Plain):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.projection = torch.tensor(np.random.normal(size=(8, 8))).float() * torch.rand(8)

    def features(self, observations):
        return super().features(observations) @ self.projection


class Normalised(Plain):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.body = nn.Sequential(nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(0.1))


def spectral(*sizes):
    module = Plain(*sizes)
    nn.utils.spectral_norm(module.body)
    return module


def scripted(*sizes):
    return torch.jit.script(Plain(*sizes))


def halved(*sizes):
    return Plain(*sizes).bfloat16()


made = {}


def reused(*sizes):
    return made.setdefault(sizes, Plain(*sizes))


ORDINARY = Closure, KeepsFeatures, RandomProjection, Normalised, spectral, scripted, halved, reused


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
@pytest.mark.parametrize("factory", ORDINARY, ids=lambda factory: factory.__name__)
def test_an_ordinary_module_is_copied_and_saved_as_it_was_trained(factory, tmp_path):
    seen = []

    def note(update):
        seen.append((update.policy, update.policy.outputs(np.eye(len(update.policy.scale)))))

    run = tiny(tmp_path, network=factory, seed=5, steps=2 * UPDATE, callbacks=[note])
    (early, before), (_, after) = seen
    inputs, loaded = np.eye(len(early.scale)), load_policy(tmp_path, early.variant, factory)
    assert not np.allclose(before, after)
    np.testing.assert_array_equal(early.outputs(inputs), before)
    for twin in (loaded, copy.deepcopy(run.policy), cloudpickle.loads(cloudpickle.dumps(loaded))):
        np.testing.assert_array_equal(twin.outputs(inputs), after)


class Counts(Plain):
    calls, after = 0, 0

    def features(self, observations):
        self.calls += self.training
        return super().features(observations) * (2 if self.calls > self.after else 1)


class CountsSlowly(Counts):
    after = 5


class Unlisted(Plain):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.more = [nn.Linear(8, 8)]

    def features(self, observations):
        return self.more[0](super().features(observations))


class InPlace(Plain):
    def features(self, observations):
        return super().features(observations).add_(1)


class NormalisedMemory(Normalised):
    memory_size = 1

    def forward(self, observations, memory):
        return *super().forward(observations), memory


@pytest.mark.parametrize(
    ("factory", "words"),
    [
        (Counts, "must be in its state_dict"),
        (Unlisted, "not among its parameters"),
        (InPlace, "modified by an inplace operation"),
        (NormalisedMemory, "more than 1 value per channel"),
    ],
)
def test_any_other_is_refused_with_the_cause_before_anything_is_written(factory, words, tmp_path):
    with pytest.raises(InputError, match=words):
        tiny(tmp_path / "run", KUHN, network=factory)
    assert not (tmp_path / "run").exists()


def test_unsaved_state_that_shows_late_stops_the_run_with_no_result(tmp_path):
    with pytest.raises(InputError, match="must be in its state_dict"):
        tiny(tmp_path, network=CountsSlowly)
    assert not (tmp_path / "results.json").exists()
