"""Games that are small enough to list in a test."""

from dataclasses import replace
from enum import IntEnum
from typing import Annotated

import pytest

from bunny_envs import engine
from bunny_envs.engine import Array, Fact, kernel, random_below, random_unit
from bunny_envs.games import load_game, make_variant
from examples import high_card

STAND, ROLL = 0, 1
BUST = 5


class Luck(IntEnum):
    DICE = 0
    UNIT = 1
    RETRIES = 2
    OWN_GENERATOR = 3


class Options(engine.BaseOptions):
    luck: int = Luck.DICE
    sides: int = 3
    bonus: float = 0  # added to every payoff


class State(engine.BaseState):
    totals: Annotated[Array[int], 3]
    rolled: Annotated[Array[int], 3]


class Setup(engine.Record):
    luck: int
    sides: int
    bonus: float


class View(engine.Record):
    """It forgets: a seat's earlier totals, and whether the others rolled, are only in its past."""

    total: Annotated[int, Fact("Your total", high=9)]
    last: Annotated[int, Fact("The seat before you has rolled", high=1)]


@kernel
def die(state, setup: Setup) -> int:
    if setup.luck == Luck.UNIT:
        return int(random_unit(state.rng) * setup.sides)
    if setup.luck == Luck.OWN_GENERATOR:
        return random_below(engine.Rng.new(), setup.sides)
    face = random_below(state.rng, setup.sides)
    while setup.luck == Luck.RETRIES and face == 0:
        face = random_below(state.rng, setup.sides)
    return face


@kernel
def deal(state: State, setup: Setup) -> None:
    for seat in range(state.players):
        state.totals[seat] = 1 + die(state, setup)


@kernel
def legal(state: State, setup: Setup, moves: engine.Moves) -> None:
    engine.allow(moves, STAND)
    engine.allow(moves, ROLL)


@kernel
def apply(state: State, setup: Setup, code: int) -> None:
    if code == ROLL:  # the lower of two dice, so that unequal outcomes merge
        state.totals[state.mover] += 1 + min(die(state, setup), die(state, setup))
    state.rolled[state.mover] = code
    state.turns_left -= 1
    state.over = state.turns_left == 0
    state.mover = engine.seat_after(state, state.mover)


@kernel
def payoff(state: State, setup: Setup, seat: int) -> float:
    total = 0
    for other in range(state.players):
        total += state.totals[other] * (state.totals[other] < BUST)
    own = state.totals[seat] * (state.totals[seat] < BUST)
    return (own - total / state.players) / BUST + setup.bonus


@kernel
def observe(state: State, setup: Setup, viewer: int, view: View) -> None:
    view.total = state.totals[viewer]
    view.last = state.rolled[engine.seat_after(state, viewer, state.players - 1)]


@kernel
def heuristic(state: State, setup: Setup, moves: engine.Moves, rng: engine.Rng) -> int:
    return ROLL if random_below(rng, 7) >= state.totals[state.mover] else STAND


def make_spec(options):
    setup = Setup.new()
    setup.luck, setup.sides, setup.bonus = options.luck, options.sides, options.bonus
    return engine.GameSpec(setup, max_turns=4, actions={STAND: "stand", ROLL: "roll"})


DICE = engine.Game(
    name="dice",
    players=range(2, 4),
    options=Options,
    make_spec=make_spec,
    state=State,
    setup=Setup,
    view=View,
    deal=deal,
    legal=legal,
    apply=apply,
    payoff=payoff,
    observe=observe,
    heuristic=heuristic,
)
"""Each seat rolls in secret, and tries to come nearest to 4 without passing it. No events."""


def five_cards(options):
    spec = high_card.make_spec(options)
    spec.setup.deck_size = 5
    return spec


FEW_CARDS = replace(high_card.GAME, make_spec=five_cards)  # its own ten take seconds to list

_FEW_HIPPIES = """\
name,count,type,power,convert,kill,effect,amount
Hymn Book,3,relic,,2,2,,
Pass the Plate,1,deed,,,,steal,1
Daydreamer,2,hippie,2,,,,
"""

MINIS = ["mini_dumb_bunny", pytest.param("mini_kill_the_hippies", marks=pytest.mark.slow)]


def cut_down(name):
    """A mini with a few thousand histories, which OpenSpiel's Python can walk in a second."""
    if name == "mini_dumb_bunny":
        return make_variant(name, deck="5 5 5 5 8 K K", hand=1, max_turns=4)
    cards = load_game(name).table.parse(_FEW_HIPPIES, "a test")
    return make_variant(name, cards=cards, max_turns=3)
