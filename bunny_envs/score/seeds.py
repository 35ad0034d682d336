"""What weights say of their training: their budget, and whether they are seeds of one method."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import pydantic

from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.settings import dotted
from bunny_envs._support.text import one_line
from bunny_envs.arena.matches.entrants import Entrant
from bunny_envs.errors import InputError
from bunny_envs.score.budgets import Budget

# The task fixes the game. The rest say where a run trained and how it was watched.
_INCIDENTAL = (
    *("game", "device", "games_on_device", "threads", "processes", "precision"),
    *("evaluations", "evaluation_deals", "checkpoint_seconds", "milestones"),
)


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
        for key in _differences(wanted, method):
            values = one_line(f"{wanted.get(key)!r:.80} and {method.get(key)!r:.80}")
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
    builds_on_others = any(map(_is_source, _method(entrant)))
    counts = {key: record[key] for key in ("steps", "simulated_steps") if key in record}
    with suppress(pydantic.ValidationError):  # whoever saves a policy may label it as they like
        return Budget(**counts, builds_on_others=builds_on_others)
    return None


def _method(entrant: Entrant) -> dict[str, Any]:
    """What is known of how an agent was made: its kind, and the settings in its weights."""
    spec, record = entrant.spec, getattr(entrant.policy, "training", None)
    settings = record.get("settings") if isinstance(record, Mapping) else None
    method: dict[str, Any] = {"algo": None}
    for key, value in dotted(settings) if isinstance(settings, Mapping) else ():
        if _is_source(key):  # each seed may have its own
            method |= {key: True} if value else {}
        elif key not in _INCIDENTAL:
            method[key] = value
    return {"kind": str(replace(spec, source="", factory="")) if spec else "object"} | method


def _is_source(key: str) -> bool:
    return key.rpartition(".")[2] in ("start_from", "teacher")


def _differences(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    """Weights leave out a setting that is None. Those of another version leave out more."""
    is_alike = one.get("version") == other.get("version")
    compared = (key for key in {**one, **other} if is_alike or (key in one and key in other))
    return [key for key in compared if key != "version" and one.get(key) != other.get(key)]
