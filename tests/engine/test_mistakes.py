"""A mistake in a kernel is reported briefly, at the user's own line."""

import dataclasses
import inspect
import subprocess
import sys

import pytest
from checkout import ROOT

import bunny_envs
from bunny_envs.engine import kernel, piles
from examples.high_card import GAME

NAMES = ["a", "b"]


def unmarked(number):
    return number


@kernel
def helper(state):
    return state.foldd  # here


@kernel
def forever(state) -> int:
    return forever(state)  # here


def misspelt_store(state, setup, action):
    state.foldd = True  # here


def misspelt_in_helper(state, setup, action):
    state.over = helper(state)


def wrong_type(state, setup, action):
    state.cards[0] = 1
    state.mover = "one"  # here


def allocates(state, setup, action):
    state.mover = len([action, action])  # here


def global_list(state, setup, action):
    state.mover = len(NAMES)  # here


def calls_unmarked(state, setup, action):
    state.mover = unmarked(action)  # here


def wrong_argument(state, setup, action):
    piles.put(state.mover, 1)  # here


def missing_argument(state, setup, action):
    piles.put(state.deck)  # here


def imports(state, setup, action):
    import os  # noqa: F401  # here


def recurses(state, setup, action):
    state.mover = forever(state)


def returns_a_value(state, setup, action):
    return 3  # here


def too_few_parameters(state, setup):  # here
    state.over = True


@pytest.mark.parametrize(
    ("rule", "at", "cause"),
    [
        (misspelt_store, None, "no field `foldd`. Did you mean `folded`?"),
        (misspelt_in_helper, helper, "no field `foldd`"),
        (wrong_type, None, "Expected int8, and got str"),
        (allocates, None, "cannot use a list"),
        (global_list, None, "cannot use a list"),
        (calls_unmarked, None, "`unmarked` is a function that lacks @kernel"),
        (wrong_argument, None, "These arguments do not fit `put`"),
        (missing_argument, None, "missing a required argument: 'card'"),
        (imports, None, "unsupported opcode"),
        (recurses, forever, "`forever` ends up calling itself"),
        (returns_a_value, None, "must return none, not int"),
        (too_few_parameters, None, "must take 3 arguments, not 2"),
    ],
)
def test_a_mistake_names_its_file_line_and_cause(rule, at, cause):
    lines, first = inspect.getsourcelines(at or rule)
    line = first + next(n for n, text in enumerate(lines) if "# here" in text)
    with pytest.raises(bunny_envs.KernelError) as caught:
        bunny_envs.make(dataclasses.replace(GAME, apply=rule))
    said = str(caught.value).splitlines()
    assert said[0].startswith(f"{__file__}, line {line}, in {(at or rule).__name__}: ")
    assert cause in said[0]
    assert said[1].endswith("# here")
    assert len(said) == 3


def test_a_script_with_a_mistake_prints_a_short_traceback(tmp_path):
    source = (ROOT / "examples" / "high_card.py").read_text().replace("view.card =", "view.crd =")
    (tmp_path / "mine.py").write_text(f"{source}\nimport bunny_envs\nbunny_envs.make(GAME)\n")
    for command in (["mine.py"], ["-m", "bunny_envs", "games", "mine:GAME"]):
        ran = subprocess.run(
            [sys.executable, *command], cwd=tmp_path, capture_output=True, text=True
        )
        assert ran.returncode
        assert "in observe: The record has no field `crd`" in ran.stderr
        # From Python 3.13 on, a frame shows every line of its statement.
        assert len([x for x in ran.stderr.splitlines() if not x.startswith("    ")]) < 12


def test_a_payoff_with_no_annotation_is_still_a_float():
    def payoff(state, setup, seat):
        return 1 - 2 * seat

    env = bunny_envs.make(dataclasses.replace(GAME, payoff=payoff))
    env.reset(seed=0)
    env.step(0)
    assert env.rewards == {"player_0": 1.0, "player_1": -1.0}
