"""Reading the folders of earlier releases. Nothing else knows how they differ."""

import re
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any

import pydantic

from bunny_envs._support.files import FileFormat
from bunny_envs._support.identity import UNKNOWN
from bunny_envs._support.intervals import Interval
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.matches.plan import Plan
from bunny_envs.errors import InputError
from bunny_envs.score.protocol import benchmark_tasks


def upgraded_entries(data: dict[str, Any]) -> dict[str, Any]:
    """The data of `entries.json`, as today's format has it."""
    if data["format_version"] > 1:
        return data
    tasks: dict[str, Any] = {}
    for task in benchmark_tasks(1).values():
        keys = (f"agent {number} of {task.key}" for number in count(1))
        for stamp in takewhile(bool, map(data.get, keys)):
            name = re.sub(r" [0-9a-f]{16}$", "", str(stamp))
            record = {"description": name, "identity": UNKNOWN, "stamp": stamp}
            tasks.setdefault(task.id, []).append(record)
    return data | {"agents": tasks, "pretrained": dict.fromkeys(tasks, "pretrained-3")}


def upgraded_card(data: dict[str, Any]) -> dict[str, Any]:
    """Likewise for `score.json`, whose tasks once gave no version of their game."""
    if data["format_version"] == 1:
        tasks = {task.key: task for task in benchmark_tasks(1).values()}
        with suppress(KeyError, TypeError):  # it is damaged, as the check will say
            for stored in data["tasks"]:
                task = tasks[stored["task"]]
                stored |= {"task": task.name, "game": task.variant.game.id}
    return data


def stored_gain(stem: Path, stamp: str, plan: Plan) -> Interval | None:
    """Format 1 kept search's gain, and not its games."""
    with suppress(InputError, pydantic.ValidationError):
        data = FileFormat("score-gain").read_json(Path(f"{stem}.json"), 10_000)
        gain = pydantic.TypeAdapter(Interval).validate_python(data.get("gain"))
        about = {"agent": stamp, "at": [plan.deals, plan.seed], "gain": gain}
        return gain if data.get("sha256") == checksum(about, {}) else None
    return None
