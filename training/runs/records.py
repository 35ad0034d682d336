"""What a run's files say about how it was made, and whether a job may go on from them."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.settings import dotted
from bunny_envs.errors import InputError

from ..job import Job

# When a run resumes. The card table is compared by its contents, not its path.
_MAY_CHANGE = {
    *("version", "device", "games_on_device", "threads"),
    *("milestones", "checkpoint_seconds", "exploitability"),
    "processes",  # a checkpoint itself asks for as many as wrote it
}


def record_of(job: Job) -> dict[str, Any]:
    return {"settings": job.settings(), "fingerprints": job.fingerprints}


def check_settings(job: Job, stored: Mapping[str, Any], source: object) -> None:
    """Refuse to go on from a file that was written with other settings."""
    found, wanted = dict(dotted(stored)), dict(dotted(job.settings()))
    for key in found | wanted:
        was, now = found.get(key, "none"), wanted.get(key, "none")
        is_free = key in _MAY_CHANGE or (key == "precision" and "auto" in (was, now))
        if was != now and not (is_free or key == "options.cards"):
            raise InputError(
                f"The run in {source} has {key} = {was!r:.200}, and cannot go on with {now!r}."
            )


def check_record(job: Job, record: Mapping[str, Any], source: object) -> set[str]:
    """Refuse trained weights or results whose settings, agents or code are not this job's.

    It returns the parts that it could not compare, and warns of them.
    """
    settings, stored = record.get("settings"), record.get("fingerprints")
    if not (isinstance(settings, Mapping) and isinstance(stored, Mapping)):
        raise InputError(f"{source} is damaged: its settings are not a table.")
    check_settings(job, {**settings, "precision": "auto"}, source)  # it was one machine's choice
    unknown = unknown_parts(job, stored)
    for name in {**stored, **job.fingerprints}:
        if name not in unknown and stored.get(name) != job.fingerprints.get(name):
            raise InputError(
                f"The run in {source} was trained with other weights or code for {name}. "
                "Restore that, or choose another --out."
            )
    if unknown:
        warnings.warn(cannot_tell(unknown, source), RuntimeWarning, stacklevel=2)
    return set(unknown)


def unknown_parts(job: Job, stored: Mapping[str, Any]) -> list[str]:
    """The code and agents that cannot be compared with these stored fingerprints."""
    parts = [*stored.items(), *job.fingerprints.items()]
    return list(dict.fromkeys(name for name, identity in parts if identity == UNKNOWN))


def cannot_tell(parts: Sequence[str], source: object) -> str:
    return f"There is no way to tell whether these are as in {source}: {', '.join(parts)}."
