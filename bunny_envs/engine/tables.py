"""Card tables: a game's cards as validated rows, read from a spreadsheet's CSV export."""

import csv
import hashlib
import io
import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

import pydantic

from bunny_envs.engine.options import Settings, first_problem
from bunny_envs.engine.sheets import read_sheet, read_text
from bunny_envs.errors import InputError

MAX_NAME = 40


class CardRow(Settings):
    """Base of a game's row model: one field for each column. An empty cell takes the default."""

    name: Annotated[str, pydantic.Field(min_length=1, max_length=MAX_NAME)]
    count: Annotated[int, pydantic.Field(ge=1, le=100)]


R = TypeVar("R", bound=CardRow)


@dataclass(frozen=True)
class CardTable(Generic[R]):
    rows: tuple[R, ...]
    lines: tuple[int, ...]  # where each row stands in its file
    source: str

    def error(self, problem: str, column: str, row: int | None = None) -> InputError:
        """An error about `rows[row]`, or about a column as a whole."""
        line = "" if row is None else f", row {self.lines[row]}"
        return InputError(f"{self.source}{line}, column {column!r}: {problem}.")

    @cached_property
    def csv(self) -> str:
        """The table in one canonical spelling."""
        out = io.StringIO()
        writer = csv.writer(out, lineterminator="\n")
        writer.writerow(type(self.rows[0]).model_fields)
        writer.writerows(row.model_dump(mode="json").values() for row in self.rows)
        return out.getvalue()

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.csv.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class TableFormat(Generic[R]):
    """A game's row model and its packaged table."""

    row: type[R]
    default: Path

    def load(self, cards: Any) -> CardTable[R]:
        """The table that the `cards` option names: None for ours, a path, or a loaded table."""
        if isinstance(cards, CardTable):
            return cards
        if cards is not None and not isinstance(cards, str | os.PathLike):
            raise InputError(f"The option 'cards' must be the path of a CSV file; got {cards!r}.")
        path = self.default if cards is None else Path(cards)
        return self.parse(read_text(path), str(path))

    def parse(self, text: str, source: str) -> CardTable[R]:
        rows, lines = [], []
        for line, cells in read_sheet(text, list(self.row.model_fields), source):
            try:
                rows.append(self.row.model_validate({k: v for k, v in cells.items() if v}))
            except pydantic.ValidationError as error:
                column, problem = first_problem(error)
                raise InputError(f"{source}, row {line}, column {column!r}: {problem}.") from None
            lines.append(line)
        return CardTable(tuple(rows), tuple(lines), source)
