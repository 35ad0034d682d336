"""A score's output folder: who is being scored, a file for each finished block, and the reports."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pydantic

from bunny_envs._support.files import FileFormat, write_atomically
from bunny_envs._support.folders import check_same
from bunny_envs._support.settings import validate_stored
from bunny_envs.arena.matches.blocks import BlockStore
from bunny_envs.arena.matches.plan import Block, Plan
from bunny_envs.arena.matches.resuming import AgentRecord
from bunny_envs.errors import InputError
from bunny_envs.score.entries import TaskEntry
from bunny_envs.score.protocol import PROTOCOL
from bunny_envs.score.report import to_latex, to_markdown, to_svg
from bunny_envs.score.scorecard import MAX_BYTES, SCORE_FILE, Scorecard, check_protocol
from bunny_envs.score.upgrade import upgraded_entries

FORMAT = FileFormat("score-plan", version=2)
PLAN_FILE = "entries.json"


class EntriesFile(pydantic.BaseModel):
    """What `entries.json` holds, by the ids of the tasks. A later run may add to it."""

    protocol: int
    seed: int
    pretrained: dict[str, str]  # the set of policies that this word stood for
    agents: dict[str, list[AgentRecord]]

    @classmethod
    def read(cls, folder: Path | None, seed: int, protocol: int | None) -> "EntriesFile":
        """The folder's file, which must be for this seed and any protocol, or else an empty one."""
        new = cls(protocol=protocol or PROTOCOL, seed=seed, pretrained={}, agents={})
        if not (folder and (file := folder / PLAN_FILE).exists()):
            return new
        old = validate_stored(cls, upgraded_entries(FORMAT.read_json(file, MAX_BYTES)), file)
        check_protocol(old.protocol, file)
        check_same(
            folder, "a score", vars(old), {"protocol": protocol or old.protocol, "seed": seed}
        )
        return old

    def record_of(self, entry: TaskEntry) -> AgentRecord | None:
        return next(iter(self.agents.get(entry.task.id, [])[entry.number :]), None)

    def enter(self, entry: TaskEntry, record: AgentRecord) -> None:
        self.pretrained[entry.task.id] = entry.pretrained
        self.agents.setdefault(entry.task.id, [])[entry.number : entry.number + 1] = [record]

    def write(self, folder: Path) -> None:
        FORMAT.write_json(folder / PLAN_FILE, self.model_dump())


class MatchStore(BlockStore):
    """The blocks of one match of an entry."""

    def __init__(self, folder: Path, entry: TaskEntry, stamp: str, match: str, plan: Plan) -> None:
        super().__init__(plan)
        self.start = folder / "blocks" / f"{entry.task.key}_{entry.number}_{match}"
        self.stamp = stamp

    def stem(self, block: Block) -> Path:
        return Path(f"{self.start}_{block.first}")

    def about(self, block: Block) -> dict[str, object]:
        """The plan's seed stands for the task and the opponents."""
        return {"agent": self.stamp, "at": [self.plan.seed, *block]}


def earlier_card(folder: Path, entries: Sequence[TaskEntry], fraction: float) -> Scorecard | None:
    """The folder's scorecard. A run is refused if its reports could not keep all that this has."""
    card = None
    with suppress(InputError):  # a damaged one is made again from the games
        card = Scorecard.load(folder)
    if card is None:
        return None
    seeds = Counter(entry.task.name for entry in entries)
    asked = max(seeds.values())
    left_out = [task.name for task in card.runs_by_task() if task.name not in seeds]
    held = f"{folder} holds a score with --fraction {card.fraction:g} and {card.seeds} seed(s)"
    if fraction < card.fraction or asked < card.seeds:
        raise InputError(f"{held}. Ask for at least as much, or name a new folder.")
    if left_out and (fraction, asked) != (card.fraction, card.seeds):
        raise InputError(f"{held}. To raise either, play {', '.join(left_out)} too.")
    return card


def write_reports(folder: Path, card: Scorecard) -> None:
    write_atomically(folder / SCORE_FILE, card.to_json() + "\n")
    for ending, report in {"md": to_markdown, "tex": to_latex, "svg": to_svg}.items():
        write_atomically(folder / f"score.{ending}", report(card))
