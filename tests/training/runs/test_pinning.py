"""A run records which shipped policies `pretrained` meant, and keeps them in later releases."""

import json
import tomllib
from contextlib import ExitStack

import pytest
import tomli_w
from arena_helpers import first_set_only
from training_helpers import TINY, ctrl_c_after, tiny, tiny_config, weights

from bunny_training import run_exploit, run_sweep, train
from bunny_training.runs.layers import merged
from bunny_training.runs.settings import make_job
from bunny_training.sweeps.file import read_sweep

GAME = "dumb_bunny"
BOTH = {"ppo": {"start_from": "pretrained", "opponents": ["pretrained"], "league": 0.5}}


@pytest.fixture
def upgrade():
    """Until it is called, there is only the first set."""
    with ExitStack() as earlier:
        earlier.enter_context(first_set_only())
        yield earlier.close


def agents_in(folder):
    table = tomllib.loads((folder / "config.toml").read_text())["ppo"]
    return table.get("start_from"), *table["opponents"]


def test_a_new_run_records_the_newest_set(upgrade, tmp_path):
    upgrade()
    league = {"opponents": ["pretrained", "pretrained-1", "transfer:pretrained"], "league": 0.5}
    run = tiny(tmp_path / "run", GAME, ppo=league)
    names = ["pretrained-3", "pretrained-1", "transfer:pretrained-3"]
    assert agents_in(run.folder) == (None, *names)
    assert run.results["settings"]["ppo"]["opponents"] == names
    first, second = (run.results["fingerprints"][f"pretrained-{n}"] for n in (1, 3))
    assert first != second


@pytest.mark.parametrize("settings_again", [False, True])
@pytest.mark.parametrize("spelling", ["pretrained-1", "pretrained"])
def test_a_resumed_run_keeps_its_set(spelling, settings_again, upgrade, tmp_path):
    """A run from a file of version 1 stores the plain word, as the first release did."""
    config = tiny_config(tmp_path, **BOTH, **({"version": 1} if spelling == "pretrained" else {}))
    train(GAME, config=config, out=tmp_path / "whole", quiet=True)
    with ctrl_c_after(2):
        assert train(GAME, config=config, out=tmp_path / "cut", quiet=True).results is None
    upgrade()
    train(GAME, out=tmp_path / "cut", resume=True, quiet=True, **(BOTH if settings_again else {}))
    assert agents_in(tmp_path / "cut") == (spelling, spelling)
    assert weights(tmp_path / "cut") == weights(tmp_path / "whole")


def test_only_the_names_in_a_file_of_version_1_mean_the_first_set(upgrade, tmp_path):
    upgrade()
    file = tiny_config(tmp_path, version=1, **BOTH)
    job = make_job(GAME, {"ppo": {"opponents": ["pretrained"]}}, file)
    first = make_job(GAME, {"ppo": {"start_from": "pretrained-1"}})
    assert job.fingerprints["pretrained"] == first.fingerprints["pretrained-1"]
    assert job.hparams.opponents == ("pretrained-3",)


def test_the_rest_of_a_sweep_keeps_the_set_of_its_first_runs(upgrade, tmp_path):
    def sweep_file(**more):
        settings = merged(TINY, {"ppo": {"opponents": ["pretrained"], "league": 0.5}})
        (tmp_path / "s.toml").write_text(
            tomli_w.dumps({"tasks": [GAME], "settings": settings} | more)
        )
        return tmp_path / "s.toml"

    run_sweep(sweep_file(seeds=[0]), out=tmp_path / "out")
    upgrade()
    run_sweep(sweep_file(seeds=[0, 1]), out=tmp_path / "out")
    assert [agents_in(x) for x in tmp_path.glob("out/*/*/seed-*")] == [(None, "pretrained-1")] * 2
    assert read_sweep(sweep_file())[0].job.hparams.opponents == ("pretrained-3",)
    assert read_sweep(sweep_file(version=1))[0].job.hparams.opponents == ("pretrained",)


@pytest.mark.parametrize("algo", ["ppo", "dmc"])
def test_an_exploit_records_its_set_and_keeps_it(algo, upgrade, tmp_path):
    def exploit(folder, **more):
        settings = TINY | {"algo": algo, "deals": 4, "quiet": True} | more
        return run_exploit(GAME, "pretrained", out=tmp_path / folder, **settings)

    whole = exploit("whole")
    with ctrl_c_after(2), pytest.raises(KeyboardInterrupt):
        exploit("cut")
    upgrade()
    resumed, new = exploit("cut", resume=True), exploit("new")
    assert (resumed.agent, resumed.pretrained) == ("pretrained-1", "pretrained-1")
    assert (weights(resumed.folder), resumed.gain) == (weights(whole.folder), whole.gain)
    assert json.loads(new.to_json())["agent"] == new.pretrained == "pretrained-3"
