"""Version 1's card tables: the supply as rows, bunnies' traits, and what is refused."""

from collections import Counter

import pytest
from rooney_positions import GAME, LEVEL, V1, Player
from rooney_positions import TableV1 as Table

from bunny_envs.conformance import check
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.rooneys_emporium.cards import TABLE, TABLE_V1, RowV1

OURS = TABLE_V1.load(None)


def row(name, effect, count=1, **cells):
    cells |= {"name": name, "effect": effect, "count": count}
    return ",".join(str(cells.get(column, "")) for column in RowV1.model_fields)


def table(*rows, without=()):
    """Ours, less the rows with these effects, and with these rows at the end."""
    header, *lines = OURS.csv.splitlines()
    kept = [line for line, each in zip(lines, OURS.rows, strict=True) if each.word not in without]
    return TABLE_V1.parse("\n".join([header, *kept, *rows]), "mine.csv")


def counts(effect, *columns):
    found = Counter()
    for card in OURS.rows:
        found[tuple(getattr(card, c) for c in columns)] += card.count * (card.word == effect)
    return {key if key[1:] else key[0]: count for key, count in found.items() if count}


def test_our_table_has_the_published_counts():
    bunnies = counts("bunny", "colour", "breed")
    assert (len(bunnies), sum(bunnies.values()), bunnies["any", "any"]) == (16, 16, 1)
    assert counts("carrots", "amount") == {1: 5, 2: 3}
    meals = [(1, 1), (2, 1), (1, 3), (3, 1), (3, 4), (5, 4), (5, 5)]
    assert counts("feed", "cabbage", "water") == dict.fromkeys(meals, 1)
    assert counts("weapon", "level") == {level: 1 + (4 <= level <= 9) for level in LEVEL}
    assert counts("misfortune", "amount") == {None: 4}
    assert counts("dolla", "amount") == {1: 5, 2: 6, 5: 3, 10: 1}
    for food in ("cabbage_card", "water_card"):
        assert counts(food, "amount") == {1: 5, 2: 4, 5: 2, 10: 1}


def test_the_supply_decks_are_the_tables_own():
    shields = row("Big Shield", "defense_card", 23, amount=20), row("Lid", "defense_card", amount=4)
    cards = table(*shields, without=["defense_card", "water_card"])
    game = Table(Player(LEVEL[7], dolla=500), Player(defense=(20, 4)), cards=cards)
    assert "buy water" not in game.legal()
    assert game.play(*["buy defense"] * 22).units() == [440, 0, 0]
    assert game.aim().play("protect self").legal() == {"pay 4", "pay 20"}
    assert game.variant.game_spec.cards[game.names.index("Lid")].badge == "4 units"


def test_a_bunny_may_be_wild_in_one_trait_alone():
    cards = table(row("Chameleon", "bunny", colour="ANY", breed="Lop"))
    triplets = [
        Table(Player(bunnies=("Chameleon", *others)), cards=cards).view(0)["triplet"][0]
        for others in (("Blue Rex", "Blue Dutch"), ("Blue Rex", "Green Rex"))
    ]
    assert triplets == [1, 0]
    badges = {card.name: card.badge for card in make_variant(V1, cards=cards).game_spec.cards}
    assert (badges["Chameleon"], badges["Blue Rex"]) == ("Any colour, lop", "")


@pytest.mark.parametrize(
    ("bad", "column", "problem"),
    [
        (row("X", "bunny", breed="lop"), "colour", "needs a colour"),
        (row("X", "bunny", colour="blue"), "breed", "needs a breed"),
        (row("X", "bunny", colour="gren", breed="lop"), "colour", "Did you mean 'green'"),
        (row("X", "weapon", level=1, breed="lop"), "breed", "takes no breed"),
        (row("X", "defence_card"), "effect", "Did you mean 'defense_card'"),
        (row("X", "water_card"), "amount", "needs a number"),
        (row("X", "water_card", amount=3, level=1), "level", "takes no level"),
        (row("X", "water_card", amount=2), "amount", "already a 'water_card' of 2"),
        (row("X", "defense_card", amount=21), "amount", "at most 20"),
        (row("X", "defense_card", amount=2), "name", "limit is 6 kinds of defense"),
        (row("X", "water_card", amount=3), "name", "limit is 14 kinds of supply cards"),
    ],
)
def test_a_bad_row_is_refused_by_row_and_column(bad, column, problem):
    where = f"mine.csv, row {len(OURS.rows) + 2}, column '{column}'"
    with pytest.raises(InputError, match=f"{where}: .*{problem}"):
        make_variant(V1, cards=table(bad))


def test_a_table_past_its_limits_is_refused():
    with pytest.raises(InputError, match="limit is 24 water cards"):
        make_variant(V1, cards=table(row("X", "water_card", 25, amount=1), without=["water_card"]))
    weapons = [row(f"W{n}", "weapon", level=1) for n in range(33)]
    weapons.append(row("Wild", "bunny", colour="any", breed="any"))
    with pytest.raises(InputError, match="limit is 32 kinds of weapons"):
        make_variant(V1, cards=table(*weapons, without=["weapon", "bunny"]))


def test_each_version_refuses_the_others_table():
    for game, cards, words in [
        (V1, TABLE.default, "'colour': this column is missing"),
        (GAME, TABLE_V1.default, "Unknown effect 'defense_card'"),
        (GAME, OURS, "card table of another game"),
    ]:
        with pytest.raises(InputError, match=words):
            make_variant(game, cards=cards)


@pytest.mark.parametrize("option", ["carrots", "carrot_price", "water_price", "defense_price"])
def test_an_option_out_of_range_is_refused_by_name(option):
    for value in (0, 101):
        with pytest.raises(InputError, match=option):
            make_variant(V1, **{option: value})


def test_a_table_at_its_limits_passes_the_checks():
    rows = [row(f"W{n}", "weapon", level=1 + n % 20, reach=20) for n in range(32)]
    rows += [
        row("Wild", "bunny", 40, colour="any", breed="any"),
        row("Gold", "dolla", 30, amount=99),
    ]
    rows += [row("Wall", "defense_card", 24, amount=20), row("Lake", "water_card", 24, amount=100)]
    cards = table(*rows, without=["weapon", "bunny", "defense_card", "water_card"])
    (report,) = check(V1, cards=cards, num_players=6, carrots=100, loot=True, max_turns=40, games=2)
    assert "leaks" in report.passed
