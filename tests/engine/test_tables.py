"""Card tables as spreadsheets save them, for every game that has one."""

import csv
import io
import zipfile
from pathlib import Path

import pytest
from hypothesis import assume, example, given
from hypothesis import strategies as st

from bunny_envs._support.text import MAX_BYTES
from bunny_envs.engine.tables import CardRow, TableFormat
from bunny_envs.errors import InputError
from bunny_envs.games import VERSIONS, load_game, make_variant, variant_from_spec

TABLE_GAMES = [name for name in VERSIONS if load_game(name).table]
NAMES_ONLY = TableFormat(CardRow, Path())


def text(rows, separator=",", **format):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **{"lineterminator": "\n", **format}).writerows(rows)
    return out.getvalue()


def respelled(rows, change):
    """Change every cell but the cards' names."""
    header, *cards = rows
    return [[*map(change, header)], *([name, *map(change, rest)] for name, *rest in cards)]


def numbers(rows, pattern):
    return respelled(rows, lambda cell: pattern.format(int(cell)) if cell.isdigit() else cell)


def words(rows, joiner):
    return respelled(rows, lambda cell: cell.replace("_", joiner).title())


SAVED = {
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "sep line": lambda rows: "sep=:\r\n" + text(rows, ":"),
    "BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t", lineterminator="\r\n").encode("utf-16"),
    "UTF-16 with no BOM": lambda rows: text(rows).encode("utf-16-be"),
    "Windows-1252": lambda rows: text(rows).encode("cp1252"),
    "CRLF": lambda rows: text(rows, lineterminator="\r\n"),
    "CR": lambda rows: text(rows, lineterminator="\r"),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "titles": lambda rows: text([["Name, count; and more"], ["Version", "2"], [], *rows], ";"),
    "blank rows": lambda rows: text(line for row in rows for line in ([], row, [""] * len(row))),
    "empty columns": lambda rows: text(["", *row, "", ""] for row in rows),
    "a column of remarks": lambda rows: text([*row, "Remarks"] for row in rows),
    "short rows": lambda rows: "\n".join(line.rstrip(",") for line in text(rows).split("\n")),
    "padded cells": lambda rows: text([f" {cell}\xa0 " for cell in row] for row in rows),
    "decimal points": lambda rows: text(numbers(rows, "{}.0")),
    "decimal commas": lambda rows: text(numbers(rows, "{},00"), ";"),
    "exponents": lambda rows: text(numbers(rows, "{:.2E}")),
    "capitals": lambda rows: text(respelled(rows, str.upper)),
    "spaces in words": lambda rows: text(words(rows, " ")),
    "hyphens in words": lambda rows: text(words(rows, "-")),
    "column order": lambda rows: text(row[::-1] for row in rows),
    "combining accents": lambda rows: text(rows).replace("è", "e\u0300"),
}


@pytest.fixture(params=TABLE_GAMES)
def game(request):
    return request.param


@pytest.fixture
def rows(game):
    """The game's own table as cells, with one name that needs quotes and is not ASCII."""
    cells = list(csv.reader(io.StringIO(make_variant(game).table.csv)))
    cells[1][0] = 'Crème, "Brûlée" €'
    return cells


@pytest.fixture
def load(game, tmp_path):
    def load(content):
        path = tmp_path / "mine.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return make_variant(game, cards=path).table

    return load


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(rows, load, way):
    clean, saved = load(text(rows)), load(SAVED[way](rows))
    assert (saved.rows, saved.fingerprint) == (clean.rows, clean.fingerprint)
    assert saved.rows[0].name == rows[1][0]


def test_another_number_gives_another_fingerprint(rows, load):
    before = load(text(rows)).fingerprint
    rows[-1][1] = str(int(rows[-1][1]) + 1)
    assert load(text(rows)).fingerprint != before


