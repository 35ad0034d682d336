"""Several algorithms' scores side by side: a paper's table, in each of its forms."""

import os
from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bunny_envs._support.estimates import Improvement
from bunny_envs._support.files import FileFormat, set_aside, write_atomically
from bunny_envs._support.folders import check_folder, claim_folder
from bunny_envs._support.settings import Settings, choice
from bunny_envs._support.tables import Table
from bunny_envs._support.text import one_line
from bunny_envs.errors import InputError, import_extra
from bunny_envs.score.protocol import Task, choose_tasks
from bunny_envs.score.report import SCALE, exactly, signed
from bunny_envs.score.rows import AlgorithmScore, PairScore
from bunny_envs.score.scorecard import Scorecard
from bunny_envs.version import __version__

if TYPE_CHECKING:
    import pandas
    from matplotlib.figure import Figure

FORMAT = FileFormat("score-comparison")
MAX_ALGORITHMS = 100
CARDS = "cards"  # the folder, beside these files, that has the games of a sweep's algorithms
_MARKER = "comparison.json"
_FILES = (_MARKER, "comparison.md", "comparison.tex", "curves.pdf", "curves.svg")
_FOLDER = ("a comparison of scores", _MARKER, [CARDS, "*-earlier-*"])
_COLUMNS = 3  # of figures with intervals, that fit a page or a terminal
_PLAIN_COLUMNS = {"seed", "fraction", "forfeits", "sees_hidden_cards", "track", "searches"}

Card = Scorecard | str | os.PathLike[str]


