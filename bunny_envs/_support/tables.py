"""A report's table, for the terminal, Markdown and LaTeX. Its cells are always plain text."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType

# A bracket starts no link unless another follows, and an underscore inside a word is no mark.
_MARKDOWN_MARKS = re.compile(r"[\\`*<>&~#$]|\](?=[(\[:])|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "{}$&#_%"}
    | {mark: f"{{{mark}}}" for mark in "[*"}  # the `\\` that ends a row would take these
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "`": r"\textasciigrave{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


class Table(NamedTuple):
    """Rows of text under a header. Give it to `console.print` to show it in a terminal."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    title: str = ""
    note: str = ""  # what the figures mean
    labels: int = 1  # how many of the first columns hold words, and so are set to the left
    sizes: Sequence[int] = ()  # of the runs of rows that belong together, if any do

    def groups(self) -> list[range]:
        """The numbers of the rows in each run."""
        ends = itertools.accumulate(self.sizes or [len(self.rows)], initial=0)
        return [range(start, end) for start, end in itertools.pairwise(ends)]

    def noted(self, *sentences: str) -> "Table":
        """The table with more in its note."""
        return self._replace(note=" ".join(filter(None, [self.note, *sentences])))

    def folded(self, most: int) -> "Table":
        """The table in bands, one under another, with at most so many columns of figures each."""
        figures = len(self.header) - self.labels
        width = math.ceil(figures / math.ceil(figures / most))
        starts = range(self.labels, len(self.header), width)
        header, *rows = (
            [*row[: self.labels], *[*row, *[""] * width][start : start + width]]
            for start in starts
            for row in (self.header, *self.rows)
        )
        sizes = [1, *map(len, self.groups())] * len(starts)
        return self._replace(header=header, rows=rows, sizes=sizes[1:])

    def _widths(self) -> list[int]:
        return [max(map(len, column)) for column in zip(self.header, *self.rows, strict=True)]

    def __rich_console__(
        self, console: "Console", options: "ConsoleOptions"
    ) -> Iterator["RenderableType"]:
        from rich import box, table
        from rich.text import Text

        widths = [width + 2 for width in self._widths()]
        gap = " [" if sum(widths) - 2 <= options.max_width else "\n["  # intervals go underneath
        shown = table.Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        shown.collapse_padding = True
        for place, heading in enumerate(self.header):
            side: Literal["left", "right"] = "left" if place < self.labels else "right"
            is_whole = place == 0 and widths[0] <= options.max_width // 3  # the row's own name
            shown.add_column(Text(heading), justify=side, overflow="fold", no_wrap=is_whole)
        for group in self.groups():
            for number in group:
                cells = (Text(cell.replace(" [", gap)) for cell in self.rows[number])
                shown.add_row(*cells, end_section=number == group[-1])
        if self.title or self.note:
            yield Text.assemble("\n", (self.title and f"{self.title}. ", "bold"), self.note)
        yield shown

    def to_markdown(self) -> str:
        """The table, under its title and its note."""
        header, *rows = ([*map(as_markdown, row)] for row in (self.header, *self.rows))
        above = self.title and f"## {as_markdown(self.title)}", as_markdown(self.note)
        return "\n\n".join([*filter(None, above), markdown_table(header, rows)])

    def to_latex(self) -> str:
        """A `tabular` for booktabs, with its note printed at its foot."""

        def line(cells: Sequence[str]) -> str:
            return " & ".join(cell.translate(_LATEX_ESCAPES) for cell in cells) + r" \\"

        columns = "l" * self.labels + "r" * (len(self.header) - self.labels)
        lines = [r"% Needs \usepackage{booktabs}. Brackets hold 95% confidence intervals."]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", line(self.header)]
        for group in self.groups():
            lines += [r"\midrule", *(line(self.rows[number]) for number in group)]
        lines.append(r"\bottomrule")
        if note := self.note.translate(_LATEX_ESCAPES):
            # No wider than the rows, or it would stretch the last column.
            ems = sum(0.43 * width + 1.2 for width in self._widths()) - 1.2
            foot = rf"\multicolumn{{{len(self.header)}}}{{p{{{max(ems, 18):.0f}em}}}}"
            lines.append(rf"{foot}{{\footnotesize {note}}} \\")
        return "\n".join([*lines, r"\end{tabular}", ""])


def as_markdown(text: str) -> str:
    """Text as one line, which Markdown will show as it is."""
    return _MARKDOWN_MARKS.sub(lambda mark: f"\\{mark[0]}", " ".join(text.split()))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The bare table, from cells that are Markdown already."""
    lines = [" | ".join(cell.replace("|", "\\|") for cell in row) for row in (header, *rows)]
    lines = [f"| {line} |" for line in lines]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]]) + "\n"
