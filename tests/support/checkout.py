"""A copy of the project's sources, as a fresh clone would have them."""

import shutil
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def _left_out(folder, names):
    outputs = ("build", "dist", "runs") if Path(folder) == ROOT else ()  # `training/runs` is source
    return shutil.ignore_patterns(".*", "__pycache__", "*.egg-info", *outputs)(folder, names)


def copy_checkout(target):
    return Path(shutil.copytree(ROOT, target, ignore=_left_out, dirs_exist_ok=True))
