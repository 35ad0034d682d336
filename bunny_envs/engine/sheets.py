"""Reading CSV exports as people really save them."""

import csv
import io
import re
from itertools import islice

from bunny_envs._support.text import escape
from bunny_envs.errors import InputError, unknown

SEPARATORS = ",;\t|"
HEADER_ROWS = 1000  # how far down the header is looked for

_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_PADDING = "\ufeff\u200b"  # invisible, but not white space to `str.strip`
_BLANKS = str.maketrans("\xa0", " ", _PADDING)


def keyword(text: str) -> str:
    """A header or a vocabulary word in its one spelling: `Miss turn` is `miss_turn`."""
    return re.sub(r"[\s_\-\u2010-\u2015]+", "_", text.casefold())


def place(source: str, row: int | None = None, column: str | int | None = None) -> str:
    """The start of an error about a sheet."""
    where = [source, f"row {row}" if row else "", f"column {column!r}" if column else ""]
    return ", ".join(part for part in where if part)


def read_sheet(text: str, columns: list[str], source: str) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, each with its row number and its cells by column.

    The header has each of `columns` once, in any order. Titles above it, blank rows, other
    columns and the padding of cells are dropped.
    """
    known = {keyword(column): column for column in columns}
    rows, start = _find_header(text, known, source)
    header = _read_header(rows[start], known, source, start + 1)
    for number, cells in enumerate(rows[:start], 1):
        # Sorting a sheet with its header leaves records above it, which must not pass for a title.
        filled = [cell for cell in cells if cell]
        if len(filled) >= min(3, len(columns)) and any(map(str.isdecimal, filled)):
            problem = f"only a title may stand above the header, which is row {start + 1}"
            raise InputError(f"{place(source, number)}: {problem}.")

    records = []
    for number, cells in enumerate(rows[start + 1 :], start + 2):
        if not any(cell for index, cell in enumerate(cells) if header.get(index) != ""):
            continue
        record = dict.fromkeys(columns, "")
        for index, cell in enumerate(cells):
            if header.get(index):
                record[header[index]] = cell[1:] if escape(cell[1:]) == cell else cell
            elif cell and index not in header:
                problem = f"{cell!r:.40} is under no header. Does a cell before it need quotes?"
                raise InputError(f"{place(source, number, index + 1)}: {problem}")
        records.append((number, record))
    return records


def _find_header(text: str, known: dict[str, str], source: str) -> tuple[list[list[str]], int]:
    """All rows, split by the separator that best reveals a header, and that header's index."""
    text = text.lstrip(_PADDING)
    declared = _SEPARATOR_LINE.match(text)
    most, best, start = 0, "", 0
    for separator in declared[1] if declared else SEPARATORS:
        for index, cells in enumerate(_split(text, separator, source, HEADER_ROWS)):
            matches = len(known.keys() & {keyword(cell) for cell in cells if cell})
            if matches > most:
                most, best, start = matches, separator, index
        if most == len(known):
            break
    if not most:
        names = ", ".join(known.values())
        raise InputError(f"{source} has no header row. It needs the columns: {names}.")
    return _split(text, best, source), start


def _split(text: str, separator: str, source: str, limit: int | None = None) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        lines = io.StringIO(text, newline=None)
        for cells in islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), limit):
            rows.append([cell.translate(_BLANKS).strip() for cell in cells])
    except (csv.Error, ValueError) as error:
        raise InputError(f"{place(source, len(rows) + 1)}: not CSV ({error}).") from None
    return rows


def _read_header(cells: list[str], known: dict[str, str], source: str, row: int) -> dict[int, str]:
    """The column at each index that has one; "" for a column of the user's own."""
    header: dict[int, str] = {}
    complete = known.keys() <= set(map(keyword, cells))
    for index, cell in enumerate(cells):
        if not cell:
            continue
        column = known.get(keyword(cell))
        if column is None and complete:  # so it cannot be a misspelling
            header[index] = ""
            continue
        if column is None:
            error = unknown("column", cell[:40], known.values())
            raise InputError(f"{place(source, row, index + 1)}: {error}")
        if column in header.values():
            raise InputError(f"{place(source, row, column)}: this column appears twice.")
        header[index] = column
    for column in known.values():
        if column not in header.values():
            raise InputError(f"{place(source, row, column)}: this column is missing.")
    return header
