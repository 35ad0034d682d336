"""Training on a game that has only the required parts."""

from dataclasses import replace
from unittest import mock

import pytest
import tomli_w
from matplotlib.axes import Axes
from training_helpers import KUHN, TINY, assert_refused, tiny_config

from bunny_envs import games
from bunny_envs.engine.game import OPTIONAL_PARTS
from bunny_training import Summary
from bunny_training.algorithms import ALGORITHMS

BARE = "bunny_envs.games:BARE"


@pytest.fixture(autouse=True)
def bare_game(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    missing = {name: None for names in OPTIONAL_PARTS.values() for name in names} | {"events": {}}
    game = replace(games.load_game(KUHN), name="bare", **missing)
    monkeypatch.setattr(games, "BARE", game, raising=False)


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_it_is_evaluated_against_random_play(algo, tmp_path, bunny):
    status, out, err = bunny("train", BARE, "--config", tiny_config(tmp_path, algo=algo))
    assert status == 0
    assert "random" in out
    assert err.count("against random") == TINY["evaluations"]
    assert "heuristic" not in out + err


def test_an_agent_can_be_exploited(tmp_path, bunny):
    status, out, _ = bunny(
        "exploit", BARE, "random", "--deals", 9, "--config", tiny_config(tmp_path)
    )
    assert status == 0
    assert "Against random in bare-v0" in out


def test_a_sweep_names_each_tasks_opponent(tmp_path, bunny):
    file = {"tasks": ["bare", "kuhn_poker"], "seeds": [0], "settings": TINY}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
    with mock.patch.object(Axes, "set_ylabel") as label:
        printed = bunny("sweep", "s.toml", "--game", BARE, "--game", KUHN).out
    labels = [call.args[0].removeprefix("Scaled payoff against ") for call in label.call_args_list]
    assert labels == ["random play", "the heuristic"]
    rows = [line.split()[:3] for line in printed.splitlines() if "-2p" in line]
    assert rows == [["bare-2p", "ppo", "random"], ["kuhn_poker-2p", "ppo", "heuristic"]]
    cells = Summary.load("runs/s/summary.json").cells
    assert [cell.opponent for cell in cells] == ["random", "heuristic"]


@pytest.mark.parametrize(
    ("arguments", "part"),
    [
        ("train --tune ppo.central_critic=true", "secrets"),
        ("train --algo mmd --tune mmd.central_critic=true", "secrets"),
        ("train --tune ppo.league=1 --tune ppo.opponents=heuristic", "heuristic"),
        ("train --algo sb3 --tune sb3.opponents=ismcts:5", "resampling"),
        ("exploit heuristic", "heuristic"),
    ],
)
def test_a_setting_that_needs_a_missing_part_is_refused_at_once(arguments, part, tmp_path, bunny):
    command, *rest = arguments.split()
    assert_refused(bunny(command, BARE, *rest, "--steps", 1), f"has no {part}")
    assert not list(tmp_path.iterdir())
