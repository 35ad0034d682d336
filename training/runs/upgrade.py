"""Runs that earlier releases stored, as this release would have stored them.

Version 1 of a run's settings left some out, and named games and policies by words whose meaning
has since moved on. Nothing on disk is rewritten, and no other module knows the old form.
"""

import hashlib
import inspect
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any, cast

from bunny_envs._support.identity import UNKNOWN
from bunny_envs.agents.pretrained import SETS, oldest_set
from bunny_envs.agents.spec import parse_agent
from bunny_envs.engine.game import Game
from bunny_envs.games import GAMES, VERSIONS, make_variant, stored_id

from ..config import AGENT_KEYS, Config
from ..job import Job
from .code import is_code
from .identities import ALGORITHM, NETWORK, WEIGHTS

# A stored config lists all of these, unlike a hand-written one that says `version = 1`.
_ALWAYS_STORED = {
    *("game", "algo", "seed", "device", "precision", "hidden", "num_envs", "horizon"),
    *("evaluations", "evaluation_deals", "checkpoint_seconds", "curriculum", "options"),
}
# What a run did if its files lack the key. A new setting needs an entry here.
_ABSENT = {"network": "mlp", "encoder": "flat", "unroll": 16, "games_on_device": False}
_ABSENT |= {"processes": 1}
_ABSENT_IN_PPO = {"keep": 1.0}
_ABSENT_IN_SB3 = {"restart": True}


def is_old(settings: Mapping[str, Any]) -> bool:
    """Whether an earlier release stored these settings. Upgrading them does not change this."""
    return settings.get("version") == 1 and settings.keys() >= _ALWAYS_STORED


def upgraded_settings(settings: Mapping[str, Any], game: Game) -> dict[str, Any]:
    """Stored settings, complete and with explicit ids. Hand-written ones are left as they are."""
    if not is_old(settings):
        return dict(settings)
    upgraded = _ABSENT | {key: value for key, value in settings.items() if key != "recipe"}
    if settings["game"] == game.name:  # which for an outside game left the version open
        upgraded["game"] = stored_id(game.name) if game.name in GAMES else game.id
    for name, table in settings.items():
        if isinstance(table, dict) and name != "options":
            agents = {key: _named(table[key], upgraded) for key in AGENT_KEYS if key in table}
            absent = _ABSENT_IN_PPO if "snapshot_every" in table else {}
            upgraded[name] = (_ABSENT_IN_SB3 if name == "sb3" else absent) | table | agents
    return upgraded


def kept_settings(begun: Mapping[str, Any], table: str) -> dict[str, Any]:
    """What a begun run keeps unless it is given again: all, if its release had other defaults."""
    keys = [*Config.model_fields, table] if is_old(begun) else []
    return {key: begun[key] for key in keys if key in begun and not is_code(begun[key])}


def upgraded_record(record: Mapping[str, Any], job: Job) -> dict[str, Any]:
    """What a run's results or checkpoint say about it, for comparing with this job."""
    # The first release's checkpoints have no settings, which their config then stands for.
    settings = record.get("settings", job.settings())
    if "settings" in record and not (isinstance(settings, dict) and is_old(settings)):
        return dict(record)
    upgraded = {**record, "settings": upgraded_settings(settings, job.variant.game)}
    for key in ("fingerprints", "scores"):
        if isinstance(named := record.get(key), dict):
            upgraded[key] = {_named(name, upgraded["settings"]): x for name, x in named.items()}
    if isinstance(stored := upgraded.get("fingerprints", {}), dict):
        upgraded["fingerprints"] = _identities(stored, job)
    return upgraded


def _identities(stored: dict[str, Any], job: Job) -> dict[str, Any]:
    """Old fingerprints cover our agents' weights, and the source of classes but not of helpers.

    So they can show that a user's code has changed, and never that it is the same.
    """
    found = {name: f"{WEIGHTS}{digest}" for name, digest in stored.items()}
    for name, identity in job.fingerprints.items():
        if not (identity.startswith(WEIGHTS) and name in stored):
            found[name] = identity if identity == WEIGHTS or name in SETS else UNKNOWN
    if job.config.algo in stored:
        parts = inspect.getmro(cast(type, job.algorithm))
        if found.pop(job.config.algo) != WEIGHTS + _source_digest(parts):
            found[ALGORITHM] = "other"
    if job.config.network in stored:
        kinds = dict.fromkeys(map(type, job.build_module().module.modules()))
        if found.pop(job.config.network) != WEIGHTS + _source_digest([job.factory, *kinds]):
            found[NETWORK] = "other"
    return found


def _source_digest(parts: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        package = str(getattr(part, "__module__", "")).partition(".")[0]
        if package not in ("bunny_envs", "bunny_training", "torch", "abc"):
            with suppress(OSError, TypeError):  # code typed at a prompt has no source
                digest.update(inspect.getsource(part).encode())
    return digest.hexdigest()[:16]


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
