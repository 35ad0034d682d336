"""Whatever is wrong with a stored part, it is made again or refused in one line."""

import json
import shutil
from functools import cache

import numpy as np
import pytest
import tomli_w
from training_helpers import KUHN, LEAGUE, TINY, contents, ctrl_c_after, tiny, weights

from bunny_envs import InputError
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents.policies import policy
from bunny_training import run_exploit, run_sweep, train
from bunny_training.rollout import collector
from bunny_training.runs import checkpoint

CARDS = "kill_the_hippies"
CHECKPOINT, POLICY = "checkpoint.safetensors", "policy.safetensors"
SWEPT = "kuhn_poker-2p/ppo/seed-0/"


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 0x41
    path.write_bytes(data)


DAMAGES = {
    "missing": lambda path: path.unlink(),
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
    "flipped": flip,
    "a list": lambda path: path.write_text("[1, 2]"),
    "a folder": lambda path: (path.unlink(), path.mkdir()),
}


def resume(out, game=KUHN):
    return train(game, out=out, resume=True, quiet=True).folder


def exploit(out):
    settings = {} if out.exists() else TINY
    return run_exploit(KUHN, "random", deals=2, out=out, resume=True, quiet=True, **settings).folder


def sweep(out):
    file = out.with_suffix(".toml")
    file.write_text(tomli_w.dumps({"tasks": ["kuhn_poker"], "seeds": [0], "settings": TINY}))
    run_sweep(file, out=out, games=[KUHN])
    return out / SWEPT


def stopped(after, **settings):
    def make(out):
        with ctrl_c_after(after):
            tiny(out, **settings)

    return make


KINDS = {  # how each is made, and how it goes on
    "stopped": (stopped(3, ppo=LEAGUE), resume),
    "trained": (stopped(5), resume),  # stopped in its last update
    "finished": (tiny, resume),
    "nfsp": (stopped(3, algo="nfsp"), resume),
    "cards": (stopped(3, game=CARDS, options={"max_turns": 4}), lambda out: resume(out, CARDS)),
    "exploit": (exploit, exploit),
    "sweep": (sweep, sweep),
}


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """Gives a kind's undamaged folder, and the weights that it ends with."""

    @cache
    def make(kind):
        start, go_on = KINDS[kind]
        start(out := tmp_path_factory.mktemp(kind) / "out")
        return out, weights(go_on(shutil.copytree(out, out.with_name("copy"))))

    with pytest.MonkeyPatch.context() as patch:  # most of the cost of starting a tiny run
        patch.setattr(collector, "fit_scalers", cache(collector.fit_scalers))
        yield make


def refusal(sound, kind, out):
    """Go on from a damaged folder. Returns the error, or None if all came right."""
    before = contents(out)
    try:
        ended = KINDS[kind][1](out)
    except InputError as error:
        message = str(error)
    else:
        assert weights(ended) == sound(kind)[1]
        return None
    assert "\n" not in message
    assert contents(out) == before
    return message


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("stopped", name) for name in ("config.toml", POLICY, CHECKPOINT)),
        ("trained", POLICY),
        ("cards", "cards.csv"),
        *(("finished", name) for name in ("config.toml", POLICY, "results.json")),
        *(("exploit", name) for name in ("config.toml", POLICY, "results.json")),
        *(("sweep", name) for name in ("summary.json", SWEPT + "results.json", SWEPT + POLICY)),
    ],
)
def test_a_damaged_file(kind, name, damage, sound, tmp_path):
    out = shutil.copytree(sound(kind)[0], tmp_path / "out")
    DAMAGES[damage](out / name)
    message = refusal(sound, kind, out)
    if name == POLICY and kind in ("stopped", "trained") and damage != "a folder":
        assert message is None


@pytest.mark.parametrize(("kind", "name"), [("stopped", CHECKPOINT), ("finished", "results.json")])
def test_a_run_that_must_start_again_keeps_its_old_weights(kind, name, sound, tmp_path):
    out = shutil.copytree(sound(kind)[0], tmp_path / "out")
    (out / name).unlink()
    assert refusal(sound, kind, out) is None
    assert (out / "policy-earlier-1.safetensors").read_bytes() == weights(sound(kind)[0])


def test_a_config_that_lost_a_line_does_not_fall_back_on_the_default(sound, tmp_path):
    out = shutil.copytree(sound("stopped")[0], tmp_path / "out")
    (out / "config.toml").write_text(
        (out / "config.toml").read_text().replace("minibatch = 32", "")
    )
    assert "ppo.minibatch" in refusal(sound, "stopped", out)


