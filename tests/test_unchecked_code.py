"""The other tests compile with bounds checks. These run the machine code that users get.

Numba reads that setting as it loads, so each test has a process of its own.
"""

import os
import subprocess
import sys

import pytest
from checkout import ROOT

from bunny_envs.games import PACKAGED

START = "import sys, numba\nassert not numba.config.BOUNDSCHECK\n"
GOLDEN = """
from pathlib import Path
from bunny_envs.conformance import golden
print(golden.first_change(sys.argv[1], Path(sys.argv[2]).read_text("utf-8")), end="")
"""
BATCH = """
from bunny_envs.conformance import check
(report,) = check("dumb_bunny", num_players=4, games=4, only=["drift"])
print(*report.passed, end="")
"""


def printed_by(code, *arguments):
    usual = {name: value for name, value in os.environ.items() if name != "NUMBA_BOUNDSCHECK"}
    command = [sys.executable, "-c", START + code, *arguments]
    return subprocess.check_output(command, env=usual, text=True)


@pytest.mark.parametrize("game", PACKAGED)
def test_a_game_plays_as_its_version_always_has(game):
    assert printed_by(GOLDEN, game, ROOT / "tests" / "golden" / f"{game}.txt") == ""


def test_the_batch_equals_the_aec_environment():
    assert printed_by(BATCH) == "drift"
