"""A variant as an OpenSpiel game, and its names in OpenSpiel's registry."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyspiel

from bunny_envs.bridges.openspiel.listed import ListedState
from bunny_envs.bridges.openspiel.observer import SpielObserver
from bunny_envs.bridges.openspiel.parameters import default_parameters, to_parameters, to_variant
from bunny_envs.bridges.openspiel.state import BYTE_VALUES, SEED_BYTES, SpielState, deserialize
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.exact import Tree, game_tree
from bunny_envs.games import PACKAGED, load_game, make_variant
from bunny_envs.runtime.state.variant import CORE_RULES, Variant
from bunny_envs.runtime.stepping.audit import LONGEST_TURN

_REGISTERED: dict[str, Game] = {}


def register(game: str | Game | None = None) -> None:
    """Let `pyspiel.load_game` load our games as `bunny_NAME-vN`, and the newest as `bunny_NAME`.

    By default that is every packaged game. Given a `game`, it replaces any with the same id.
    """
    for each in map(load_game, PACKAGED if game is None else [game]):
        later = f"{each.name}-v{each.version + 1}"
        is_newest = later not in PACKAGED and f"bunny_{later}" not in _REGISTERED
        for name in [f"bunny_{each.id}"] + [f"bunny_{each.name}"] * is_newest:
            if _REGISTERED.get(name) is not each:
                pyspiel.register_game(_game_type(each, name), _creator(each, name))
                _REGISTERED[name] = each


def load(game: str | Game | Variant, /, **options: Any) -> Any:
    """A `pyspiel.Game`, from the `game` and `options` that `bunny_envs.make` takes."""
    variant = make_variant(game, **options)
    return _named(variant, f"bunny_{variant.game.id}", to_parameters(variant))


def _creator(game: Game, name: str) -> type:
    # OpenSpiel lets go of this after Python has exited. Freeing a function then crashes, but a
    # class refers to itself, and so is never freed.
    class Creator:
        def __new__(cls, parameters: Mapping[str, Any]) -> Any:
            return SpielGame(to_variant(game, parameters), name, parameters)

    return Creator


def _tree_of(variant: Variant) -> Tree | None:
    """None if its chance cannot be listed. `game_tree` says why."""
    variant.link(*CORE_RULES)  # a mistake in the rules is raised here
    try:
        return game_tree(variant)
    except InputError:
        return None


def _game_type(game: Game, name: str, utility_sum: float | None = None) -> Any:
    kinds = pyspiel.GameType
    # Unless every ending is known, there may be a stall, in which everyone loses.
    sums = {None: kinds.Utility.GENERAL_SUM, 0.0: kinds.Utility.ZERO_SUM}
    return kinds(
        short_name=name,
        long_name=game.title,
        dynamics=kinds.Dynamics.SEQUENTIAL,
        # Even a seed is drawn at chance nodes, so apply_action is deterministic, as this means.
        chance_mode=kinds.ChanceMode.EXPLICIT_STOCHASTIC,
        information=kinds.Information.IMPERFECT_INFORMATION,
        utility=sums.get(utility_sum, kinds.Utility.CONSTANT_SUM),
        reward_model=kinds.RewardModel.TERMINAL,
        max_num_players=game.players[-1],
        min_num_players=game.players[0],
        provides_information_state_string=True,
        provides_information_state_tensor=False,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification=default_parameters(game),
    )


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    def __init__(self, variant: Variant, name: str, parameters: Mapping[str, Any]) -> None:
        worst, best = np.array(variant.payoff_range, np.float32).tolist()
        tree = _tree_of(variant)
        utility_sum = tree.utility_sum if tree else None
        if tree:  # its payoffs are not rounded to 32 bits
            worst, best = min(worst, tree.payoff_range[0]), max(best, tree.payoff_range[1])
        info = pyspiel.GameInfo(
            num_distinct_actions=variant.num_actions,
            max_chance_outcomes=tree.most_outcomes if tree else BYTE_VALUES,
            num_players=variant.players,
            min_utility=worst,
            max_utility=best,
            utility_sum=utility_sum,
            max_game_length=tree.depth if tree else (variant.max_turns + 1) * LONGEST_TURN,
        )
        super().__init__(_game_type(variant.game, name, utility_sum), info, dict(parameters))
        self.variant, self.tree = variant, tree
        self.state_class = ListedState if tree else SpielState

    def new_initial_state(self) -> SpielState:
        return self.state_class(self)

    def max_chance_nodes_in_history(self) -> int:
        return self.tree.depth + 1 if self.tree else SEED_BYTES

    def action_to_string(self, player: int, action: int) -> str:
        return str(self.new_initial_state().action_to_string(player, action))

    def make_py_observer(self, kind: Any = None, params: Any = None) -> SpielObserver | None:
        """An observer of all that one seat knows. OpenSpiel expects None for other kinds."""
        if isinstance(kind, dict):  # OpenSpiel leaves out a kind that was not given
            kind, params = None, kind
        if params:
            raise InputError(f"An observer takes no parameters; got {params}.")
        kind = kind or pyspiel.IIGObservationType(perfect_recall=False)
        one_seat = kind.public_info and kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        return SpielObserver(self.variant, kind.perfect_recall) if one_seat else None

    def deserialize_state(self, text: str) -> SpielState:
        """Read `state.serialize()`. OpenSpiel's own method would unpickle the text."""
        return deserialize(self, text)

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.variant, self.get_type().short_name, self.get_parameters())


def _named(variant: Variant, name: str, parameters: Mapping[str, Any]) -> SpielGame:
    if name not in _REGISTERED:
        register(variant.game)
    return SpielGame(variant, name, parameters)
