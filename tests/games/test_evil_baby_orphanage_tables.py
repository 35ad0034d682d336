"""Evil Baby Orphanage: our card table, the tables that are refused, and those that are not."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from orphanage_positions import OUR_TABLE, table_with

from bunny_envs.agents import make_agent
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.evil_baby_orphanage.cards import (
    EFFECTS_OF_TYPE,
    SYMBOL_WORDS,
    TABLE,
)
from bunny_envs.games.evil_baby_orphanage.state import Effect, Type
from bunny_envs.runtime.state.states import States

HEADER = OUR_TABLE.splitlines()[0]
OUR_CARDS = [row for row in TABLE.load(None).rows for _ in range(row.count)]
BABIES = [row for row in OUR_CARDS if row.type.name == "BABY"]
NEXT_ROW = len(OUR_TABLE.splitlines()) + 1


def variant_of(*rows, **options):
    cards = TABLE.parse("\n".join([HEADER, *rows]), "cards.csv")
    return make_variant("evil_baby_orphanage", cards=cards, **options)


def test_our_decks_hold_56_and_54_cards():
    types = Counter(row.type.name.lower() for row in OUR_CARDS)
    assert types == {"baby": 50, "time_machine": 6, "toy": 32, "action": 14, "clock_hat": 8}


def test_our_toys_actions_and_time_machines_come_in_these_numbers():
    def copies(sort):
        return Counter(
            row.effect.name.lower() for row in OUR_CARDS if row.type.name == sort.upper()
        )

    assert copies("time_machine") == {"adopt_unseen": 2, "adopt_again": 2, "good": 2}
    assert copies("toy") == {
        **{"good": 12, "bad": 10, "good_and_bad": 2},
        **{"supervise_leftmost": 2, "hand_size": 2, "take_by_symbol": 4},
    }
    assert copies("action") == {
        **{"supervise_all": 3, "take_small": 3, "swap_babies": 2},
        **{"take_toy": 2, "flush_stream": 2, "bury_baby": 2},
    }
    assert copies("clock_hat") == {"keep_baby": 3, "cancel_action": 3, "supervise_any": 2}


def test_our_babies_have_more_symbols_the_more_mischief_they_have():
    shapes = Counter((row.mischief, len(row.symbols.split())) for row in BABIES)
    assert shapes == {
        **{(1, 0): 6, (1, 1): 6, (2, 1): 14, (2, 2): 4},
        **{(3, 1): 2, (3, 2): 12, (4, 2): 2, (4, 3): 4},
    }


def test_each_symbol_is_on_eight_of_our_babies_or_more_and_creepy_comes_last():
    assert min(sum(word in row.symbols for row in BABIES) for word in SYMBOL_WORDS) >= 8
    assert not any("creepy " in row.symbols for row in BABIES)


def test_ten_of_our_babies_have_a_written_effect_and_our_cards_use_every_effect():
    assert sum(row.effect is not None for row in BABIES) == 10
    assert {row.effect or 0 for row in OUR_CARDS} == set().union(*EFFECTS_OF_TYPE.values())


def test_symbols_may_be_written_in_any_case_with_commas():
    tidy = table_with("Odd One,1,baby,1,bully creepy,,")
    assert table_with('Odd One,1,Baby,1.0,"Bully, CREEPY",,').csv == tidy.csv


@pytest.mark.parametrize(
    ("row", "column"),
    [
        ("X,1,gadget,,,good,", "type"),
        ("X,1,toy,,,explode,", "effect"),
        ("X,1,toy,,,,", "effect"),
        ("X,1,toy,,,adopt_again,", "effect"),
        ("X,1,baby,1,,bury_baby,", "effect"),
        ("X,1,baby,,,,", "mischief"),
        ("X,1,baby,-1,,,", "mischief"),
        ("X,1,baby,10,,,", "mischief"),
        ("X,1,baby,1.5,,,", "mischief"),
        ("X,1,toy,2,,good,", "mischief"),
        ("X,1,baby,1,smelly,,", "symbols"),
        ("X,1,baby,1,bully bully bully bully bully,,", "symbols"),
        ("X,1,toy,,,take_by_symbol,", "symbols"),
        ("X,1,toy,,bully,good,", "symbols"),
        ("X,1,action,,,take_small,", "amount"),
        ("X,1,action,,,take_toy,2", "amount"),
        ("X,1,toy,,,hand_size,4", "amount"),
        ("X,1,baby,1,,bad_toy_bonus,4", "amount"),
        ("X,25,baby,1,,,", "count"),
        ("X,67,toy,,,good,", "count"),
    ],
)
def test_a_bad_row_is_refused_by_row_and_column(row, column):
    with pytest.raises(InputError, match=f"row {NEXT_ROW}, column '{column}'"):
        make_variant("evil_baby_orphanage", cards=table_with(row))


def test_more_than_32_kinds_of_nanny_card_are_refused():
    rows = [f"Toy {n},1,toy,,,good," for n in range(33)]
    with pytest.raises(InputError, match=r"row 34, column 'name'.*limit is 32 kinds"):
        variant_of(*rows, "B,9,baby,2,,,")


@pytest.mark.parametrize(
    ("toys", "babies", "message"),
    [
        (15, 7, "column 'count': the Nanny Deck has 15 cards, and 4 players need 16"),
        (16, 6, "column 'count': the Baby Deck has 6 cards, and 4 players need 7"),
    ],
)
def test_a_deck_too_small_for_the_deal_is_refused(toys, babies, message):
    with pytest.raises(InputError, match=message):
        variant_of(f"T,{toys},toy,,,good,", f"B,{babies},baby,2,,,", num_players=4)


def test_a_table_that_nobody_could_win_is_refused():
    with pytest.raises(InputError, match="column 'mischief': the babies have 9 Mischief in all"):
        variant_of("T,12,toy,,,good,", "B,9,baby,1,,,")


def test_a_baby_that_would_win_as_it_is_dealt_is_refused():
    with pytest.raises(InputError, match="row 3, column 'mischief'"):
        variant_of("T,12,toy,,,good,", "B,9,baby,5,,,", target=5)


def play_out(variant, games=4):
    """Play with each agent to the end, resampling and painting on the way. No card may be lost."""
    for name in ("random", "heuristic"):
        states = States(variant, games, log=True)
        states.start(np.arange(games))
        agent = make_agent(name, variant, 0)
        for step in range(200_000):
            rows = np.flatnonzero(~states.over)
            if len(rows) == 0:
                break
            states.play(agent.act_batch(states, rows), rows)
            if step % 23 == 0:
                seat = step % variant.players
                seen = states.observe(seats=seat)
                states.resample(seat, step)
                assert (states.observe(seats=seat) == seen).all()
                assert (states.census() == variant.game_spec.copies).all()
                states.expose()
            if step % 199 == 0:
                states.frame(None)
        assert states.over.all()


@st.composite
def deck_rows(draw, types, fewest, most, kinds):
    """Rows of one deck that pass every check, with a number of cards at or between its limits."""
    cards = draw(st.sampled_from([fewest, most]) | st.integers(fewest, most))
    count = draw(st.integers(2, min(kinds, cards)))
    rows = []
    for place in range(count):
        sort = types[0] if place == 0 else draw(st.sampled_from(types))
        effect = draw(st.sampled_from(EFFECTS_OF_TYPE[sort]))
        amounts = {
            Effect.HAND_SIZE: st.integers(5, 9),
            Effect.BAD_TOY_BONUS: st.integers(0, 3),
            Effect.TAKE_SMALL: st.integers(0, 9),
            Effect.DRAW_WHEN_ADOPTED: st.integers(0, 9),
        }
        symbols = st.lists(st.sampled_from(SYMBOL_WORDS), max_size=4).map(" ".join)
        if sort != Type.BABY:
            symbols = st.sampled_from(SYMBOL_WORDS if effect == Effect.TAKE_BY_SYMBOL else [""])
        cells = [
            f"{sort.name} {place}",
            cards // count + (place < cards % count),
            sort.name,
            (9 if place == 0 else draw(st.integers(0, 9))) if sort == Type.BABY else "",
            draw(symbols),
            effect.name if effect else "",
            draw(amounts.get(effect, st.just(""))),
        ]
        rows.append(",".join(map(str, cells)))
    return rows


@given(st.data(), st.integers(3, 6))
def test_no_accepted_table_crashes_or_hangs_a_game(data, players):
    nanny = data.draw(deck_rows([Type.TOY, Type.ACTION, Type.CLOCK_HAT], 4 * players, 120, 32))
    purple = data.draw(deck_rows([Type.BABY, Type.BABY, Type.TIME_MACHINE], players + 3, 80, 20))
    mischief = sum(int(row.split(",")[1]) * int(row.split(",")[3] or 0) for row in purple)
    if mischief >= 10:
        target = min(mischief, 100)
        play_out(variant_of(*nanny, *purple, num_players=players, target=target, max_turns=12))


WORST_BABIES = {
    "shoving": ["B,80,baby,2,bully bully bully creepy,,"],
    "swapping": ["B,80,baby,2,babbling babbling babbling babbling,swap_with_stream,"],
    "hoarding": ["B,79,baby,2,grabby grabby,bad_toy_bonus,3", "C,1,baby,0,,spoils_toys,"],
    "machines": ["B,12,baby,9,grabby,draw_when_adopted,9", "M,68,time_machine,,,adopt_again,"],
    "all different": [f"B{n},1,baby,2,biter,," for n in range(80)],
}
WORST_NANNIES = {
    "bad toys": ["T,100,toy,,,good_and_bad,", "U,20,toy,,,hand_size,9"],
    "no toys": ["T,12,action,,,bury_baby,", "U,12,action,,,flush_stream,"],
    "all different": [f"T{n},1,toy,,bully,take_by_symbol," for n in range(32)],
}


@pytest.mark.parametrize("babies", WORST_BABIES)
@pytest.mark.parametrize("nannies", WORST_NANNIES)
def test_tables_at_the_limits_play_to_the_end(babies, nannies):
    rows = WORST_BABIES[babies] + WORST_NANNIES[nannies]
    play_out(variant_of(*rows, num_players=6, target=100, max_turns=30), games=2)
