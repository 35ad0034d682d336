"""Card tables: a game's cards as validated rows, read from a spreadsheet's CSV export."""

import csv
import hashlib
import io
import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Generic, Literal, TypeVar, Union, get_args, get_origin

import pydantic

from bunny_envs._support.settings import Settings, first_problem
from bunny_envs._support.text import MAX_BYTES, escape, read_text
from bunny_envs.engine.piles import MAX_KINDS
from bunny_envs.engine.sheets import keyword, place, read_sheet
from bunny_envs.errors import InputError, unknown

MAX_NAME = 40

# `1.000` and `1,000` may mean a thousand, so three zeros are not taken for a fraction.
_NUMBER = re.compile(r"[+-]?\d{1,18}([.,](?!000$)\d{0,18})?([eE][+-]?\d{1,2})?")
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Zl", "Zp")  # Unicode categories
_JOINERS = "\u200c\u200d"  # needed to spell some languages, and emoji


class CardRow(Settings):
    """Base of a game's row model: one field for each column. An empty cell takes the default.

    An enum field is a vocabulary: of its values if they are text, else of its members' names.
    """

    name: Annotated[str, pydantic.Field(min_length=1, max_length=MAX_NAME)]
    count: Annotated[int, pydantic.Field(ge=1, le=100)]


R = TypeVar("R", bound=CardRow)


@dataclass(frozen=True)
class CardTable(Generic[R]):
    """A game's cards, read from a CSV file and validated. `make_spec` receives one.

    Attributes:
        rows: One row for each kind of card, in the file's order.
        lines: The number of each row in the file, for error messages.
        source: The file's path, or a description of where the text came from.
    """

    rows: tuple[R, ...]
    lines: tuple[int, ...]
    source: str

    def error(self, problem: str, column: str, row: int | None = None) -> InputError:
        """An error that states a `problem` in `column`: at the index `row`, or as a whole."""
        line = None if row is None else self.lines[row]
        return InputError(f"{place(self.source, line, column)}: {problem}.")

    def limit(self, what: str, picks: Callable[[R], bool], cards: int, kinds: int = 0) -> int:
        """Count the cards in the rows that `picks` accepts, which an error calls `what`.

        More than `cards` of them are refused, and so are more than `kinds` rows, unless it is 0.
        """
        total, places = 0, [index for index, row in enumerate(self.rows) if picks(row)]
        if 0 < kinds < len(places):
            raise self.error(f"the limit is {kinds} kinds of {what}", "name", places[kinds])
        for index in places:
            total += self.rows[index].count
            if total > cards:
                raise self.error(f"the limit is {cards} {what} in all", "count", index)
        return total

    @cached_property
    def csv(self) -> str:
        """The table in one canonical spelling, which reads back as the same table."""
        out = io.StringIO()
        plain = csv.writer(out, lineterminator="\n")
        quoted = csv.writer(out, lineterminator="\n", quoting=csv.QUOTE_ALL)
        plain.writerow(type(self.rows[0]).model_fields)
        for row in self.rows:
            cells = [
                _write_cell(getattr(row, k), v) for k, v in row.model_dump(mode="json").items()
            ]
            # Where spreadsheets split at semicolons, one outside quotes could start a formula.
            (quoted if ";" in str(cells) else plain).writerow(cells)
        return out.getvalue()

    @property
    def fingerprint(self) -> str:
        """A short hash of the cards, which is the same however their file was saved."""
        return hashlib.sha256(self.csv.encode()).hexdigest()[:16]


