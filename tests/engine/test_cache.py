"""The compile cache gives what compiling afresh would give."""

import dataclasses
import os
import subprocess
import sys

import numpy as np
import pytest

import bunny_envs
from bunny_envs.engine import kernel
from bunny_envs.engine.jit.fingerprints import UNSTORABLE, fingerprint
from bunny_envs.engine.jit.marks import is_kernel
from bunny_envs.games import PACKAGED, load_game
from examples import high_card

PROGRAM = """
import collections, enum, sys, numba, numpy as np
from numba.extending import register_jitable
from bunny_envs.engine.jit import driver, kernel

N = int(sys.argv[1])
STRIDED = np.array([[0, 0], [0, 5]])[:, 1]
LARGE = np.full(200_000, 5)
LONG = np.zeros(2000, np.int64)
LONG[1000] = N
IN_TUPLE = (LONG, LONG)
NAMED = collections.namedtuple("Named", "a b" if N == 1 else "b a")(1, 2)
TEXT = "x" * N
Code = enum.IntEnum("Code", {"ONE": N})
MEMBER = Code.ONE

@numba.njit
def jitted(x):
    return x * N

@register_jitable
def jitable(x):
    return x * N

@kernel
def with_default(x: int = N) -> int:
    return x

for body in (
    "STRIDED[i] - 5", "LARGE[i] - 5", "IN_TUPLE[0][1000 * i] - {}", "NAMED.a - {}",
    "len(TEXT) - {}", "MEMBER - {}", "jitted(i) - {}", "jitable(i) - {}", "with_default() - {}",
):
    exec(f"def read(i: int, n: int) -> int: return {body.format('n')}")
    print(driver(read)(1, N), end="")
"""


def run(code, folder, *arguments, **variables):
    (folder / "program.py").write_text(code)
    settings = os.environ | {"BUNNY_CACHE_DIR": str(folder / "cache")} | variables
    command = [sys.executable, folder / "program.py", *arguments]
    ran = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def test_a_second_run_sees_every_kind_of_constant_and_helper_as_it_is_then(tmp_path):
    assert [run(PROGRAM, tmp_path, number) for number in "12"] == ["0" * 9] * 2


def test_disabling_the_jit_runs_the_rules_as_python_on_a_cold_cache_and_a_warm_one(tmp_path):
    code = f"""
import sys
sys.path.append({os.path.dirname(high_card.__file__)!r})
import bunny_envs, dataclasses, high_card
def deal(state, setup):
    print(f"dealing {{[setup.deck_size]}}")
bunny_envs.make(dataclasses.replace(high_card.GAME, deal=deal)).reset(seed=0)
"""
    assert [run(code, tmp_path, NUMBA_DISABLE_JIT="1") for _ in "12"] == ["dealing [10]\n"] * 2


TABLE = np.array([1])


@kernel
def first_card() -> int:
    return TABLE[0]


def deal(state, setup):
    state.cards[0] = first_card()


@pytest.mark.parametrize("change", ["rebind a constant", "edit an array", "redefine a helper"])
def test_a_new_environment_sees_what_a_notebook_has_changed(change, monkeypatch):
    def dealt():
        env = bunny_envs.make(dataclasses.replace(high_card.GAME, deal=deal))
        env.reset(seed=0)
        return env.states.records[0].cards[0]

    module = sys.modules[__name__]
    monkeypatch.setattr(module, "TABLE", np.array([1]))
    assert dealt() == 1
    if change == "rebind a constant":
        monkeypatch.setattr(module, "TABLE", np.array([7]))
    elif change == "edit an array":
        TABLE[0] = 7
    else:
        monkeypatch.setattr(module, "first_card", kernel(lambda: 7))
    assert dealt() == 7


@pytest.mark.parametrize("name", PACKAGED)
def test_all_the_code_of_a_packaged_game_can_be_kept(name):
    kernels = {key: x for key, x in vars(load_game(name)).items() if is_kernel(x)}
    assert "apply" in kernels
    assert not [key for key, x in kernels.items() if fingerprint(x).startswith(UNSTORABLE)]
