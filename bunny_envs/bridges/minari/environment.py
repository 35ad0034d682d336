"""The environment that a dataset names, and the order of the `dict` encoder's fields."""

import json
from typing import Any

from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec
from minari.serialization import deserialize_space, serialize_space

from bunny_envs.engine.game import Game
from bunny_envs.envs.encoders import Encoder
from bunny_envs.games import variant_from_spec
from bunny_envs.runtime.stepping.audit import LONGEST_TURN
from bunny_envs.single_agent import make_single
from bunny_envs.single_agent.single import SingleEnv

# Stored datasets hold these two names.
_ENTRY_POINT = "bunny_envs.bridges.minari:make_env"
_FIELDS = "bunny_envs.bridges.minari.Fields"


class Fields(spaces.Dict):
    """A `Dict` whose order survives Minari's storage, which sorts the keys of a plain one."""


def _serialize(space: Fields, to_string: bool = True) -> Any:
    pairs = [(key, serialize_space(part, to_string=False)) for key, part in space.items()]
    data = {"type": _FIELDS, "fields": pairs}
    return json.dumps(data) if to_string else data


def _deserialize(data: dict[str, Any]) -> Fields:
    return Fields([(key, deserialize_space(part)) for key, part in data["fields"]])


serialize_space.register(Fields, _serialize)
deserialize_space.register(_FIELDS)(_deserialize)


def storable(space: spaces.Space[Any]) -> spaces.Space[Any]:
    return Fields(list(space.items())) if isinstance(space, spaces.Dict) else space


def env_spec(encoder: Encoder) -> EnvSpec:
    """It names no agent, since Minari combines only datasets whose specs are equal."""
    variant = encoder.variant
    return EnvSpec(
        f"bunny_envs/{variant.game.id}",
        _ENTRY_POINT,
        max_episode_steps=(variant.max_turns + 1) * LONGEST_TURN,  # offline libraries need one
        kwargs={"spec": variant.spec(), "encoder": encoder.name},
    )


def make_env(spec: dict[str, Any], game: str | Game | None = None, **options: Any) -> SingleEnv:
    """What a dataset's `recover_environment` makes: one seat of its game, against agents.

    Args:
        spec: The game, options and card table, which the dataset supplies.
        game: A game that is not packaged, as a `Game` or `module:attribute`.
        **options: Those of `make_single`. The opponents are `heuristic`, or `random` in a game
            that has none.
    """
    variant = variant_from_spec(spec, "This dataset", game)
    options.setdefault("opponents", "heuristic" if variant.game.has("heuristic") else "random")
    env = make_single(variant, **options)
    env.observation_space = storable(env.observation_space)
    return env


make_env.__dict__["metadata"] = make_single.__dict__["metadata"]  # Gymnasium's render modes
