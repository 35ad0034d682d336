"""`bunny bench` counts rightly and reports what it counted. No test judges a speed."""

import json
import sys
from unittest.mock import Mock

import numpy as np
import pytest
from training_helpers import KUHN, assert_refused

import bunny_envs
from bunny_envs.bench import envpool_peer, meter, ours, sections
from bunny_envs.games import make_variant


def test_a_rate_is_the_best_round_after_the_warm_up(monkeypatch):
    clock, counts = iter(range(99)), iter([1000, 1000, 3, 7, 5])
    monkeypatch.setattr(meter.time, "perf_counter", lambda: next(clock))
    assert meter.best_rates({"a": meter.Contender(lambda: next(counts))}, 1) == {"a": 7}


def test_the_aec_loop_counts_each_decision_of_a_whole_game():
    env = bunny_envs.make("dumb_bunny", num_players=4)
    assert ours.aec_games(env)() == len(env.history) > 10
    assert not env.agents


def test_the_jax_row_counts_every_game_at_every_step():
    contender = ours.in_jax(make_variant("dumb_bunny"), 3)
    assert [contender.work(), contender.work()] == [3 * ours.STEPS] * 2


def test_envpool_plays_only_legal_moves_and_its_resets_are_not_counted(monkeypatch, capsys):
    masks, sent = np.array([[True, False, True]] * 4), []
    info = {"legal_action_mask": masks, "env_id": np.arange(4), "elapsed_step": [0, 1, 2, 3]}
    pool = Mock(observation_space=np.zeros(34), recv=lambda: (info,))
    pool.send = lambda actions, rows: sent.extend(actions)
    monkeypatch.setitem(sys.modules, "envpool", Mock(make_gymnasium=Mock(return_value=pool)))
    monkeypatch.setattr(sys, "stdin", ["\n"])
    envpool_peer.main(4)
    assert capsys.readouterr().out.split() == ["34", str(3 * envpool_peer.STEPS)]
    assert set(sent) == {0, 2}


def test_search_counts_simulations_and_their_decisions():
    simulations, decisions = ours.searches(make_variant("dumb_bunny"), 10)
    assert simulations.work() == 8 * 10
    assert decisions.work() > 8 * 10


def test_ratios_are_to_the_peers_of_the_same_run(tmp_path, bunny):
    status, printed, _ = bunny("bench", "dumb_bunny", "--seconds", 0, "--out", tmp_path)
    assert status == 0
    saved = json.loads((tmp_path / "speed.json").read_text())
    table = saved["tables"]["environments"]
    rows = {row[0]: dict(zip(table["columns"], row, strict=True)) for row in table["rows"]}
    assert all(name in printed for name in rows)
    assert rows["dumb_bunny-v0, batch"]["Size"] == 173
    for column, peer in {
        "x OpenSpiel": sections.OPEN_SPIEL,
        "x raw_env": sections.UNWRAPPED,
    }.items():
        for row in rows.values():
            ratio = row["Decisions/s"] / rows[peer]["Decisions/s"]
            assert row[column] == pytest.approx(ratio, rel=0.02)
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "part",
    [
        "threads",
        "sizes",
        "search",
        "copying",
        "training",
        pytest.param("cores", marks=pytest.mark.slow),
    ],
)
@pytest.mark.slow
def test_each_part_gives_a_full_table_for_an_outside_game(part, tmp_path, bunny, monkeypatch):
    monkeypatch.setattr(sections, "BATCH_SIZES", (10, 100))
    monkeypatch.setattr("bunny_training.speed.GAMES", 64)
    assert bunny("bench", KUHN, "--part", part, "--seconds", 0, "--out", tmp_path).status == 0
    (table,) = json.loads((tmp_path / "speed.json").read_text())["tables"].values()
    assert {len(row) for row in table["rows"]} == {len(table["columns"])}
    assert min(table["rows"][0][1:]) > 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--part", "threds"], "threads"),
        (["dumb_buny"], "dumb_bunny"),
        (["dumb_bunny", "--pgx", sys.executable], "could not run Pgx"),
        (["dumb_bunny", "--envpool", "no-such-python"], "--envpool needs"),
        (["dumb_bunny", "--pgx", "no-such-python"], "no-such-python"),
    ],
)
def test_a_bad_command_gets_one_line(arguments, words, bunny):
    assert_refused(bunny("bench", *arguments), words)
