"""A sweep's file: every task with every algorithm and every seed."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field

from bunny_envs._support.settings import Settings, validate
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import NAMES, load_game, make_variant, shortest_name

from ..config import Seed
from ..job import Job
from ..runs.code import is_code
from ..runs.prepare import make_job, names_game, version_meant
from ..runs.resolve import anchored, merged, read_config, read_toml, table_in

# A sweep spends its cores on runs side by side, and its score draws curves from the milestones.
_DEFAULTS = {"threads": 1, "milestones": 9}
MAX_RUNS = 10_000
SUMMARY_FILE = "summary.json"
CURVES_FILE = "curves.png"
_NAME = re.compile(r"[^\W_](?:[\w.+-]{0,58}[\w+])?")  # it names a folder

Code = Mapping[str, Collection[Any]]  # what the caller has named, by config key
Entries = Annotated[list[Any], Field(min_length=1, max_length=100)]


class SweepFile(Settings):
    version: Literal[1] = Field(1, description="The format of this file")
    tasks: Entries = Field(
        description="Each a game's name, or a table of `game`, `players`, `name` and config keys"
    )
    algorithms: Entries = Field(
        ["ppo"],
        description="Each an algorithm's name, or a table of `algo`, `name` and config keys",
    )
    seeds: list[Seed] = Field(
        [0, 1, 2], min_length=1, description="Each task and algorithm is trained once with each"
    )
    settings: dict[str, Any] = Field({}, description="Config keys for all runs")


class Trial(NamedTuple):
    """One run of a sweep."""

    task: str
    algorithm: str
    job: Job

    @property
    def place(self) -> Path:
        """Its folder, inside the sweep's."""
        return run_place(self.task, self.algorithm, self.job.config.seed)


def run_place(task: str, algorithm: str, seed: int) -> Path:
    return Path(task, algorithm, f"seed-{seed}")


def read_sweep(
    path: Path, games: Iterable[str | Game] = (), code: Code | None = None, root: Path | None = None
) -> list[Trial]:
    """Every run, checked. The file may use the names of `games` and `code` beside our own.

    Where the sweep's folder `root` has a seed of a task and algorithm, the others go on from it.
    """
    outside = sorted(map(load_game, games), key=lambda game: game.version, reverse=True)
    values = read_toml(path)
    try:
        file = validate(SweepFile, values, "sweep key")
        trials = list(_trials(file, path, outside, code or {}, root))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    # Seed by seed, so that a sweep that is cut short has something for each algorithm.
    return sorted(trials, key=lambda trial: trial.job.config.seed)


def _trials(
    file: SweepFile, path: Path, outside: list[Game], code: Code, root: Path | None
) -> Iterator[Trial]:
    if (runs := len(file.tasks) * len(file.algorithms) * len(file.seeds)) > MAX_RUNS:
        raise InputError(f"{runs:,} runs are past the limit of {MAX_RUNS:,}.")
    if len(set(file.seeds)) < len(file.seeds):
        raise InputError("A seed is listed twice.")
    _check_keys(file.settings, "settings")
    tasks = [_task(_as_table(entry, "game", "tasks"), file, outside, root) for entry in file.tasks]
    tables = [_as_table(entry, "algo", "algorithms") for entry in file.algorithms]
    algorithms = [(table.pop("name", _short(table["algo"])), table) for table in tables]
    check_names([name for name, *_ in tasks], "task")
    check_names([name for name, _ in algorithms], "algorithm")

    listed = {_short(table["algo"]) for table in tables}
    for (task, game, task_layer), (algorithm, own_layer) in product(tasks, algorithms):
        others = listed - {_short(own_layer["algo"])}
        try:
            common = {key: value for key, value in task_layer.items() if key not in others}
            begun = _begun(root, f"{task}/{algorithm}", game)
            job = make_job(game, {}, anchored(merged(common, own_layer), path), code, begun)
        except InputError as error:
            raise InputError(f"{algorithm} on {task}: {error}") from None
        for seed in file.seeds:
            config = job.config.model_copy(update={"seed": seed})
            yield Trial(task, algorithm, replace(job, config=config))


def _begun(root: Path | None, cell: str, game: Game) -> dict[str, Any]:
    """The stored config of a run that has been started under `TASK/ALGORITHM`, if one has."""
    files = sorted(root.glob(f"{cell}/seed-*/config.toml")) if root else []
    return next((read_config(file, game) for file in files if file.is_file()), {})


def _short(algo: str) -> str:
    """`module:Class` as the class's name in lower case, which names its table and its folder."""
    return re.split("[:.]", algo)[-1].lower() if is_code(algo) else algo


def _as_table(entry: Any, key: str, where: str) -> dict[str, Any]:
    table = dict(entry) if isinstance(entry, Mapping) else {key: entry}
    if not isinstance(table.get(key), str):
        raise InputError(
            f"Each of `{where}` must be a name, or a table with `{key}`; got {entry!r:.80}."
        )
    _check_keys(table.keys() - {key}, where)
    return table


def _check_keys(keys: Iterable[str], where: str) -> None:
    for key, home in {"game": "tasks", "algo": "algorithms", "seed": "seeds"}.items():
        if key in keys:
            raise InputError(f"`{key}` cannot be set under `{where}`: it comes from `{home}`.")


def _task(
    table: dict[str, Any], file: SweepFile, outside: list[Game], root: Path | None
) -> tuple[Any, Game, dict[str, Any]]:
    """A task's name, its game, and its settings over those of all runs."""
    wanted, name, players = table.pop("game"), table.pop("name", None), table.pop("players", None)
    if ":" in wanted:
        raise InputError(
            f"A file cannot name code to import. Give --game {wanted} on the command line, and "
            "that game's own name in the file."
        )
    game = next((game for game in outside if names_game(wanted, game)), None) or load_game(wanted)
    layer = merged(_DEFAULTS, file.settings, table)
    options = table_in(layer, "options")
    if players is not None:
        options = layer["options"] = {**options, "num_players": players}
    seats = make_variant(game, num_players=options.get("num_players", game.players[0])).players
    plain = f"{game.name}-{seats}p" if name is None else name
    check_names([plain], "task")
    begun = _begun(root, f"{plain}/*", game)
    game = version_meant(wanted, begun) if wanted in NAMES else game
    # A folder has the game's plain name only while that cannot be mistaken for another version.
    is_only = game.version == 0 and shortest_name(game) == game.name
    is_plain = name or is_only or begun.get("game") == game.id
    return plain if is_plain else f"{game.id}-{seats}p", game, layer


def check_names(names: Iterable[Any], what: str) -> None:
    seen = set()
    for name in names:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"Bad {what} name {name!r:.80}: use up to 60 letters, digits and `_.+-`, "
                "starting with a letter or digit."
            )
        if name.casefold() in (SUMMARY_FILE, CURVES_FILE):
            raise InputError(f"Bad {what} name {name!r}: that is the sweep's own file.")
        if name.casefold() in seen:
            raise InputError(f"Two {what}s are called {name!r}. Give each a `name` of its own.")
        seen.add(name.casefold())
