"""What a run shows while it goes: a live line in the terminal, and TensorBoard logs."""

import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, TaskProgressColumn, TextColumn
from rich.progress import Progress as Bar
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from ..job import Job
from .checkpoint import Progress


class _EventLog:
    """TensorBoard's file. Its own writer's thread meets a full disk with a traceback."""

    def __init__(self, folder: Path, first_step: int) -> None:
        self._path = folder / f"events.out.tfevents.{time.time_ns() / 1e9:.6f}"
        self._records = RecordWriter(self._path.open("xb"))
        self._write(first_step, file_version="brain.Event:2")
        # This hides what a killed run logged after its last checkpoint.
        self._write(first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, step: int, scalars: Mapping[str, float]) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in scalars.items()]
        self._write(step, summary=Summary(value=values))

    def close(self) -> None:
        with suppress(OSError):  # only what a failed write left over is still unwritten
            self._records.close()

    def _write(self, step: int, **what: Any) -> None:
        try:
            self._records.write(Event(wall_time=time.time(), step=step, **what).SerializeToString())
            self._records.flush()
        except OSError as error:
            self.close()
            raise OSError(error.errno, error.strerror, str(self._path)) from None


class Monitor:
    def __init__(self, job: Job, folder: Path, progress: Progress, quiet: bool) -> None:
        self.progress, config, steps = progress, job.config, progress.steps
        self._log = _EventLog(folder, steps + 1) if job.group.is_main else None
        self._rate_name = job.variant.rate_name
        quiet = quiet or not job.group.is_main
        console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True)
        budget = f"{config.steps:,} steps" if config.steps else f"{config.minutes:g} min"
        resumed = f", from step {steps:,}" if steps else ""
        console.print(f"Training {config.algo} on {job.variant} for {budget}, in {folder}{resumed}")

        columns = (BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}"))
        self._bar = Bar(*columns, console=console, transient=True, refresh_per_second=2)
        self._task = self._bar.add_task("starting", total=1)
        if console.is_terminal and not quiet:
            self._bar.start()

    def close(self) -> None:
        self._bar.live.stop()
        if self._log:
            self._log.close()

    def show(self, spent: float, metrics: Mapping[str, float], opponent: str) -> None:
        progress = self.progress
        rate = progress.steps / progress.seconds
        line = f"{progress.seconds:5.0f} s {progress.steps:>13,} steps {rate:>9,.0f}/s"
        if simulated := progress.simulated_steps:
            line += f" and {simulated:,} simulated"
            metrics = {**metrics, "simulated_steps": simulated}
        self._bar.update(self._task, completed=spent, description=line)
        if "win_rate" in metrics:
            score = f"{self._rate_name} {metrics['win_rate']:.1%} against {opponent}"
            if "exploitability" in metrics:
                score += f", exploitability {metrics['exploitability']:.4f}"
            self._bar.console.print(f"{line}   {score}")
        if self._log:
            self._log.add(progress.steps, {**metrics, "steps_per_second": rate})
