"""The balance of `rooneys_emporium-v1`, and how it is measured."""

import numpy as np
from training_helpers import TINY

from benchmarks import playtests, rooney_balance, rooney_tables, tables
from bunny_envs import Agent
from bunny_envs.games import make_variant
from bunny_training.runs.prepare import make_job

GAME = "rooneys_emporium-v1"


class Fond(Agent):
    """Takes the first of these actions that is legal, or else the lowest."""

    def __init__(self, variant, *names):
        super().__init__(variant)
        self.liking = np.ones(variant.num_actions)
        self.liking[[variant.action(name) for name in names]] = 2

    def choose(self, states, rows):
        return (states.masks(rows) * self.liking).argmax(axis=1)


def published():
    return tables.results("rooney_balance")["rows"]


def test_the_figures_are_those_of_the_policies_that_ship():
    shipped = [playtests.shipped_weights(variant) for variant in playtests.variants(GAME)]
    assert [row["weights"] for row in published()] == shipped, (
        "Run: python -m benchmarks.rooney_balance"
    )


def test_the_page_names_each_aim_that_is_missed():
    pairs = ((each, row) for each in rooney_tables.CRITERIA for row in published())
    assert [(each.figure, row["players"]) for each, row in pairs if not each.is_met(row)] == [
        ("Wins of one shipped policy among barred ones", 4),
    ]


def test_a_missed_criterion_is_marked():
    row = published()[0]
    worse = row | {"self_play": row["self_play"] | {"no_winner": 0.02}}
    assert "2.00% **missed**" in rooney_tables.section([worse])


def test_players_who_never_play_a_card_stall_and_sell_out_only_if_they_buy():
    variant = make_variant(GAME, defense_price=1, max_turns=60)
    idle = rooney_balance.self_play(variant, Fond(variant, "discard top run"), 20)
    assert (idle["turns"], idle["no_winner"], idle["on_sale_halfway"]) == (60, 1, 1)
    assert set(idle["games_with"].values()) == {0}
    buyers = rooney_balance.self_play(variant, Fond(variant, "discard top run", "buy defense"), 20)
    assert buyers["on_sale_halfway"] < 0.5
    assert (buyers["games_with"]["defense"], buyers["per_game"]["defense"]) == (1, 24)


def test_the_barred_policy_has_the_same_budget_and_buys_all_but_the_emporiums_goods(tmp_path):
    job = make_job(GAME, TINY | {"options": {"max_turns": 30}})
    run = rooney_balance.train_barred(job, "heuristic", tmp_path)
    assert run.results["steps"] == TINY["steps"]
    assert run.results["settings"]["barredppo"]["opponents"] == ["heuristic"]
    bought = rooney_balance.self_play(job.variant, run.policy, 50)["per_game"]
    assert bought["defense"] == bought["weapon"] == 0 < bought["carrot"]
