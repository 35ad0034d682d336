"""`pretrained-1` stays what it was, whatever `pretrained` becomes."""

import hashlib

import numpy as np
import pytest
from arena_helpers import first_set_only

from bunny_envs import InputError, make_agent
from bunny_envs.agents import pretrained
from bunny_envs.games import MINIS, VERSIONS, load_game, make_variant

RELEASED = "a95a5bc3d42893b6273f2c53e4ae6919bc13013b556d0555938c57c379ea2604"


def weights(name, variant):
    return np.concatenate([a.ravel() for a in make_agent(name, variant).policy.arrays().values()])


def test_the_first_set_is_the_released_files():
    files = sorted(pretrained.FOLDER.glob("*p.safetensors"))
    assert hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest() == RELEASED


@pytest.mark.parametrize("prefix", ["", "transfer:"])
def test_a_newer_set_changes_only_the_plain_name(prefix):
    table = make_variant("kill_the_hippies")
    with first_set_only():
        before = weights(f"{prefix}pretrained", table)
    assert np.array_equal(weights(f"{prefix}pretrained-1", table), before)
    newest = weights(pretrained.sets_for(table)[-1], table)
    assert np.array_equal(weights(f"{prefix}pretrained", table), newest)
    assert not np.array_equal(newest, before)


@pytest.mark.parametrize("game", [*VERSIONS, *MINIS])
def test_a_policy_plays_every_table_size(game):
    tables = [make_variant(game, num_players=count) for count in load_game(game).players]
    for table in tables:
        policy = make_agent("pretrained", table).policy
        assert (policy.variant, policy.encoder, policy.has_values) == (table, "flat", True)


@pytest.mark.parametrize(
    ("name", "options", "words"),
    [
        ("pretrained-1", {"num_players": 3}, "no pretrained-1 policy .* ones for 2 and 4 players"),
        ("pretrained", {"decks": 2}, "these cards or options. There are ones for 2 to 17 players"),
    ],
)
def test_a_missing_policy_is_refused_with_those_that_exist(name, options, words):
    with pytest.raises(InputError, match=words):
        make_agent(name, make_variant("dumb_bunny", **options))


def test_the_plain_name_skips_a_newer_set_that_lacks_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(pretrained, "FOLDER", tmp_path)
    for name in ("dumb_bunny-v0-2", "dumb_bunny-v0-4p-3", "dumb_bunny-v1-3"):
        (tmp_path / f"{name}.safetensors").touch()
    tables = [make_variant("dumb_bunny-v0", num_players=count) for count in (2, 4)]
    assert [*map(pretrained.newest_set, tables)] == ["pretrained-2", "pretrained-3"]
