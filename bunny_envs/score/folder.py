"""A score's output folder: who is being scored, a file for each finished block, and the reports."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bunny_envs._support.files import FileFormat, write_atomically
from bunny_envs._support.folders import lock_folder
from bunny_envs._support.text import one_line
from bunny_envs.arena.folder import holds_other_files
from bunny_envs.errors import InputError
from bunny_envs.score.entries import TaskEntry
from bunny_envs.score.protocol import PROTOCOL
from bunny_envs.score.report import to_latex, to_markdown, to_svg
from bunny_envs.score.scorecard import MAX_BYTES, SCORE_FILE, Scorecard

FORMAT = FileFormat("score-plan")
_PLAN_FILE = "entries.json"


class ScoreFolder:
    """A later run in it may add tasks, seeds or games, but not change an agent."""

    def __init__(self, path: Path) -> None:
        self.path, self.blocks = path, path / "blocks"

    @contextmanager
    def running(self, entries: Sequence[TaskEntry], seed: int) -> Iterator[None]:
        file = self.path / _PLAN_FILE
        if holds_other_files(self.path, file):
            raise InputError(f"{self.path} is in use, and not by a score. Name a new folder.")
        terms: dict[str, object] = {"protocol": PROTOCOL, "seed": seed}
        for entry in entries:
            terms[f"agent {entry.number + 1} of {entry.task.name}"] = entry.identity
        with lock_folder(self.path):
            before = FORMAT.read_json(file, MAX_BYTES) if file.exists() else {}
            for term, value in terms.items():
                if before.get(term, value) != value:
                    raise InputError(
                        f"{self.path} holds a score that differs in its {term} (it has "
                        f"{one_line(str(before[term]))}, not {value}). Name a new folder."
                    )
            FORMAT.write_json(file, before | terms)
            self.blocks.mkdir(exist_ok=True)
            yield

    def write_reports(self, card: Scorecard) -> None:
        write_atomically(self.path / SCORE_FILE, card.to_json() + "\n")
        for ending, report in {"md": to_markdown, "tex": to_latex, "svg": to_svg}.items():
            write_atomically(self.path / f"score.{ending}", report(card))
