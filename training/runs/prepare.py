"""From a user's settings to a `Job`. Nothing here depends on the machine that will train."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bunny_envs._support.settings import validate
from bunny_envs.agents.policies.layers import hidden_widths
from bunny_envs.agents.policies.module import torch_defaults
from bunny_envs.agents.policies.network import NetworkPolicy
from bunny_envs.agents.policies.policy import PolicyAgent
from bunny_envs.agents.pretrained import SETS
from bunny_envs.agents.spec import parse_agent
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.engine.game import Game
from bunny_envs.envs.encoders import encoder_for
from bunny_envs.errors import InputError, users_code
from bunny_envs.exact import game_tree
from bunny_envs.games import NAMES, PACKAGED, load_game, make_variant
from bunny_envs.runtime.device.names import named_device
from bunny_envs.runtime.state.variant import Variant

from ..algorithms.ppo import PPOConfig
from ..config import AGENT_KEYS, PERCEPTRONS, Config
from ..job import Job
from ..networks.trial import try_network
from .code import (
    CODE_KEYS,
    check_named,
    find_algorithm,
    find_function,
    find_network,
    is_code,
    name_of,
)
from .identities import agent_identities, code_identities
from .resolve import GPU_SIZES, Layer, merged, resolve, table_in
from .upgrade import kept_settings

MAX_ROLLOUT_NUMBERS = 1_000_000_000


@torch_defaults()
def make_job(
    game: str | Game,
    flags: Layer,
    filed: Layer | None = None,
    code: Mapping[str, Collection[Any]] | None = None,
    begun: Layer | None = None,
    responding: bool = False,
) -> Job:
    """A run's settings, with its code and agents loaded and tried.

    Args:
        game: The game.
        flags: The settings of the call or the command, which may name code.
        filed: The settings of a file, which may name only the code that the caller has named.
        code: More code that the caller has named, by config key.
        begun: The stored config of the run that this one continues.
        responding: Whether it is a best response, whose opponent `with_opponents` will add.
    """
    game, filed, begun = load_game(game), filed or {}, begun or {}
    named = {key: [flags.get(key), *(code or {}).get(key, ())] for key in CODE_KEYS}
    check_named(filed, named)
    chosen = merged(filed, flags)
    if not names_game(chosen.get("game", game.id), game):
        raise InputError(f"The config is for {chosen['game']!r}, not {game.id}.")
    names = {key: name_of(chosen[key]) for key in CODE_KEYS if key in chosen}
    objects = {k: next((x for x in named[k] if name_of(x) == names[k]), names[k]) for k in names}
    algorithm = find_algorithm(objects.get("algo", "ppo"))

    kept = merged(_sizes_in(begun, algorithm.table()), kept_settings(begun, algorithm.table()))
    config, hparams = resolve(game, algorithm, kept, chosen, names)
    named_device(config.device)
    job = Job(
        make_variant(game, **config.options), config, hparams, algorithm, responding=responding
    )
    encoder_for(job.variant, config.encoder)
    job = _with_explicit_agents(job, flags, begun)
    if start_from := getattr(job.hparams, "start_from", None):
        job = _started_from(start_from, job, chosen | names)
    job = _with_code(job, objects)
    with users_code(f"The algorithm {config.algo}"):
        algorithm.check(job)
    _check(job, table_in(chosen, algorithm.table()))
    if not begun:
        _check_used(job, flags)
    fingerprints = {**job.fingerprints, **code_identities(job)}
    for name in agents_in(dict(job.hparams), "teacher"):
        fingerprints |= agent_identities(Entrant(name, name, job.variant))
    job, opponents = replace(job, fingerprints=fingerprints), getattr(job.hparams, "opponents", ())
    return with_opponents(job, [Entrant(name, name, job.variant) for name in opponents])


def _sizes_in(begun: Layer, table: str) -> Layer:
    """The batch sizes that suited a run's first device, which it keeps on any other."""
    own = {key: value for key, value in table_in(begun, table).items() if key == "minibatch"}
    return {key: begun[key] for key in GPU_SIZES if key in begun} | {table: own}


def names_game(name: object, game: Game) -> bool:
    """Whether a file's name for a game fits this one. A plain name fits every version."""
    return name in (game.name, game.id, f"{game.name}_v{game.version}")


def version_meant(game: str | Game, config: Layer) -> Game:
    """A plain name stands for the version that this config names, or else for the newest."""
    stored = str(config.get("game"))
    is_open = game in NAMES and stored in PACKAGED and stored.startswith(f"{game}-v")
    return load_game(stored if is_open else game)


def agents_in(table: Layer, key: str) -> list[str]:
    """The names that an algorithm's table gives under one of its keys for agents."""
    value = table.get(key)
    return [
        x for x in (value if isinstance(value, list | tuple) else [value]) if isinstance(x, str)
    ]


def set_used(names: Iterable[str], variant: Variant) -> str | None:
    """The set that `pretrained` still means to a run that was begun with these agents."""
    used = {parse_agent(name, variant).shipped for name in names}
    return next((name for name in reversed(SETS) if name in used), None)


