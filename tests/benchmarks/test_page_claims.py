"""What the games' pages say in words about trained play. New policies may need new words."""

import numpy as np

from benchmarks import tables
from benchmarks.playtest_tables import seldom_legal, seldom_played
from bunny_envs import States, make_agent
from bunny_envs.games import make_variant
from bunny_envs.games.rooneys_emporium.state import Supply


def plays(game):
    """The trained and the heuristic figures of the smaller table, then of the larger."""
    rows = tables.results("playtests")["rows"]
    return [
        (row["trained"], row["heuristic"]) for row in rows if row["game"] in (game, f"{game}-v0")
    ]


def rates(play):
    return np.array(play["seat_win_rates"])[:, 0]


def use(play, action):
    return play["played_in"][action] / play["legal_in"][action]


def plays_every_card(play):
    return not any(name.startswith("play ") for name in seldom_played(play) + seldom_legal(play))


def test_badass_bunnies():
    (two, simple), (four, _) = tables_of_play = plays("badass_bunnies")
    assert rates(two)[0] > 0.55 > simple["seat_shares"][0] + 0.04
    assert all(trained["turns"] > heuristic["turns"] for trained, heuristic in tables_of_play)
    for action in ("buy Bunny Scout", "buy Bunny with Gun"):
        assert action in seldom_played(two)
        assert two["legal_in"][action] < two["games"] / 5
    assert use(four, "buy Bunny with Gun") > 0.5


def test_dumb_bunny():
    for trained, heuristic in plays("dumb_bunny"):
        assert abs(rates(trained) - trained["par"]).max() < 0.02
        assert trained["turns"] > 1.3 * heuristic["turns"]
        assert 0 < trained["stall_rate"] < 0.02
        assert seldom_played(trained) == ["table 3", "table 4", "play 10 x3"]


def test_evil_baby_orphanage():
    for trained, heuristic in plays("evil_baby_orphanage"):
        assert abs(rates(trained) - trained["par"]).max() < 0.015
        assert plays_every_card(trained)
        assert trained["turns"] > heuristic["turns"]
        assert trained["decisions"] > 2.8 * heuristic["decisions"]
        assert use(trained, "myself") < 0.05


def test_kill_the_hippies():
    for trained, heuristic in plays("kill_the_hippies"):
        assert (np.diff(rates(trained)) < 0).all()
        assert np.ptp(rates(trained)) > np.ptp(heuristic["seat_shares"])
        assert trained["stall_rate"] < 0.005
        assert plays_every_card(trained)
    assert "player +2" in seldom_played(trained)


def test_rooneys_emporium():
    for trained, _ in plays("rooneys_emporium-v0"):
        protections = [name for name in trained["legal_in"] if name.startswith("protect +")]
        assert set(protections) <= set(seldom_played(trained))
        assert max(use(trained, "buy cabbage"), use(trained, "buy water")) < 0.1
    assert trained["played_in"]["feed bunny"] < trained["games"] / 100
    assert trained["seat_win_rates"][-1][2] < trained["par"] - 0.01


def test_rooneys_emporium_v1():
    for trained, heuristic in plays("rooneys_emporium-v1"):
        assert np.abs(rates(trained) - trained["par"]).max() < 0.02
        protections = [name for name in trained["legal_in"] if name.startswith("protect +")]
        assert set(protections) <= set(seldom_played(trained))
        assert trained["turns"] > 1.8 * heuristic["turns"]


def test_rooneys_defense_deck_sells_out_in_the_first_quarter_of_a_game():
    for trained, heuristic in plays("rooneys_emporium-v0"):
        variant = make_variant("rooneys_emporium-v0", num_players=heuristic["players"])
        states, agent = States(variant, 100), make_agent("pretrained-1", variant, seed=0)
        states.start(np.arange(100))
        last = variant.max_turns - trained["turns"] / 4
        while len(rows := np.flatnonzero(~states.over & (states.records["turns_left"] > last))):
            states.play(agent.choose(states, rows), rows)
        sold_out = states.records["supplies"]["count"][:, Supply.DEFENSE] == 0
        assert sold_out.mean() > 0.7
