"""The benchmark's results as text, JSON and a chart."""

import os
import platform
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from typing import Any

from bunny_envs._support.files import FileFormat, atomic_file
from bunny_envs._support.threads import usable_cores
from bunny_envs.bench.sections import ENVPOOL, OPEN_SPIEL, PETTINGZOO, PGX, SpeedTable
from bunny_envs.errors import import_extra

FORMAT = FileFormat("bench")
_PACKAGES = ("bunny-envs", "numba", "numpy", "torch", "jax", "open_spiel", "pettingzoo", "rlcard")


def cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.2f}" if value < 10 else f"{value:.0f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def machine() -> dict[str, Any]:
    chip = platform.processor() or platform.machine()
    if os.path.exists("/proc/cpuinfo"):
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        chip = next((x.partition(": ")[2] for x in lines if x.startswith("model name")), chip)
    installed = {package.name.lower().replace("-", "_") for package in metadata.distributions()}
    versions = {p: metadata.version(p) for p in _PACKAGES if p.replace("-", "_") in installed}
    return {"chip": chip, "cores": usable_cores(), "python": platform.python_version(), **versions}


def save(tables: Mapping[str, SpeedTable], folder: Path) -> None:
    plain = {name: table._asdict() for name, table in tables.items()}
    FORMAT.write_json(folder / "speed.json", {"machine": machine(), "tables": plain})
    if "environments" in tables:
        _chart(tables["environments"], folder / "speed.png")


def _chart(table: SpeedTable, path: Path) -> None:
    figure = import_extra("matplotlib.figure", "bench").Figure((8, 7), layout="constrained")
    axes = figure.subplots()
    names, _, rates = zip(*(row[:3] for row in sorted(table.rows, key=lambda r: r[2])), strict=True)
    theirs = (OPEN_SPIEL, PETTINGZOO, PGX, ENVPOOL, "RLCard")
    colours = ["#9aa3ab" if name.startswith(theirs) else "#2e7d5b" for name in names]
    axes.bar_label(axes.barh(names, rates, color=colours), [f"{r:,}" for r in rates], padding=3)
    axes.set(xscale="log", xlim=(min(rates) / 2, max(rates) * 5), title=table.title)
    axes.set_xlabel("Decisions a second (log scale)")
    axes.spines[["top", "right"]].set_visible(False)
    with atomic_file(path) as file:
        figure.savefig(file, format="png", dpi=100)
