"""Which shipped policies a run means by `pretrained`.

A new run writes the newest set's own name in its place, so its files record the set. A plain
`pretrained` is left only where a file of version 1 gave it, and there it means `pretrained-1`.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from bunny_envs.agents.pretrained import SETS
from bunny_envs.agents.spec import parse_agent
from bunny_envs.runtime.state.variant import Variant

from ..job import Job
from .layers import Layer, table_in

AGENT_KEYS = ("opponents", "start_from", "teacher")  # of an algorithm's table


def pinned_for_run(name: str, variant: Variant, kept: Collection[str]) -> str:
    """The name with the newest set, unless it is among those `kept` from the run's beginning."""
    spellings = [name, *(str(parse_agent(name, variant, each)) for each in reversed(SETS))]
    return next((x for x in spellings if x in kept), str(parse_agent(name, variant)))


def names_in(configs: Iterable[Layer], table: str, key: str) -> list[str]:
    """The agents that these stored configs give under one key."""
    values = (table_in(config, table).get(key) for config in configs)
    listed = (x for value in values for x in (value if isinstance(value, list) else [value]))
    return [name for name in listed if isinstance(name, str)]


def with_pinned_agents(job: Job, given: Layer, filed: Layer, earlier: Sequence[Layer]) -> Job:
    """The job with its agents' names pinned. `earlier` has the configs of runs it continues."""
    table, changes = job.algorithm.table(), {}
    for key in AGENT_KEYS:
        names, kept = getattr(job.hparams, key, None), names_in(earlier, table, key)
        if not names or ("version" in filed and key not in table_in(given, table)):
            continue
        changes[key] = (
            pinned_for_run(names, job.variant, kept)
            if isinstance(names, str)
            else tuple(pinned_for_run(name, job.variant, kept) for name in names)
        )
    return replace(job, hparams=job.hparams.model_copy(update=changes))