def _with_explicit_agents(job: Job, flags: Layer, begun: Layer) -> Job:
    table, values, changes = job.algorithm.table(), dict(job.hparams), {}
    for key in AGENT_KEYS:
        pretrained = set_used(agents_in(table_in(begun, table), key), job.variant)
        specs = [parse_agent(name, job.variant, pretrained) for name in agents_in(values, key)]
        for spec in specs:
            if spec.factory and key not in table_in(flags, table):
                raise InputError(
                    f"A file cannot name code to import, such as {str(spec)!r}. Give it to bunny "
                    f"train as --tune {table}.{key}={spec}"
                )
        if specs:
            changes[key] = str(specs[0]) if isinstance(values[key], str) else (*map(str, specs),)
    return replace(job, hparams=job.hparams.model_copy(update=changes))


def _started_from(name: str, job: Job, chosen: Layer) -> Job:
    refusal = InputError(f"start_from needs a saved policy with ReLU layers; {name!r} is none.")
    if not parse_agent(name, job.variant).source:
        raise refusal
    entrant = Entrant(name, name, job.variant)
    agent = entrant.seated(0)
    policy: Any = agent.policy if isinstance(agent, PolicyAgent) else None
    if isinstance(policy, NetworkPolicy):
        network, hidden = policy.network.name, policy.hidden
    elif policy and policy.activation in PERCEPTRONS.values():
        network = next(name for name, its in PERCEPTRONS.items() if its == policy.activation)
        hidden = hidden_widths(policy.layers)
    else:
        raise refusal
    its: dict[str, Any] = {"network": network, "encoder": policy.encoder, "hidden": hidden}
    for key, value in its.items():
        if key in chosen and getattr(job.config, key) != value:
            raise InputError(
                f"{name} has the {key} {value}, so a run that starts from it must too."
            )
    if isinstance(policy, NetworkPolicy):
        its["network_settings"] = policy.network.settings | job.config.network_settings
    config = validate(Config, job.config.model_dump() | its, "config key")
    return replace(job, config=config, start=policy, fingerprints=agent_identities(entrant))


def _with_code(job: Job, objects: Layer) -> Job:
    """The job with its network and its reward function, each found and tried."""
    config = job.config
    network = objects.get("network", config.network)
    reward = None if config.reward is None else find_function("reward", objects["reward"])
    job = replace(job, factory=find_network(network, config), reward=reward)
    if config.network_settings and not is_code(network):
        raise InputError(
            f"The network {network} takes no network_settings. Its widths are `hidden`."
        )
    extras = try_network(job) if is_code(network) else []
    if missing := [name for name in job.algorithm.wants_extras if name not in extras]:
        raise InputError(
            f"{config.algo} needs a network with the extra output {missing[0]!r}, and "
            f"{config.network} has {', '.join(map(repr, extras)) or 'none'}."
        )
    if not job.factory:
        return job
    module = job.build_module()
    if isinstance(job.start, NetworkPolicy) and job.start.network.settings != module.settings:
        raise InputError(
            f"start_from has the network_settings {job.start.network.settings}, so a run that "
            "starts from it must too."
        )
    config = config.model_copy(update={"network_settings": module.settings})  # with its defaults
    return replace(
        job, config=config, memory_size=module.memory_size, takes_fields=module.takes_fields
    )


def with_opponents(job: Job, opponents: Sequence[Entrant]) -> Job:
    fingerprints = dict(job.fingerprints)
    for each in opponents:
        fingerprints |= agent_identities(each)
    agents = tuple(each.seated(0) for each in opponents)
    return replace(job, opponents=agents, fingerprints=fingerprints)


def _check_used(job: Job, flags: Layer) -> None:
    """Files are spared, since a stored config lists every setting and a sweep's serve all arms."""
    network, table = job.config.network, job.algorithm.table()
    if "unroll" in flags and not job.memory_size:
        raise InputError(f"unroll needs a network with memory, such as gru; {network} has none.")
    is_thinned = isinstance(job.hparams, PPOConfig) and job.hparams.keep < 1
    if "keep" in table_in(flags, table) and is_thinned and job.memory_size:
        raise InputError(
            f"The network {network} has a memory, so it learns from every decision: "
            f"leave out {table}.keep."
        )


def _check(job: Job, asked: Layer) -> None:
    """Refuse settings that do not go together. `asked` is the user's table for the algorithm."""
    config, table = job.config, job.algorithm.table()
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
    if job.memory_size and not job.algorithm.recurrent:
        raise InputError(
            f"The network {config.network} has a memory, and {config.algo} cannot train one. "
            "ppo, mmd and dmc can, and so can an algorithm that declares `recurrent = True`."
        )
    if job.is_exact:
        try:
            game_tree(job.variant)
        except InputError as error:
            raise InputError(f"{error} To train without it, set exploitability to false.") from None
    hparams = dict(job.hparams)
    if asked.get("opponents") and "league" not in asked and hparams.get("league") == 0:
        raise InputError(f"Opponents play only in a league: set {table}.league above 0.")
    is_empty = hparams.get("snapshots") == 0 and hparams.get("opponents") == ()
    if hparams.get("league") and is_empty and not job.responding:
        raise InputError(f"The league is empty: give {table}.opponents or {table}.snapshots.")
