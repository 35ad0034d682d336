"""An agent's name is parsed once, into a value that names its weights explicitly."""

import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bunny_envs import InputError
from bunny_envs.agents.pretrained import sets_for
from bunny_envs.agents.spec import AgentSpec, parse_agent
from bunny_envs.games import make_variant

DUMB = make_variant("dumb_bunny")
WORDS = ["lookahead", "ismcts", "transfer", "pretrained", "random", "a.b", *":::@/8-"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("heuristic", AgentSpec("heuristic")),
        ("ismcts:40", AgentSpec("ismcts", iterations=40)),
        ("lookahead:4", AgentSpec("shipped", "pretrained-2", worlds=4)),
        ("lookahead:4:pretrained-1", AgentSpec("shipped", "pretrained-1", worlds=4)),
        ("transfer:pretrained", AgentSpec("shipped", "pretrained-2", transfer=True)),
        ("lookahead:4:runs/pretrained", AgentSpec("file", "runs/pretrained", worlds=4)),
        ("my.agents:make", AgentSpec("factory", factory="my.agents:make")),
        ("mine:Net@transfer:runs/a@b", AgentSpec("file", "runs/a@b", "mine:Net", transfer=True)),
        ("runs/a@b", AgentSpec("file", "runs/a@b")),
        (r"C:\runs\mine", AgentSpec("file", r"C:\runs\mine")),
    ],
)
def test_each_form_of_name(name, meant):
    assert parse_agent(name, DUMB, "pretrained-2") == meant


def test_a_plain_pretrained_becomes_the_newest_set():
    assert str(parse_agent("lookahead:8", DUMB)) == f"lookahead:8:{sets_for(DUMB)[-1]}"


@given(st.lists(st.sampled_from(WORDS), max_size=9).map("".join))
def test_a_written_spec_means_the_same_whichever_set_is_newest(name):
    spec = AgentSpec("random")
    with contextlib.suppress(InputError):
        spec = parse_agent(name, DUMB, "pretrained-1")
    assert parse_agent(str(spec), DUMB, "pretrained-2") == spec
