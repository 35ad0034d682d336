"""Our games keep the contract, at every player count."""

from pathlib import Path

import numpy as np
import pytest

from bunny_envs.conformance import CHECKS, check, golden, soak
from bunny_envs.conformance.runs import AuditedRun
from bunny_envs.conformance.sample import Sample
from bunny_envs.conformance.windows import find_passes
from bunny_envs.games import VERSIONS, load_game, make_variant

GOLDEN = Path(__file__).parents[1] / "golden"
SLOW = {(name, players) for name in VERSIONS if "rooney" in name for players in (3, 5)}
SLOW |= {(f"rooneys_emporium-v{version}", players) for version in (0, 1) for players in (2, 6)}
TABLES = [
    pytest.param(name, players, marks=[pytest.mark.slow] * ((name, players) in SLOW))
    for name in VERSIONS
    for players in load_game(name).players
]
SWITCHES = [
    (name, option, not field.default)
    for name in VERSIONS
    for option, field in load_game(name).options.model_fields.items()
    if isinstance(field.default, bool) and option != "skip_forced"
]


@pytest.mark.parametrize(("game", "players"), [*TABLES, ("examples.kuhn_poker:GAME", 2)])
def test_a_game_passes_the_suite(game, players):
    games = 8 if players in load_game(game).benchmark_players else 2
    (report,) = check(game, num_players=players, games=games, seed=players)
    assert report.passed == list(CHECKS)


@pytest.mark.parametrize(("game", "option", "value"), SWITCHES)
def test_a_game_passes_the_suite_with_an_option_switched(game, option, value):
    (report,) = check(game, num_players=3, games=4, **{option: value})
    assert report.passed == list(CHECKS)


@pytest.mark.parametrize(
    "game", ["evil_baby_orphanage", "rooneys_emporium-v0", "rooneys_emporium-v1"]
)
def test_the_window_check_finds_passes_both_forced_and_chosen(game):
    _, before, _ = find_passes(Sample(make_variant(game, num_players=4), 12, seed=4))
    choices = before.masks().sum(axis=1)
    assert (choices > 1).any()
    assert (choices == 1).any() or "rooney" in game  # it asks only those who have Defense


@pytest.mark.parametrize(
    ("game", "options", "too_rare"),
    [
        ("badass_bunnies", {}, set()),
        ("dumb_bunny", {"pickup_takes_table_card": True}, {"play 10 x4"}),
        ("evil_baby_orphanage", {}, {"copy 4 from the left"}),
        ("kill_the_hippies", {}, set()),
        ("rooneys_emporium-v0", {}, set()),
        ("rooneys_emporium-v1", {}, set()),
        ("rooneys_emporium-v2", {}, set()),
    ],
)
def test_a_short_soak_reaches_every_action_and_event(game, options, too_rare):
    missed = soak(make_variant(game, num_players=4, **options), 2000).unreached
    assert set(missed["actions"]) <= too_rare
    assert missed["events"] == []


@pytest.mark.parametrize(
    ("game", "in_effect"),
    [
        ("evil_baby_orphanage", {"PLAY", "SPEND", "ADOPT"}),
        ("kill_the_hippies", {"PLAY", "HAPPEN", "CONVERT"}),
        ("rooneys_emporium-v0", {"PLAY", "SAVE", "DOLLA", "MISFORTUNE"}),
        ("rooneys_emporium-v1", {"PLAY", "SAVE", "DOLLA", "MISFORTUNE", "BUY"}),
        ("rooneys_emporium-v2", {"PLAY", "SAVE", "DOLLA", "MISFORTUNE", "BUY"}),
    ],
)
def test_a_short_soak_brings_every_card_of_a_table_into_play(game, in_effect):
    variant = make_variant(game, num_players=4)
    run = AuditedRun(variant)
    run.play(0, 300)
    kinds = [kind for kind in variant.game.events if kind.name in in_effect]
    shown = np.flatnonzero(np.asarray(run.audit.cards)[kinds].sum(axis=0))
    played = {variant.game_spec.cards[card].name for card in shown}
    assert played >= {row.name for row in variant.table.rows}


@pytest.mark.parametrize("game", VERSIONS)
def test_a_game_plays_as_its_version_always_has(game):
    change = golden.first_change(game, (GOLDEN / f"{load_game(game).id}.txt").read_text("utf-8"))
    assert not change, (
        f"{change} If that is meant, raise the version of a released game, then run: "
        "python -m bunny_envs.conformance.golden tests/golden"
    )


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: lines[:-1],
        lambda lines: [*lines, "18 players: 00000000"],
        lambda lines: [*lines[:2], *lines[3:]],
        lambda lines: [*lines[:2], lines[2].rpartition("|")[0] + "| no such move", *lines[3:]],
        lambda lines: [*lines[:2], "player_0 cut short", *lines[3:]],
        lambda lines: [],
    ],
)
def test_a_playthrough_that_does_not_fit_is_refused_by_its_line(edit, tmp_path):
    game = "examples.kuhn_poker:GAME"
    golden.main([str(tmp_path), game])
    text = (tmp_path / "kuhn_poker-v0.txt").read_text()
    assert golden.first_change(game, text) == ""
    assert golden.first_change(game, "\n".join(edit(text.splitlines()))).startswith("Line ")