class ScoreComparison(Settings):
    """What `compare_scores` or `score_sweep` found: the content of `comparison.json`.

    Attributes:
        protocol: The version of the protocol.
        bunny_envs: The version of the package.
        tasks: The names of the tasks.
        algorithms: A row for each algorithm.
        pairs: A row for each two algorithms, in the order in which they were given.
    """

    protocol: int
    bunny_envs: str
    tasks: tuple[str, ...]
    algorithms: tuple[AlgorithmScore, ...]
    pairs: tuple[PairScore, ...]

    @classmethod
    def of(cls, algorithms: Sequence[AlgorithmScore], protocol: int) -> "ScoreComparison":
        return cls(
            protocol=protocol,
            bunny_envs=__version__,
            tasks=tuple(algorithms[0].scores),
            algorithms=tuple(algorithms),
            pairs=tuple(PairScore.of(*pair) for pair in combinations(algorithms, 2)),
        )

    def improvement(self, algorithm: str, other: str) -> Improvement:
        """The probability that a run of an `algorithm` beats a run of an `other`, by name."""
        names = [row.name for row in self.algorithms]
        wanted = choice("algorithm", algorithm, names), choice("algorithm", other, names)
        for pair in self.pairs:
            if {pair.algorithm, pair.other} == {*wanted}:
                return pair.overall if pair.algorithm == algorithm else pair.overall.reversed()
        raise InputError(f"Name two different algorithms; got {algorithm!r} twice.")

    def table(self, wide: bool = False) -> Table:
        """The table that `bunny score` prints. Unless it is `wide`, its columns fit a page."""

        def cells(row: AlgorithmScore | PairScore, form: str) -> list[str]:
            figures: list[Any] = [*row.by_task.values(), *[row.overall] * len(overall)]
            return [format(figure, form) for figure in figures]

        overall = ["All tasks"] * (len(self.tasks) > 1)
        rows = [[row.name, *cells(row, ".1f")] for row in self.algorithms]
        rows += [[f"P({x.algorithm} > {x.other})", *cells(x, ".2f")] for x in self.pairs]
        sizes = list(filter(None, [len(self.algorithms), len(self.pairs)]))
        table = Table(["Algorithm", *self.tasks, *overall], rows, "Scores", sizes=sizes)
        return (table if wide else table.folded(_COLUMNS)).noted(*self._notes())

    def _notes(self) -> list[str]:
        """What the figures mean, and anything that they would hide."""
        rows = self.algorithms
        lines = [SCALE, f"Scores are {self._method()}."]
        if self.pairs:
            lines.append(
                "P(A > B) is the probability that a run of A scores above a run of B. Its interval "
                "is a stratified bootstrap, widened where so few seeds cannot justify it."
            )
        if any(abs(row.mean.mean - row.overall.iqm) > 1e-6 for row in rows):
            means = ", ".join(f"{row.name} {row.mean.mean:.1f}" for row in rows)
            lines.append(f"The plain means, as on a scorecard, are {means}.")
        lines += self._beside()
        lines.append(f"Track: {self._each([row.track for row in rows])}.")
        if any(row.budget for row in rows):
            budgets = self._each([str(row.budget or "not recorded") for row in rows])
            lines.append(f"Mean training of a run: {budgets}.")
        lines.append(self._protocol())
        return [*lines, *(line for row in rows for line in row.caveats)]

    def _beside(self) -> list[str]:
        """A sentence for each further figure, with the algorithms that have it."""
        figures: dict[str, list[str]] = {}
        for row in self.algorithms:
            own = {"Worst case": f"{row.worst:.1f}"}
            own |= {"Search's gain": signed(row.search_gain)} if row.search_gain else {}
            own |= {
                f"Exact exploitability in {x}": exactly(y) for x, y in row.exploitability.items()
            }
            for label, figure in own.items():
                figures.setdefault(label, []).append(f"{row.name} {figure}")
        return [f"{label}: {'; '.join(each)}." for label, each in figures.items()]

    def _method(self) -> str:
        seeds = [row.seeds for row in self.algorithms]
        if max(seeds) == 1:
            return "of one seed, so they have no intervals"
        counts = self._each([f"{count} seed{'s' * (count > 1)}" for count in seeds])
        return f"interquartile means over {counts}, with 95% intervals"

    def _protocol(self) -> str:
        def deals(row: AlgorithmScore) -> str:
            share = f" with {row.fraction:g} times the usual games" * (row.fraction != 1)
            return f"seed {row.seed}{share}"

        return f"Protocol {self.protocol}, {self._each([deals(row) for row in self.algorithms])}."

    def _each(self, facts: Sequence[str]) -> str:
        """A fact for each algorithm, or just one if they agree."""
        named = (f"{fact} for {row.name}" for fact, row in zip(facts, self.algorithms, strict=True))
        return facts[0] if len(set(facts)) == 1 else "; ".join(named)

    def to_markdown(self) -> str:
        """The table in Markdown, under its notes."""
        return self.table(wide=True).to_markdown()

    def to_latex(self) -> str:
        """The table as a `tabular` for booktabs, with its notes at the foot."""
        return self.table().to_latex()

    def to_json(self) -> str:
        """The text of `comparison.json`."""
        return FORMAT.dumps(self.model_dump(mode="json"))

    def to_frame(self) -> "pandas.DataFrame":
        """A row for each algorithm, indexed by its name. This needs the extra `pandas`.

        Each task, `overall`, and `beats_NAME` for each algorithm are three columns: the figure, and
        the ends of its interval, as in `overall_low` and `overall_high`.
        """
        records: dict[str, dict[str, Any]] = {}
        for row in self.algorithms:
            figures: dict[str, Any] = {**row.by_task, "overall": row.overall}
            records[row.name] = _columns(figures) | row.model_dump(include=_PLAIN_COLUMNS)
            records[row.name] |= {"seeds": row.seeds, **dict(row.budget or {})}
        for pair in self.pairs:
            records[pair.algorithm] |= _columns({f"beats_{pair.other}": pair.overall})
            records[pair.other] |= _columns({f"beats_{pair.algorithm}": pair.overall.reversed()})
        frame = import_extra("pandas", "pandas").DataFrame(records.values(), index=list(records))
        return frame.rename_axis("algorithm")

    def to_figure(self) -> "Figure":
        """A sweep's scores against its steps, as a Matplotlib figure for one column of a paper."""
        if not any(row.curve for row in self.algorithms):
            raise InputError("Only a sweep's scores have curves, since it keeps earlier policies.")
        scope = self.tasks[0] if len(self.tasks) == 1 else f"{len(self.tasks)} tasks"
        caption = f"Scores on {scope} are {self._method()}. {self._protocol()}"
        figure: Figure = _curves().draw(self.algorithms, caption)
        return figure

    def files_in(self, folder: Path) -> list[Path]:
        """The files that `save` writes in a `folder`."""
        names = _FILES if any(row.curve for row in self.algorithms) else _FILES[:3]
        return [folder / name for name in names]

    def save(self, out: str | os.PathLike[str]) -> list[Path]:
        """Write the table's files, and any figure's, in the folder `out`. Returns their paths.

        Those of a comparison with other figures are kept, as `comparison-earlier-1.json` and so on.
        """
        folder, text = Path(out), (self.to_json() + "\n").encode()
        contents: list[bytes | str] = [text, self.to_markdown(), self.to_latex()]
        if any(row.curve for row in self.algorithms):
            contents += [_curves().rendered(self.to_figure(), form) for form in ("pdf", "svg")]
        check_comparison_folder(folder)
        with claim_folder(folder, *_FOLDER) as is_used:
            if is_used and (folder / _MARKER).read_bytes() != text:
                set_aside(*(folder / name for name in reversed(_FILES)))
            for file, content in zip(files := self.files_in(folder), contents, strict=True):
                write_atomically(file, content)
        return files


