"""The policies that ship with the package, in numbered sets that never change once released.

Set N holds `GAME-N.safetensors`, which plays every table size, or `GAME-Kp-N.safetensors` for K
players. The first set's files have no number.
"""

import contextlib
import os
import sys
from pathlib import Path
from typing import Any

from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.engine.game import Game
from bunny_envs.errors import OtherTableError, shell_command, unknown
from bunny_envs.games import PACKAGED, load_game, shortest_name
from bunny_envs.runtime.state.variant import Variant

FOLDER = Path(__file__).parent
FIRST = "pretrained-1"
_NUMBERS = {int(file.stem.rpartition("-")[2]) for file in FOLDER.glob("*[0-9].safetensors")}
SETS = {FIRST: ""} | {f"pretrained-{number}": f"-{number}" for number in sorted(_NUMBERS)}
"""Each set's name, oldest first, with the ending of its files' names."""


def pretrained_path(variant: Variant, name: str, players: int = 0) -> Path:
    """Where a set keeps its policy for this table, if it has one."""
    game, ending = variant.game.id, f"{SETS[name]}.safetensors"
    own = FOLDER / f"{game}-{players or variant.players}p{ending}"
    return own if own.is_file() else FOLDER / f"{game}{ending}"


def sets_for(variant: Variant) -> list[str]:
    """The sets that have a policy for this version of the game and this many players."""
    return [name for name in SETS if pretrained_path(variant, name).is_file()]


def newest_set(variant: Variant) -> str:
    """The set that `pretrained` means at this table. If none has a policy, loading says so."""
    return (sets_for(variant) or [*SETS])[-1]


def oldest_set(variant: Variant) -> str:
    """The first set that had a policy for this table, which no later release changes."""
    return (sets_for(variant) or [FIRST])[0]


def load_pretrained(variant: Variant, name: str, *, other_cards: bool = False) -> Any:
    """A set's policy for this table, or an error that says how to train one."""
    if name not in SETS:
        raise unknown("set of policies", name, SETS)
    available = sets_for(variant)
    if name in available:
        with contextlib.nullcontext() if other_cards else contextlib.suppress(OtherTableError):
            return load_policy(pretrained_path(variant, name), variant, other_cards=other_cards)
    sets, tables = [name] if available else SETS, variant.game.players
    sizes = [str(n) for n in tables if any(pretrained_path(variant, s, n).is_file() for s in sets)]
    counts = f"{sizes[0]} to {sizes[-1]}" if len(sizes) == len(tables) > 2 else " and ".join(sizes)
    raise OtherTableError(
        f"There is no {name if available else 'pretrained'} policy for {variant}"
        + (" and these cards or options. " if name in available else ". ")
        + (f"There are ones for {counts} players with the standard cards. " if counts else "")
        + f"Train one with: {shell_command('bunny', 'train', *_table_arguments(variant))}"
    )


def _table_arguments(variant: Variant) -> list[object]:
    """The words that give a command this game, with these options and cards."""
    game, table = variant.game, variant.table
    defaults = game.options.model_construct(max_turns=variant.game_spec.max_turns)
    changed = {
        key: value
        for key, value in variant.options.model_dump(mode="json").items()
        if key != "num_players" and getattr(variant.options, key) != getattr(defaults, key, None)
    }
    if table and game.table and table.fingerprint != game.table.load(None).fingerprint:
        changed["cards"] = table.source if os.path.isfile(table.source) else "YOUR_CARDS.csv"
    sets = [word for key, value in changed.items() for word in ("--set", f"{key}={value}")]
    return [_reference(game), "--players", variant.players, *sets]


def _reference(game: Game) -> str:
    """Its name or, for a game from outside, where it is found beside its state's record."""
    if game.id in PACKAGED and load_game(game.id) is game:
        return shortest_name(game)
    module = game.state.__module__
    for name in (module, module.rpartition(".")[0]):
        for attribute, value in getattr(sys.modules.get(name), "__dict__", {}).items():
            if value is game and name != "__main__":
                return f"{name}:{attribute}"
    return "MODULE:ATTRIBUTE"
