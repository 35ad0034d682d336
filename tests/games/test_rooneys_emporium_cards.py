"""Card tables for Rooney's Weapons Emporium: ours, refused ones, and extreme ones."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given, settings
from hypothesis import strategies as st
from rooney_positions import GAME, Player, Table

from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.rooneys_emporium.cards import NUMBERS, TABLE
from bunny_envs.games.rooneys_emporium.state import Effect
from bunny_envs.runtime.state import drivers
from bunny_envs.runtime.state.states import States

COLUMNS = ("count", "effect", *NUMBERS)


def row(effect, count=1, **numbers):
    return {"effect": effect, "count": count, **numbers}


def table(*rows):
    """The first row is named Bunny, and the others Card 1, Card 2 and so on."""
    lines = [("name", *COLUMNS)] + [
        (f"Card {n}" if n else "Bunny", *(str(cells.get(column, "")) for column in COLUMNS))
        for n, cells in enumerate(rows)
    ]
    return TABLE.parse("\n".join(",".join(line) for line in lines), "mine.csv")


BASE = row("bunny", 30), row("carrots", 12, amount=1)


def test_our_table_has_101_cards_and_uses_every_effect():
    counts = Counter()
    for card in TABLE.load(None).rows:
        counts[card.effect] += card.count
    assert [counts[word] for word in Effect] == [21, 1, 1, 2, 24, 9, 8, 3, 2, 1, 3, 2, 2, 22]
    assert counts.total() == 101


def test_the_miniliths_badge_does_not_read_as_a_number_of_copies():
    badges = {card.name: card.badge for card in make_variant(GAME).game_spec.cards}
    assert badges["The Minilith"] == "Special: doubles weapons"


@pytest.mark.parametrize(
    ("bad", "column", "problem"),
    [
        (row("wepon", level=3), "effect", "Did you mean 'weapon'"),
        (row("weapon", level="high"), "level", "whole number"),
        (row("weapon", level=21), "level", "20"),
        (row("weapon", level=-1), "level", "0"),
        (row("weapon"), "level", "needs a number"),
        (row("dolla", amount=0), "amount", "needs a number"),
        (row("clover", amount=1, level=2), "level", "takes no level"),
        (row("feed"), "cabbage", "some cabbage or water"),
        (row("market_prices", cabbage=1, water=1), "carrot", "needs a number"),
        (row("carrots", amount=13), "amount", "at most 12"),
        (row("bunny", 11), "count", "40 bunnies"),
        (row("feed", 41, water=1), "count", "40 feed and clover cards"),
    ],
)
def test_a_bad_row_is_refused_by_row_and_column(bad, column, problem):
    with pytest.raises(InputError, match=f"mine.csv, row 4, column '{column}': .*{problem}"):
        make_variant(GAME, cards=table(*BASE, bad))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*BASE, row("misfortune", 100), row("boost", 59, level=1)], "row 5.*200 draw pile cards"),
        ([*BASE, *[row("misfortune")] * 63], "row 66.*limit is 64 kinds"),
        ([row("bunny", 13), row("dolla", 50, amount=5)], "'count': 2 players need 14 cards"),
        ([row("carrots", 20, amount=1)], "'effect': .*'bunny' row"),
        ([row("bunny", 20)], "'effect': .*cannot end"),
    ],
)
def test_a_table_that_is_too_large_or_makes_no_game_is_refused(rows, message):
    with pytest.raises(InputError, match=message):
        make_variant(GAME, cards=table(*rows))


def test_a_zero_in_an_unused_column_is_like_an_empty_cell():
    zeros = [dict.fromkeys(NUMBERS, 0) | cells for cells in BASE]
    boxes = [make_variant(GAME, cards=table(*rows)).game_spec for rows in (zeros, BASE)]
    assert boxes[0].cards == boxes[1].cards


def test_a_users_numbers_are_the_ones_played():
    weapon, boost = row("weapon", level=4, reach=3, fade=1), row("boost", 2, level=4)
    attacker = Player("Card 2", saved=["Card 3", "Card 3"])
    game = Table(attacker, Player(bunnies=7, defense=(5,)), cards=table(*BASE, weapon, boost))
    assert game.aim().around("strength") == [8, 8, 8, 2, 1, 0, 1, 2]


def extremes(low, high):
    return st.sampled_from([low, high]) | st.integers(low, high)


def rows_of(effect, **ranges):
    numbers = {column: extremes(*bounds) for column, bounds in ranges.items()}
    return st.fixed_dictionaries({"effect": st.just(effect), "count": extremes(1, 100), **numbers})


ANY_ROW = st.one_of(
    rows_of("weapon", level=(1, 20), reach=(0, 20), fade=(0, 20)),
    rows_of("carrots", amount=(1, 12)),
    rows_of("feed", cabbage=(1, 100), water=(0, 100)),
    rows_of("clover", amount=(1, 100)),
    rows_of("market_prices", cabbage=(1, 100), water=(1, 100), carrot=(1, 100)),
    rows_of("emporium_prices", defense=(1, 100), percent=(1, 400), markup=(0, 100)),
    rows_of("boost", level=(1, 20)),
    rows_of("free_defense", amount=(1, 12)),
    rows_of("free_food", cabbage=(0, 12), water=(1, 12)),
    rows_of("dolla", amount=(1, 100)),
    *(rows_of(effect) for effect in ("bunny", "close_market", "close_emporium", "misfortune")),
)


@st.composite
def within_limits(draw):
    """Any rows, with their counts lowered to fit the limits and padded to fit the deal."""
    rows = [draw(rows_of("bunny")), draw(rows_of("dolla", amount=(1, 100)))]
    rows += draw(st.lists(ANY_ROW, max_size=61))
    room = {"all": 200 - 14, "bunny": 40, "attached": 40}
    for cells in rows:
        group = "attached" if cells["effect"] in ("feed", "clover") else cells["effect"]
        cells["count"] = min(cells["count"], room["all"], room.get(group, 100))
        room["all"] -= cells["count"]
        room[group] = room.get(group, 200) - cells["count"]
    held = sum(cells["count"] for cells in rows if cells["effect"] not in ("dolla", "misfortune"))
    rows.append(row("weapon", max(14 - held, 0), level=1))
    return [cells for cells in rows if cells["count"] > 0]


RICH = row("dolla", 100, amount=100)
SHUT = row("close_market", 2)


@given(within_limits(), st.integers(2, 6))
@example([row("bunny", 14), RICH, row("misfortune", 86)], 2)
@example([row("bunny", 40), row("dolla", amount=1), SHUT], 6)
@example([row("bunny", 40), row("clover", 40, amount=100), row("dolla", amount=1)], 2)
@example([row("bunny", 2), row("feed", 40, cabbage=100, water=100), RICH, SHUT], 6)
@example([row("bunny"), row("boost", 100, level=20), row("dolla", amount=1)], 3)
@example([row("bunny", 4), row("weapon", 100, level=1), row("dolla", 90, amount=100), SHUT], 2)
@example([*BASE, *(row("weapon", 2, level=1 + n % 20, reach=20) for n in range(62))], 6)
@settings(max_examples=25, suppress_health_check=list(HealthCheck))
def test_no_accepted_table_crashes_hangs_or_loses_a_card(rows, players):
    held = sum(cells["count"] for cells in rows if cells["effect"] not in ("dolla", "misfortune"))
    players = min(players, held // 7)
    variant = make_variant(GAME, num_players=players, cards=table(*rows), max_turns=120)
    variant.link("heuristic")
    games = States(variant, 8, log=True)
    games.start(np.arange(8))
    for step in range(20_000):
        live = np.flatnonzero(~games.over)
        if step % 16 == 0 or len(live) == 0:
            audit(games, viewer=step // 16 % players)
        if len(live) == 0:
            break
        actions = np.empty((2, len(live)), np.int64)
        drivers.random_actions(games, live, 0, step, actions[0])
        drivers.heuristic_actions(games, live, 0, step, actions[1])
        games.play(np.where(live % 2, *actions), live)
    assert games.over.all()
    assert games.frame(None).result


def audit(games, viewer):
    records, copies = games.records, games.variant.game_spec.copies
    assert (games.census() == copies).all()
    carrots = records["seats"]["carrots"].sum(axis=1) + records["carrots"]
    assert (carrots == games.variant.game_spec.setup.carrots).all()
    assert records["seats"]["dolla"].min() >= 0
    assert records["seats"]["units"].min() >= 0
    assert np.isfinite(games.whole_table()).all()
    guessed = games.take()
    guessed.resample(viewer, 0)
    assert (guessed.census() == copies).all()
    assert (guessed.observe(seats=viewer) == games.observe(seats=viewer)).all()
    assert guessed.scene(viewer) == games.scene(viewer)