def _curves() -> Any:
    return import_extra("bunny_envs.score.curves", "train")


def _columns(figures: Mapping[str, Any]) -> dict[str, float]:
    return {
        name + suffix: float("nan") if value is None else value
        for name, figure in figures.items()
        for suffix, (_, value) in zip(("", "_low", "_high"), figure, strict=True)
    }


def check_comparison_folder(folder: Path) -> None:
    """Refuse a folder that `save` would refuse."""
    check_folder(folder, *_FOLDER)
    for file in (folder / name for name in _FILES):
        if file.is_dir():
            raise InputError(f"{file} is a folder, where a comparison keeps a file.")


def compare_scores(
    cards: Sequence[Card] | Mapping[str, Card], *, tasks: str | Sequence[str] | None = None
) -> ScoreComparison:
    """Set scorecards side by side, as `bunny score` does if it is given some. No game is played.

    Args:
        cards: Up to 100, each a `Scorecard`, a `score.json` or the folder that holds one. To give
            them other names, pass a dict.
        tasks: The names of tasks, or of games for both their tasks. By default all of theirs,
            which must then be the same in each.
    """
    listed = list(cards.values()) if isinstance(cards, Mapping) else cards
    is_list = isinstance(listed, list | tuple) and 1 <= len(listed) <= MAX_ALGORITHMS
    if not (is_list and all(isinstance(x, Scorecard | str | os.PathLike) for x in listed)):
        raise InputError(f"Give a list of 1 to {MAX_ALGORITHMS} scorecards or their paths.")
    loaded = [card if isinstance(card, Scorecard) else Scorecard.load(card) for card in listed]
    given = cards if isinstance(cards, Mapping) else [card.name for card in loaded]
    named: dict[str, Scorecard] = {}
    for name, card in zip((one_line(str(name)) for name in given), loaded, strict=True):
        if name in named:
            raise InputError(f"Two scorecards are called {name!r}. Name them in a dict.")
        if card.seeds_in_doubt:
            raise InputError(f"{name} counts one agent as several seeds. Score it again.")
        named[name] = card
    (protocol, one), *others = {card.protocol: name for name, card in named.items()}.items()
    if others:
        version, other = others[0]
        raise InputError(
            f"{one} was scored under protocol {protocol}, and {other} under protocol {version}. "
            "Their opponents differ, so score one of them again."
        )
    chosen = _common_tasks(named, tasks, protocol)
    rows = [AlgorithmScore.of(card.on(chosen, name)) for name, card in named.items()]
    return ScoreComparison.of(rows, protocol)


def _common_tasks(
    cards: Mapping[str, Scorecard], asked: str | Sequence[str] | None, protocol: int
) -> list[Task]:
    held = {name: {task.task for task in card.tasks} for name, card in cards.items()}
    tasks = choose_tasks(sorted(set().union(*held.values())) if asked is None else asked, protocol)
    for name, own in held.items():
        if lacking := [task.name for task in tasks if task.name not in own]:
            shared = ", ".join(sorted(own.intersection(*held.values())))
            advice = f"With --task, choose from {shared}." if shared else "No task is in them all."
            raise InputError(f"The scorecard {name} lacks {', '.join(lacking)}. {advice}")
    return tasks
