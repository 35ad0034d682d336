"""A run's folder: what is in it, and how it is claimed."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import pydantic
import tomli_w

from bunny_envs._support.files import FileFormat, set_aside, write_atomically
from bunny_envs._support.folders import check_folder, claim_folder
from bunny_envs._support.intervals import in_order
from bunny_envs._support.settings import validate_stored
from bunny_envs._support.tensors import read_tensors
from bunny_envs._support.text import one_line
from bunny_envs.agents.policies.policy import POLICY_FILE
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.arena import Score
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError
from bunny_envs.games import shortest_name
from bunny_envs.runtime.state.stakes import MAX_PAYOFF

from ..job import Job
from ..networks import AnyPolicy
from .checkpoint import FORMAT, MAX_BYTES, Amount, Progress, Rate
from .data_files import changed_files
from .records import cannot_tell, check_record, check_settings, unknown_parts
from .resolve import read_config
from .upgrade import is_old, upgraded_record, upgraded_settings

RESULTS = FileFormat("run")
MAX_RESULTS_BYTES = 10_000_000

_Payoff = Annotated[float, pydantic.Field(ge=-MAX_PAYOFF, le=MAX_PAYOFF, strict=True)]


class _StoredScore(pydantic.BaseModel):
    games: int = pydantic.Field(ge=1, strict=True)
    win_rate: Annotated[tuple[Rate, Rate, Rate], pydantic.AfterValidator(in_order)]
    payoff: Annotated[tuple[_Payoff, _Payoff, _Payoff], pydantic.AfterValidator(in_order)]
    par: Rate
    stall_rate: Rate


class _StoredResults(Progress):
    """The parts of `results.json` that are read back."""

    settings: dict[str, Any]
    fingerprints: dict[str, str] = pydantic.Field(default_factory=dict)
    scores: dict[str, _StoredScore] = pydantic.Field(min_length=1)
    exploitability: Amount | None = None


class _StoredProcesses(pydantic.BaseModel):
    processes: int = pydantic.Field(ge=1, strict=True)


class _StoredFiles(pydantic.BaseModel):
    files: dict[str, str] = pydantic.Field(default_factory=dict)


def score_figures(score: Score) -> dict[str, Any]:
    return _StoredScore.model_validate(score, from_attributes=True).model_dump(mode="json")


class RunFolder:
    def __init__(self, path: Path, name: str = "") -> None:
        self.path, self.name = path, name or path.absolute().name
        self.config = path / "config.toml"
        self.cards = path / "cards.csv"
        self.policy = path / POLICY_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.results = path / "results.json"  # written last: it marks the run as finished

    def milestone(self, percent: int) -> Path:
        """The file of the policy that was kept after so much of the budget."""
        return self.path / f"milestone-{percent:02}.safetensors"

    def milestones(self) -> set[int]:
        """The percentages of those that it has."""
        files = self.path.glob("milestone-[0-9][0-9].safetensors")
        return {int(file.stem[-2:]) for file in files}

    @classmethod
    def fresh(cls, job: Job) -> "RunFolder":
        """A new folder under `runs/`."""
        stem = f"{shortest_name(job.variant.game)}-{job.variant.players}p-{job.algorithm.table()}"
        Path("runs").mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (path := Path("runs") / f"{stem}-{number}").mkdir()
                break
        return cls(path)

    def check(self, job: Job, resume: bool) -> None:
        """The folder must be new or empty, or with `resume` hold this very run."""
        for file in (self.config, self.cards, self.policy, self.checkpoint, self.results):
            if file.is_dir():
                raise InputError(f"{file} is a folder, where a run keeps a file.")
        if not check_folder(self.path, "a run", self.config.name, self._leftovers(job)):
            return
        if not resume:
            raise InputError(
                f"{self.path} is not empty. Go on with it by --resume, or choose another --out."
            )
        game, table = job.variant.game, job.variant.table
        check_settings(job, self.stored_config(game), self.path)
        if table and game.table and game.table.load(self.cards).fingerprint != table.fingerprint:
            raise InputError(f"The run in {self.path} used another card table: {self.cards}.")

    def check_known(self, job: Job) -> None:
        """Refuse code or agents that cannot be compared with those that its run was begun with.

        An earlier release stored too little to compare, so its runs go on with a warning.
        """
        stored = self.latest_record(job).get("fingerprints")
        unknown = unknown_parts(job, stored) if isinstance(stored, dict) else []
        if unknown and not is_old(self.stored_config(job.variant.game)):
            raise InputError(
                f"{cannot_tell(unknown, self.path)} Choose another --out or, if you know that "
                "they are, add --assume-same (assume_same=True)."
            )

    def check_files(self, job: Job) -> None:
        """Refuse to go on if a file that its algorithm has read now holds other data."""
        record = self.latest_record(job)
        source = self.results if self.results.is_file() else self.checkpoint
        stored = validate_stored(_StoredFiles, record.get("progress", record), source)
        if changed := changed_files(stored.files):
            raise InputError(
                f"The algorithm of the run in {self.path} read {one_line(changed[0])}, which has "
                "changed since. Restore it, or choose another --out. If it does not affect "
                "training, add --assume-same (assume_same=True)."
            )

    def _leftovers(self, job: Job) -> list[str]:
        """What a start of this job leaves if it is killed before it writes the config."""
        table = job.variant.table
        is_ours = table and self.cards.is_file() and self.cards.read_bytes() == table.csv.encode()
        return [self.cards.name] if is_ours else []

    @contextmanager
    def claim(self, job: Job, resume: bool, assume_same: bool = False) -> Iterator[None]:
        """Check the folder, start it if it is new, and keep other runs out of it."""
        self.check(job, resume)
        held = claim_folder(self.path, "a run", self.config.name, self._leftovers(job))
        with nullcontext(True) if self.results.exists() else held as begun:
            if begun:
                self.check(job, resume)  # another may have come and gone since the first look
                if not assume_same:
                    self.check_files(job)
                    if not self.results.exists():
                        self.check_known(job)
            else:
                self._start(job)
            yield

    def _start(self, job: Job) -> None:
        settings = job.settings()
        if table := job.variant.table:
            settings["options"]["cards"] = self.cards.name
            write_atomically(self.cards, table.csv)
        write_atomically(self.config, tomli_w.dumps(settings))

    def stored_config(self, game: Game) -> dict[str, Any]:
        """The settings that its run was begun with. Empty if it has no run."""
        return read_config(self.config, game) if self.config.is_file() else {}

    def processes(self) -> int | None:
        """How many processes wrote its checkpoint, if it has one."""
        if not self.checkpoint.is_file():
            return None
        about = read_tensors(self.checkpoint, FORMAT, MAX_BYTES)[0]
        return validate_stored(_StoredProcesses, about, self.checkpoint).processes

    def _read_policy(self, job: Job) -> AnyPolicy:
        return load_policy(self.policy, job.variant, job.factory)  # type: ignore[no-any-return]

    def check_policy(self, job: Job) -> None:
        """The weights repeat the settings, so they expose a config that was edited or cut."""
        try:
            policy = self._read_policy(job)
        except InputError:
            set_aside(self.policy)  # the checkpoint makes them again
        else:
            self._check_label(job, policy)

    def _check_label(self, job: Job, policy: AnyPolicy) -> None:
        settings = policy.training.get("settings")
        settings = upgraded_settings(
            settings if isinstance(settings, dict) else {}, job.variant.game
        )
        check_settings(job, settings | {"precision": "auto"}, self.policy)

    def latest_record(self, job: Job) -> dict[str, Any]:
        """What its results, or else its checkpoint, say about the run. Empty if it has neither."""
        if self.results.is_file():
            record = RESULTS.read_json(self.results, MAX_RESULTS_BYTES)
        elif self.checkpoint.is_file():
            record = read_tensors(self.checkpoint, FORMAT, MAX_BYTES)[0]
        else:
            return {}
        return upgraded_record(record, job)

    def stored_results(self) -> _StoredResults:
        """The results of a finished run, whatever job made them."""
        data = RESULTS.read_json(self.results, MAX_RESULTS_BYTES)
        return validate_stored(_StoredResults, data, self.results)

    def read_finished(self, job: Job) -> tuple[AnyPolicy, dict[str, Any]]:
        """The weights and results of a finished run, if they are sound and this job made them."""
        results = self.latest_record(job)
        scores = validate_stored(_StoredResults, results, self.results).scores.values()
        check_record(job, results, self.results)
        if not results["scores"].keys() & {"random", *job.fingerprints}:
            raise InputError(f"{self.results} is damaged (its scores are against unknown agents).")
        if any(abs(x) / job.variant.payoff_scale > 1 + 1e-6 for y in scores for x in y.payoff):
            raise InputError(f"{self.results} is damaged (a payoff is outside the game's range).")
        policy = self._read_policy(job)
        self._check_label(job, policy)
        return policy, results