@dataclass(frozen=True)
class TableFormat(Generic[R]):
    """The format of a game's card table: its `row` model, and the `default` table's file."""

    row: type[R]
    default: Path

    def load(self, cards: Any) -> CardTable[R]:
        """The table that the `cards` option names: None for ours, a path, or a loaded table."""
        if isinstance(cards, CardTable):
            if not isinstance(cards.rows[0], self.row):
                raise InputError(f"{cards.source} is the card table of another game.")
            return cards
        if cards == "" or not isinstance(cards, str | os.PathLike | None):
            raise InputError(f"The option 'cards' must be the path of a CSV file; got {cards!r}.")
        path = self.default if cards is None else Path(os.path.expanduser(cards))
        return self.parse(read_text(path), str(path))

    def parse(self, text: str, source: str) -> CardTable[R]:
        """The table in this CSV `text`. An `InputError` names `source`, the row and the column."""
        if len(text) > MAX_BYTES:
            raise InputError(f"{source} is longer than the limit of {MAX_BYTES:,} characters.")
        rows: dict[int, R] = {}
        line_of_name: dict[str, int] = {}
        for line, cells in read_sheet(text, list(self.row.model_fields), source):
            if len(rows) == MAX_KINDS:
                raise InputError(f"{place(source, line)}: the limit is {MAX_KINDS} kinds of card.")
            row = rows[line] = self._read_row(cells, source, line)
            first = line_of_name.setdefault(" ".join(row.name.casefold().split()), line)
            if first != line:
                problem = f"{row.name!r} is already the name in row {first}"
                raise InputError(f"{place(source, line, 'name')}: {problem}.")
        if not rows:
            raise InputError(f"{source} has no cards under its header.")
        return CardTable(tuple(rows.values()), tuple(rows), source)

    def _read_row(self, cells: dict[str, str], source: str, line: int) -> R:
        values = {}
        for column, field in self.row.model_fields.items():
            try:
                if cells[column]:
                    values[column] = _read_cell(cells[column], column, field.annotation)
                elif field.is_required():
                    raise InputError("this cell may not be empty.")
            except InputError as error:
                raise InputError(f"{place(source, line, column)}: {error}") from None
        try:
            return self.row.model_validate(values)
        except pydantic.ValidationError as error:
            column, problem = first_problem(error)
            raise InputError(f"{place(source, line, column)}: {problem}.") from None


def _read_cell(text: str, column: str, hint: Any) -> object:
    """A cell's value, ready for the row model to validate."""
    if any(unicodedata.category(c) in _UNPRINTABLE and c not in _JOINERS for c in text):
        raise InputError(f"{text[:MAX_NAME]!r} holds a line break or another control character.")
    kinds = list(_alternatives(hint))
    words = {_word(member): member for kind in kinds for member in _members(kind)}
    for word, member in words.items():
        if keyword(word) == keyword(text):
            return member
    if int in kinds and (whole := _whole_number(text)) is not None:
        return whole
    if words and str not in kinds:
        raise unknown(column, text[:MAX_NAME], words)
    if kinds == [int]:
        raise InputError(f"should be a whole number; got {text[:MAX_NAME]!r}.")
    return unicodedata.normalize("NFC", text)


def _whole_number(text: str) -> int | None:
    """A number however a spreadsheet formats it: `3`, `3.0`, `3,00`, `3.0E+00`, or `'3` as text."""
    plain = text.removeprefix("'").replace("\u2212", "-")
    if not _NUMBER.fullmatch(plain):
        return None
    number = Decimal(plain.replace(",", "."))
    return int(number) if number == int(number) else None


def _alternatives(hint: Any) -> Iterator[Any]:
    """The types that a field accepts, apart from None."""
    if get_origin(hint) is Annotated:
        yield from _alternatives(get_args(hint)[0])
    elif get_origin(hint) in (Union, UnionType):
        for part in get_args(hint):
            yield from _alternatives(part)
    elif hint is not NoneType:
        yield hint


def _members(kind: Any) -> list[Any]:
    if get_origin(kind) is Literal:
        return list(get_args(kind))
    return list(kind) if isinstance(kind, type) and issubclass(kind, Enum) else []


def _word(member: object) -> str:
    if not isinstance(member, Enum):
        return str(member)
    return member.value if isinstance(member.value, str) else member.name.lower()


def _write_cell(value: object, dumped: object) -> object:
    cell = _word(value) if isinstance(value, Enum) else dumped
    return escape(cell) if isinstance(cell, str) else cell
