"""Users' card tables for Kill the Hippies: each is refused clearly, or plays to its end."""

import numpy as np
import pytest
from hippies_positions import same, table
from hypothesis import example, given
from hypothesis import strategies as st

from bunny_envs.agents import make_agent
from bunny_envs.errors import InputError
from bunny_envs.games import make_variant
from bunny_envs.games.kill_the_hippies.cards import (
    EFFECTS,
    MAX_AMOUNT,
    MAX_POWER,
    WITHOUT_AMOUNT,
    Type,
)
from bunny_envs.runtime.state.states import States

RELICS, HIPPIES = "Stick,20,relic,,1,1", "Dreamer,13,hippie,3"


def variant(rows, players=2, **options):
    return make_variant("kill_the_hippies", cards=table(*rows), num_players=players, **options)


@pytest.mark.parametrize(
    ("row", "column", "problem"),
    [
        ("X,1,deed,,,,steel,1", "effect", "Did you mean 'steal'"),
        ("X,1,relik,,1,1", "type", "Did you mean 'relic'"),
        ("X,1,deed,,,,all_draw,1", "effect", "not for type 'deed'"),
        ("X,1,event", "effect", "which takes: toughen"),
        ("X,1,relic,,1,1,draw,1", "effect", "not for type 'relic'"),
        ("X,1,relic,,0,0", "convert", "1 or more"),
        ("X,1,relic,,1,51", "kill", "50"),
        ("X,1,relic,,-1,1", "convert", "0"),
        ("X,1,relic,4,1,1", "power", "empty"),
        ("X,1,deed,,2,,convert,2", "convert", "empty"),
        ("X,1,hippie", "power", "1 or more"),
        ("X,1,deed,,,,draw", "amount", "needs an amount"),
        ("X,1,deed,,,,draw,21", "amount", "20"),
        ("X,1,deed,,,,miss_turn,2", "amount", "empty"),
        ("X,41,event,,,,clear_kill", "count", "limit is 40 Events"),
        ("X,28,hippie,3", "count", "limit is 40 Hippies"),
    ],
)
def test_a_bad_row_is_refused_by_row_and_column(row, column, problem):
    with pytest.raises(InputError, match=f"cards.csv, row 4, column '{column}': .*{problem}"):
        variant([RELICS, HIPPIES, row])


@pytest.mark.parametrize(
    ("cells", "rows", "problem"),
    [
        ("1,relic,,1,1", 72, "'name': the limit is 72 kinds"),
        ("1,event,,,,clear_kill", 25, "'name': the limit is 24 kinds"),
        ("1,hippie,3", 24, "'name': the limit is 24 kinds"),
        ("47,relic,,1,1", 3, "'count': the limit is 160"),
    ],
)
def test_the_first_row_past_a_limit_is_named(cells, rows, problem):
    rows = [RELICS, HIPPIES, *(f"Card {n},{cells}" for n in range(rows))]
    variant(rows[:-1])
    with pytest.raises(InputError, match=f"row {len(rows) + 1}, column {problem}"):
        variant(rows)


@pytest.mark.parametrize(
    ("rows", "problem"),
    [
        ([RELICS, "Dreamer,8,hippie,3"], "9 Hippies, and the table has 8"),
        (["Stick,11,relic,,1,1", HIPPIES], "12 Relics, Deeds and Events, and the table has 11"),
        (["Word,20,deed,,,,convert,1", HIPPIES], "1 Relic"),
    ],
)
def test_a_deck_too_small_for_the_players_is_refused(rows, problem):
    with pytest.raises(InputError, match=f"column 'count': 4 players need at least {problem}"):
        variant(rows, players=4)


def effect_cells(kind, effect, amount):
    return f"{kind.name},,,,{effect.name},{'' if effect in WITHOUT_AMOUNT else amount}"


def numbers(most):
    return st.sampled_from([1, 2, most]) | st.integers(1, most)


@st.composite
def tables(draw):
    """Rows within the limits, for a number of players."""
    players = draw(st.integers(2, 6))
    strengths = st.tuples(st.just(0) | numbers(MAX_POWER), numbers(MAX_POWER)).flatmap(
        st.permutations
    )
    relics = strengths.map(lambda pair: f"relic,,{pair[0]},{pair[1]}")
    hippies = numbers(MAX_POWER).map(lambda power: f"hippie,{power}")
    deeds, events = (
        st.builds(effect_cells, st.just(kind), st.sampled_from(EFFECTS[kind]), numbers(MAX_AMOUNT))
        for kind in (Type.DEED, Type.EVENT)
    )
    rows, main = [], 0
    for cells, most in ((events, 40), (deeds, 60), (relics, 60), (hippies, 40)):
        fewest = {relics: max(3 * players - main, 1), hippies: 2 * players + 1}.get(cells, 0)
        cards = draw(st.sampled_from([fewest, most]) | st.integers(fewest, most))
        kinds = draw(st.lists(cells, min_size=1, max_size=8))[:cards]
        for place, kind in enumerate(kinds):
            rows.append(f"Card {len(rows)},{len(range(place, cards, len(kinds)))},{kind}")
        main += cards
    return draw(st.permutations(rows)), players


def cycle(kind, rows, count):
    effects = EFFECTS[kind] * rows
    return [f"{kind.name} {n},{count},{effect_cells(kind, effects[n], 20)}" for n in range(rows)]


WIDEST = [
    *(f"Relic {n},2,relic,,{n},50" for n in range(48)),
    *cycle(Type.DEED, 24, 1),
    *cycle(Type.EVENT, 23, 1),
    "Flood,17,event,,,,all_draw,20",
    *(f"Hippie {n},1,hippie,{50 - n}" for n in range(24)),
]
ONLY_RELICS = [*(f"Relic {n},2,relic,,1,1" for n in range(72)), "Rock,13,hippie,50"]
ONE_RELIC = ["Stick,1,relic,,1,0", "Flood,40,event,,,,all_draw,20", "Rock,13,hippie,50"]
HOARD = ["Stick,100,relic,,1,1", "Grab,20,deed,,,,steal,20", *ONE_RELIC[1:]]


@given(tables(), st.booleans())
@example((WIDEST, 6), True)
@example((ONLY_RELICS, 6), True)
@example((ONE_RELIC, 6), True)
@example((HOARD, 2), False)
def test_an_accepted_table_plays_to_its_end_with_every_card_and_no_leak(case, skip_forced):
    chosen = variant(*case, max_turns=40, skip_forced=skip_forced)
    states = States(chosen, 6, log=True)
    states.start(np.arange(6))
    agents = [make_agent(name, chosen, 0) for name in ("random", "heuristic")]
    for step in range(50_000):
        rows = np.flatnonzero(~states.over)
        if step % 40 == 0 or not len(rows):
            check_resample(states, seat=step // 40 % chosen.players)
        if not len(rows):
            break
        states.play(np.choose(rows % 2, [agent.act_batch(states, rows) for agent in agents]), rows)
    assert states.over.all()


def check_resample(states, seat):
    twin = states.take()
    twin.resample(seat, 1)
    assert (states.census() == states.variant.game_spec.copies).all()
    assert (twin.census() == states.variant.game_spec.copies).all()
    assert np.array_equal(twin.observe(seats=seat), states.observe(seats=seat))
    assert twin.frame(seat).scene.table == states.frame(seat).scene.table
    states.expose()  # its indices are checked here too
    again = twin.take()
    again.resample(seat, 1)
    assert same(again, twin)
