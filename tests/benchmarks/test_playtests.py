"""The figures under "What play looks like" on the games' pages."""

import json
import shutil

import numpy as np
import pytest

from benchmarks import balance, playtest_tables, playtests
from bunny_envs import Agent
from bunny_envs.conformance import playtest
from bunny_envs.games import GAMES, load_game, make_variant


def published():
    return json.loads(playtests.RESULTS.read_text("utf-8"))


class Fond(Agent):
    """Takes the first of these actions that is legal, or else the lowest."""

    def __init__(self, variant, *names):
        super().__init__(variant)
        self.liking = np.ones(variant.num_actions)
        self.liking[[variant.action(name) for name in names]] = 2

    def choose(self, states, rows):
        return (states.masks(rows) * self.liking).argmax(axis=1)


@pytest.mark.parametrize("game", GAMES)
def test_a_page_shows_the_figures_of_the_policy_that_users_get(game):
    rows, advice = published()[game], f"Run: python -m benchmarks.playtests {game}"
    shipped = [(v.players, playtests.shipped_weights(v)) for v in playtests.variants(game)]
    assert [(row["players"], row["weights"]) for row in rows] == shipped, advice
    page = (playtests.PAGES / f"{game}.md").read_text("utf-8")
    assert playtests.filled_page(game) == page, advice


def test_self_play_agrees_with_the_playtest_of_bunny_check():
    variant = make_variant("kill_the_hippies", num_players=3)
    ours, theirs = playtests.self_play(variant, "heuristic", 2000), playtest(variant, 2000)
    assert ours["turns"] == pytest.approx(theirs.turns, rel=0.03)
    assert ours["decisions"] == pytest.approx(theirs.decisions, rel=0.03)
    assert ours["usual_turns"][0] < ours["turns"] < ours["usual_turns"][1]
    assert ours["seat_wins"] == pytest.approx(theirs.seat_shares, abs=0.04)
    assert ours["margin"] == pytest.approx(1.96 * np.sqrt(2 / 9 / 2000), rel=0.1)


def test_an_action_counts_once_for_each_game():
    variant = make_variant("badass_bunnies", max_turns=2)
    play = playtests.self_play(variant, Fond(variant, "reveal"), 50)
    assert (play["turns"], play["stalls"], play["seat_wins"]) == (2, 1, [0, 0])
    counts = {name: (play["played_in"][name], games) for name, games in play["legal_in"].items()}
    used = {"reveal": (50, 50), "stop": (0, 50)}
    assert counts == dict.fromkeys(variant.action_names, (0, 0)) | used
    assert playtest_tables.seldom_played(play) == ["stop"]


def test_players_who_never_play_a_card_stall_and_sell_out_only_if_they_buy():
    variant = make_variant("rooneys_emporium", defense_price=1, max_turns=60)
    idle = playtests.self_play(variant, Fond(variant, "discard top run"), 20)
    assert (idle["turns"], idle["no_winner"], idle["on_sale"], idle["empty_ring"]) == (60, 1, 1, 1)
    assert (idle["first_carrot"], idle["half_gone"]) == (1, 1)
    assert {idle[deed] for deed in playtests.DEEDS} == {0}
    text = playtest_tables.balance([{"players": 2, "trained": idle}])
    assert "no winner | Under 1% | **100.0%**" in text
    assert "halfway | Over 50% | 100% |" in text

    buyers = playtests.self_play(variant, Fond(variant, "discard top run", "buy defense"), 20)
    assert buyers["on_sale"] < 0.5 < buyers["defense"]


def test_one_game_replaces_only_its_own_figures(tmp_path, monkeypatch):
    before = published()
    page = tmp_path / "badass_bunnies.md"
    shutil.copy(playtests.PAGES / page.name, page)
    monkeypatch.setattr(playtests, "RESULTS", tmp_path / "playtests.json")
    monkeypatch.setattr(playtests, "PAGES", tmp_path)
    monkeypatch.setattr(playtests, "GAMES_PLAYED", 4)
    playtests.RESULTS.write_text(json.dumps(before))
    playtests.main([page.stem])
    after = published()
    assert [row["trained"]["games"] for row in after.pop(page.stem)] == [4, 4]
    assert after == {game: rows for game, rows in before.items() if game != page.stem}
    assert "means over 4 games" in page.read_text("utf-8")


def test_an_unknown_game_is_refused_before_any_is_measured(capsys):
    with pytest.raises(SystemExit):
        playtests.main(["dumb_bunny", "poker"])
    printed = capsys.readouterr()
    assert not printed.out
    assert "cannot measure 'poker': choose from badass_bunnies" in printed.err


def test_the_judged_runs_are_those_of_the_published_sweep_for_the_newest_version():
    judged = json.loads(playtests.JUDGED.read_text("utf-8"))
    jobs = [trial.job for trial in balance.read_sweep(balance.SWEEP)]
    assert {job.variant.game.id for job in jobs} == {load_game("rooneys_emporium").id}
    for row, job in zip(judged, jobs, strict=True):
        run = job.variant.game.id, job.variant.players, job.config.seed
        assert (row["game"], row["players"], row["seed"]) == run
        assert row["steps"] >= job.config.steps


def test_judging_trains_each_run_and_lists_it_after_the_shipped_policy(tmp_path, monkeypatch):
    sweep, page = tmp_path / "balance.toml", tmp_path / "rooneys_emporium.md"
    sweep.write_text(
        'tasks = ["rooneys_emporium"]\nseeds = [0, 1]\n[settings]\nsteps = 64\nhidden = [8]\n'
        "num_envs = 8\nhorizon = 8\nevaluations = 0\nevaluation_deals = 2\noptions.max_turns = 2"
    )
    shutil.copy(playtests.PAGES / page.name, page)
    monkeypatch.setattr(balance, "SWEEP", sweep)
    monkeypatch.setattr(balance, "WORK", tmp_path / "runs")
    monkeypatch.setattr(playtests, "JUDGED", tmp_path / "balance.json")
    monkeypatch.setattr(playtests, "PAGES", tmp_path)
    monkeypatch.setattr(playtests, "GAMES_PLAYED", 4)
    balance.main()
    assert "%, **100.0%**, **100.0%** |" in page.read_text("utf-8")  # two turns end no game