def wrong_forms(array):
    yield None
    yield array[None]
    yield array.astype(np.int64 if array.dtype.kind == "f" else np.float32)
    if array.size > 1:
        yield array.ravel()[:1]
    if array.size and array.dtype.kind == "f":
        yield np.full_like(array, np.nan)


def resealed(sound, kind, out, about, arrays, name=CHECKPOINT, form=checkpoint.FORMAT):
    write_tensors(out / name, form, about, {k: v for k, v in arrays.items() if v is not None})
    return refusal(sound, kind, out)


def opened(sound, kind, tmp_path, name=CHECKPOINT, form=checkpoint.FORMAT):
    out = shutil.copytree(sound(kind)[0], tmp_path / "out")
    return out, *read_tensors(out / name, form, 10**9)


@pytest.mark.parametrize(("kind", "part"), [("stopped", ""), ("nfsp", "reservoir")])
@pytest.mark.slow
def test_each_tensor_of_a_checkpoint_with_a_true_checksum(kind, part, sound, tmp_path):
    out, about, arrays = opened(sound, kind, tmp_path)
    # One layer of the network, and of one snapshot, stands for the rest.
    keys = [key for key in arrays if key.startswith(part) and not set("123") & set(key)]
    assert len(keys) >= 4
    for key in keys:
        for wrong in wrong_forms(arrays[key]):
            message = resealed(sound, kind, out, about, arrays | {key: wrong})
            assert message, (key, wrong)


@pytest.mark.parametrize(
    ("kind", "key", "values"),
    [
        *(("stopped", f"collector/0/{key}", (-9, 999)) for key in ("stage", "ages", "moves")),
        *(("stopped", f"collector/0/{key}", (-9, 999)) for key in ("actions", "latest")),
        ("stopped", "collector/0/successors", (-9, 0, 999)),
        ("stopped", "collector/0/masks", (0,)),
        ("stopped", "collector/0/episodes", (-9,)),
        ("stopped", "network/0/optimizer.0.exp_avg_sq", (-1,)),
        ("nfsp", "replay/0/seen", (-9, 1)),
        ("nfsp", "replay/0/actions", (-9, 999)),
    ],
)
def test_values_out_of_range_in_a_checkpoint(kind, key, values, sound, tmp_path):
    out, about, arrays = opened(sound, kind, tmp_path)
    for value in values:
        assert resealed(sound, kind, out, about, arrays | {key: np.full_like(arrays[key], value)})


def test_each_part_of_a_checkpoints_description(sound, tmp_path):
    out, about, arrays = opened(sound, "stopped", tmp_path)
    wrong = [{key: [1]} for key in about]
    for key in about["progress"]:
        wrong += [{"progress": about["progress"] | {key: x}} for x in (-1, "3", None, [{}])]
    wrong.append({"settings": about["settings"] | {"seed": 1}})
    for change in wrong:
        assert resealed(sound, "stopped", out, about | change, arrays), change


def test_weights_with_a_true_checksum(sound, tmp_path):
    out, about, arrays = opened(sound, "finished", tmp_path, POLICY, policy.FORMAT)
    other_run = {"training": {"settings": {"seed": 1}}}
    for change in ({"training": 3}, {"activation": 3}, other_run):
        assert resealed(sound, "finished", out, about | change, arrays, POLICY, policy.FORMAT)
    wide = arrays | {"layers.0.bias": np.zeros(99, np.float32)}
    assert resealed(sound, "finished", out, about, wide, POLICY, policy.FORMAT)


def test_each_part_of_the_results(sound, tmp_path):
    out = shutil.copytree(sound("finished")[0], tmp_path / "out")
    results = json.loads((out / "results.json").read_text())
    score, values = results["scores"]["random"], ("3", -9, float("nan"), None, [0, 7, 9])
    wrong = [{key: x} for key in results.keys() - {"bunny_envs"} for x in values]
    wrong += [{"scores": {"random": score | {key: x}}} for key in score for x in values]
    wrong += [{"scores": {"nobody": score}}, {"settings": results["settings"] | {"seed": 1}}]
    wrong.append({"scores": {"random": score | {"win_rate": [0.9, 0.1, 0.2]}}})
    for change in wrong:
        (out / "results.json").write_text(json.dumps(results | change))
        assert "results.json" in (refusal(sound, "finished", out) or ""), change
