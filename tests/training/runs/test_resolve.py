"""Defaults, the game's recipe, a file and flags: each setting is its own."""

import pytest
import tomli_w
from pydantic import Field
from training_helpers import TINY, contents, ctrl_c_after, tiny, weights

from bunny_envs import InputError
from bunny_envs.agents import spec
from bunny_training import PPO, PPOConfig, run_exploit, run_sweep, train
from bunny_training.algorithms import ALGORITHMS
from bunny_training.runs.prepare import make_job

GAME = "dumb_bunny"
LEAGUE = {"opponents": ["pretrained"], "league": 0.5}


class Bold(PPOConfig):
    gae_lambda: float = Field(1.0)


class Mine(PPO):
    pass


class Opinionated(PPO):
    hparams: Bold


def settings(**given):
    return make_job(GAME, given).settings()


@pytest.mark.parametrize(
    "change", [{"minutes": 0.9}, {"network": "gru"}, {"hidden": [8]}, {"encoder": "dict"}], ids=str
)
def test_changing_one_setting_changes_no_other(change):
    assert settings(**change) == settings() | change


def test_a_files_version_changes_nothing():
    assert make_job(GAME, {}, {"version": 1}).settings() == settings()


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_algorithms_differ_only_in_their_own_table(algo):
    theirs, ppos = settings(algo=algo), settings()
    del theirs[algo], ppos["ppo"]
    assert theirs == ppos | {"algo": algo}


@pytest.mark.parametrize("algo", ALGORITHMS)
def test_a_runs_settings_make_the_same_run_again(algo):
    assert make_job(GAME, {}, settings(algo=algo)).settings() == settings(algo=algo)


def test_a_subclass_gets_ppos_recipe_but_for_keep_and_its_own_defaults():
    ours = settings()["ppo"]
    assert ours["keep"] < 1
    assert ours["gae_lambda"] != PPOConfig().gae_lambda
    assert settings(algo="shared")["shared"].items() > ours.items()
    assert settings(algo=Mine)["mine"] == ours | {"keep": 1}
    assert settings(algo=Mine, mine={"keep": 0.5})["mine"]["keep"] == 0.5
    assert settings(algo=Opinionated)["opinionated"]["gae_lambda"] == 1


@pytest.mark.parametrize("algo", ["ppo", "mmd", "shared"])
def test_the_orphanage_is_discounted_enough_to_lead_self_play_out_of_endless_games(algo):
    assert make_job("evil_baby_orphanage", {"algo": algo}).settings()[algo]["gamma"] <= 0.995


@pytest.mark.parametrize(("algo", "table"), [(Mine, "mine"), ("mmd", "mmd")])
def test_a_setting_for_another_algorithm_is_refused(algo, table):
    with pytest.raises(InputError, match=f"under `ppo` are not for {table}"):
        settings(algo=algo, ppo={"learning_rate": 1e-4})


@pytest.mark.parametrize(
    ("given", "words"),
    [({"unroll": 4}, "mlp has none"), ({"network": "gru", "ppo": {"keep": 0.5}}, "out ppo.keep")],
)
def test_a_setting_that_the_network_would_ignore_is_refused_but_may_be_stored(given, words):
    with pytest.raises(InputError, match=words):
        settings(**given)
    stored = make_job(GAME, {}, given).settings()
    assert make_job(GAME, given, stored, begun=stored).settings() == stored


def test_a_run_stores_explicit_names():
    found = settings(ppo={"opponents": ["pretrained", "lookahead:2"], "league": 1})
    newest = spec.newest_set(make_job(GAME, {}).variant)
    assert found["ppo"]["opponents"] == [newest, f"lookahead:2:{newest}"]
    assert found["game"] == "dumb_bunny-v0"


@pytest.fixture
def next_release(monkeypatch):
    """Until it is called, the first set of policies is the newest."""
    monkeypatch.setattr(spec, "newest_set", lambda _: "pretrained-1")
    return monkeypatch.undo


def test_a_job_script_goes_on_with_its_own_pretrained(next_release, tmp_path):
    whole = tiny(tmp_path / "whole", GAME, ppo=LEAGUE)
    with ctrl_c_after(2):
        tiny(tmp_path / "cut", GAME, ppo=LEAGUE)
    next_release()
    assert weights(tiny(tmp_path / "cut", GAME, ppo=LEAGUE, resume=True).folder) == weights(
        whole.folder
    )


def test_the_rest_of_a_sweep_keeps_the_pretrained_of_its_first_seed(next_release, tmp_path):
    def sweep(seeds):
        file = {"tasks": [GAME], "seeds": seeds, "settings": TINY | {"ppo": LEAGUE}}
        (tmp_path / "s.toml").write_text(tomli_w.dumps(file))
        return run_sweep(tmp_path / "s.toml", out=tmp_path / "out")

    sweep([0])
    next_release()
    assert sweep([1, 0]).cells[0].settings["ppo"]["opponents"] == ["pretrained-1"]


@pytest.mark.parametrize("algo", ["ppo", "dmc"])
def test_a_response_goes_on_against_its_own_pretrained(algo, next_release, tmp_path):
    given = TINY | {"algo": algo, "deals": 2, "out": tmp_path, "resume": True, "quiet": True}
    with ctrl_c_after(2), pytest.raises(KeyboardInterrupt):
        run_exploit(GAME, "pretrained", **given)
    next_release()
    assert run_exploit(GAME, "pretrained", **given).agent == "pretrained-1"


def test_a_line_that_left_a_file_is_a_change_too(tmp_path):
    (file := tmp_path / "c.toml").write_text(tomli_w.dumps(TINY | {"ppo": {"clip": 0.1}}))
    train(GAME, config=file, out=tmp_path / "run", quiet=True)
    file.write_text(tomli_w.dumps(TINY))
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"ppo\.clip = 0\.1"):
        train(GAME, config=file, out=tmp_path / "run", resume=True)
    assert contents(tmp_path) == before
