"""From a user's settings to a `Job`. Nothing here depends on the machine that will train."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bunny_envs._support.settings import choice, validate
from bunny_envs.agents.policies.layers import hidden_widths
from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.spec import parse_agent
from bunny_envs.arena.entrants import Entrant
from bunny_envs.engine.game import Game
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, users_code
from bunny_envs.games import load_game, make_variant, stored_id
from bunny_envs.runtime.device.names import named_device

from ..algorithms import ALGORITHMS, Algorithm
from ..config import PERCEPTRONS, Config
from ..job import Job
from .code import (
    CODE_KEYS,
    check_named,
    find_algorithm,
    find_function,
    find_network,
    fingerprint,
    is_code,
    name_of,
)
from .layers import anchored, merged, nested, read_toml, table_in
from .pinning import with_pinned_agents
from .recipes import recipe

MAX_ROLLOUT_NUMBERS = 1_000_000_000


def make_job(
    game: str | Game,
    given: Mapping[str, Any],
    file: Path | None = None,
    filed: Mapping[str, Any] | None = None,
    code: Mapping[str, Collection[Any]] | None = None,
    earlier: Iterable[Path] = (),
) -> Job:
    """The task's recipe, under a file's settings (read from it, unless `filed`), under `given`.

    `code` has, by key, more that the caller has named and that the file may therefore name.
    `earlier` are the configs of runs that this one continues. It keeps their edition of the
    recipes, and their shipped policies.
    """
    found = load_game(game)
    stored = anchored(dict(read_toml(file) if filed is None else filed), file) if file else {}
    named = {key: [given.get(key), *(code or {}).get(key, ())] for key in CODE_KEYS}
    check_named(stored, named)
    chosen = merged(stored, given)
    for key in chosen.keys() & CODE_KEYS:  # the caller's own object, where it gave one
        chosen[key] = next((x for x in named[key] if name_of(x) == chosen[key]), chosen[key])
    algorithm = find_algorithm(chosen.get("algo", "ppo"))
    tables = _tables([*named["algo"], chosen.get("algo")])
    _check_keys(chosen, found, tables)
    players = make_variant(found, **table_in(chosen, "options")).players

    fixed = {"game": found.id, "options": {"num_players": players}}
    names = {key: name_of(chosen[key]) for key in CODE_KEYS if key in chosen}
    begun = [read_toml(path) for path in earlier]
    values = merged(recipe(found, players, algorithm, chosen, begun), chosen, names, fixed)
    config, hparams = _validated(values, tables, algorithm)
    named_device(config.device)
    job = Job(make_variant(found, **config.options), config, hparams, algorithm)
    encoder_for(job.variant, config.encoder)
    job = with_pinned_agents(job, given, stored, begun)
    hparams = job.hparams
    for key in ("opponents", "start_from"):
        if key not in table_in(given, algorithm.table()):
            _refuse_code(getattr(hparams, key, None) or (), f"{algorithm.table()}.{key}", job)
    if start_from := getattr(hparams, "start_from", None):
        job = _started_from(start_from, job, chosen)
    job = _with_code(job, chosen)
    _check_shared(job)
    with users_code(f"The algorithm {config.algo}"):
        algorithm.check(job)
    if job.memory_size and not algorithm.recurrent:
        raise InputError(
            f"The network {job.config.network} has a memory, and {config.algo} cannot train one. "
            "ppo, mmd and dmc can, and so can an algorithm that declares `recurrent = True`."
        )

    opponents, asked = getattr(hparams, "opponents", ()), table_in(chosen, algorithm.table())
    if asked.get("opponents") and "league" not in asked and getattr(hparams, "league", 1) == 0:
        raise InputError(
            f"Opponents play only in a league: set {algorithm.table()}.league above 0."
        )
    return with_opponents(job, [Entrant(name, name, job.variant) for name in opponents])


def _refuse_code(agents: str | Sequence[str], key: str, job: Job) -> None:
    names = [agents] if isinstance(agents, str) else agents
    for name in (name for name in names if parse_agent(name, job.variant).factory):
        raise InputError(
            f"A file cannot name code to import, such as {name!r}. Give it to bunny train "
            f"as --tune {key}={name}"
        )


def _with_code(job: Job, chosen: Mapping[str, Any]) -> Job:
    """The job with its network and its reward function, each found and tried."""
    config, fingerprints = job.config, dict(job.fingerprints)
    network = chosen.get("network", config.network)
    reward = None if config.reward is None else find_function("reward", chosen["reward"])
    job = replace(job, factory=find_network(network, config), reward=reward)
    if job.factory:
        built = job.build_module()
        job = replace(job, memory_size=built.memory_size)
        if is_code(network):
            kinds = dict.fromkeys(type(part) for part in built.module.modules())
            fingerprints[config.network] = fingerprint([job.factory, *kinds])
    if is_code(config.algo):
        fingerprints[config.algo] = fingerprint(job.algorithm.__mro__)
    return replace(job, fingerprints=fingerprints)


def with_opponents(job: Job, opponents: Sequence[Entrant]) -> Job:
    fingerprints = {**job.fingerprints, **{each.name: each.fingerprint() for each in opponents}}
    agents = tuple(each.seated(0) for each in opponents)
    return replace(job, opponents=agents, fingerprints=fingerprints)


def from_flags(game: Game, flags: Mapping[str, Any], dotted: Mapping[str, Any]) -> dict[str, Any]:
    """The command line as keywords for `train`. A flag that was not given is None."""
    settings = merged(nested(dotted), {k: v for k, v in flags.items() if v is not None})
    _check_keys(settings, game, _tables([settings.get("algo")]))
    return {key: value for key, value in settings.items() if key != "game"}


def names_game(name: object, game: Game) -> bool:
    """A plain name is `-v0` of one of our games, and whichever version of an outside game."""
    return stored_id(str(name)) in (game.name, game.id, f"{game.name}_v{game.version}")


def _tables(algos: Sequence[Any]) -> dict[str, type[Algorithm]]:
    """The algorithms whose tables a config may have: ours, and those of these that are code."""
    return ALGORITHMS | {each.table(): each for each in map(find_algorithm, filter(is_code, algos))}


def _check_keys(settings: Mapping[str, Any], game: Game, tables: Collection[str]) -> None:
    for key in settings:
        choice("config key", key, [*Config.model_fields, *tables])
    if not names_game(settings.get("game", game.id), game):
        raise InputError(f"The config is for {settings['game']!r}, not {game.id}.")


def _validated(
    values: Mapping[str, Any], tables: Mapping[str, type[Algorithm]], chosen: type[Algorithm]
) -> tuple[Config, Any]:
    """Validate our tables and the chosen algorithm's. Returns the shared settings, and its own."""
    shared = {key: value for key, value in values.items() if key not in tables}
    config = validate(Config, shared, "config key")
    found: dict[str, Any] = {
        name: validate(algorithm.hparams_class(), table_in(values, name), f"{name} setting")
        for name, algorithm in {**tables, chosen.table(): chosen}.items()
        if name == chosen.table() or (name in values and algorithm is ALGORITHMS.get(name))
    }
    return config, found[chosen.table()]


