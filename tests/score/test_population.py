"""The held-out opponents: whole, frozen, and unknown to all that we ship."""

import hashlib
import tomllib
from fnmatch import filter as matching
from pathlib import Path

import numpy as np
import pytest

import bunny_envs
from bunny_envs.agents import Policy, pretrained
from bunny_envs.score import benchmark_tasks, protocol
from bunny_envs.score.styles import StyleAgent

TASKS = benchmark_tasks()
LISTED = tomllib.loads((protocol.FOLDER / "protocol.toml").read_text())
PACKAGE = Path(bunny_envs.__file__).parent


def test_every_game_that_is_as_old_as_the_protocol_has_its_two_tasks():
    later = {"rooneys_emporium-v2"}
    games = map(bunny_envs.games.load_game, bunny_envs.games.VERSIONS.keys() - later)
    assert {task.key for task in TASKS.values()} == {
        f"{g.id}-{n}p".replace("-v0", "") for g in games for n in g.benchmark_players
    }


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_a_task_has_eight_opponents_or_more_and_mixed_tables(task):
    members, lineups = task.population(), list(task.lineups())
    assert len(members) >= 8
    assert {name for lineup in lineups for name in lineup.members} == set(members)
    assert {len(lineup.members) for lineup in lineups} == {task.players - 1}
    assert any(len(set(lineup.members)) > 1 for lineup in lineups) == (task.players > 2)
    assert members["search"].iterations not in (1000, 10_000)
    for name in LISTED["trained"]:
        settings = Policy.load(task.weights(name), task.variant).training["settings"]
        own = settings[settings["algo"]]
        assert not own.get("opponents")
        assert not own.get("start_from")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_every_pattern_of_a_style_names_an_action(task):
    for style in LISTED["styles"][task.game.removesuffix("-v0")].values():
        for pattern in (*style.get("prefer", ()), *style.get("avoid", ())):
            assert matching(task.variant.action_names, pattern), pattern


def test_version_1_is_frozen():
    digest = hashlib.sha256(repr(LISTED).encode())
    for file in sorted(protocol.FOLDER.glob("*/*.safetensors"), key=Path.as_posix):
        digest.update(file.read_bytes())
    assert (protocol.PROTOCOL, digest.hexdigest()[:16]) == (1, "4fcb49e259c38a98")


def test_nothing_that_we_train_names_the_population():
    root = PACKAGE.parent
    recipes = [*root.glob("configs/*.toml"), *root.glob("benchmarks/*.toml")]
    assert recipes
    assert not [file for file in recipes if "population" in file.read_text()]
    for file in pretrained.FOLDER.rglob("*.safetensors"):
        assert b"population" not in file.read_bytes()


def test_all_shipped_weights_stay_under_25_megabytes():
    assert 0 < sum(file.stat().st_size for file in PACKAGE.rglob("*.safetensors")) < 25e6


def test_a_style_follows_its_habits_and_otherwise_the_heuristic():
    vec = bunny_envs.make_vec("dumb_bunny", 64)
    names = np.array(vec.variant.action_names)
    style = StyleAgent(vec.variant, ["play A x1", "play K *"], ["play 3 *"], seed=0)
    heuristic = bunny_envs.make_agent("heuristic", vec, 0)
    batch, seen = vec.reset(0), set()
    for _ in range(40):
        actions = style.act_batch(vec)
        usual = names[heuristic.act_batch(vec)]
        for chosen, mask, other in zip(names[actions], batch.action_mask, usual, strict=True):
            legal = list(names[mask == 1])
            if "play A x1" in legal:
                case, right = "first", chosen == "play A x1"
            elif matching(legal, "play K *"):
                case, right = "second", chosen.startswith("play K")
            elif other.startswith("play 3") and matching(legal, "play 3 *") == legal:
                case, right = "forced", chosen == other
            elif other.startswith("play 3"):
                case, right = "avoided", chosen in legal and not chosen.startswith("play 3")
            else:
                case, right = "usual", chosen == other
            assert right, (case, chosen, legal)
            seen.add(case)
        batch = vec.step(actions)
    assert len(seen) == 5
