"""The contract between a game and the engine."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from types import ModuleType
from typing import Any

from bunny_envs.engine.jit.marks import is_kernel, is_record
from bunny_envs.engine.narrator import Narrator
from bunny_envs.engine.options import MAX_TURNS, BaseOptions
from bunny_envs.engine.piles import MAX_KINDS, Tally
from bunny_envs.engine.play import MAX_CODES, MAX_SEATS, BaseState, Moves
from bunny_envs.engine.records import Record, is_instance
from bunny_envs.engine.rng import Rng
from bunny_envs.engine.scene import Scene
from bunny_envs.engine.spec import CardAction, GameSpec
from bunny_envs.engine.tables import TableFormat
from bunny_envs.errors import InputError, MissingPartError

OPTIONAL_PARTS = {
    "heuristic": ("heuristic",),
    "census": ("census",),
    "resampling": ("forget", "redraw"),
    "secrets": ("secrets", "expose"),
    "events": ("events",),
    "scene": ("scene",),
    "stats": ("stats",),
}
"""The fields of `Game` that make up each optional part."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """One version of a game. The fields that have no default are all that it needs.

    Every callable from `deal` to `census` is a kernel of `(state, setup, ...)`.
    """

    name: str
    """The game's name in saved weights and replays, such as `dumb_bunny`."""
    players: range
    """The numbers of players that the game seats. The first is the default."""
    make_spec: Callable[..., GameSpec]
    """Make the `GameSpec` from the options, and from the card table if there is one."""
    state: type[BaseState]
    """The record of all that changes in play."""
    setup: type[Record]
    """The record of all that the options and the card table fix."""
    view: type[Record]
    """The record of what one seat knows, with a `Fact` for each field."""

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

    heuristic: Callable[[Any, Any, Moves, Rng], int] | None = None
    """A sensible legal code, from the mover's knowledge and the given generator alone."""
    forget: Callable[[Any, Any, int], None] | None = None
    """Blank out whatever is hidden from one seat. The engine then reseeds the generator."""
    redraw: Callable[[Any, Any, int], None] | None = None
    """Fill in at random what that seat forgot, leaving the mover a legal move."""
    shuffle_unseen: Callable[[Any, Any], None] | None = None
    """Shuffle, within their piles, the cards whose order no seat has ever known."""
    expose: Callable[[Any, Any, int, Any], None] | None = None
    """Write what one seat does not know into zeroed secrets, for a centralised critic."""
    census: Callable[[Any, Any, Tally], None] | None = None
    """Count every card, wherever it lies."""
    secrets: type[Record] | None = None
    """The record that `expose` writes, declared like the view."""
    events: Mapping[Any, str] = field(default_factory=dict)
    """The wording of each kind of event that the rules `emit`."""
    scene: Callable[[Any, GameSpec, int | None], Scene] | None = None
    """Plain Python that lays out what a seat sees. A viewer of None sees every card."""
    stats: Callable[[Any, GameSpec], Mapping[str, Any]] | None = None
    """Plain NumPy over a record array of states: figures by name, each with a column per seat."""
    unobserved: tuple[str, ...] = ()
    """Fields of the state, such as `laid.card`, that the scene shows more fully than the view.
    The `descriptions` check excuses them."""
    narrator: Narrator = field(default_factory=Narrator)
    """Words the game's moves, events and ending for people. By default, moves go by name."""

    title: str = ""
    """The game's name for people. By default it is made from `name`."""
    summary: str = ""
    """The rules in a few paragraphs, for people and language models."""
    version: int = 0
    """The N of `NAME-vN`. Raise it whenever the rules, actions, events or view change."""
    payoffs_are_wins: bool = False
    """Whether `payoff` gives a share of the win, by `share_payoff`. If not, as with chips or
    points, reports say "scaled payoff" in place of "win rate". `one_loser` implies it.
    With `GameSpec.teams`, each winner gets 1 and each loser -1 / (teams - 1)."""
    one_loser: bool = False
    """Whether payoffs follow `loser_payoff`, not `share_payoff`."""
    options: type[BaseOptions] = BaseOptions
    """The options that users may set."""
    table: TableFormat[Any] | None = None
    """The format of the game's card table, if users may change the cards."""
    benchmark_players: tuple[int, ...] = ()
    """The table sizes that `bunny check` playtests and the benchmark uses."""
    benchmark_options: Mapping[str, Any] = field(default_factory=dict)
    """The options of the figures on the game's page."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "title", self.title or self.name.replace("_", " ").capitalize())
        object.__setattr__(self, "payoffs_are_wins", self.payoffs_are_wins or self.one_loser)
        if not self.players or self.players[0] < 2 or self.players[-1] > MAX_SEATS:
            raise InputError(f"{self.name} must seat from 2 to at most {MAX_SEATS} players.")
        for names in OPTIONAL_PARTS.values():
            if len({bool(getattr(self, name)) for name in names}) > 1:
                raise InputError(f"{self.name} needs both {' and '.join(names)}, or neither.")

    @property
    def id(self) -> str:
        """The game's name with its version, as in `dumb_bunny-v0`."""
        return f"{self.name}-v{self.version}"

    def has(self, *parts: str) -> bool:
        """Whether the game has all of these optional `parts`, named as in `OPTIONAL_PARTS`."""
        return all(getattr(self, OPTIONAL_PARTS[part][0]) for part in parts)

    def require(self, *parts: str, purpose: str) -> None:
        """Raise a `MissingPartError` if the game lacks one of the `parts` that `purpose` needs."""
        for part in parts:
            if not self.has(part):
                names = " and ".join(f"`{name}`" for name in OPTIONAL_PARTS[part])
                raise MissingPartError(
                    f"{self.title} has no {part}, which {purpose} needs. "
                    f"Give its Game {names}: see docs/adding-a-game.md#{part}."
                )

    def check_spec(self, spec: GameSpec) -> None:
        """Refuse the `spec` that `make_spec` gave, unless compiled code can rely on it."""
        if not isinstance(spec, GameSpec):
            raise InputError(f"The make_spec of {self.name} must return a GameSpec.")
        codes, names = spec.actions.keys(), set(spec.actions.values())
        setup = self.setup.__name__
        needs = {
            f"a setup made by {setup}.new()": is_instance(spec.setup, self.setup),
            f"max_turns from 1 to {MAX_TURNS:,}": 1 <= spec.max_turns <= MAX_TURNS,
            "unique action names": 0 < len(names) == len(codes),
            f"action codes below {MAX_CODES}": all(0 <= code < MAX_CODES for code in codes),
            f"at most {MAX_KINDS} kinds of card": len(spec.cards) <= MAX_KINDS,
            "the card of each CardAction among its cards": all(
                0 <= name.card < len(spec.cards) for name in names if isinstance(name, CardAction)
            ),
            "cards and their copies, for its census": not self.census
            or 0 < len(spec.copies) == len(spec.cards),
        }
        for need, met in needs.items():
            if not met:
                raise InputError(f"The GameSpec of {self.name} needs {need}.")

    def payoff_range(self, players: int) -> tuple[float, float]:
        """The default of `GameSpec.payoff_range`, for this many `players` or teams."""
        part = 1 / (players - 1) if self.payoffs_are_wins else 1.0
        return (-1.0, part) if self.one_loser else (-part, 1.0)


def parts_in(*modules: ModuleType) -> dict[str, Any]:
    """The kernels and records in `modules` that are named after fields of `Game`, as keywords."""
    wanted = {part.name for part in fields(Game)}
    return {
        name.lower(): value
        for module in modules
        for name, value in vars(module).items()
        if name.lower() in wanted and (is_kernel(value) or is_record(value))
    }
