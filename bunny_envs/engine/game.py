"""The contract between a game and the engine."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bunny_envs.engine.options import BaseOptions
from bunny_envs.engine.piles import Tally
from bunny_envs.engine.play import BaseState, Moves
from bunny_envs.engine.records import Record
from bunny_envs.engine.rng import Rng
from bunny_envs.engine.scene import Card, Scene
from bunny_envs.engine.tables import TableFormat


@dataclass(frozen=True)
class Box:
    """What a game unpacks for one choice of options. It never changes during play."""

    setup: Any  # the game's setup record
    max_turns: int  # the default limit
    actions: Mapping[int, str]  # each action code that this table can use, and its unique name
    cards: Sequence[Card]  # each kind of card
    copies: Sequence[int]  # how many of each kind `census` must always find
    sizes: Mapping[str, int] = field(default_factory=dict)  # axes and highs for the views


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """One game. Every callable from `deal` to `census` is a kernel of `(state, setup, ...)`."""

    name: str
    title: str
    version: int = 0
    summary: str  # the rules in a few paragraphs, for people and language models
    players: range  # the first is the default
    benchmark_players: tuple[int, ...] = ()
    benchmark_options: Mapping[str, Any] = field(default_factory=dict)
    one_loser: bool = False  # payoffs follow `loser_payoff`, not `share_payoff`

    options: type[BaseOptions] = BaseOptions
    table: TableFormat[Any] | None = None
    unbox: Callable[..., Box]  # of the options, and of the card table if there is one

    state: type[BaseState]
    setup: type[Record]
    view: type[Record]
    secrets: type[Record]

    deal: Callable[[Any, Any], None]
    """Start a game, and stop at a decision."""
    legal: Callable[[Any, Any, Moves], None]
    """Allow the mover's action codes: at least one, in an order that its own knowledge fixes."""
    apply: Callable[[Any, Any, int], None]
    """Play a legal code, and whatever follows until somebody must decide or the game ends."""
    payoff: Callable[[Any, Any, int], float]
    """One seat's result in a finished game."""
    observe: Callable[[Any, Any, int, Any], None]
    """Write what one seat knows into a zeroed view."""
    expose: Callable[[Any, Any, int, Any], None]
    """Write what one seat does not know into zeroed secrets, for a centralised critic."""
    forget: Callable[[Any, Any, int], None]
    """Blank out whatever is hidden from one seat. The engine then reseeds the generator."""
    redraw: Callable[[Any, Any, int], None]
    """Fill in at random what that seat forgot, leaving the mover a legal move."""
    heuristic: Callable[[Any, Any, Moves, Rng], int]
    """A sensible legal code, from the mover's knowledge and the given generator alone."""
    census: Callable[[Any, Any, Tally], None]
    """Count every card, wherever it lies."""

    events: Mapping[Any, str]  # for each member of the game's event enum, its wording
    scene: Callable[[Any, Box, int | None], Scene]  # a viewer of None sees every card

    @property
    def id(self) -> str:
        return f"{self.name}-v{self.version}"

    def payoff_range(self, players: int) -> tuple[float, float]:
        """The loser's and the winner's payoff."""
        part = 1 / (players - 1)
        return (-1.0, part) if self.one_loser else (-part, 1.0)
