"""What the commands in the docs' `bash` blocks become under test: see `test_docs.py`."""

import importlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tomllib
import urllib.request
from itertools import pairwise
from pathlib import Path

import tomli_w
from checkout import ROOT, copy_checkout

BIN = Path(sys.executable).parent
CAPS = {"--steps": 2048, "--deals": 4, "--games": 4, "--playtest": 40, "--soak": 40}
SMALL_RUN = ["--steps=2048", "--tune=num_envs=64", "--tune=evaluation_deals=2"]
DEFAULTS = {
    "train": SMALL_RUN,
    "exploit": [*SMALL_RUN, "--deals=4"],
    "arena": ["--deals=4"],
    "score": ["--fraction=0.005", "--no-search"],
    "bench": ["--seconds=0"],
}
"""Put before a command's own arguments, which win."""


def shrunk(words):
    """Budgets capped, search shallow, and any Ray cluster replaced by one on loopback."""
    result, flag = [], None
    for word in words:
        if flag == "--minutes":
            result[-1], word = "--steps", str(CAPS["--steps"])
        elif flag in CAPS:
            word = str(min(int(word), CAPS[flag]))
        elif flag == "--seconds":
            word = "0"
        elif flag == "--ray":
            word = "local"
        assert not re.match(r"--[a-z]+=", word), "Write --flag VALUE, so that it can be capped"
        result.append(re.sub(r"ismcts:(\d+)", lambda n: f"ismcts:{len(n[1])}", word))
        flag = word
    return result


def bunny(words):
    name, *rest = shrunk(words)
    if name == "check" and not {"--playtest", "--soak"} & set(rest):
        rest.insert(0, "--games=4")
    if name == "sweep":
        shrink_sweep(Path(next(word for word in rest if word.endswith(".toml"))))
    trains_nothing = {("--method", "search"), ("--method", "exact")} & set(pairwise(rest))
    is_quick = trains_nothing or any(word.endswith("score.json") for word in rest)
    command = [BIN / "bunny", name, *([] if is_quick else DEFAULTS.get(name, [])), *rest]
    return serve(command) if "--web" in rest else subprocess.call(command)


def shrink_sweep(path):
    """Keep the first task, three algorithms and two seeds, each on a small budget."""

    def small(table):
        kept = {key: value for key, value in table.items() if key != "minutes"}
        return kept | {"steps": CAPS["--steps"], "num_envs": 64, "evaluation_deals": 2}

    sweep = {"algorithms": ["ppo"], "seeds": [0, 1]} | tomllib.loads(path.read_text())
    for key, most in {"tasks": 1, "algorithms": 3, "seeds": 2}.items():
        sweep[key] = [small(e) if isinstance(e, dict) else e for e in sweep[key][:most]]
    path.write_text(tomli_w.dumps(sweep | {"settings": small(sweep.get("settings", {}))}))


def serve(command):
    """Start the server, fetch its page, and stop it as Ctrl-C would."""
    with subprocess.Popen([*command, "--no-browser"], stdout=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://127\.0\.0\.1:\d+/", line) for line in server.stdout)
            address = next(filter(None, found))[0]
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            assert b"<html" in direct.open(address, timeout=60).read()
        finally:
            server.send_signal(signal.SIGINT)
    return server.returncode


def python(words):
    match words:
        case ["-m", "venv", _]:
            return 0  # the folder has a .venv, which holds these stand-ins
        case ["-m", "pip", *rest]:
            return pip(rest)
        case ["-m", "bunny_envs", *rest]:
            return bunny(rest)
        case ["-m", module, *rest] if re.fullmatch(r"examples\.\w+_ppo", module):
            words = ["-m", module, "--steps=1", *shrunk(rest)]
    return subprocess.call([sys.executable, *words])


def pip(words):
    """An install of this project must give its place, and extras that exist."""
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    assert words[0] == "install"
    for flag, word in pairwise(words):
        if flag in ("-r", "-c"):
            assert Path(word).is_file()
        elif word.startswith((".", "bunny", "/")):
            assert not word.startswith("bunny") or " @ " in word, "The name is not on PyPI"
            asked = ",".join(re.findall(r"\[(.*?)\]", word)).split(",")
            assert set(asked) <= {"", *extras}
    return 0


def make(words):
    return subprocess.call([shutil.which("make", path=os.defpath), "--dry-run", *words])


def git(words):
    """A clone is one more copy of the checkout."""
    assert words[0] == "clone"
    environment(copy_checkout(words[2] if len(words) > 2 else "bunny-envs"))
    return 0


def pytest(words):
    return subprocess.call([BIN / "pytest", "--collect-only", "-q", *words])


def ray(words):
    """The arguments are parsed. A node would reach for other machines, so none is started."""
    group = importlib.import_module("ray.scripts.scripts").cli
    group.commands[words[0]].make_context(words[0], words[1:])
    return 0


def tensorboard(words):
    return subprocess.call([BIN / "tensorboard", "--inspect", *words])


def torchrun(words):
    """The workers meet on loopback, on a port that the system picks."""
    start = words.index("train")
    launch = [word for word in words[:start] if word != "--standalone"]
    words = [*launch, "train", *SMALL_RUN, *shrunk(words[start + 1 :])]
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    settings = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "PATH": f"{BIN}:{os.defpath}"}
    return subprocess.call([BIN / "torchrun", *meeting, *words], env=settings)


STAND_INS = {
    each.__name__: each
    for each in (bunny, git, make, pip, pytest, python, ray, tensorboard, torchrun)
} | {"python3": python}


def environment(folder):
    """Give a folder a `.venv` of stand-ins, and return the variables that put it on the path."""
    scripts = folder.resolve() / ".venv" / "bin"
    scripts.mkdir(parents=True)
    (scripts / "activate").touch()
    (folder / ".venv-integrations").symlink_to(".venv")
    for name in STAND_INS:
        command = shlex.join([sys.executable, __file__, name])
        (scripts / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (scripts / name).chmod(0o755)
    return os.environ | {"PATH": os.pathsep.join([str(scripts), str(BIN), os.environ["PATH"]])}


if __name__ == "__main__":
    sys.exit(STAND_INS[sys.argv[1]](sys.argv[2:]))
