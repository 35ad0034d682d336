"""Whatever damage a stored file has, it is made again or refused in one line."""

import errno
import json
import os
import shutil

import numpy as np
import pytest
from arena_helpers import clumsy, outputs, save_policy
from checkout import ROOT
from damage import edited, places

from bunny_envs import InputError
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents import Policy
from bunny_envs.agents.policies import policy
from bunny_envs.arena import read_game, run_arena
from bunny_envs.games import make_variant
from bunny_envs.replays import load_replay

SAMPLES = ROOT / "tests" / "samples"
BLOCK = "blocks/0-2.npz"


def rewrite(change):
    return lambda file: file.write_bytes(change(file.read_bytes()))


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


def make_folder(file):
    file.unlink()
    file.mkdir()


DAMAGE = {
    "missing": os.unlink,
    "empty": rewrite(lambda data: b""),
    "cut": rewrite(lambda data: data[: len(data) // 2]),
    "noise": rewrite(lambda data: np.random.default_rng(0).bytes(len(data))),
    "folder": make_folder,
}


def arena(out, **changes):
    settings = {"agents": {"clumsy": clumsy, "random": "random"}, "deals": 4, "block": 2} | changes
    return run_arena("dumb_bunny", max_turns=100, out=out, **settings)


def last_game(folder):
    game = read_game(folder, 7)
    return vars(game) | {"variant": game.variant.spec()}


def refusal(function, *arguments):
    with pytest.raises(InputError) as refused:
        function(*arguments)
    assert "\n" not in str(refused.value)
    return str(refused.value)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    arena(folder)
    return folder


@pytest.fixture
def folder(sound, tmp_path):
    return shutil.copytree(sound, tmp_path / "arena")


@pytest.fixture
def released(tmp_path):
    """An arena with forfeits and stalls, from the release that wrote no checksums."""
    return shutil.copytree(SAMPLES / "arena-v1-forfeits", tmp_path / "released")


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("part", ["plan.json", BLOCK, "games.csv", "results.json", "report.html"])
def test_each_part_of_an_arena(part, damage, folder, sound):
    DAMAGE[damage](folder / part)
    if part == "plan.json":
        assert str(folder) in refusal(arena, folder)
    elif damage == "folder":
        with pytest.raises(OSError, match=(folder / part).name):
            arena(folder)
    else:
        arena(folder)
        assert outputs(folder) == outputs(sound)
        assert (folder / "report.html").read_text("utf-8").endswith("</html>\n")


@pytest.mark.parametrize("source", ["its neighbour", "another seed", "another agent", "no sum"])
def test_a_block_from_elsewhere_is_played_again(source, folder, sound, tmp_path):
    arena(tmp_path / "another seed", seed=1)
    arena(tmp_path / "another agent", agents=["heuristic", "random"])
    file = {
        "its neighbour": folder / "blocks/0-0.npz",
        "no sum": SAMPLES / "arena-v1-forfeits" / BLOCK,
    }.get(source, tmp_path / source / BLOCK)
    shutil.copy(file, folder / BLOCK)
    assert "missing or damaged" in refusal(read_game, folder, 7)
    arena(folder)
    assert outputs(folder) == outputs(sound)


def test_no_flipped_bit_in_a_block_changes_a_game(folder):
    game, data = last_game(folder), (folder / BLOCK).read_bytes()
    refused = 0
    for at in range(0, len(data), 11):
        (folder / BLOCK).write_bytes(flipped(data, at))
        try:
            assert last_game(folder) == game
        except InputError:
            refused += 1
    assert refused > 100


ARRAY_CHANGES = {
    "type": lambda array: array.astype(np.complex64 if array.dtype.kind != "U" else "S"),
    "length": lambda array: np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)]),
    "axes": lambda array: array[None],
    "range": lambda array: ~array if array.dtype == bool else np.full_like(array, -9, int),
}


@pytest.mark.parametrize("change", ARRAY_CHANGES)
@pytest.mark.parametrize("which", ["folder", "released"])
def test_each_array_of_a_block_is_checked(which, change, request):
    folder = request.getfixturevalue(which)
    with np.load(folder / BLOCK) as stored:
        arrays = dict(stored)
    for name in arrays.keys() - {"sha256"}:
        changed = ARRAY_CHANGES[change](arrays[name])
        if change == "range" and name != "reasons":
            changed = changed.astype(arrays[name].dtype)
        np.savez(folder / BLOCK, **arrays | {name: changed})
        assert "missing or damaged" in refusal(read_game, folder, 7), name


