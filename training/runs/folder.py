"""A run's folder: what is in it, and how it is claimed."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from itertools import count
from pathlib import Path
from typing import Annotated, Any

import pydantic
import tomli_w

from bunny_envs._support.files import FileFormat, write_atomically
from bunny_envs._support.folders import lock_folder
from bunny_envs._support.settings import first_problem
from bunny_envs.agents.policies.policy import POLICY_FILE
from bunny_envs.agents.policies.saved import load_policy
from bunny_envs.arena import Score
from bunny_envs.errors import InputError
from bunny_envs.games import stored_id

from ..job import Job
from ..networks import AnyPolicy
from .checkpoint import Rate, StoredProgress, read_header
from .layers import read_toml
from .settings import names_game

RESULTS = FileFormat("run")
MAX_RESULTS_BYTES = 10_000_000


def _in_order(interval: tuple[float, float, float]) -> tuple[float, float, float]:
    mean, low, high = interval
    if not low - 1e-9 <= mean <= high + 1e-9:
        raise ValueError("should lie within its interval")
    return interval


_Payoff = Annotated[float, pydantic.Field(ge=-1 - 1e-6, le=1 + 1e-6, strict=True)]


class _StoredScore(pydantic.BaseModel):
    games: int = pydantic.Field(ge=1, strict=True)
    win_rate: Annotated[tuple[Rate, Rate, Rate], pydantic.AfterValidator(_in_order)]
    payoff: Annotated[tuple[_Payoff, _Payoff, _Payoff], pydantic.AfterValidator(_in_order)]
    par: Rate
    stall_rate: Rate


class _StoredSettings(pydantic.BaseModel):
    seed: int


class _StoredResults(StoredProgress):
    """The parts of `results.json` that are read back."""

    settings: _StoredSettings
    scores: dict[str, _StoredScore] = pydantic.Field(min_length=1)


def score_figures(score: Score) -> dict[str, Any]:
    return _StoredScore.model_validate(score, from_attributes=True).model_dump(mode="json")


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.config = path / "config.toml"
        self.cards = path / "cards.csv"
        self.policy = path / POLICY_FILE
        self.checkpoint = path / "checkpoint.safetensors"
        self.results = path / "results.json"  # written last: it marks the run as finished

    @classmethod
    def fresh(cls, job: Job) -> "RunFolder":
        """A new folder under `runs/`."""
        stem = f"{job.variant.game.id}-{job.variant.players}p-{job.algorithm.table()}"
        Path("runs").mkdir(exist_ok=True)
        for number in count(1):
            with suppress(FileExistsError):
                (path := Path("runs") / f"{stem}-{number}").mkdir()
                break
        return cls(path)

    def files(self) -> set[Path]:
        return set(self.path.glob("[!.]*"))

    def check(self, job: Job, resume: bool) -> None:
        """The folder must be new or empty, or with `resume` hold this very run."""
        for file in (self.config, self.cards, self.policy, self.checkpoint, self.results):
            if file.is_dir():
                raise InputError(f"{file} is a folder, where a run keeps a file.")
        if resume and self.config.exists():
            self._check_holds(job)
            return
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file; a run needs a folder.")
        found, table = self.files(), job.variant.table
        if table and found == {self.cards} and self.cards.read_bytes() == table.csv.encode():
            found.clear()  # left by a start that was killed
        if found:
            hint = "Go on with it by --resume, or choose" if self.config.exists() else "Choose"
            raise InputError(f"{self.path} is not empty. {hint} another --out.")

    @contextmanager
    def claim(self, job: Job, resume: bool) -> Iterator[None]:
        """Check the folder, start it if it is new, and keep other runs out of it."""
        self.check(job, resume)
        with nullcontext() if self.results.exists() else lock_folder(self.path):
            self.check(job, resume)  # another may have come and gone since the first look
            if not self.config.exists():
                self._start(job)
            yield

    def set_policy_aside(self) -> None:
        """Keep weights that have no checkpoint, since training starts again without one."""
        if self.policy.exists():
            names = (self.policy.with_stem(f"policy-earlier-{number}") for number in count(1))
            self.policy.rename(next(name for name in names if not name.exists()))

    def _start(self, job: Job) -> None:
        settings = job.settings()
        if table := job.variant.table:
            settings["options"]["cards"] = self.cards.name
            write_atomically(self.cards, table.csv)
        write_atomically(self.config, tomli_w.dumps(settings))

    def _check_holds(self, job: Job) -> None:
        stored, game = read_toml(self.config), job.variant.game
        name = stored["game"] = stored_id(str(stored.get("game")))
        if name != game.id and names_game(name, game) and self.policy.exists():
            self._read_policy(job)  # the name leaves the version open; this has it
            del stored["game"]
        if "auto" in (stored.get("precision"), job.config.precision):
            stored.pop("precision", None)
        job.check_settings(stored, self.path)
        table, form = job.variant.table, game.table
        if table and form and form.load(self.cards).fingerprint != table.fingerprint:
            raise InputError(f"The run in {self.path} used another card table: {self.cards}.")

    def _read_policy(self, job: Job) -> AnyPolicy:
        return load_policy(self.policy, job.variant, job.factory)  # type: ignore[no-any-return]

    def check_policy(self, job: Job) -> None:
        """The weights repeat the settings, so they expose a config that was edited or cut."""
        try:
            policy = self._read_policy(job)
        except InputError:
            return  # the checkpoint makes them again
        job.check_made(policy.training, self.policy)

    def latest_record(self) -> dict[str, Any]:
        """What its results, or else its checkpoint, say about the run. Empty if it has neither."""
        if self.results.is_file():
            return RESULTS.read_json(self.results, MAX_RESULTS_BYTES)
        return read_header(self.checkpoint) if self.checkpoint.is_file() else {}

    def read_finished(self, job: Job) -> tuple[AnyPolicy, dict[str, Any]]:
        """The weights and results of a finished run, if they are sound and this job made them."""
        results = RESULTS.read_json(self.results, MAX_RESULTS_BYTES)
        try:
            _StoredResults.model_validate(results)
        except pydantic.ValidationError as error:
            reason = ": ".join(first_problem(error))
            raise InputError(f"{self.results} is damaged ({reason}).") from None
        job.check_made(results, self.results)
        if not results["scores"].keys() & {"random", *job.fingerprints}:
            raise InputError(f"{self.results} is damaged (its scores are against unknown agents).")
        policy = self._read_policy(job)
        job.check_made(policy.training, self.policy)
        return policy, results
