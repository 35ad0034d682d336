"""The held-out opponents: whole, frozen, and unknown to all that we ship."""

import hashlib
from fnmatch import filter as matching
from pathlib import Path

import numpy as np
import pytest

import bunny_envs
from bunny_envs.agents import pretrained
from bunny_envs.score import Scorecard, benchmark_tasks, protocol, run_score
from bunny_envs.score.styles import StyleAgent

TASKS, EARLIER = benchmark_tasks(), benchmark_tasks(1)
PACKAGE = Path(bunny_envs.__file__).parent


def test_the_newest_version_of_each_game_has_its_two_tasks():
    games = map(bunny_envs.games.load_game, bunny_envs.GAMES)
    wanted = [f"{game.id}-{n}p" for game in games for n in game.benchmark_players]
    assert [task.id for task in TASKS.values()] == wanted


@pytest.mark.parametrize("task", [*TASKS.values(), *EARLIER.values()], ids=repr)
def test_a_task_seats_all_its_opponents_and_none_learned_from_other_weights(task):
    members, lineups = task.population(), list(task.lineups())
    assert {name for lineup in lineups for name in lineup.members} == set(members)
    assert {len(lineup.members) for lineup in lineups} == {task.players - 1}
    assert any(len(set(lineup.members)) > 1 for lineup in lineups) == (task.players > 2)
    for name in protocol.listing(task.protocol)["trained"]:
        settings = members[name].policy.training["settings"]
        own = settings[settings["algo"]]
        assert not any(own.get(key) for key in ("opponents", "start_from", "teacher"))


@pytest.mark.parametrize("task", EARLIER.values(), ids=EARLIER)
def test_every_pattern_of_a_style_names_an_action(task):
    for style in protocol.listing(1)["styles"][task.game.removesuffix("-v0")].values():
        for pattern in (*style.get("prefer", ()), *style.get("avoid", ())):
            assert matching(task.variant.action_names, pattern), pattern


def digest_of(version, listed):
    digest, tasks = hashlib.sha256(repr(listed).encode()), benchmark_tasks(version).values()
    files = (task.weights(name) for task in tasks for name in listed["trained"])
    for file in sorted(files, key=Path.as_posix):
        digest.update(file.read_bytes())
    return digest.hexdigest()[:16]


def test_version_1_is_frozen():
    listed = dict(protocol.listing(1))
    assert listed.pop("gain") == {"worlds": 128, "moves": 30_000}
    assert digest_of(1, listed) == "4fcb49e259c38a98"


def test_version_2_is_frozen():
    assert digest_of(2, protocol.listing(2)) == "d51587816835ca8e"


def test_the_opponents_of_version_2_still_play_its_stored_games():
    stored = Scorecard.load(PACKAGE.parent / "tests" / "samples" / "score-protocol-2.json")
    (task,) = run_score("heuristic", tasks="kill_the_hippies-2p", fraction=0.02).tasks
    assert (stored.protocol, task.opponents) == (2, stored.tasks[0].opponents)


def test_nothing_that_we_train_names_the_population():
    root = PACKAGE.parent
    recipes = [*root.glob("configs/*.toml"), *root.glob("benchmarks/*.toml")]
    assert recipes
    assert not [file for file in recipes if "population" in file.read_text()]
    for file in pretrained.FOLDER.rglob("*.safetensors"):
        assert b"population" not in file.read_bytes()


def test_all_shipped_weights_stay_under_40_megabytes():
    assert 0 < sum(file.stat().st_size for file in PACKAGE.rglob("*.safetensors")) < 40e6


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