def test_a_released_arena_is_checked_by_playing_it_and_can_be_extended(released):
    games = [read_game(released, index) for index in range(8)]
    assert any(game.stalled for game in games)
    assert any(game.forfeiter is not None for game in games)
    shutil.copy(released / "blocks/0-0.npz", released / BLOCK)
    assert "missing or damaged" in refusal(read_game, released, 7)

    plain = shutil.copytree(SAMPLES / "arena-v1", released.with_name("plain"))
    before = read_game(plain, 3).actions, (plain / "blocks/0-0.npz").read_bytes()
    for _ in range(2):
        run_arena("dumb_bunny", ["heuristic", "random"], deals=2, out=plain)
    assert (read_game(plain, 3).actions, (plain / "blocks/0-0.npz").read_bytes()) == before
    assert run_arena("dumb_bunny", ["heuristic", "random"], deals=3, out=plain).plan.games == 6


def test_every_value_of_a_plan_is_checked(folder):
    plan = json.loads((folder / "plan.json").read_text())
    for path in places(plan):
        for value in 7, "a\nb", [None]:
            (folder / "plan.json").write_text(json.dumps(edited(plan, path, value)))
            assert "plan.json" in refusal(read_game, folder, 7)


@pytest.mark.parametrize("writes", range(6))
def test_an_arena_goes_on_after_the_disk_filled_at_any_write(writes, sound, tmp_path, monkeypatch):
    room = iter(range(writes))

    def sync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", sync)
        with pytest.raises(OSError, match="No space"):
            arena(tmp_path)
    assert not list(tmp_path.rglob("*.partial"))
    arena(tmp_path)
    assert outputs(tmp_path) == outputs(sound)


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_replay_and_a_policy(damage, tmp_path):
    variant = make_variant("dumb_bunny")
    readers = {
        shutil.copy(SAMPLES / "replay-v1.json", tmp_path): load_replay,
        save_policy(tmp_path / "policy", variant): lambda file: Policy.load(file, variant),
    }
    for file, read in readers.items():
        read(tmp_path / file)
        DAMAGE[damage](tmp_path / file)
        assert str(file) in refusal(read, tmp_path / file)


def test_every_value_of_a_replay_is_checked(tmp_path):
    replay, file = json.loads((SAMPLES / "replay-v1.json").read_text()), tmp_path / "game.json"
    for path in places(replay):
        if path[0] != "players" and (path[0] != "steps" or path[1:2] <= (2,)):
            for value in 77, "a\nb", [None]:
                file.write_text(json.dumps(edited(replay, path, value)))
                assert str(file) in refusal(load_replay, file), path


def test_no_flipped_bit_in_a_policy_changes_its_weights(tmp_path):
    variant = make_variant("dumb_bunny")
    file = save_policy(tmp_path / "policy", variant)
    data = file.read_bytes()
    for at in [*range(0, data.index(b"layers.0.weight"), 3), *range(1000, len(data), 997)]:
        file.write_bytes(flipped(data, at))
        assert str(file) in refusal(Policy.load, file, variant)


@pytest.mark.parametrize(
    ("about", "arrays"),
    [
        ({"options": [1], "layout": ""}, {}),
        ({"training": "none"}, {}),
        ({"activation": ["relu"]}, {}),
        ({}, {"layers.0.bias": np.zeros(67, np.int8)}),
        ({}, {"layers.0.bias": np.zeros(66, np.float32)}),
        ({}, {"layers.0.bias": np.full(67, np.nan, np.float32)}),
        ({}, {"layers.2.bias": np.zeros(67, np.float32)}),
    ],
)
def test_a_policy_with_a_true_checksum_must_still_make_sense(about, arrays, tmp_path):
    variant = make_variant("dumb_bunny")
    file = save_policy(tmp_path / "policy", variant)
    old_about, old_arrays = read_tensors(file, policy.FORMAT, policy.MAX_BYTES)
    write_tensors(file, policy.FORMAT, old_about | about, old_arrays | arrays)
    assert "is damaged" in refusal(Policy.load, file, variant)


def test_a_replay_is_refused_before_its_size_costs_much(tmp_path):
    replay, file = json.loads((SAMPLES / "replay-v1.json").read_text()), tmp_path / "game.json"
    file.write_text(json.dumps(replay | dict.fromkeys(range(2000))))
    assert "at most 1,000 keys" in refusal(load_replay, file)
    cards = {"csv": "\n" * 1_000_001}
    game = make_variant("kill_the_hippies").spec() | {"cards": cards}
    file.write_text(json.dumps(replay | {"game": game}))
    assert "limit of 1,000,000 characters" in refusal(load_replay, file)
