"""The GPU's tests and benchmark on a machine with no network. It imports only the standard library.

`make gpu-pack` writes an archive of the packages that such a machine lacks. There, in a checkout,
`python3 benchmarks/gpu_node.py run ARCHIVE` uses it from a temporary folder.
"""

import argparse
import os
import subprocess
import sys
import tarfile
import tempfile
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXTRAS = ("", "train", "cuda")
TOOLS = ("hypothesis", "pytest", "pytest-xdist")
PGX = ("pgx==2.6.0", "svgwrite==1.4.3")  # a peer, wherever the machine has JAX
ON_THE_NODE = {"torch", "numpy", "scipy", "matplotlib", "pandas", "tensorboard", "cuda-bindings"}
PLATFORMS = [f"manylinux{x}_x86_64" for x in ("2014", "_2_17", "_2_24", "_2_27", "_2_28")]
MOST_WORKERS = 12


def needed() -> list[str]:
    """What the tests import beyond `ON_THE_NODE`, at the versions that are installed here."""
    from packaging.requirements import Requirement
    from packaging.utils import canonicalize_name

    names = ["bunny-envs", *TOOLS]
    for name in names:
        for wanted in map(Requirement, metadata.requires(name) or ()):
            extras = EXTRAS if name == "bunny-envs" else ("",)
            applies = not wanted.marker or any(wanted.marker.evaluate({"extra": x}) for x in extras)
            if applies and canonicalize_name(wanted.name) not in {*names, *ON_THE_NODE}:
                names.append(canonicalize_name(wanted.name))
    return [f"{name}=={metadata.version(name)}" for name in names[1:]]


def pack(archive: Path, python: str) -> None:
    """Wheels compress LLVM too little to fit in 64 MiB, so they are unpacked and packed again."""
    with tempfile.TemporaryDirectory() as site:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
        install += ["--only-binary=:all:", f"--python-version={python}", f"--target={site}"]
        install += [f"--platform={each}" for each in PLATFORMS]
        subprocess.run([*install, *needed(), *PGX], check=True)
        archive.parent.mkdir(parents=True, exist_ok=True)
        with tarfile.open(archive, "w:xz") as file:
            file.add(site, ".", filter=lambda x: None if x.name.endswith("/tests") else x)
    print(f"Wrote {archive}, of {archive.stat().st_size / 2**20:.0f} MiB, for Python {python}")


def run(archive: Path, out: Path, stand_in: bool) -> int:
    """The tests, and then the benchmark. On the stand-in, only tests can run."""
    with tempfile.TemporaryDirectory() as site:
        with tarfile.open(archive) as file:
            file.extractall(site, filter="data")
        Path(site, "bunny_training").mkdir()
        for part in (*(ROOT / "training").iterdir(), ROOT / "configs"):
            Path(site, "bunny_training", part.name).symlink_to(part)
        paths = {"PYTHONPATH": f"{ROOT}{os.pathsep}{site}", "NUMBA_BOUNDSCHECK": "0"}

        def python(*arguments: object) -> int:
            command = [sys.executable, *map(str, arguments)]
            return subprocess.run(command, cwd=ROOT, env=os.environ | paths).returncode

        tests = ["-m", "pytest", "-q", "-p", "no:cacheprovider"]
        if stand_in:
            return python(*tests, "tests/benchmarks/test_gpu_speed.py")
        if python("-c", "import torch; torch.zeros(1, device='cuda')"):
            return 1  # or every test would be skipped, and seem to pass
        tests += ["-m", "gpu", "-n", str(min(os.cpu_count() or 1, MOST_WORKERS)), *gpu_tests()]
        failed = python(*tests)
        peer = [] if python("-c", "import jax") else ["--pgx", sys.executable]
        return python("-m", "benchmarks.gpu", "--out", out.resolve(), *peer) or failed


def gpu_tests() -> list[str]:
    """The files with tests for a GPU. Some of the others import packages that the machine lacks."""
    marks = ("(gpu", ", gpu", "mark.gpu")
    files = sorted((ROOT / "tests").rglob("test_*.py"))
    return [str(file) for file in files if any(x in file.read_text("utf-8") for x in marks)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["pack", "run"])
    parser.add_argument("archive", type=Path)
    parser.add_argument("--python", default="3.12", help="pack: the other machine's version")
    parser.add_argument("--out", type=Path, default=Path("runs/bench"), help="run: for gpu.json")
    parser.add_argument("--stand-in", action="store_true", help="run: try the archive with no GPU")
    given = parser.parse_args()
    if given.command == "pack":
        return pack(given.archive, given.python)
    sys.exit(run(given.archive, given.out, given.stand_in))


if __name__ == "__main__":
    main()
