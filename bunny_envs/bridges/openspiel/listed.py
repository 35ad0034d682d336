"""A small game in progress, whose chance nodes list every outcome."""

from typing import Any

import pyspiel

from bunny_envs.bridges.chronicle import Chronicle
from bunny_envs.bridges.openspiel.state import SpielState, Steps
from bunny_envs.errors import IllegalActionError, InputError
from bunny_envs.runtime.chance.steps import Children
from bunny_envs.runtime.chance.walk import DEAL, Node, Weight


class ListedState(SpielState):
    """A chance node deals. Another follows each action that has more than one outcome."""

    chance = "listed"

    def __init__(
        self, game: Any, chronicle: Chronicle | None = None, origin: Steps | None = ()
    ) -> None:
        super().__init__(game, chronicle, origin)
        self.pending = None if chronicle else DEAL  # the action that waits for its chance
        self.payoffs: list[float] = []  # in 64 bits, since OpenSpiel checks their sum to 1e-9

    def current_player(self) -> int:
        return super().current_player() if self.pending is None else int(pyspiel.PlayerId.CHANCE)

    def chance_outcomes(self) -> list[tuple[int, float]]:
        if self.pending is None:
            return []
        return list(enumerate(self._outcomes(self.pending).weights[:, Weight.CHANCE].tolist()))

    def _outcomes(self, action: int) -> Children:
        tree = self.get_game().tree
        found: Children = (
            tree.steps.outcomes(self.chronicle.states, action) if self.chronicle else tree.deals
        )
        return found

    def _apply_action(self, action: int) -> None:
        if self.pending is not None:
            self._resolve(self.pending, self._outcomes(self.pending), action)
            return
        self._decide(action)
        if len((outcomes := self._outcomes(action)).nodes) > 1:
            self.pending = action
        else:
            self._resolve(action, outcomes, 0)

    def _resolve(self, step: int, outcomes: Children, chosen: int) -> None:
        if not 0 <= chosen < (count := len(outcomes.nodes)):
            raise IllegalActionError(f"A chance outcome runs from 0 to {count - 1}; got {chosen}.")
        self.strings.clear()
        self.chronicle = self.chronicle or Chronicle.unread(self.variant, 0)  # to be dealt again
        tape = int(outcomes.nodes[chosen, Node.TAPE])
        self.get_game().tree.steps.play(self.chronicle.states, step, tape)
        self.chronicle.catch_up()
        self.pending, self.payoffs = None, outcomes.weights[chosen, Weight.PAYOFF :].tolist()

    def returns(self) -> list[float]:
        return self.payoffs.copy() or super().returns()

    def _action_to_string(self, player: int, action: int) -> str:
        is_chance = player == pyspiel.PlayerId.CHANCE
        return f"outcome {action}" if is_chance else super()._action_to_string(player, action)

    def resampled(self, seat: int, seed: int) -> SpielState:
        if self.chronicle and self.pending is not None:
            raise InputError("A state cannot be resampled between an action and its chance.")
        return super().resampled(seat, seed)

    def __str__(self) -> str:
        if self.chronicle is None:
            return "Dealing"
        if self.pending is None:
            return super().__str__()
        return f"{super().__str__()}\nChance follows: {self.variant.action_names[self.pending]}"
