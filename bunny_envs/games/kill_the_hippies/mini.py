"""Mini Kill the Hippies: the same rules with a few cards, small enough for exact answers."""

from dataclasses import replace
from pathlib import Path

from bunny_envs.engine import BaseOptions, GameSpec
from bunny_envs.engine.tables import CardTable, TableFormat
from bunny_envs.games import kill_the_hippies
from bunny_envs.games.kill_the_hippies import wording
from bunny_envs.games.kill_the_hippies.cards import Row, Sizes

PLAYERS = 2
TURNS = 4
SIZES = Sizes(opening_hand=2, cards_drawn=1, hand_limit=2, hippies=2, scores_at_limit=True)

SUMMARY = f"""\
Kill the Hippies for two, with a few cards. \
{wording.RULES.format(limit="two", drawn="one")}

"Turns left" counts down the turns of both players together. If it reaches 0, or after two rounds \
with no card played and no draw on offer, the higher score wins, and equal scores draw."""


def make_spec(options: BaseOptions, table: CardTable[Row]) -> GameSpec:
    return kill_the_hippies.spec_with(table, PLAYERS, SIZES, TURNS)


GAME = replace(
    kill_the_hippies.GAME,
    name="mini_kill_the_hippies",
    title="Mini Kill the Hippies",
    summary=SUMMARY,
    players=range(PLAYERS, PLAYERS + 1),
    benchmark_players=(PLAYERS,),
    table=TableFormat(Row, Path(__file__).with_name("mini_cards.csv")),
    make_spec=make_spec,
)
