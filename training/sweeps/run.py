"""Many training runs from one file, on local workers or on Ray."""

import tempfile
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from rich.console import Console

from bunny_envs._support.cluster import Resources
from bunny_envs._support.files import set_aside, write_atomically
from bunny_envs._support.folders import check_folder, lock_folder
from bunny_envs._support.text import one_line
from bunny_envs._support.workers import map_jobs
from bunny_envs.engine.game import Game
from bunny_envs.errors import BunnyError, InputError, import_extra

from ..distributed import ProcessGroup
from ..job import Job
from ..runs.callbacks import Callback, checked_callbacks
from ..runs.code import CODE_KEYS, is_code, name_of
from ..runs.folder import RunFolder
from ..runs.train import run_job
from .differences import differences
from .file import CURVES_FILE, SUMMARY_FILE, read_sweep
from .summary import Summary, summarise

_NAMED_FAILURES = 20


class _WorkOrder(NamedTuple):
    job: Job
    folder: RunFolder
    files: Mapping[str, bytes] | None  # the folder's contents, for a worker that cannot see it


def run_sweep(
    file: str | Path,
    *,
    out: str | Path | None = None,
    games: Iterable[str | Game] = (),
    algos: Iterable[Any] = (),
    networks: Iterable[Any] = (),
    rewards: Iterable[Any] = (),
    callbacks: Iterable[Callback] = (),
    assume_same: bool = False,
    quiet: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Summary:
    """Train every run of a sweep file that is not finished yet, as `bunny sweep` does.

    A run that fails does not stop the others. When they are done, a `BunnyError` names it.

    Args:
        file: The sweep's TOML file.
        out: The sweep's folder. By default, the file's name in `runs/`.
        games: Games of your own that the file names. A file alone cannot import code.
        algos: Likewise, algorithms of your own.
        networks: Likewise, factories of networks.
        rewards: Likewise, functions that shape rewards.
        callbacks: Functions that get an `Update` after every update of every run, as for `train`.
            They are called in the process that trains that run.
        assume_same: Whether to use the folder's runs though their code or agents cannot be
            compared with today's.
        quiet: Whether to leave out the table of the settings in which the algorithms differ.
        workers: How many runs train at once.
        ray: The address of a Ray cluster to train on: `HOST:PORT`, `auto` or `local`.
        progress: A function that gets the number of finished runs, and their total.
    """
    chart = import_extra(f"{__package__}.chart", "train")
    if ProcessGroup().size > 1:
        raise InputError("A sweep starts its own workers, so run it without torchrun.")
    root, checked = sweep_folder(file, out), checked_callbacks(callbacks)
    check_folder(root, "a sweep", SUMMARY_FILE, allowed=["*"])
    named = {"algo": algos, "network": networks, "reward": rewards}
    code = {key: [each] if isinstance(each, str) else list(each) for key, each in named.items()}
    trials = read_sweep(Path(file), games, code, root)
    runs = [(trial, RunFolder(root / trial.place, trial.place.as_posix())) for trial in trials]
    unfinished = []
    for trial, folder in runs:
        folder.check(trial.job, resume=True)
        if not assume_same:
            folder.check_known(trial.job)
            folder.check_files(trial.job)
        if folder.results.exists():
            folder.read_finished(trial.job)  # a damaged one is refused now, not after hours
        else:
            if ray is None:
                trial.job.on_this_machine()  # likewise a bad device
            unfinished.append((trial.job, folder))
    if (root / CURVES_FILE).is_dir():
        raise InputError(f"{root / CURVES_FILE} is a folder, where a sweep keeps a file.")
    if (root / SUMMARY_FILE).exists():
        Summary.load(root / SUMMARY_FILE)  # nothing but a sweep's own summary is replaced
    elif (root / CURVES_FILE).exists():
        raise InputError(f"{root / CURVES_FILE} is not from a sweep. Choose another --out.")

    orders = (_WorkOrder(job, f, None if ray is None else _packed(f)) for job, f in unfinished)
    modules = {module for trial in trials for module in _modules(trial.job)}
    modules |= {name_of(callback).partition(":")[0] for callback in checked}
    needs = [Resources(x.threads, int(x.device.type in ("cuda", "xpu"))) for x, _ in unfinished]
    work = partial(_train, callbacks=checked)
    outcomes = map_jobs(work, orders, workers=workers, ray=ray, modules=modules, needs=needs)
    report = progress or (lambda *_: None)
    done, failures = len(runs) - len(unfinished), {}
    with lock_folder(root), closing(outcomes):
        for table in differences(trials) if unfinished and not quiet else ():
            Console(stderr=True).print(table)
        report(done, len(runs))
        for order, (failure, files) in outcomes:
            if files is not None:
                _unpack(files, order.folder)
            if failure:
                failures[order.folder.path] = failure
            else:
                done += 1
                report(done, len(runs))

        # An algorithm's other seeds would flatter it, so one failure leaves all of its runs out.
        failed = {trial.algorithm for trial, folder in runs if folder.path in failures}
        if sound := [(trial, folder) for trial, folder in runs if trial.algorithm not in failed]:
            with warnings.catch_warnings(action="ignore"):  # those of earlier runs were given above
                summary = summarise([(t, folder.read_finished(t.job)[1]) for t, folder in sound])
            _keep_what_is_left_out(root, summary)
            write_atomically(root / SUMMARY_FILE, summary.to_json() + "\n")
            write_atomically(root / CURVES_FILE, chart.draw_curves(summary))
    if failures:
        saved = f" {root / SUMMARY_FILE} has the algorithms with no failure." if sound else ""
        raise BunnyError(f"{len(failures)} of {len(runs)} runs failed.{saved}{_listed(failures)}")
    return summary


def _keep_what_is_left_out(root: Path, summary: Summary) -> None:
    """Set the folder's summary and its chart aside, if they hold a run that the new ones lack."""
    if (file := root / SUMMARY_FILE).exists() and Summary.load(file).runs - summary.runs:
        set_aside(root / CURVES_FILE, file)


def _listed(failures: Mapping[Path, str]) -> str:
    lines = [f"{path}: {reason}" for path, reason in sorted(failures.items())]
    if len(lines) > _NAMED_FAILURES:
        lines[_NAMED_FAILURES:] = [f"and {len(lines) - _NAMED_FAILURES} more"]
    return "".join(f"\n  {line}" for line in lines)


def _modules(job: Job) -> list[str]:
    """The modules of the job's game and of the user's code in it."""
    names = (getattr(job.config, key) for key in CODE_KEYS)
    return [job.variant.game.state.__module__, *(x.partition(":")[0] for x in names if is_code(x))]


def sweep_folder(file: str | Path, out: str | Path | None) -> Path:
    return Path("runs", Path(file).stem) if out is None else Path(out)


def _train(
    order: _WorkOrder, callbacks: Sequence[Callback]
) -> tuple[str | None, Mapping[str, bytes] | None]:
    """Finish a run. Returns why it failed, if it did, and its files if it was sent with some."""
    if order.files is None:
        return _failure(order.job, order.folder, callbacks), None
    # Ray shows a job only the GPU that it was given, so the device's number no longer applies.
    config = order.job.config.model_copy(update={"device": order.job.device.type})
    with tempfile.TemporaryDirectory(prefix="bunny-") as scratch:
        folder = RunFolder(Path(scratch), order.folder.name)
        _unpack(order.files, folder)
        failure = _failure(replace(order.job, config=config), folder, callbacks)
        failure = failure and failure.replace(scratch, str(order.folder.path))
        return failure, _packed(folder)


def _failure(job: Job, folder: RunFolder, callbacks: Sequence[Callback]) -> str | None:
    try:
        # `run_sweep` has already refused what it cannot compare.
        run = run_job(job, folder, resume=True, assume_same=True, quiet=True, callbacks=callbacks)
        if run.results is None:
            raise KeyboardInterrupt
    except BunnyError as error:
        return str(error)
    except OSError:
        raise  # a full disk would fail every other run too
    except Exception as error:
        return one_line(f"{type(error).__name__}: {error}")
    return None


def _packed(folder: RunFolder) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.path.glob("[!.]*") if path.is_file()}


def _unpack(files: Mapping[str, bytes], folder: RunFolder) -> None:
    """In a run's own order, so that a folder that is cut short can still go on."""
    order = {folder.cards.name: -2, folder.config.name: -1, folder.results.name: 1}
    with lock_folder(folder.path):
        if folder.results.exists():
            return  # another command has finished it meanwhile
        for name in sorted(files, key=lambda name: order.get(name, 0)):
            write_atomically(folder.path / Path(name).name, files[name])
        if folder.results.exists():
            folder.checkpoint.unlink(missing_ok=True)
