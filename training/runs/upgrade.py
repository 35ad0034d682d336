"""Runs that earlier releases stored, as this release would have stored them.

Version 1 of a run's settings left some out, and named games and policies by words whose meaning
has since moved on. Nothing on disk is rewritten, and no other module knows the old form.
"""

from collections.abc import Mapping
from typing import Any

from bunny_envs.agents.pretrained import oldest_set
from bunny_envs.agents.spec import parse_agent
from bunny_envs.engine.game import Game
from bunny_envs.games import GAMES, VERSIONS, make_variant, stored_id

from ..config import AGENT_KEYS, Config
from .code import is_code

# A stored config lists all of these, unlike a hand-written one that says `version = 1`.
_ALWAYS_STORED = {
    *("game", "algo", "seed", "device", "precision", "hidden", "num_envs", "horizon"),
    *("evaluations", "evaluation_deals", "checkpoint_seconds", "curriculum", "options"),
}
# What a run did if its files lack the key. A new setting needs an entry here.
_ABSENT = {"network": "mlp", "encoder": "flat", "unroll": 16, "games_on_device": False}
_ABSENT_IN_PPO = {"keep": 1.0}


def _is_old(settings: Mapping[str, Any]) -> bool:
    """Whether an earlier release stored these settings. Upgrading them does not change this."""
    return settings.get("version") == 1 and settings.keys() >= _ALWAYS_STORED


def upgraded_settings(settings: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """Stored settings, complete and with explicit ids. Hand-written ones are left as they are."""
    if not _is_old(settings):
        return dict(settings)
    upgraded = _ABSENT | {key: value for key, value in settings.items() if key != "recipe"}
    if settings["game"] == game.name:  # which for an outside game left the version open
        upgraded["game"] = stored_id(game.name) if game.name in GAMES else game.id
    for name, table in settings.items():
        if isinstance(table, dict) and name != "options":
            agents = {key: _named(table[key], upgraded) for key in AGENT_KEYS if key in table}
            upgraded[name] = (_ABSENT_IN_PPO if "snapshot_every" in table else {}) | table | agents
    return upgraded


def kept_settings(begun: Mapping[str, Any], table: str) -> dict[str, Any]:
    """What a begun run keeps unless it is given again: all, if its release had other defaults."""
    keys = [*Config.model_fields, table] if _is_old(begun) else []
    return {key: begun[key] for key in keys if key in begun and not is_code(begun[key])}


def upgraded_record(record: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """What a run's results, checkpoint or weights say about it."""
    if not (isinstance(record.get("settings"), dict) and _is_old(record["settings"])):
        return dict(record)
    settings = upgraded_settings(record["settings"], game)
    by_agent = {
        key: {_named(name, settings): value for name, value in record[key].items()}
        for key in ("fingerprints", "scores")
        if isinstance(record.get(key), dict)
    }
    return {**record, "settings": settings, **by_agent}


def _named(agents: Any, settings: Mapping[str, Any]) -> Any:
    """In a stored run, a plain or implied `pretrained` is the oldest set for its table."""
    if isinstance(agents, list):
        return [_named(each, settings) for each in agents]
    if not (isinstance(agents, str) and str(settings["game"]) in VERSIONS):
        return agents
    options = settings["options"]
    players = options.get("num_players") if isinstance(options, dict) else None
    variant = make_variant(settings["game"], num_players=players)
    spec = parse_agent(agents, variant, oldest_set(variant))
    return str(spec) if spec.shipped else agents
