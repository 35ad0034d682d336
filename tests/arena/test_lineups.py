"""Any line-up, in every seating order or a balanced sample of them."""

import csv
import itertools
import json
import shutil
from collections import Counter

import numpy as np
import pytest
from arena_helpers import KUHN, clumsy, listed, outputs, replayed, save_policy
from checkout import ROOT
from hypothesis import given
from hypothesis import strategies as st

from bunny_envs import InputError
from bunny_envs.arena import html_report, read_game, run_arena
from bunny_envs.arena.matches.plan import Block, Match, Plan
from bunny_envs.games import make_variant

SAMPLE = ROOT / "tests" / "samples" / "arena-v2"
AGENTS = {"a": "heuristic", "b": "random", "c": clumsy}
TABLES = [("a", "a", "b", "b"), ("c", "a", "b", "a"), ("b", "b", "b", "c"), ("a",) * 4]


def rows_of(folder):
    with open(folder / "games.csv", newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def seatings(table, first=0, deals=1):
    names = tuple(map(str, range(max(table) + 1)))
    match = Match(table=table, block=1)
    plan = Plan(deals=first + deals, seed=0, players=len(table), names=names, matches=(match,))
    return np.array(match.agents)[plan.seatings(Block(0, first, deals))]


@given(st.lists(st.integers(0, 4), min_size=2, max_size=5).map(tuple))
def test_a_small_table_sits_in_each_distinct_order_once(table):
    assert sorted(map(tuple, seatings(table))) == sorted(set(itertools.permutations(table)))


@pytest.mark.parametrize("players", range(6, 12))
def test_a_sample_balances_seats_and_neighbours_in_each_deal(players):
    orders = seatings(tuple(range(players)), first=3)
    assert (np.sort(orders) == np.arange(players)).all()
    twice = dict.fromkeys(itertools.permutations(range(players), 2), 2)
    for seat in range(players):
        assert Counter(map(tuple, orders[:, [seat - 1, seat]])) == twice


def test_over_many_deals_a_sample_favours_no_order_whatever_the_blocks():
    orders = seatings(tuple(range(6)), deals=600)
    counts = Counter(map(tuple, orders)).values()
    assert len(counts) == 720
    assert 25 < min(counts) <= max(counts) < 80  # about 50 each
    assert np.array_equal(seatings(tuple(range(6)), first=7), orders[7 * 60 : 8 * 60])


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    out = tmp_path_factory.mktemp("mixed")
    results = run_arena("dumb_bunny", AGENTS, tables=TABLES, deals=5, block=2, out=out)
    return results, out, [read_game(out, index) for index in range(results.plan.games)]


def test_every_table_plays_the_same_deals_in_every_order(mixed):
    _, out, games = mixed
    orders = {order for table in TABLES for order in itertools.permutations(table)}
    seeds = {game.seed for game in games}
    assert len(seeds) == 5
    assert Counter((g.seed, g.agents) for g in games) == Counter(itertools.product(seeds, orders))
    for index, (row, game) in enumerate(zip(rows_of(out), games, strict=True)):
        assert (int(row["index"]), int(row["seed"])) == (index, game.seed)
        assert int(row["deal"]) == game.seed - min(seeds)
        assert tuple(row[f"agent_{seat}"] for seat in range(4)) == game.agents
        assert sorted(TABLES[int(row["match"])]) == sorted(game.agents)
        assert replayed(game).payoffs()[0].tolist() == list(game.payoffs)


def test_each_figure_is_the_mean_over_the_seats_that_its_agent_held(mixed):
    results, _, games = mixed
    names = np.array([game.agents for game in games])
    wins = results.variant.win_share([game.payoffs for game in games])
    at = [(np.sort(names) == sorted(table)).all(axis=1)[:, None] for table in TABLES]
    for match, table, here in zip(results.matches, TABLES, at, strict=True):
        assert (match.table, {s.agent: s.seats for s in match.scores}) == (table, Counter(table))
        for score in match.scores:
            held = here & (names == score.agent)
            assert score.win_rate.mean == pytest.approx(wins[held].mean(), abs=1e-5)
            assert score.games == here.sum()
    for agent in results.agents:
        by_seat = np.mean(wins, axis=0, where=names == agent.name)
        assert [rate.mean for rate in agent.seat_win_rates] == pytest.approx(by_seat, abs=1e-5)

    leads = [wins[t & (names == "a")].mean() - wins[t & (names == "b")].mean() for t in at[:2]]
    comparison = results.compare("a", "b")
    assert comparison.difference.mean == pytest.approx(np.mean(leads), abs=1e-5)
    assert (comparison.tables, comparison.games) == (2, 5 * (6 + 12))

    blamed = [game.agents[game.forfeiter] for game in games if game.forfeiter is not None]
    assert set(blamed) == {"c"}
    assert [agent.forfeits for agent in results.agents] == [0, 0, len(blamed)]


def test_ratings_fit_the_comparisons_of_seats_at_every_table(mixed):
    results, _, games = mixed
    ahead = Counter(dict.fromkeys(itertools.permutations(AGENTS, 2), 0.5))
    for game in games:
        for one, other in itertools.permutations(range(4), 2):
            ahead[game.agents[one], game.agents[other]] += game.payoffs[one] > game.payoffs[other]
    odds = {agent.name: 10 ** (agent.rating.mean / 400) for agent in results.agents}
    for me in AGENTS:
        rivals = AGENTS.keys() - {me}
        expected = sum((ahead[me, r] + ahead[r, me]) / (1 + odds[r] / odds[me]) for r in rivals)
        assert sum(ahead[me, rival] for rival in rivals) == pytest.approx(expected, rel=1e-3)


def test_only_an_agent_that_is_alone_against_copies_is_in_the_cross_play(mixed):
    results = mixed[0]
    assert [sum(map(bool, row)) for row in results.cross_play()] == [0, 0, 1]
    assert results.score("c", "b") is results.matches[2].opponent
    with pytest.raises(InputError, match="No match had one b against"):
        results.score("b", "a")


@pytest.mark.slow
def test_an_extended_run_on_workers_has_the_same_files(mixed, tmp_path):
    for deals, workers in (3, None), (5, 2):
        settings = {"deals": deals, "workers": workers, "block": 2, "out": tmp_path}
        run_arena("dumb_bunny", AGENTS, tables=TABLES, **settings)
    assert outputs(tmp_path) == outputs(mixed[1])
    with pytest.raises(InputError, match="differs in its tables"):
        run_arena("dumb_bunny", AGENTS, tables=TABLES[:2], **settings)


def test_a_sampled_table_stores_who_sat_where(tmp_path):
    agents = dict.fromkeys("abcde", "random") | {"f": lambda observations, masks: None}
    run_arena("dumb_bunny", agents, tables=[list(agents)], deals=3, block=2, out=tmp_path)
    rows = rows_of(tmp_path)
    assert len(rows) == 3 * 60
    assert {row[f"agent_{row['forfeiter']}"] for row in rows} == {"f"}
    assert read_game(tmp_path, 179).agents == tuple(rows[179][f"agent_{s}"] for s in range(6))


def test_one_against_copies_is_just_a_line_up(tmp_path):
    settings = {"num_players": 3, "deals": 4}
    agents = {"a": "heuristic", "b": "random"}
    run_arena("dumb_bunny", agents, out=tmp_path / "plain", **settings)
    run_arena("dumb_bunny", agents, out=tmp_path / "table", tables=[("a", "b", "b")], **settings)
    assert outputs(tmp_path / "plain") == outputs(tmp_path / "table")


def test_identical_heuristics_at_a_mixed_table_of_hippies_do_not_differ():
    agents = {"one": "heuristic", "two": "heuristic", "x": "random", "y": "random"}
    results = run_arena("kill_the_hippies", agents, tables=[list(agents)], deals=100)
    same = results.compare("one", "two")
    assert -0.1 < same.difference.low < 0 < same.difference.high < 0.1
    assert same.p_value > 0.05 > results.compare("one", "x").p_value


def test_tables_of_one_agent_each_rank_nobody():
    results = run_arena(KUHN, {"a": "random", "b": "random"}, tables=[["a"] * 2, ["b"] * 2])
    assert "no two shared a table" in html_report(results)
    with pytest.raises(InputError, match="No table seats both a and b"):
        results.compare("a", "b")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tables": []}, "1 to 1,000 tables; got 0"),
        ({"tables": ("aa", "bb")}, "list of line-ups"),
        ({"tables": [("aa", "bbb")]}, "Did you mean 'bb'"),
        ({"tables": [("aa", "aa")]}, "'bb' sits at none"),
        ({"tables": [("aa", "bb"), ("bb", "aa")]}, "bb,aa is given twice"),
        ({"tables": [("aa", "bb"), ("aa", "bb", "bb")]}, "has 3 seats, and the game has 2"),
        ({"tables": [("aa", "bb")], "num_players": 3}, "has 2 seats, and the game has 3"),
        ({"tables": [("aa", "bb") * 3], "block": 2000}, "at most 1600 deals"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_arena("dumb_bunny", {"aa": "random", "bb": "random"}, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_the_command_names_agents_and_leaves_paths_whole(bunny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save_policy(tmp_path / "lr=3", make_variant("dumb_bunny", num_players=4)).name
    table = ["good", path, f"transfer:{path}", "mine"]
    agents = "good=heuristic", *table[1:3], f"mine={path}"
    flags = "--table", ",".join(table), "--deals", 1, "--set", "max_turns=20", "--out", "out"
    run = bunny("arena", "dumb_bunny", *agents, *flags, "--json")
    assert json.loads(run.out)["matches"][0]["table"] == table
    assert "mine" in bunny("replay", "out", "--game", 23).out


def test_the_sample_of_format_2_opens_and_goes_on(tmp_path):
    for row in rows_of(SAMPLE):
        game = read_game(SAMPLE, int(row["index"]))
        assert game.agents == tuple(row[f"agent_{seat}"] for seat in range(3))
        assert replayed(game).payoffs()[0].tolist() == list(game.payoffs)
    copy = shutil.copytree(SAMPLE, tmp_path / "copy")
    agents = {"a": "heuristic", "b": "random", "c": "random"}
    run_arena("dumb_bunny", agents, tables=[list(agents)], max_turns=200, deals=1, out=copy)
    assert (copy / "blocks/0-0.npz").read_bytes() == (SAMPLE / "blocks/0-0.npz").read_bytes()
    assert outputs(copy)[0]["matches"] == listed(outputs(SAMPLE)[0]["matches"])
