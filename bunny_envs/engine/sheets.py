"""Reading text files and CSV exports as people really save them."""

import csv
import io
from pathlib import Path

from bunny_envs.errors import InputError

MAX_BYTES = 1_000_000


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    """A file's text with plain newlines, from UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > limit:
        raise InputError(f"{path} is larger than the limit of {limit:,} bytes.")
    encodings = ["utf-16"] if data[:2] in (b"\xff\xfe", b"\xfe\xff") else ["utf-8-sig", "cp1252"]
    for encoding in encodings:
        try:
            return data.decode(encoding).replace("\r\n", "\n").replace("\r", "\n")
        except UnicodeDecodeError:
            continue
    raise InputError(f"{path} is not a text file.")


def read_sheet(text: str, columns: list[str], source: str) -> list[tuple[int, dict[str, str]]]:
    """The rows under the header, each with its row number and its cells by column."""
    reader = csv.DictReader(io.StringIO(text))
    return [(reader.line_num, row) for row in reader]
