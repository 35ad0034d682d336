"""A run that is stopped, killed or out of disk goes on to the weights of one that never was."""

import errno
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pytest
from training_helpers import (
    BUNNY,
    KUHN,
    LEAGUE,
    SETUPS,
    TINY,
    UPDATE,
    after_update,
    assert_refused,
    contents,
    ctrl_c_after,
    tiny,
    tiny_config,
    wait_for,
    weights,
)

from bunny_envs import InputError
from bunny_envs.agents import Policy
from bunny_envs.arena import duel
from bunny_envs.games import make_variant
from bunny_training import job, run_exploit, train


def untimed(results):
    curve = [point | {"seconds": 0} for point in results["curve"]]
    return results | {"seconds": 0, "curve": curve}


@pytest.mark.parametrize("settings", SETUPS.values(), ids=SETUPS)
@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_stopped_run_ends_as_one_never_stopped(settings, device, tmp_path):
    # Games this long are cut by each stop, and yet several end.
    settings = settings | {"game": "dumb_bunny", "options": {"max_turns": 14}, "steps": 8 * UPDATE}
    settings["device"] = device
    if settings.get("algo") == "sb3":  # its rollout holds only the learner's share of the steps
        settings["steps"] *= 2
    whole = tiny(tmp_path / "whole", **settings)
    with ctrl_c_after(3):
        assert tiny(tmp_path / "cut", **settings).results is None
    assert weights(tmp_path / "cut") != weights(whole.folder)
    with after_update(0, None) as updates:
        resumed = train("dumb_bunny", out=tmp_path / "cut", resume=True, quiet=True)
    assert len(updates) == whole.results["updates"] - 4 > 0  # Ctrl-C let the fourth finish
    assert weights(resumed.folder) == weights(whole.folder)
    assert untimed(resumed.results) == untimed(whole.results)


@pytest.mark.slow
def test_a_killed_process_goes_on_from_its_last_checkpoint(tmp_path, bunny):
    config = tiny_config(tmp_path, steps=150 * UPDATE, checkpoint_seconds=0, ppo=LEAGUE)
    out = tmp_path / "killed"
    with subprocess.Popen([*BUNNY, "train", KUHN, "--config", config, "--out", out]) as process:
        try:
            wait_for(out / "checkpoint.safetensors", process)
            process.send_signal(signal.SIGSTOP)
            assert_refused(bunny("train", KUHN, "--out", out, "--resume"), "Another run")
        finally:
            process.kill()
    assert not (out / "results.json").exists()
    assert "from step" in bunny("train", KUHN, "--out", out, "--resume").err
    assert weights(out) == weights(train(KUHN, config=config, out=tmp_path / "whole").folder)


def test_a_run_killed_before_its_first_checkpoint_starts_again(tmp_path):
    with pytest.raises(MemoryError), after_update(2, mock.Mock(side_effect=MemoryError)):
        tiny(tmp_path / "cut")
    train(KUHN, out=tmp_path / "cut", resume=True)
    assert weights(tmp_path / "cut") == weights(tiny(tmp_path / "whole").folder)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_ctrl_c_saves_usable_weights_and_says_how_to_go_on(number, tmp_path, bunny):
    out = tmp_path / "run"
    with ctrl_c_after(2, number):
        status, printed, _ = bunny("train", KUHN, "--config", tiny_config(tmp_path), "--out", out)
    assert status == 130
    assert f"bunny train {KUHN} --out {out} --resume" in printed
    assert Policy.load(out, make_variant(KUHN)).training["steps"] == 3 * UPDATE
    assert duel(KUHN, out, "random", deals=5).forfeits == 0


@pytest.mark.parametrize("full_at", ["policy", "checkpoint"])
def test_a_full_disk_leaves_the_last_good_checkpoint(full_at, tmp_path, bunny, monkeypatch):
    config, out = tiny_config(tmp_path, checkpoint_seconds=0), tmp_path / "run"
    checkpoint, last_good = out / "checkpoint.safetensors", []

    def fsync(_):
        if any(out.glob(f".{full_at}.safetensors.*.partial")):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def fill_disk():
        last_good.append(checkpoint.read_bytes())
        monkeypatch.setattr(os, "fsync", fsync)

    with after_update(3, fill_disk):
        status, _, errors = bunny("train", KUHN, "--config", config, "--out", out)
    assert status == 1
    assert errors.endswith(f"Error: No space left on device: {out / full_at}.safetensors\n")
    assert [checkpoint.read_bytes()] == last_good
    assert not list(out.glob("*.partial"))
    monkeypatch.undo()
    train(KUHN, out=out, resume=True)
    assert weights(out) == weights(train(KUHN, config=config, out=tmp_path / "whole").folder)