def _started_from(name: str, job: Job, chosen: Mapping[str, Any]) -> Job:
    is_factory = parse_agent(name, job.variant).kind == "factory"
    entrant = None if is_factory else Entrant(name, name, job.variant)
    agent = entrant and entrant.seated(0)
    policy: Any = agent.policy if isinstance(agent, PolicyAgent) else None
    if isinstance(policy, NetworkPolicy):
        network, hidden = policy.network.name, policy.hidden
    elif policy and policy.activation in PERCEPTRONS.values():
        network = next(name for name, its in PERCEPTRONS.items() if its == policy.activation)
        hidden = hidden_widths(policy.layers)
    else:
        raise InputError(f"start_from needs a saved policy with ReLU layers; {name!r} is none.")
    its = {"network": network, "encoder": policy.encoder}
    for key, value in its.items():
        if name_of(chosen.get(key, value)) != value:
            raise InputError(
                f"{name} has the {key} {value}, so a run that starts from it must too."
            )
    config = validate(Config, job.config.model_dump() | its | {"hidden": hidden}, "config key")
    assert entrant
    return replace(job, config=config, start=policy, fingerprints={name: entrant.fingerprint()})


def _check_shared(job: Job) -> None:
    config = job.config
    if config.num_envs * config.horizon * job.inputs > MAX_ROLLOUT_NUMBERS:
        raise InputError(
            f"num_envs x horizon x {job.inputs} observed numbers is past the "
            f"limit of {MAX_ROLLOUT_NUMBERS:,}."
        )
    ends = [stage.until for stage in config.curriculum]
    if ends != sorted(ends):
        raise InputError("The curriculum's stages must come in order of `until`.")
    for stage in range(len(ends)):
        if job.stage_variant(stage).layout_key != job.variant.layout_key:
            raise InputError(f"Curriculum stage {stage + 1} changes the actions or observations.")
