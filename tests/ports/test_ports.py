"""The wheel on other platforms, where `check.py` must play the games that it plays here.

It runs on x86-64 Linux, with `micromamba` and Debian's `qemu-user` and `wine`. The interpreters
and the compile cache, which all the platforms share, stay in `.venv-ports` for the next run.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from checkout import ROOT, copy_checkout

HOME = ROOT / ".venv-ports"
CHECK = Path(__file__).with_name("check.py")
PINS = ["--constraint", ROOT / "constraints.txt"]
COMPILING = "compiling on first use"
DESCRIBE_CPU = (
    "import llvmlite.binding as b; "
    "print(b.get_host_cpu_name(), b.get_host_cpu_features().flatten())"
)
VARIABLES = {
    "BUNNY_CACHE_DIR": str(HOME / "cache"),
    "NUMBA_BOUNDSCHECK": "0",
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPATH": "",
    "WINEPREFIX": str(HOME / "wine"),
    "WINEDEBUG": "-all",
    # NumPy needs Microsoft's own C library, from conda-forge. Wine fetches no Mono and no Gecko.
    "WINEDLLOVERRIDES": "ucrtbase=n,b;mscoree=;mshtml=",
}


def run(*words, folder=None):
    """Show a command's output as it comes, and return it."""
    assert shutil.which(words[0]), f"Install {words[0]} first"
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    command, lines = list(map(str, words)), []
    with subprocess.Popen(command, cwd=folder, env=os.environ | VARIABLES, **pipes) as process:
        for line in process.stdout:
            lines.append(line.decode(errors="replace"))
            print(lines[-1], end="", flush=True)
    assert process.returncode == 0
    return "".join(lines)


def conda(name, *packages, platform="linux-64"):
    prefix = HOME / name
    if not (prefix / "ready").exists():
        shutil.rmtree(prefix, ignore_errors=True)
        where = ["--prefix", prefix, "--platform", platform, "--override-channels"]
        run("micromamba", "create", "--quiet", "--yes", *where, "--channel=conda-forge", *packages)
        (prefix / "ready").touch()
    return prefix


def install(python, wheel, *options, extras=""):
    """The second step replaces an earlier build of the same version."""
    pip = [*python, "-m", "pip", "install", "--quiet", "--no-compile", "--only-binary=:all:"]
    run(*pip, *options, f"{wheel}{extras}")
    run(*pip, "--force-reinstall", "--no-deps", wheel)


def install_into(site, platforms, *packages):
    """Another platform's wheels, by our own pip, which is far quicker than an emulated one."""
    options = "--quiet", "--upgrade", "--only-binary=:all:", "--python-version=3.11", *PINS
    tags = (f"--platform={platform}" for platform in platforms)
    run(sys.executable, "-m", "pip", "install", "--target", site, *options, *tags, *packages)


def check(python, folder, *flags):
    """What was played, and what was printed."""
    printed = run(*python, CHECK, "played.json", *flags, folder=folder)
    return json.loads((folder / "played.json").read_text()), printed


def emulated(python, *emulator):
    """A script that passes for that Python, so that its worker processes are emulated too."""
    script = python.with_name("emulated-python")
    words = shlex.join(map(str, [*emulator, "-0", script, python]))
    script.write_text(f'#!/bin/sh\nexec {words} "$@"\n')
    script.chmod(0o755)
    return [script]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = copy_checkout(tmp_path_factory.mktemp("source"))
    subprocess.run([sys.executable, "-m", "build", "-n", folder], check=True, capture_output=True)
    return next(folder.glob("dist/*.whl"))


@pytest.fixture(scope="module")
def native(wheel):
    python = HOME / "native" / "bin" / "python"
    if not python.exists():
        run(sys.executable, "-m", "venv", HOME / "native")
    install([python], wheel, *PINS)
    return python


@pytest.fixture(scope="module")
def expected(native, tmp_path_factory):
    return check([native], tmp_path_factory.mktemp("native"))[0]


@pytest.mark.parametrize("version", ["3.12", "3.13", "3.14"])
def test_python(version, wheel, expected, tmp_path):
    """With the newest dependencies, as a user gets them."""
    python = conda(version, f"python={version}", "pip", "pytorch-cpu") / "bin" / "python"
    install([python], wheel, extras="[train]")
    played, _ = check([python], tmp_path, "--light", "--train")
    assert {}.items() < played.items() <= expected.items()


def test_arm(wheel, expected, tmp_path):
    prefix = conda("arm", "python=3.11", "sysroot_linux-aarch64>=2.28", platform="linux-aarch64")
    tags = [f"manylinux{glibc}_aarch64" for glibc in ("_2_28", "_2_27", "2014")]
    install_into(prefix / "lib" / "python3.11" / "site-packages", tags, wheel)
    libraries = prefix / "aarch64-conda-linux-gnu" / "sysroot"
    python = emulated(prefix / "bin/python", "qemu-aarch64", "-cpu", "neoverse-n1", "-L", libraries)
    played, printed = check(python, tmp_path, "--light")
    assert "aarch64" in printed
    assert {}.items() < played.items() <= expected.items()


def test_nehalem(native, expected, tmp_path):
    """It has no AVX, and would crash on the code that this processor has left in the cache."""
    python = emulated(native, "qemu-x86_64", "-cpu", "Nehalem")
    # To save time, this processor compiles for it. The emulator must find that code among the rest.
    name, features = run(*python, "-c", DESCRIBE_CPU).split()[-2:]
    as_nehalem = "env", f"NUMBA_CPU_NAME={name}", f"NUMBA_CPU_FEATURES={features}", native
    check(as_nehalem, tmp_path, "--light")
    played, printed = check(python, tmp_path, "--light")
    assert "nehalem" in printed
    assert {}.items() < played.items() <= expected.items()
    assert COMPILING not in printed


def test_windows(wheel, expected, tmp_path):
    prefix = conda("windows", "python=3.11", platform="win-64")  # later ones need more than Wine 8
    shutil.rmtree(prefix / "lib", ignore_errors=True)  # Wine would take it for `Lib`
    # Our pip does not see what is needed on Windows alone.
    install_into(prefix / "Lib" / "site-packages", ["win_amd64"], wheel, "colorama", "tzdata")
    # Wheels in Rust need one function that Wine 8 has only under an older name.
    (exports := tmp_path / "exports.def").write_text(
        "LIBRARY bcryptprimitives\nEXPORTS\nProcessPrng = advapi32.SystemFunction036\n"
    )
    run("ld", "-mi386pep", "--shared", "--entry=0", "-o", prefix / "bcryptprimitives.dll", exports)
    run("wine", "winecfg", "-v", "win10")  # told of an older Windows, Python's pipes hang
    python = ["wine", prefix / "python.exe"]
    played, printed = check(python, tmp_path)
    assert "windows" in printed
    assert played == expected


def test_the_workflow_passes_actionlint():
    linter = conda("actionlint", "actionlint") / "bin" / "actionlint"
    assert run(linter, *ROOT.glob(".github/workflows/*.yml")) == ""
