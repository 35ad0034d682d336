"""`train`: claim a folder, train in it, and write the results."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from bunny_envs.agents.policies.module import torch_defaults
from bunny_envs.engine.game import Game
from bunny_envs.errors import InputError, shell_command
from bunny_envs.games import load_game
from bunny_envs.version import __version__

from ..job import Job
from ..networks import AnyPolicy
from .callbacks import Callback, checked_callbacks
from .folder import RESULTS, RunFolder, score_figures
from .loop import evaluate, exact_figures, run_updates
from .prepare import make_job, version_meant
from .records import record_of
from .resolve import read_config
from .workers import with_workers

CLOSING_DEALS = 10  # times `evaluation_deals`


class TrainingRun(NamedTuple):
    """A run's outcome. `results` is the content of its `results.json`; None if interrupted."""

    folder: Path
    policy: AnyPolicy
    results: dict[str, Any] | None


def finished_results(run: TrainingRun) -> dict[str, Any]:
    """For work that cannot go on from a stopped run, which passes Ctrl-C on."""
    if run.results is None:
        flags = shell_command("--out", run.folder, "--resume")
        raise KeyboardInterrupt(f"To go on, run it again with: {flags}")
    return run.results


def train(
    game: str | Game,
    *,
    out: str | Path | None = None,
    config: str | Path | None = None,
    resume: bool = False,
    assume_same: bool = False,
    quiet: bool = False,
    callbacks: Iterable[Callback] = (),
    **settings: Any,
) -> TrainingRun:
    """Train a policy by self-play, as `bunny train` does.

    Args:
        game: A game, or its name. A plain name takes its version from a config that has one.
        out: The run's folder, which must be new or empty. By default, a new one in `runs/`.
        config: A TOML file of settings.
        resume: Whether to go on with the run in `out`, if there is one.
        assume_same: Whether to go on with code or agents that cannot be compared with those that
            began the run. Its results then name them.
        quiet: Whether to print nothing.
        callbacks: Functions that get an `Update` after every update. One that returns True ends
            the run there.
        **settings: Keys of a config file, which win over the file's. `algo`, `network` and
            `reward` may each be `module:attribute`, or that class or function itself.
    """
    checked = checked_callbacks(callbacks)
    job, folder = job_and_folder(game, settings, out, config, resume)
    return run_job(
        job, folder, resume=resume, assume_same=assume_same, quiet=quiet, callbacks=checked
    )


def job_and_folder(
    game: str | Game,
    settings: Mapping[str, Any],
    out: str | Path | None,
    config: str | Path | None,
    resume: bool,
    responding: bool = False,
) -> tuple[Job, RunFolder | None]:
    """A resumed run takes its settings from its folder, unless a config is named."""
    if resume and out is None:
        raise InputError("To resume a run, name its folder with --out.")
    folder = None if out is None else RunFolder(Path(out))
    found = load_game(game)
    begun = folder.stored_config(found) if resume and folder else {}
    # With settings and no run, it is a job script's first start.
    if resume and folder and not (begun or config or settings or any(folder.path.glob("[!.]*"))):
        raise InputError(f"There is no run in {folder.path} to go on with.")
    filed = begun if config is None else read_config(Path(config), found)
    found = version_meant(game, begun or filed)
    return make_job(found, settings, filed, begun=begun, responding=responding), folder


@torch_defaults()
def run_job(
    job: Job,
    folder: RunFolder | None,
    *,
    resume: bool = False,
    assume_same: bool = False,
    quiet: bool = False,
    opponents: Mapping[str, Any] | None = None,
    callbacks: Sequence[Callback] = (),
) -> TrainingRun:
    """`opponents` are the closing table's, by name. The last is the learning curve's too."""
    if max(job.group.size, job.config.processes or 1) > 1 and not job.algorithm.data_parallel:
        raise InputError(
            f"Only ppo and mmd train in several processes, not {job.config.algo}. "
            "An algorithm of your own can declare `data_parallel = True`."
        )
    opponents = opponents or {name: name for name in job.baselines}
    if not (folder and folder.results.exists()):
        job.on_this_machine()  # a bad device is refused before anything is written

    with ExitStack() as held:
        wanted = folder or job.group.on_main(lambda: RunFolder.fresh(job))
        job.group.on_main(lambda: held.enter_context(wanted.claim(job, resume, assume_same)))
        folder = wanted
        if folder.results.exists():
            return TrainingRun(folder.path, *folder.read_finished(job))
        work, curve = partial(_assist, folder, len(callbacks)), [*opponents.items()][-1]
        # Only now does the job take this machine's choices, so that the stored config has none.
        with with_workers(job, folder.processes(), work) as job:
            policy, progress = run_updates(job, folder, curve, quiet, callbacks)
        if progress is None or not job.group.is_main:
            return TrainingRun(folder.path, policy, None)

        deals = CLOSING_DEALS * job.config.evaluation_deals
        scores = {
            name: score_figures(evaluate(job, policy, opponent, deals, 0))
            for name, opponent in opponents.items()
        }
        about = {"bunny_envs": __version__, **record_of(job), **progress.model_dump()}
        exact = exact_figures(job, policy, progress)
        RESULTS.write_json(folder.results, about | {"scores": scores} | exact)
        folder.checkpoint.unlink(missing_ok=True)
        return TrainingRun(folder.path, policy, folder.latest_record(job))


@torch_defaults()
def _assist(folder: RunFolder, callbacks: int, job: Job) -> None:
    """A worker's part. The main process alone evaluates, and calls the callbacks."""
    run_updates(job, folder, ("", None), quiet=True, callbacks=[bool] * callbacks)
