"""A game with its options chosen: everything that stays fixed from one deal to the next."""

import hashlib
from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bunny_envs._support.settings import validate
from bunny_envs.engine.events import SeenEvent, word_event
from bunny_envs.engine.game import OPTIONAL_PARTS, Game
from bunny_envs.engine.jit import address_of, debugging, native_address, python_address
from bunny_envs.engine.piles import Tally
from bunny_envs.engine.play import Moves
from bunny_envs.engine.records import Record, dtype_of
from bunny_envs.engine.rng import Rng
from bunny_envs.engine.tables import CardTable
from bunny_envs.errors import InputError, KernelError, unknown
from bunny_envs.runtime.state.layout import Layout
from bunny_envs.runtime.state.program import Program
from bunny_envs.runtime.state.stakes import payoff_range_of, teams_of

CORE_RULES = ("deal", "legal", "apply", "payoff", "observe")


class Variant:
    """A game with its options and card table chosen. Making one compiles nothing.

    Every environment has one as `env.variant`, and `make` takes one in place of a name.

    Attributes:
        game: The rules.
        players: The number of seats.
        teams: The seats of each team. Without partnerships, each seat is a team of its own.
        team_size: The number of seats in a team.
        team_of: For each seat, its team's place in `teams`.
        payoff_range: The worst and the best payoff of a game that is played to its end.
        payoff_scale: The larger size of those two. Searches and networks count in this unit.
        forfeit_payoffs: What a forfeit pays each seat of the offender's team, and each other seat.
        options: The validated options, with their defaults filled in.
        action_names: The name of each action, by its number.
        action_cards: For each action, the kind of card that it names, or -1. A kind is a place
            in `game_spec.cards`.
        num_actions: The length of an action mask.
        observation_size: The length of a flat observation.
        view: Where each named field lies in a flat observation.
        secrets: The same for the hidden cards that `States.expose` gives.
    """

    def __init__(self, game: Game, options: Mapping[str, Any]) -> None:
        given = {"num_players": game.players[0], **options}
        known = [*game.options.model_fields, *(["cards"] if game.table else [])]
        for key in given:
            if key not in known:
                raise unknown(f"{game.name} option", key, known)
        cards = given.pop("cards", None)
        chosen = validate(game.options, given, f"{game.name} option")
        if chosen.num_players not in game.players:
            fewest, most = game.players[0], game.players[-1]
            seats = f"{fewest} to {most}" if most > fewest else fewest
            raise InputError(f"{game.title} seats {seats} players, not {chosen.num_players}.")

        self.game = game
        self.debug = debugging()
        """Whether its rules run as plain Python: see `engine.debug_mode`."""
        self.players = chosen.num_players
        self.table: CardTable[Any] | None = game.table.load(cards) if game.table else None
        self.game_spec = (
            game.make_spec(chosen, self.table) if self.table else game.make_spec(chosen)
        )
        game.check_spec(self.game_spec)
        self.max_turns = chosen.max_turns or self.game_spec.max_turns
        self.options = chosen.model_copy(update={"max_turns": self.max_turns})

        self.teams = teams = teams_of(game, self.game_spec, self.players)
        self.team_size = len(teams[0])
        places = {seat: place for place, team in enumerate(teams) for seat in team}
        self.team_of = tuple(places[seat] for seat in range(self.players))
        self.payoff_range = worst, best = payoff_range_of(game, self.game_spec, len(teams))
        self.payoff_scale = max(-worst, best)
        loss = worst if self.game_spec.payoff_range else -1.0
        self.forfeit_payoffs = loss, min(-loss / (len(teams) - 1), best)

        self.codes = sorted(self.game_spec.actions)
        names = [self.game_spec.actions[code] for code in self.codes]
        self.action_names = tuple(map(str, names))
        self.action_cards = np.array([getattr(name, "card", -1) for name in names], np.int64)
        self.action_cards.flags.writeable = False
        sizes = {"players": self.players, "others": self.players - 1, "max_turns": self.max_turns}
        self.view = Layout(game.view, sizes | dict(self.game_spec.sizes))
        self.secrets = Layout(game.secrets or Record, sizes | dict(self.game_spec.sizes))
        self.num_actions = len(self.codes)
        self.observation_size = self.view.size
        self._linked: set[str] = set()
        self.state_size = self.view.size + self.secrets.size + self.players

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):  # compiled code relies on its sizes
            raise AttributeError(f"A Variant's {name} cannot change. Make another Variant.")
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Variant, (self.game, self.keywords())

    def __deepcopy__(self, memo: dict[int, Any]) -> "Variant":
        return self

    def __repr__(self) -> str:
        return f"{self.game.id} with {self.players} players"

    def keywords(self) -> dict[str, Any]:
        """The options that make this variant again."""
        return self.options.model_dump() | ({"cards": self.table} if self.table else {})

    def spec(self) -> dict[str, Any]:
        """This variant as JSON data, card table included, for `games.variant_from_spec`."""
        table = self.table
        return {
            "game": self.game.name,
            "version": self.game.version,
            "options": self.options.model_dump(mode="json"),
            "cards": {"fingerprint": table.fingerprint, "csv": table.csv} if table else None,
        }

    @cached_property
    def layout_key(self) -> str:
        """Equal for variants whose actions and observations mean the same, whatever their scale."""
        fields = [(field.name, field.shape) for field in self.view.fields]
        cards = self.table.fingerprint if self.table else None
        described = repr((self.game.id, self.players, cards, self.action_names, fields))
        return hashlib.sha256(described.encode()).hexdigest()[:16]

    def same_layout(self, other: "Variant") -> bool:
        """Whether the `other` variant's actions and observations mean the same as this one's."""
        return other is self or other.layout_key == self.layout_key

    def same_rules(self, other: "Variant") -> bool:
        """Whether positions of the `other` variant can be played here. Turn limits may differ."""
        same_records = dtype_of(other.game.state) == dtype_of(self.game.state)
        setups = [variant.game_spec.setup.tobytes() for variant in (self, other)]
        return self.same_layout(other) and same_records and setups[0] == setups[1]

    def action(self, name: str) -> int:
        """The number of the action with this `name`."""
        if name not in self.action_names:
            raise unknown("action", name, self.action_names)
        return self.action_names.index(name)

    def word(self, event: SeenEvent) -> str:
        """An `event` as a line of text."""
        self.game.require("events", purpose="wording an event")
        return word_event(event, self.game.events, [card.name for card in self.game_spec.cards])

    def win_share(self, payoffs: np.ndarray) -> np.ndarray:
        """These `payoffs` on a scale from 0 (lost or stalled) to 1 (won)."""
        worst, best = self.payoff_range
        return np.clip((np.asarray(payoffs, np.float64) - worst) / (best - worst), 0, 1).round(6)

    @property
    def rate_name(self) -> str:
        """What to call a mean of `win_share`: "win rate", or else "scaled payoff"."""
        return "win rate" if self.game.payoffs_are_wins else "scaled payoff"

    def won(self, payoffs: np.ndarray) -> np.ndarray:
        """Whether each of these `payoffs` is a whole win or, for chips or points, a gain."""
        wins = self.game.payoffs_are_wins
        return np.asarray(self.win_share(payoffs) == 1 if wins else np.asarray(payoffs) > 0)

    @property
    def par(self) -> float:
        """The mean win share of equal players who never stall."""
        return float(self.win_share(np.zeros(1))[0])

    @cached_property
    def program(self) -> Program:
        """The game as compiled code sees it. A rule must be `link`ed before a driver calls it."""
        program = Program.new()
        program.setup = address_of(self.game_spec.setup)
        program.state_bytes = dtype_of(self.game.state).itemsize
        program.players = self.players
        program.max_turns = self.max_turns
        program.actions = self.num_actions
        program.skip_forced = self.options.skip_forced
        program.payoff_scale = self.payoff_scale
        program.forfeit_loss, program.forfeit_gain = self.forfeit_payoffs
        np.asarray(program.team_of)[: self.players] = self.team_of
        # A code with no name maps far outside every mask, where a bounds check finds it.
        np.asarray(program.action_of)[:] = np.iinfo(np.int16).max
        np.asarray(program.action_of)[self.codes] = np.arange(self.num_actions)
        np.asarray(program.code_of)[: self.num_actions] = self.codes
        self.view.fill(program.view_packing)
        return program

    def link(self, *rules: str) -> None:
        """Compile these `rules`, named as the game's kernels, for the drivers that call them."""
        find = python_address if self.debug else native_address
        try:
            for rule in rules:
                if rule not in self._linked:
                    if rule == "expose":
                        self.secrets.fill(self.program.secrets_packing)
                    function, arguments, result = self.rule(rule)
                    setattr(self.program, rule, find(function, *arguments, result=result))
                    self._linked.add(rule)
        except KernelError as error:  # the compiler's frames would bury the user's line
            raise error.with_traceback(None) from None

    def link_resampling(self) -> None:
        if "redraw" not in self._linked:
            self.game.require("resampling", purpose="drawing hidden cards afresh")
        self.link("forget", "redraw")

    def rule(self, rule: str) -> tuple[Any, tuple[Any, ...], Any]:
        """The game's kernel called `rule`, with the types of its arguments and its result."""
        game = self.game
        game.require(*(p for p, names in OPTIONAL_PARTS.items() if rule in names), purpose="this")
        further: dict[str, tuple[Any, ...]] = {
            "deal": (),
            "shuffle_unseen": (),
            "legal": (Moves,),
            "observe": (int, game.view),
            "expose": (int, game.secrets),
            "heuristic": (Moves, Rng),
            "census": (Tally,),
        }
        arguments = game.state, game.setup, *further.get(rule, (int,))
        result = {"payoff": float, "heuristic": int}.get(rule)
        return getattr(game, rule), arguments, result
