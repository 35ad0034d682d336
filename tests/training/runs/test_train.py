"""`bunny train`: its output, its config, and its errors."""

import json
import tomllib

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_helpers import KUHN, TINY, UPDATE, assert_refused, tiny, tiny_config, weights

from bunny_envs.arena import Interval
from bunny_envs.games import GAMES, load_game
from bunny_training import train
from bunny_training.algorithms import ALGORITHMS
from bunny_training.runs.prepare import make_job
from bunny_training.runs.resolve import read_toml


def test_a_run_leaves_weights_logs_and_a_config_that_repeats_it(tmp_path, bunny):
    out = tmp_path / "run"
    status, printed, progress = bunny(
        "train", KUHN, "--config", tiny_config(tmp_path), "--seed", 3, "--out", out
    )
    assert status == 0
    results = json.loads((out / "results.json").read_text())
    for opponent in ("random", "heuristic"):
        (row,) = (line for line in printed.splitlines() if opponent in line)
        assert f"{Interval(*results['scores'][opponent]['win_rate']):.1%}" in row
    assert progress.count("scaled payoff") == TINY["evaluations"]
    logged = EventAccumulator(str(out)).Reload().Scalars("win_rate")
    assert [event.step for event in logged] == [3 * UPDATE, 6 * UPDATE]
    assert not (out / "checkpoint.safetensors").exists()
    assert weights(train(KUHN, config=out / "config.toml", out=tmp_path / "b").folder) == weights(
        out
    )


def test_a_budget_in_minutes_is_spent(tmp_path):
    results = tiny(tmp_path, minutes=0.002).results
    assert results["seconds"] >= 0.12
    assert "steps" not in results["settings"]


def test_flags_win_over_the_file_and_the_file_over_the_recipe(tmp_path, bunny):
    config = tiny_config(tmp_path, minutes=9, seed=4, ppo={"clip": 0.3, "epochs": 2})
    flags = f"--steps 64 --set max_turns=9 --tune ppo.clip=0.1 --tune hidden=4,5 --out {tmp_path}/r"
    assert bunny("train", "dumb_bunny", "--config", config, *flags.split()).status == 0
    stored = tomllib.loads((tmp_path / "r" / "config.toml").read_text())
    assert (stored["steps"], stored["seed"], stored["hidden"]) == (64, 4, [4, 5])
    assert (stored["ppo"]["clip"], stored["ppo"]["epochs"]) == (0.1, 2)
    assert stored["options"]["max_turns"] == 9


@pytest.mark.parametrize("game", GAMES)
def test_every_table_has_a_sound_recipe_for_every_algorithm(game):
    found = load_game(game)
    for players in {*found.benchmark_players, found.players[0], found.players[-1]}:
        for algo in ALGORITHMS:
            job = make_job(game, {"algo": algo, "options": {"num_players": players}})
            assert job.variant.players == players
            assert job.config.minutes or job.config.steps


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_as_windows_saves_it_reads_like_a_clean_one(encoding, tmp_path):
    text = "# café\r\n\r\nSteps = 5.0\r\n[PPO]\r\nClip = 0.1\r\n"
    (tmp_path / "c.toml").write_bytes(text.encode(encoding))
    expected = make_job(KUHN, {"steps": 5, "ppo": {"clip": 0.1}}).settings()
    assert make_job(KUHN, {}, read_toml(tmp_path / "c.toml")).settings() == expected


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("dumb_buny", "Did you mean 'dumb_bunny'"),
        ("dumb_bunny --players 1", "seats 2 to 17 players"),
        ("dumb_bunny --set deck=2", "Did you mean 'decks'"),
        ("dumb_bunny --algo ppoo", "Did you mean 'ppo'"),
        ("dumb_bunny --tune out=elsewhere", "Unknown config key 'out'"),
        ("dumb_bunny --tune game=badass_bunnies", "Unknown config key 'game'"),
        ("dumb_bunny --tune horizn=3", "Did you mean 'horizon'"),
        ("dumb_bunny --tune ppo.klip=3", "Did you mean 'clip'"),
        ("dumb_bunny --tune ppo=3", "should be a table"),
        ("dumb_bunny --tune options=3", "'options'"),
        ("dumb_bunny --tune horizon", "key=value"),
        ("dumb_bunny --tune hidden=0", "'hidden.0'"),
        (
            "dumb_bunny --tune ppo.league=1 --tune ppo.opponents=heuristik",
            "Did you mean 'heuristic'",
        ),
        ("examples.kuhn_poker:GAME --tune ppo.opponents=random", "set ppo.league"),
        ("dumb_bunny --tune num_envs=65536 --tune horizon=4096", "past the limit"),
        ("dumb_bunny --algo nfsp --tune nfsp.replay=10000000 --players 17", "past the limit"),
        ("dumb_bunny --algo sb3 --tune num_envs=1 --tune horizon=1", "at least 2"),
        ("dumb_bunny --minutes 1 --steps 5", "not both"),
        ("dumb_bunny --minutes nan", "'minutes'"),
        ("dumb_bunny --steps 0", "'steps'"),
        ("dumb_bunny --seed -1", "'seed'"),
        ("dumb_bunny --device gpu", "device 'gpu'"),
        ("dumb_bunny --device cuda:99", "device 'cuda:99'"),
        ("dumb_bunny --device meta", "device 'meta'"),
        ("dumb_bunny --config nowhere.toml", "Cannot read nowhere.toml"),
        ("dumb_bunny --resume", "--out"),
        ("dumb_bunny --resume --out misspelt", "no run in misspelt"),
    ],
)
def test_a_bad_command_gets_one_line_and_writes_nothing(
    arguments, words, tmp_path, bunny, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert_refused(bunny("train", *arguments.split()), words)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("steps = ", "not valid TOML"),
        ("stepz = 1", "Did you mean 'steps'"),
        ("steps = true", "should be a number"),
        ("steps = 1\nSteps = 2", "twice"),
        ("version = 3", "'version'"),
        ("algo = ['ppo']", "Unknown algorithm"),
        ("game = 'badass_bunnies'", "is for 'badass_bunnies'"),
        ("[dmc]\nepsilon = 1", "under `dmc` are not for ppo"),
        ("ppo.start_from = 'pretrained-1'\nhidden = [8]", "has the hidden (96, 96, 96)"),
        ("ppo.league = 1\nppo.opponents = ['this:s']", "cannot name code"),
        ("[[curriculum]]\nuntil = 0.5\noptions.decks = 2", "changes the actions"),
        ("curriculum = [{until = 0.5, options = {}}, {until = 0.2, options = {}}]", "in order"),
    ],
)
def test_a_bad_config_gets_one_line_and_writes_nothing(text, words, tmp_path, bunny):
    (config := tmp_path / "c.toml").write_text(text)
    assert_refused(bunny("train", "dumb_bunny", "--config", config, "--out", tmp_path / "r"), words)
    assert not (tmp_path / "r").exists()