@pytest.mark.parametrize(
    ("column", "cell", "problem"),
    [
        ("count", "2.5", "whole number"),
        ("count", "1,000", "whole number"),
        ("count", "1_0", "whole number"),
        ("count", "TRUE", "whole number"),
        ("count", "9" * 5000, "whole number"),
        ("count", "0", "greater than or equal to 1"),
        ("count", "101", "less than or equal to 100"),
        ("count", "", "may not be empty"),
        ("name", "", "may not be empty"),
        ("name", "x" * 41, "at most 40"),
        ("name", "Two\nlines", "control character"),
        ("name", "\x1b[31mRed", "control character"),
        ("name", "Back\u202eto front", "control character"),
        ("name", 'CRÈME,  "brûlée" €', "already the name in row 4"),
        ("effect", "explode", "Unknown effect 'explode'"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_cell_is_refused_by_its_row_and_column(rows, load, column, cell, problem):
    rows[3][rows[0].index(column)] = cell
    with pytest.raises(
        InputError, match=f"mine.csv, row 6, column '{column}': .*{problem}"
    ) as error:
        load(text([["My deck"], [], *rows]))
    assert "\n" not in str(error.value)


def test_the_nearest_effect_is_suggested(rows, load):
    column = rows[0].index("effect")
    row = max(rows[1:], key=lambda row: len(row[column]))
    effect, row[column] = row[column], row[column][:-1]
    with pytest.raises(InputError, match=f"Did you mean '{effect}'"):
        load(text(rows))


def workbook():
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    return data.getvalue()


FAULTY = {
    "row 1, column 'count': this column is missing": lambda rows: text(r[:1] + r[2:] for r in rows),
    "row 1, column 'name': this column appears twice": lambda rows: text([r[0], *r] for r in rows),
    "row 1, column 2: Unknown column 'cuont'. Did you mean 'count'": lambda rows: text(
        rows
    ).replace("count", "cuont", 1),
    r"row 3, column \d+: 'stray' is under no header": lambda rows: text(
        [*rows[:2], [*rows[2], "stray"]]
    ),
    "row 1: only a title may stand above the header": lambda rows: text(
        [rows[1], rows[0], *rows[2:]]
    ),
    "row 3, column 'name': .* line break": lambda rows: text(rows[:2]) + '"' + text(rows[2:]),
    "row 2: not CSV": lambda rows: text([rows[0], ["x" * 200_000]]),
    "row 129: the limit is 127 kinds": lambda rows: text(
        [rows[0], *([f"Card {n}", *rows[1][1:]] for n in range(200))]
    ),
    "has no header row": lambda rows: "",
    "has no cards": lambda rows: text(rows[:1]),
    "is a workbook": lambda rows: workbook(),
    "is not a text file": lambda rows: b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "larger than the limit": lambda rows: text(rows) + "\n" * MAX_BYTES,
}


@pytest.mark.parametrize("problem", FAULTY)
def test_a_bad_file_is_refused(rows, load, problem):
    with pytest.raises(InputError, match=f"mine.csv.*{problem}"):
        load(FAULTY[problem](rows))


def test_the_option_must_name_a_file_of_this_game(game, tmp_path):
    other = make_variant(next(name for name in TABLE_GAMES if name != game)).table
    for cards, problem in [
        (tmp_path / "absent.csv", "Cannot read"),
        (tmp_path, "Cannot read"),
        ("", "must be the path"),
        (3, "must be the path"),
        (other, "another game"),
    ]:
        with pytest.raises(InputError, match=problem):
            make_variant(game, cards=cards)


def test_printed_names_are_not_formulas_and_read_back_the_same(game, rows, load, bunny, tmp_path):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "a;=1+1", "'Tis", "3.0"]
    for row, name in zip(rows[1:], names, strict=False):
        row[0] = name
    table = load(text(rows))
    printed = bunny("games", game, "--cards", "--set", f"cards={tmp_path / 'mine.csv'}").out
    for separator in ",;":
        cells = [c for row in csv.reader(io.StringIO(printed), delimiter=separator) for c in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]
    assert load(printed).rows == table.rows
    assert [row.name for row in table.rows[: len(names)]] == names


def test_a_saved_spec_carries_its_table(game, rows, load):
    variant = make_variant(game, cards=load(text(rows, ";")))
    assert variant_from_spec(variant.spec(), "a file").table.rows == variant.table.rows


@given(st.text(st.sampled_from("'\"=+-@,; a3") | st.characters(), max_size=8))
@example("''=1")
@example("' =1")
@example("name")
def test_any_accepted_name_survives_printing(name):
    try:
        table = NAMES_ONLY.parse(text([["name", "count"], [name, 1]]), "first")
    except InputError:
        assume(False)
    assert NAMES_ONLY.parse(table.csv, "second").rows == table.rows


@given(st.sampled_from(TABLE_GAMES), st.integers(0, 1500), st.integers(0, 40), st.text(max_size=6))
def test_a_damaged_table_is_read_or_refused_in_one_line(game, start, cut, insert):
    table = load_game(game).table
    whole = table.load(None).csv
    try:
        damaged = table.parse(whole[:start] + insert + whole[start + cut :], "mine.csv")
        make_variant(game, cards=damaged)
    except InputError as error:
        message = str(error)
    else:
        message = table.parse(damaged.csv, "mine.csv").source
    assert message.startswith("mine.csv")
    assert "\n" not in message


def test_the_sample_table_still_opens():
    sample = Path(__file__).parents[1] / "samples" / "cards.csv"
    table = make_variant("kill_the_hippies", cards=sample).table
    assert (table.rows[1].name, table.fingerprint) == ("Bell, Book and Candle", "0db75b0fe3b69c96")
