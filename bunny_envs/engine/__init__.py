"""What a game must provide, and the parts that games are built from. It knows no game.

These names are stable, and so are those of `piles`, `ledger`, `windows`, `scene` and `tables`.
"""

from bunny_envs._support.settings import Whole
from bunny_envs.engine.events import emit, seat_name
from bunny_envs.engine.game import Game
from bunny_envs.engine.jit import clear, copy, debug_mode, kernel, nonzero
from bunny_envs.engine.narrator import Narrator
from bunny_envs.engine.options import BaseOptions
from bunny_envs.engine.piles import NO_CARD, UNKNOWN, Hand, Pile, Tally
from bunny_envs.engine.play import (
    NOBODY,
    BaseState,
    Moves,
    allow,
    allow_held,
    allow_if,
    allow_once,
    is_allowed,
    loser_payoff,
    random_move,
    seat_after,
    share_payoff,
    stall,
    steps_to,
)
from bunny_envs.engine.records import Array, Grid, Int8, Int32, Int64, Record
from bunny_envs.engine.rng import Rng, random_below, random_unit
from bunny_envs.engine.scene import Area, Scene, Zone, grouped
from bunny_envs.engine.spec import Card, CardAction, GameSpec
from bunny_envs.engine.views import Axis, Fact

__all__ = [
    "NOBODY",
    "NO_CARD",
    "UNKNOWN",
    "Area",
    "Array",
    "Axis",
    "BaseOptions",
    "BaseState",
    "Card",
    "CardAction",
    "Fact",
    "Game",
    "GameSpec",
    "Grid",
    "Hand",
    "Int8",
    "Int32",
    "Int64",
    "Moves",
    "Narrator",
    "Pile",
    "Record",
    "Rng",
    "Scene",
    "Tally",
    "Whole",
    "Zone",
    "allow",
    "allow_held",
    "allow_if",
    "allow_once",
    "clear",
    "copy",
    "debug_mode",
    "emit",
    "grouped",
    "is_allowed",
    "kernel",
    "loser_payoff",
    "nonzero",
    "random_below",
    "random_move",
    "random_unit",
    "seat_after",
    "seat_name",
    "share_payoff",
    "stall",
    "steps_to",
]
