"""The policies that ship with the package."""

import contextlib
import os
import re
import sys
from pathlib import Path

from bunny_envs.agents.policies.policy import Policy
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError, OtherTableError, shell_command
from bunny_envs.games import VERSIONS, load_game
from bunny_envs.runtime.state.variant import Variant

FOLDER = Path(__file__).parent
FIRST = "pretrained-1"
SETS = {
    FIRST: "{game}-{players}p.safetensors",
    "pretrained-2": "{game}-{players}p-2.safetensors",
    "pretrained-3": "{game}-3.safetensors",  # one network plays every table size
}
"""Each set of policies, oldest first, with the name of its file for a table."""
NEWEST = [*SETS][-1]
RELEASED = (FIRST,)
"""The sets that never change again: they neither gain, lose nor alter a file."""
_LOOKAHEAD = re.compile(r"(lookahead:\d+)(?::(.*))?", re.DOTALL)


def is_pretrained(name: str) -> bool:
    return name == "pretrained" or name in SETS


def newest_set(variant: Variant) -> str:
    """The set that `pretrained` means at this table."""
    return next((name for name in reversed(SETS) if _path(variant, name).is_file()), FIRST)


def oldest_set(variant: Variant) -> str:
    """The first set that had a policy for this table, which no later release changes."""
    return next((name for name in SETS if _path(variant, name).is_file()), FIRST)


def split_search(name: str) -> tuple[str, str]:
    """The `lookahead:N:` that a name starts with, or else nothing, and the agent named after it."""
    found = _LOOKAHEAD.fullmatch(name)
    return (f"{found[1]}:", "pretrained" if found[2] is None else found[2]) if found else ("", name)


def shipped_set(name: str) -> str:
    """`pretrained`, or the set, that an agent takes its weights from; empty for other agents."""
    source = split_search(name)[1].removeprefix("transfer:")
    return source if is_pretrained(source) else ""


def pinned(name: str, meaning: str) -> str:
    """An agent's name, with this set in the place of a plain or an implied `pretrained`."""
    if shipped_set(name) != "pretrained":
        return name
    return "".join(split_search(name)).removesuffix("pretrained") + meaning


def pretrained_path(variant: Variant, name: str = "pretrained") -> Path:
    return _path(variant, pinned(name, newest_set(variant)))


def _path(variant: Variant, name: str, players: int = 0) -> Path:
    return FOLDER / SETS[name].format(game=variant.game.id, players=players or variant.players)


def load_pretrained(variant: Variant, name: str = "pretrained") -> Policy:
    """The shipped policy for this table, or an error that says how to train one."""
    path = pretrained_path(variant, name)
    if path.is_file():
        with contextlib.suppress(OtherTableError):
            return Policy.load(path, variant)
    sets, tables = [name] if name in SETS else SETS, variant.game.players
    sizes = [str(n) for n in tables if any(_path(variant, each, n).is_file() for each in sets)]
    has_other = not path.is_file() and pretrained_path(variant).is_file()
    counts = f"{sizes[0]} to {sizes[-1]}" if len(sizes) == len(tables) > 2 else " and ".join(sizes)
    raise OtherTableError(
        f"There is no {name if has_other else 'pretrained'} policy for {variant}"
        + (" and these cards or options. " if path.is_file() else ". ")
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
    if game.id in VERSIONS and load_game(game.id) is game:
        return game.short_id
    module = game.state.__module__
    for name in (module, module.rpartition(".")[0]):
        for attribute, value in getattr(sys.modules.get(name), "__dict__", {}).items():
            if value is game and name != "__main__":
                return f"{name}:{attribute}"
    return "MODULE:ATTRIBUTE"


def default_agent(variant: Variant) -> str:
    """`pretrained` where there is one for this table, or else `heuristic`, or else `random`."""
    try:
        load_pretrained(variant)
    except InputError:
        return "heuristic" if variant.game.heuristic else "random"
    return "pretrained"
