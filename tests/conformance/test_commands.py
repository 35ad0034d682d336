"""`bunny check` and `bunny games`."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from flawed_game import Flaw

from bunny_envs.conformance.suite import CHECKS
from bunny_envs.games import PACKAGED, VERSIONS, make_variant

PINCH = "flawed_game:GAME"


def test_a_sound_game_passes_and_is_playtested(bunny):
    status, out, _ = bunny("check", PINCH, "--games", 4)
    assert status == 0
    assert f"pinch-v0 with 3 players: {len(CHECKS)} checks passed" in out
    heading, _rule, row = out.splitlines()[-3:]
    assert heading.split()[:2] == ["Players", "Turns"]
    assert row.split()[:2] == ["3", "9.0"]


@pytest.mark.parametrize(
    ("flaw", "mode"),
    [
        (Flaw.KEEPS_THE_THIEFS_LEDGER, ["--games", 8]),
        (Flaw.LOSES_A_CARD, []),
        (Flaw.REDRAWS_A_WRONG_CARD, ["--soak", 500]),
        (Flaw.PAYS_TOO_MUCH, ["--playtest", 100]),
    ],
)
def test_a_fault_fails_the_command_and_gives_a_command_that_finds_it_again(bunny, flaw, mode):
    status, out, err = bunny("check", PINCH, "--set", f"flaw={flaw:d}", "--seed", 77, *mode)
    fault, reproduce = out.splitlines()[:2]
    assert (status, err.splitlines()[-1]) == (1, "Found 1 fault.")
    assert "FAULT in" in fault
    again = bunny(*shlex.split(reproduce.removeprefix("  Reproduce: bunny")))
    assert (again.status, again.out.splitlines()[0]) == (1, fault)


def test_bounds_are_checked_even_if_the_user_has_not_asked():
    command = ["-m", "bunny_envs", "check", PINCH, "--set", f"flaw={Flaw.READS_OUT_OF_BOUNDS:d}"]
    ran = subprocess.run(
        [sys.executable, *command, "--soak", "50"],
        cwd=Path(__file__).parents[1] / "support",
        env={key: value for key, value in os.environ.items() if key != "NUMBA_BOUNDSCHECK"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert ran.returncode == 1
    assert "FAULT in the soak: index 5 is out of bounds for `of`, of length 4" in ran.stdout
    assert re.search(r"flawed_game.py, line \d+, in \w+: IndexError", ran.stdout)


def test_a_soak_shares_its_games_among_all_player_counts(bunny):
    status, out, _ = bunny("check", "badass_bunnies", "--soak", 100)
    shares = [line.split(": ")[1].split()[0] for line in out.splitlines()[:3]]
    assert (status, shares) == (0, ["34", "33", "33"])
    assert "lost card in 100 games" in out


def test_a_soak_lists_what_it_never_reached(bunny):
    assert "Reached 4 of 5 actions. Never: never_legal" in bunny("check", PINCH, "--soak", 99).out


def test_player_counts_that_the_options_rule_out_are_skipped(bunny):
    status, out, _ = bunny("check", "dumb_bunny", "--set", "decks=1", "--soak", 4)
    assert status == 0
    assert "6 players: skipped. 6 players need decks=2, not 1." in out
    assert "with 5 players: 1 games" in out


def test_a_printed_table_can_be_edited_checked_and_playtested(bunny, tmp_path):
    table = tmp_path / "my cards.csv"
    printed = bunny("games", "kill_the_hippies", "--cards").out
    assert printed == make_variant("kill_the_hippies").table.csv
    table.write_text(printed.replace("Hymn Book,4", "Hymn Book,1"))
    arguments = ["kill_the_hippies", "--players", 2, "--set", f"cards={table}"]
    status, out, _ = bunny("check", *arguments, "--games", 2)
    assert status == 0
    assert "Playtest of 1,000 games" in out
    assert "Hymn Book,1" in bunny("games", *arguments, "--cards").out

    table.write_text(printed.replace("Hymn Book,4", "Hymn Book,four"))
    status, _, err = bunny("check", *arguments)
    assert status == 2
    assert "row 2, column 'count'" in err


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["check", "dumb_buny"], "Did you mean 'dumb_bunny'"),
        (["check", "dumb_bunny", "--players", 18], "seats 2 to 17 players"),
        (["check", "dumb_bunny", "--set", "deck=2"], "Did you mean 'decks'"),
        (["check", "dumb_bunny", "--only", "leak"], "Did you mean 'leaks'"),
        (["check", "dumb_bunny", "--soak", 5, "--playtest", 5], "Choose one of"),
        (["check", "os:getcwd"], "not a bunny_envs.engine.Game"),
        (["games", "--cards"], "Name a game first"),
        (["games", "poker"], "Unknown game 'poker'"),
    ],
)
def test_bad_input_gets_one_line(bunny, arguments, words):
    status, out, err = bunny(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err


def test_games_lists_every_game(bunny):
    _heading, _rule, *rows = bunny("games").out.splitlines()
    assert [row.split()[0] for row in rows] == list(PACKAGED)


@pytest.mark.parametrize("game", VERSIONS)
def test_games_shows_one_games_summary_options_and_sizes(bunny, game):
    variant = make_variant(game, num_players=4)
    out = bunny("games", game).out
    assert variant.game.summary[:60] in out
    assert all(option in out for option in variant.keywords())
    sizes = 4, variant.num_actions, variant.observation_size, variant.state_size, variant.max_turns
    assert [str(size) for size in sizes] in [line.split() for line in out.splitlines()]


def test_a_game_with_no_table_says_so_and_lists_its_cards(bunny):
    out = bunny("games", "dumb_bunny", "--cards", "--players", 6).out
    assert "has no card table" in out
    assert ["K", "8"] in [line.split()[:2] for line in out.splitlines()]