def test_a_run_folder_is_never_overwritten(tmp_path, bunny, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, second = tiny(None).folder, tiny(None, seed=1).folder
    assert [str(first), str(second)] == [f"runs/kuhn_poker-2p-ppo-{n}" for n in (1, 2)]
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes" / "mine.txt").write_text("mine")
    before = contents(tmp_path)
    assert_refused(bunny("train", KUHN, "--out", first), "--resume")
    assert_refused(bunny("train", KUHN, "--out", "notes"), "in use")
    assert_refused(bunny("train", KUHN, "--out", "notes", "--resume"), "in use")
    assert_refused(bunny("train", KUHN, "--out", "notes/mine.txt"), "is a file")
    assert_refused(bunny("train", KUHN, "--out", first, "--resume", "--seed", 1), "seed = 0")
    assert_refused(bunny("train", KUHN, "--out", first, "--resume", "--minutes", 1), "steps = ")
    assert "heuristic" in bunny("train", KUHN, "--out", first, "--resume").out
    assert contents(tmp_path) == before


def test_a_run_keeps_its_card_table_and_needs_the_original_no_more(tmp_path):
    table = make_variant("kill_the_hippies").table.csv
    (cards := tmp_path / "mine.csv").write_text(table)
    settings = {"game": "kill_the_hippies", "options": {"cards": str(cards)}}
    whole = tiny(tmp_path / "whole", **settings)
    with ctrl_c_after(1):
        tiny(tmp_path / "cut", **settings)
    cards.unlink()
    moved = (tmp_path / "cut").rename(tmp_path / "moved")
    train("kill_the_hippies", out=moved, resume=True)
    assert weights(moved) == weights(whole.folder)


def test_a_damaged_or_foreign_checkpoint_is_refused(tmp_path):
    for name, settings in {"run": {}, "wide": {"hidden": [9]}, "dmc": {"algo": "dmc"}}.items():
        with ctrl_c_after(1):
            tiny(tmp_path / name, **settings)
    good, wide, other = (tmp_path / n / "checkpoint.safetensors" for n in ("run", "wide", "dmc"))
    data = good.read_bytes()
    for bad, message in [
        (data[:-9], "damaged"),
        (data[:-1] + bytes([data[-1] ^ 1]), "checksum"),
        (weights(tmp_path / "run"), "not a bunny-envs file of the format 'checkpoint'"),
        (wide.read_bytes(), "does not fit"),
        (other.read_bytes(), "another game, table or algorithm"),
    ]:
        good.write_bytes(bad)
        with pytest.raises(InputError, match=message):
            train(KUHN, out=tmp_path / "run", resume=True)
        assert good.read_bytes() == bad


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_disk_too_full_for_the_log_gets_one_line(tmp_path, bunny):
    real_open = Path.open

    def log_on_full_disk(path, *arguments, **keywords):
        if path.name.startswith("events."):
            return real_open(Path("/dev/full"), "wb")
        return real_open(path, *arguments, **keywords)

    config, out = tiny_config(tmp_path), tmp_path / "run"
    with mock.patch.object(Path, "open", log_on_full_disk):
        status, _, errors = bunny("train", KUHN, "--config", config, "--out", out)
    assert (status, errors.count("\n")) == (1, 1)
    assert errors.startswith(f"Error: No space left on device: {out}")
    assert bunny("train", KUHN, "--out", out, "--resume").status == 0


@pytest.mark.parametrize("algo", ["ppo", "nfsp"])
@pytest.mark.parametrize("native", [True, False])
@pytest.mark.parametrize("bare", [True, False])
def test_auto_precision_is_chosen_again_on_another_chip(algo, native, bare, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_has_bfloat16", lambda _: not native)
    with ctrl_c_after(2):
        tiny(tmp_path, algo=algo, precision="auto")
    monkeypatch.setattr(job, "_has_bfloat16", lambda _: native)
    if bare:
        run = train(KUHN, out=tmp_path, resume=True, quiet=True)
    else:
        run = tiny(tmp_path, algo=algo, precision="auto", resume=True)
    assert run.results["settings"]["precision"] == ("bfloat16" if native else "float32")


def test_a_precision_that_the_user_chose_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "_has_bfloat16", lambda _: True)
    with ctrl_c_after(2):
        tiny(tmp_path, precision="float32")
    with pytest.raises(InputError, match="precision = 'float32'"):
        train(KUHN, out=tmp_path, resume=True, precision="bfloat16")
    assert train(KUHN, out=tmp_path, resume=True).results["settings"]["precision"] == "float32"


@pytest.mark.parametrize("role", ["opponent", "start", "target"])
@pytest.mark.parametrize("stop_after", [2, 0], ids=["stopped", "finished"])
def test_a_run_does_not_go_on_with_an_agent_that_changed(role, stop_after, tmp_path):
    agent, out = tmp_path / "agent.safetensors", tmp_path / "run"
    first, second = (weights(tiny(tmp_path / f"{n}", steps=1, seed=n).folder) for n in (0, 1))

    def go():
        if role == "target":
            return run_exploit(KUHN, agent, deals=2, out=out, resume=True, quiet=True, **TINY)
        league = {"league": 1, "opponents": [str(agent)]}
        return tiny(out, resume=True, ppo={"start_from": str(agent)} if role == "start" else league)

    agent.write_bytes(first)
    with ctrl_c_after(stop_after), suppress(KeyboardInterrupt):
        go()
    before = contents(out)
    agent.write_bytes(second)
    with pytest.raises(InputError, match=r"other weights or code for .*agent\.safetensors"):
        go()
    assert contents(out) == before
    agent.write_bytes(first)
    assert (go().folder / "results.json").exists()
