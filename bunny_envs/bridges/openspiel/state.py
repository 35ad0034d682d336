"""A game in progress, as an OpenSpiel state."""

import hashlib
import json
import operator
from collections.abc import Callable
from typing import Any

import pyspiel

from bunny_envs._support.files import FileFormat
from bunny_envs.bridges.chronicle import Chronicle
from bunny_envs.errors import IllegalActionError, InputError
from bunny_envs.render.text import paint_text
from bunny_envs.runtime.state.states import States
from bunny_envs.runtime.state.variant import Variant

SEED_BYTES = 4
BYTE_VALUES = 256
MAX_TEXT = 1_000_000  # characters of a serialised state
FORMAT = FileFormat("openspiel-state", 2)  # version 2 adds listed chance

_OUTCOMES = [(byte, 1 / BYTE_VALUES) for byte in range(BYTE_VALUES)]
_SEEDS = 2**53  # as many as a sampler's float can tell apart

Steps = tuple[int | list[int], ...]
"""Each is a chance outcome, an action, or the `[seat, seed]` of a resample."""


def decision_line(states: States, legal: list[int], action: int) -> str:
    """What the mover remembers of a decision. A digest stands for the view, which is long."""
    seen = states.observe().tobytes() + repr(legal).encode()
    digest = hashlib.blake2b(seen, digest_size=8).hexdigest()
    return f"You choose {states.variant.action_names[action]} (seeing {digest})"


class SpielState(pyspiel.State):  # type: ignore[misc]
    """Chance nodes draw a seed, a byte at a time. The seed then fixes all chance in the game.

    OpenSpiel clones a state by deep copies of its attributes. `origin` has the steps that came
    before its `history()`, or is None if they are not known.
    """

    chance = "seed"

    def __init__(
        self, game: Any, chronicle: Chronicle | None = None, origin: Steps | None = ()
    ) -> None:
        super().__init__(game)
        self.variant: Variant = game.variant
        self.chronicle = chronicle  # None until the seed is drawn
        self.origin = origin
        self.strings: dict[tuple[int, bool], str] = {}  # a search asks for each several times

    def current_player(self) -> int:
        if self.chronicle is None:
            return int(pyspiel.PlayerId.CHANCE)
        return self.chronicle.mover if self.chronicle.legal else int(pyspiel.PlayerId.TERMINAL)

    def is_terminal(self) -> bool:
        return self.chronicle is not None and not self.chronicle.legal

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [] if self.chronicle else list(_OUTCOMES)

    def _legal_actions(self, player: int) -> list[int]:
        assert self.chronicle
        return self.chronicle.legal

    def _apply_action(self, action: int) -> None:
        if self.chronicle:
            self._decide(action)
            self.chronicle.play(action)
        elif not 0 <= action < BYTE_VALUES:
            raise IllegalActionError(f"A chance outcome runs from 0 to 255; got {action}.")
        elif len(drawn := [*self.history(), action]) == SEED_BYTES:
            self.strings.clear()
            self.chronicle = Chronicle.deal(self.variant, int.from_bytes(drawn, "big"))

    def _decide(self, action: int) -> None:
        """Check the mover's action, and have it remember its choice."""
        chronicle = self.chronicle
        assert chronicle
        if action not in chronicle.legal:
            chronicle.states.refuse(0, action)
        self.strings.clear()
        line = decision_line(chronicle.states, chronicle.legal, action)
        chronicle.diary(chronicle.mover).lines.append(line)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"seed byte {action}"
        names = self.variant.action_names
        if not 0 <= action < len(names):
            raise IllegalActionError(f"Actions run from 0 to {len(names) - 1}; got {action}.")
        return names[action]

    def returns(self) -> list[float]:
        if self.chronicle is None or self.chronicle.legal:
            return [0.0] * self.variant.players
        return [float(payoff) for payoff in self.chronicle.states.payoffs()[0]]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        return self.resampled(operator.index(player), int(sampler() * _SEEDS))

    def resampled(self, seat: int, seed: int) -> "SpielState":
        self.variant.game.require("resampling", purpose="resample_from_infostate")
        if not 0 <= seat < self.variant.players:
            raise InputError(f"Seats run from 0 to {self.variant.players - 1}; got {seat}.")
        if not 0 <= seed <= _SEEDS:
            raise InputError("A sampler must give numbers from 0 to 1.")
        if self.chronicle is None:  # nobody knows anything yet
            return type(self)(self.get_game())
        world, known = self.chronicle.states.take(), self.chronicle.diary(seat)
        steps = None if self.origin is None else (*self.origin, *self.history(), [seat, seed])
        return type(self)(self.get_game(), Chronicle.guess(self.variant, world, known, seed), steps)

    def __str__(self) -> str:
        if self.chronicle is None:
            return f"Drawing the seed: {self.history()}"
        if self.variant.game.has("scene"):
            return paint_text(self.chronicle.states.frame(None))
        return "\n".join(self.observation_string(seat) for seat in range(self.num_players()))

    def serialize(self) -> str:
        """The steps as JSON, in place of OpenSpiel's pickle."""
        if self.origin is None:
            raise InputError("A seated bot's state has no known past, so it cannot be serialised.")
        steps = [*self.origin, *self.history()]
        about = {"table": _table_of(self.variant), "chance": self.chance}
        return json.dumps(FORMAT.header() | about | {"steps": steps})

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return self.clone()

    def __copy__(self) -> Any:
        return self.clone()

    def __reduce__(self) -> tuple[Any, ...]:
        return deserialize, (self.get_game(), self.serialize())


def deserialize(game: Any, text: str) -> SpielState:
    """The state that `serialize` wrote, made by playing its steps, each of which is checked."""
    if not isinstance(text, str) or len(text) > MAX_TEXT:
        raise InputError(f"A serialised state is a text of at most {MAX_TEXT:,} characters.")
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"This text is not from state.serialize(): {error}.") from None
    data = FORMAT.check(parsed, "This text")
    if data.get("table") != _table_of(game.variant):
        raise InputError(
            f"This state is of another game, version, options or card table than {game}."
        )
    steps = data.get("steps")
    if not isinstance(steps, list):
        raise InputError("This state is damaged: it has no list of steps.")
    state: SpielState = game.new_initial_state()
    if (chance := data.get("chance", SpielState.chance)) == SpielState.chance:
        state = SpielState(game)  # in version 1, even a small game drew a seed
    elif chance != state.chance:
        raise InputError(f"This state is damaged: the chance of {game} is not {chance!r:.40}.")
    for step in steps:
        match step:
            case int() if 0 <= step < 2**31:
                state.apply_action(step)
            case [int(seat), int(seed)]:
                state = state.resampled(seat, seed)
            case _:
                raise InputError(f"This state is damaged: {step!r:.40} is not a step.")
    return state


def _table_of(variant: Variant) -> dict[str, Any]:
    return variant.spec() | {"cards": variant.table and variant.table.fingerprint}
