"""What weights say of their training: their budget, and whether they are seeds of one method."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pydantic

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.text import one_line
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.errors import InputError
from bunny_envs.score.scorecard import Budget

# These say where a run trained and how it was watched, not what it did.
_INCIDENTAL = (
    *("version", "device", "games_on_device", "threads", "precision"),
    *("evaluations", "evaluation_deals", "checkpoint_seconds", "milestones"),
)
_SOURCES = ("start_from", "teacher")


class Seeds:
    """The agents that have entered one task so far."""

    def __init__(self, task: str) -> None:
        self._task = task
        self._first: tuple[str, dict[str, Any]] | None = None
        self._owners: dict[tuple[str, str], str] = {}

    def add(self, entrant: Entrant) -> None:
        name, method = entrant.description, _method(entrant)
        marks = {"weights, code and moves": entrant.identity(probe=not entrant.costly)}
        if (seed := method.pop("seed", None)) is not None:
            marks["training seed"] = str(seed)
        first, wanted = self._first = self._first or (name, method)
        for key in (key for key in wanted if method.get(key, wanted[key]) != wanted[key]):
            values = one_line(f"{wanted[key]!r:.80} and {method[key]!r:.80}")
            self._refuse(first, name, f"differ in their {one_line(key)} ({values})")
        for mark in marks.items():
            if mark in self._owners and mark[1] != UNKNOWN:
                self._refuse(self._owners[mark], name, f"have the same {mark[0]}")
            self._owners[mark] = name

    def _refuse(self, one: str, other: str, problem: str) -> None:
        raise InputError(
            f"Several agents for {self._task} count as the seeds of one method, but {one} and "
            f"{other} {problem}. Give runs that differ only in --seed, or score each on its own."
        )


def budget_of(entrant: Entrant) -> Budget | None:
    """The budget that a run's weights record. A shipped policy's would leave out earlier stages."""
    record = getattr(entrant.policy, "training", None)
    if entrant.shipped or not isinstance(record, Mapping):
        return None
    sources = (x for key, x in _method(entrant).items() if key.rpartition(".")[2] in _SOURCES)
    counts = {key: record[key] for key in ("steps", "simulated_steps") if key in record}
    with suppress(pydantic.ValidationError):  # whoever saves a policy may label it as they like
        return Budget(**counts, builds_on_others=any(sources))
    return None


def _method(entrant: Entrant) -> dict[str, Any]:
    """What is known of how an agent was made: its kind, and the settings in its weights."""
    spec, record = entrant.spec, getattr(entrant.policy, "training", None)
    settings = record.get("settings") if isinstance(record, Mapping) else None
    known = dict(_flat(settings)) if isinstance(settings, Mapping) else {}
    kind = str(replace(spec, source="", factory="")) if spec else "object"
    return {"kind": kind, "algo": None} | known


def _flat(settings: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}.")
        elif key in _SOURCES:  # each seed may have its own
            yield f"{prefix}{key}", bool(value)
        elif key not in _INCIDENTAL:
            yield f"{prefix}{key}", value
