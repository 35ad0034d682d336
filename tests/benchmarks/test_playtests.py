"""The figures under "What play looks like" on the games' pages."""

import json
import shutil
from dataclasses import asdict

import numpy as np
import pytest
from arena_helpers import first_set_only

from benchmarks import playtest_tables, playtests, tables
from bunny_envs import Agent
from bunny_envs.conformance import playtest
from bunny_envs.conformance.docs import FIGURE_GAMES, TRAINED_PLAY
from bunny_envs.games import VERSIONS, load_game, make_variant


def published(game):
    return [row for row in tables.results("playtests")["rows"] if row["game"] == load_game(game).id]


class LowestAction(Agent):
    def choose(self, states, rows):
        masks = states.masks(rows)
        assert (masks.sum(axis=1) > 1).all(), "A forced move is no decision"
        return masks.argmax(axis=1)


@pytest.mark.parametrize("game", VERSIONS)
def test_the_figures_are_those_of_the_policies_that_ship(game):
    shipped = [(v.players, playtests.shipped_weights(v)) for v in playtests.variants(game)]
    measured = [(row["players"], row["weights"]) for row in published(game)]
    assert measured == shipped, f"Run: python -m benchmarks.playtests {game}"


def test_a_playtest_repeats_its_published_figures():
    again = asdict(playtest(make_variant("dumb_bunny"), FIGURE_GAMES, playtests.SEED))
    assert json.loads(json.dumps(again)) == published("dumb_bunny")[0]["heuristic"]


def test_self_play_agrees_with_the_playtest_of_bunny_check():
    variant = make_variant("kill_the_hippies", num_players=3)
    ours, theirs = playtests.self_play(variant, "heuristic", 2000), playtest(variant, 2000)
    assert ours["turns"] == pytest.approx(theirs.turns, rel=0.03)
    assert ours["decisions"] == pytest.approx(theirs.decisions, rel=0.03)
    assert ours["usual_turns"][0] < ours["turns"] < ours["usual_turns"][1]
    for seat, share in zip(ours["seat_win_rates"], theirs.seat_shares, strict=True):
        assert seat.mean == pytest.approx(share, abs=0.04)
        normal_width = 2 * 1.96 * np.sqrt(seat.mean * (1 - seat.mean) / 2000)
        assert seat.high - seat.low == pytest.approx(normal_width, rel=0.1)


def test_an_action_counts_once_for_each_game_and_also_when_it_is_forced():
    # Always revealing, a seat busts in each turn. Its second bust forces it to give a fox away.
    variant = make_variant("badass_bunnies", max_turns=4)
    play = playtests.self_play(variant, LowestAction(variant), 50)
    assert (play["turns"], play["stall_rate"]) == (4, 1)
    assert [seat.mean for seat in play["seat_win_rates"]] == [0, 0]
    counts = {name: (play["played_in"][name], games) for name, games in play["legal_in"].items()}
    used = {"reveal": (50, 50), "stop": (0, 50), "give fox to +1": (50, 50)}
    assert counts == dict.fromkeys(variant.action_names, (0, 0)) | used
    assert playtest_tables.seldom_played(play) == ["stop"]
    assert set(playtest_tables.seldom_legal(play)) == set(counts) - set(used)


def test_a_table_with_no_shipped_policy_has_only_the_heuristics_figures(monkeypatch):
    monkeypatch.setattr(playtests, "FIGURE_GAMES", 10)
    with first_set_only():
        row = playtests.measured(make_variant("dumb_bunny", num_players=7))
    assert (row["heuristic"]["games"], row["weights"], row["trained"]) == (10, None, None)
    text = playtest_tables.section(TRAINED_PLAY, "", load_game("dumb_bunny"), [row])
    assert text == "No policy ships for this game.\n"


def test_one_game_replaces_only_its_own_rows(tmp_path, monkeypatch):
    before = tables.results("playtests")["rows"]
    shutil.copy(tables.RESULTS / "playtests.json", tmp_path)
    monkeypatch.setattr(tables, "RESULTS", tmp_path)
    monkeypatch.setattr(tables, "PAGES", [])
    monkeypatch.setattr(playtests, "FIGURE_GAMES", 4)
    playtests.main(["dumb_bunny-v0"])
    for old, new in zip(before, tables.results("playtests")["rows"], strict=True):
        assert new["trained"]["games"] == 4 if old["game"] == "dumb_bunny-v0" else new == old


def test_an_unknown_game_is_refused_before_any_is_measured(capsys):
    with pytest.raises(SystemExit):
        playtests.main(["dumb_bunny", "poker"])
    printed = capsys.readouterr()
    assert not printed.out
    assert "cannot measure 'poker': choose from badass_bunnies" in printed.err
