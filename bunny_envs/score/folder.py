"""A score's output folder: who is being scored, a file for each finished block, and the reports."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pydantic

from bunny_envs._support.files import FileFormat, write_atomically
from bunny_envs._support.folders import check_same
from bunny_envs._support.intervals import Interval
from bunny_envs._support.tensors import checksum
from bunny_envs.arena.matches.blocks import BlockStore
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.errors import InputError
from bunny_envs.score.entries import TaskEntry
from bunny_envs.score.protocol import PROTOCOL
from bunny_envs.score.report import to_latex, to_markdown, to_svg
from bunny_envs.score.scorecard import MAX_BYTES, SCORE_FILE, Scorecard

FORMAT = FileFormat("score-plan")
PLAN_FILE = "entries.json"


def record_entries(folder: Path, entries: Sequence[TaskEntry], seed: int) -> None:
    """A later run in a folder may add tasks, seeds or games, but not change an agent."""
    file = folder / PLAN_FILE
    terms: dict[str, object] = {"protocol": PROTOCOL, "seed": seed}
    terms |= {f"agent {one.number + 1} of {one.task.key}": one.identity for one in entries}
    before = FORMAT.read_json(file, MAX_BYTES) if file.exists() else {}
    check_same(folder, "a score", before, terms)
    FORMAT.write_json(file, before | terms)


@dataclass
class MatchStore(BlockStore):
    """The blocks of one match of an entry."""

    folder: Path
    entry: TaskEntry
    match: str
    plan: Plan

    def file(self, block: Block) -> Path:
        return self.folder / "blocks" / f"{self.entry.place}_{self.match}_{block.first}.npz"

    def about(self, block: Block) -> dict[str, object]:
        """The plan's seed stands for the task and the opponents."""
        return {"agent": self.entry.identity, "at": [self.plan.seed, *block]}


def stored_gain(folder: Path, entry: TaskEntry, plan: Plan) -> Interval | None:
    """Format 1 kept search's gain, and not its games."""
    with suppress(InputError, pydantic.ValidationError):
        file = folder / "blocks" / f"{entry.place}_gain.json"
        data = FileFormat("score-gain").read_json(file, 10_000)
        gain = pydantic.TypeAdapter(Interval).validate_python(data.get("gain"))
        about = {"agent": entry.identity, "at": [plan.deals, plan.seed], "gain": gain}
        return gain if data.get("sha256") == checksum(about, {}) else None
    return None


def write_reports(folder: Path, card: Scorecard) -> None:
    write_atomically(folder / SCORE_FILE, card.to_json() + "\n")
    for ending, report in {"md": to_markdown, "tex": to_latex, "svg": to_svg}.items():
        write_atomically(folder / f"score.{ending}", report(card))
