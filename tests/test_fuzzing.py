"""Our parsers give a result or a one-line `BunnyError`, whatever they are given.

For a long run, set BUNNY_FUZZ_INPUTS to the number of inputs for each test.
"""

import functools
import json
import os
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
from arena_helpers import first_legal, own_dice, save_policy
from checkout import ROOT
from damage import odd_json, spliced
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import bunny_envs
from bunny_envs._support.tensors import read_tensors, write_tensors
from bunny_envs.agents import Agent, Policy, make_agent
from bunny_envs.agents.policies import policy
from bunny_envs.errors import BunnyError, import_attribute
from bunny_envs.games import make_variant
from bunny_envs.play import parse_move
from bunny_envs.replays import load_replay

fuzz = settings(
    max_examples=int(os.environ.get("BUNNY_FUZZ_INPUTS", 100)),
    suppress_health_check=list(HealthCheck),
)
REPLAY = (ROOT / "tests" / "samples" / "replay-v1.json").read_bytes()
TABLE_GAMES = [
    "evil_baby_orphanage",
    "kill_the_hippies",
    "rooneys_emporium-v0",
    "rooneys_emporium-v1",
    "rooneys_emporium-v2",
]
standard = functools.cache(make_variant)


def pieces(words):
    return st.sampled_from(words) | st.text(max_size=3)


def encoded(text):
    return text.encode(errors="surrogatepass")


@contextmanager
def no_other_error():
    message = ""
    try:
        yield
    except BunnyError as error:
        message = str(error)
    assert "\n" not in message
    assert len(message) < 3000


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fuzz")
    save_policy(folder / "weights", standard("dumb_bunny"))
    (folder / "run").mkdir()
    (folder / "empty").touch()
    return folder


CELLS = [*',;\t|"\n\r\0\ufeff=', "sep=", "", "0", "-1", "100", "1e99", "\u0663", "1,0", "name"]


@pytest.mark.parametrize("game", TABLE_GAMES)
@fuzz
@given(data=st.data())
def test_card_tables(game, data, folder):
    text = standard(game).table.csv
    words = pieces([*CELLS, *sorted(set(text.replace("\n", ",").split(",")))])
    rows = [line.split(",") for line in text.splitlines()]
    cell = st.tuples(st.sampled_from(rows), st.integers(0, len(rows[0]) - 1), words)
    for row, column, word in data.draw(st.lists(cell, max_size=3)):
        row[column] = word
    text = "\n".join(map(",".join, rows))
    text = data.draw(st.just(text) | spliced(text, words) | words.map(lambda w: f"sep={w}\n{text}"))
    encoding = data.draw(st.sampled_from(["utf-8", "utf-16", "cp1252"]))
    (folder / "cards.csv").write_bytes(text.encode(encoding, "replace"))
    table = None
    with no_other_error():
        table = make_variant(game, cards=folder / "cards.csv").table
    if table:
        assert standard(game).game.table.parse(table.csv, "again").rows == table.rows


@fuzz
@given(
    spliced(REPLAY, pieces([*'[]{},:"\\', "1e999", "null", "\\ud800"]).map(encoded))
    | odd_json(json.loads(REPLAY)).map(json.dumps).map(encoded)
    | odd_json(json.loads(REPLAY)["game"])
    .map(lambda game: json.dumps(json.loads(REPLAY) | {"game": game}))
    .map(encoded)
)
def test_replays(folder, damaged):
    (folder / "replay.json").write_bytes(damaged)
    with no_other_error():
        actions = load_replay(folder / "replay.json").actions
        assert len(actions) == len(json.loads(REPLAY)["steps"])


NAME_PARTS = [
    *("lookahead:", "lookahead:1:random"),
    *("random", "heuristic", "pretrained", "ismcts", "ismcts:", "weights", "run", "empty"),
    *("fuzzed:", "fuzzed", "function", "factory", "number", "name", ".zip", ".safetensors"),
    *(":", ".", "/", " ", "\n", "\0", "-", "0", "7", "9" * 30, "\u0663", "\u00b2", "\ud800"),
    "x" * 5000,
]


@fuzz
@given(st.lists(st.sampled_from(NAME_PARTS), max_size=5).map("".join))
def test_agent_names(folder, name):
    def import_only_ours(reference):
        return import_attribute(reference if reference.startswith("fuzzed") else f"no_{reference}")

    name = name.replace("..", ".x.").lstrip("/")  # so that every path lies in our folder
    module = SimpleNamespace(function=first_legal, factory=own_dice, number=3, name="random")
    with pytest.MonkeyPatch.context() as patch, no_other_error():
        patch.chdir(folder)
        patch.setitem(sys.modules, "fuzzed", module)
        patch.setattr("bunny_envs.agents.making.import_attribute", import_only_ours)
        assert isinstance(make_agent(name, standard("dumb_bunny"), 0), Agent)


@functools.cache
def dealt():
    env = bunny_envs.make("badass_bunnies")
    env.reset(seed=0)
    return env


REPLY_PARTS = [
    *("reveal", "REVEAL", "stop", "stop buying", "+1", "Move:", "move", "not", "I will"),
    *("because", *"  \n.,?!*_(:-\u0130\u00df"),
]


@fuzz
@given(st.lists(pieces(REPLY_PARTS)).map("".join))
def test_move_replies(reply):
    with no_other_error():
        action = parse_move(dealt(), reply)
        assert action in dealt().states.legal()
        assert dealt().action_names[action] in reply.casefold()


TYPES = ["F32", "F64", "F16", "BF16", "F8_E4M3", "F4", "I32", "U8", "BOOL", "C64"]


@fuzz
@given(data=st.data())
def test_weight_headers(data, folder):
    whole, file = (folder / "weights").read_bytes(), folder / "damaged"
    about, arrays = read_tensors(folder / "weights", policy.FORMAT, policy.MAX_BYTES)
    end = 8 + int.from_bytes(whole[:8], "little")
    header, kind = json.loads(whole[8:end]), data.draw(st.integers(0, 3))
    if kind == 0:
        write_tensors(file, policy.FORMAT, data.draw(odd_json(about)), arrays)
    elif kind == 1:
        file.write_bytes(data.draw(spliced(whole[:end], st.binary(max_size=2))) + whole[end:])
    else:
        shape = [len(arrays["layers.0.bias"]), data.draw(st.sampled_from([1, 2, 4, 8]))]
        header["layers.0.bias"] |= {"dtype": data.draw(st.sampled_from(TYPES)), "shape": shape}
        text = json.dumps(data.draw(odd_json(header)) if kind == 2 else header).encode()
        file.write_bytes(len(text).to_bytes(8, "little") + text + whole[end:])
    with no_other_error():
        loaded = Policy.load(file, standard("dumb_bunny")).arrays()
        assert all((loaded[name] == array).all() for name, array in arrays.items())
