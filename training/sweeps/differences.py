"""The settings in which a sweep's algorithms differ, so that no comparison is unfair unseen."""

import json
from collections.abc import Iterator, Sequence

from bunny_envs._support.settings import dotted
from bunny_envs._support.tables import Table
from bunny_envs._support.text import one_line

from ..algorithms.ppo import PPOConfig
from ..job import Job
from ..runs.code import is_code
from .file import Trial

_COLUMNS = 4


def differences(trials: Sequence[Trial]) -> list[Table]:
    """A table for each group of tasks that have the same differences."""
    arms: dict[str, dict[str, Job]] = {}
    for trial in trials:
        arms.setdefault(trial.task, {}).setdefault(trial.algorithm, trial.job)
    tasks: dict[tuple[tuple[str, ...], ...], list[str]] = {}
    for task, jobs in arms.items():
        if len(jobs) > 1:
            tasks.setdefault((("Setting", *jobs), *_rows([*jobs.values()])), []).append(task)
    tables = []
    for (header, *rows), names in tasks.items():
        title = f"How the algorithms differ on {', '.join(names)}"
        note = "A dash is a setting that one lacks." if rows else "They have the same settings."
        tables.append(Table(header, rows, title, note).folded(_COLUMNS))
    return tables


def _rows(jobs: Sequence[Job]) -> Iterator[tuple[str, ...]]:
    columns = [_settings(job) for job in jobs]
    for key in dict.fromkeys(key for column in columns for key in column):
        if len(set(cells := [column.get(key, "-") for column in columns])) > 1:
            yield one_line(key), *map(one_line, cells)


def _settings(job: Job) -> dict[str, str]:
    """Each algorithm's table has one name here, so that their settings line up.

    They are those in effect, which depends on the network.
    """
    settings = job.settings()
    settings["ALGO"] = settings.pop(job.algorithm.table())
    if not job.memory_size:
        del settings["unroll"]
    elif isinstance(job.hparams, PPOConfig):
        settings["ALGO"]["keep"] = 1.0
    has_critic = settings["ALGO"].get("central_critic")
    if is_code(job.config.network) and not (is_code(job.config.algo) or has_critic):
        del settings["hidden"]
    if table := job.variant.table:
        settings["options"]["cards"] = table.fingerprint
    return {key: x if isinstance(x, str) else json.dumps(x) for key, x in dotted(settings)}
