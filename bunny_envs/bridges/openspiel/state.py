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
FORMAT = FileFormat("openspiel-state")

_OUTCOMES = [(byte, 1 / BYTE_VALUES) for byte in range(BYTE_VALUES)]
_SEEDS = 2**53  # as many as a sampler's float can tell apart

Steps = tuple[int | list[int], ...]
"""Each is a byte of the seed, an action, or the `[seat, seed]` of a resample."""


def decision_line(states: States, legal: list[int], action: int) -> str:
    """What the mover remembers of a decision. A digest stands for the view, which is long."""
    seen = states.observe().tobytes() + repr(legal).encode()
    digest = hashlib.blake2b(seen, digest_size=8).hexdigest()
    return f"You choose {states.variant.action_names[action]} (seeing {digest})"


class SpielPosition:
    """All that changes in a state, and the `steps` that make it again, if they are known."""

    def __init__(
        self, variant: Variant, steps: Steps | None = (), chronicle: Chronicle | None = None
    ) -> None:
        self.variant = variant
        self.steps = steps
        self.chronicle = chronicle  # None until the seed is drawn
        self.strings: dict[tuple[int, bool], str] = {}  # a search asks for each several times

    def __deepcopy__(self, memo: dict[int, Any]) -> "SpielPosition":
        return SpielPosition(self.variant, self.steps, self.chronicle and self.chronicle.copy())

    def __reduce__(self) -> tuple[Any, ...]:
        return _replayed, (self.variant, self.known_steps())

    def known_steps(self) -> Steps:
        if self.steps is None:
            raise InputError("A seated bot's state has no known past, so it cannot be serialised.")
        return self.steps

    def play(self, action: int) -> None:
        chronicle = self.chronicle
        self.strings.clear()
        if chronicle is None:
            self._draw(action)
            return
        if action not in chronicle.legal:
            chronicle.states.refuse(0, action)
        line = decision_line(chronicle.states, chronicle.legal, action)
        chronicle.diary(chronicle.mover).lines.append(line)
        chronicle.play(action)
        self.steps = self._steps_with(action)

    def _draw(self, byte: int) -> None:
        if not 0 <= byte < BYTE_VALUES:
            raise IllegalActionError(f"A chance outcome runs from 0 to 255; got {byte}.")
        drawn: tuple[Any, ...] = (*self.known_steps(), byte)
        if len(drawn) == SEED_BYTES:
            seed = int.from_bytes(drawn, "big")
            self.chronicle = Chronicle.deal(self.variant, seed)
        self.steps = drawn

    def resampled(self, seat: int, seed: int) -> "SpielPosition":
        self.variant.game.require("resampling", purpose="resample_from_infostate")
        if not 0 <= seat < self.variant.players:
            raise InputError(f"Seats run from 0 to {self.variant.players - 1}; got {seat}.")
        if not 0 <= seed <= _SEEDS:
            raise InputError("A sampler must give numbers from 0 to 1.")
        if self.chronicle is None:  # nobody knows anything yet
            return SpielPosition(self.variant)
        world, known = self.chronicle.states.take(), self.chronicle.diary(seat)
        guess = Chronicle.guess(self.variant, world, known, seed)
        return SpielPosition(self.variant, self._steps_with([seat, seed]), guess)

    def _steps_with(self, step: int | list[int]) -> Steps | None:
        return None if self.steps is None else (*self.steps, step)


def _replayed(variant: Variant, steps: Steps) -> SpielPosition:
    position = SpielPosition(variant)
    for step in steps:
        if isinstance(step, list):
            position = position.resampled(*step)
        else:
            position.play(step)
    return position


class SpielState(pyspiel.State):  # type: ignore[misc]
    """Chance nodes draw a seed, a byte at a time. The seed then fixes all chance in the game."""

    def __init__(self, game: Any, position: SpielPosition | None = None) -> None:
        super().__init__(game)
        self.position = position or SpielPosition(game.variant)

    def current_player(self) -> int:
        chronicle = self.position.chronicle
        if chronicle is None:
            return int(pyspiel.PlayerId.CHANCE)
        return chronicle.mover if chronicle.legal else int(pyspiel.PlayerId.TERMINAL)

    def is_terminal(self) -> bool:
        chronicle = self.position.chronicle
        return chronicle is not None and not chronicle.legal

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return [] if self.position.chronicle else list(_OUTCOMES)

    def _legal_actions(self, player: int) -> list[int]:
        assert self.position.chronicle
        return self.position.chronicle.legal

    def _apply_action(self, action: int) -> None:
        self.position.play(action)

    def _action_to_string(self, player: int, action: int) -> str:
        if player == pyspiel.PlayerId.CHANCE:
            return f"seed byte {action}"
        names = self.position.variant.action_names
        if not 0 <= action < len(names):
            raise IllegalActionError(f"Actions run from 0 to {len(names) - 1}; got {action}.")
        return names[action]

    def returns(self) -> list[float]:
        chronicle = self.position.chronicle
        if chronicle is None or chronicle.legal:
            return [0.0] * self.position.variant.players
        return [float(payoff) for payoff in chronicle.states.payoffs()[0]]

    def resample_from_infostate(self, player: int, sampler: Callable[[], float]) -> "SpielState":
        position = self.position.resampled(operator.index(player), int(sampler() * _SEEDS))
        return SpielState(self.get_game(), position)

    def __str__(self) -> str:
        chronicle = self.position.chronicle
        if chronicle is None:
            return f"Drawing the seed: {self.position.steps}"
        if self.position.variant.game.has("scene"):
            return paint_text(chronicle.states.frame(None))
        return "\n".join(self.observation_string(seat) for seat in range(self.num_players()))

    def serialize(self) -> str:
        """The steps as JSON, in place of OpenSpiel's pickle."""
        table = _table_of(self.get_game().variant)
        return json.dumps(FORMAT.header() | {"table": table, "steps": self.position.known_steps()})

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
    for step in steps:
        match step:
            case int() if 0 <= step < 2**31:
                state.apply_action(step)
            case [int(seat), int(seed)]:
                state = SpielState(game, state.position.resampled(seat, seed))
            case _:
                raise InputError(f"This state is damaged: {step!r:.40} is not a step.")
    return state


def _table_of(variant: Variant) -> dict[str, Any]:
    return variant.spec() | {"cards": variant.table and variant.table.fingerprint}
