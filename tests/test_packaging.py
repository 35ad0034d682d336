"""What a wheel holds, and what the package says about itself. tests/install installs it."""

import ast
import re
import shlex
import subprocess
import sys
import tomllib
import zipfile
from collections import Counter
from importlib.metadata import packages_distributions

import pytest
from checkout import ROOT, copy_checkout
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import bunny_envs
from bunny_envs import errors

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOLDERS = {
    "bunny_envs": "bunny_envs",
    "training": "bunny_training",
    "configs": "bunny_training/configs",
}
SOURCES = [path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py")]
GROUPS = [PROJECT["dependencies"], *PROJECT["optional-dependencies"].values()]
NEEDED = [Requirement(line) for group in GROUPS for line in group]


def test_the_wheel_holds_every_file_of_the_packages_and_nothing_else(tmp_path):
    source = copy_checkout(tmp_path / "source")
    expected = {
        f"{installed}/{path.relative_to(source / folder).as_posix()}"
        for folder, installed in FOLDERS.items()
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, stdout=subprocess.DEVNULL)  # by way of the source archive
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    assert {"bunny_envs/py.typed", "bunny_training/py.typed"} <= expected


def test_every_dependency_has_a_tested_version_within_its_range():
    pins = [line.split("==") for line in (ROOT / "constraints.txt").read_text().split()]
    tested = {canonicalize_name(name): version for name, version in pins}
    for needed in NEEDED:
        assert tested[canonicalize_name(needed.name)] in needed.specifier


def test_every_imported_package_is_a_dependency():
    imported = set()
    for node in (node for path in SOURCES for node in ast.walk(ast.parse(path.read_bytes()))):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    names = {canonicalize_name(needed.name) for needed in NEEDED} | {"llvmlite", "pydantic-core"}
    declared = {
        module
        for module, providers in packages_distributions().items()
        if names & set(map(canonicalize_name, providers))
    }
    assert imported - declared - sys.stdlib_module_names <= {"bunny_envs", "bunny_training"}


def test_no_two_classes_outside_the_games_share_a_name():
    paths = [*SOURCES, *(ROOT / "benchmarks").rglob("*.py")]
    names = Counter(
        node.name.lstrip("_")
        for path in paths
        if not path.is_relative_to(ROOT / "bunny_envs" / "games")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.ClassDef)
    )
    assert names["States"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_the_citation_names_this_version():
    assert f"\nversion: {bunny_envs.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def test_every_extra_that_the_code_asks_for_exists():
    asked = re.findall(r'import_extra\([^,]+, "(\w+)"\)', "".join(p.read_text() for p in SOURCES))
    assert {"train", "render"} <= set(asked) <= set(PROJECT["optional-dependencies"])


def test_playing_imports_no_extra():
    code = """
import sys, bunny_envs
env = bunny_envs.make_single("dumb_bunny")
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    extras = {
        "minari",
        "torch",
        "stable_baselines3",
        "ray",
        "PIL",
        "pygame",
        "fastapi",
        "matplotlib",
    }
    assert "bunny_envs" in loaded
    assert not extras & set(loaded)


def test_a_missing_extra_is_added_to_the_installed_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(errors, "__file__", str(tmp_path / "bunny_envs" / "errors.py"))
    with pytest.raises(bunny_envs.MissingExtraError, match="absent_module is not") as caught:
        errors.import_extra("absent_module", "web")
    command = shlex.split(str(caught.value).partition("Install it with: ")[2])
    wanted = f"bunny-envs[web]=={bunny_envs.__version__}"
    assert command == [sys.executable, "-m", "pip", "install", wanted]


def test_a_missing_extra_in_a_checkout_keeps_the_install_editable():
    assert shlex.split(errors.install_command("web"))[-2:] == ["-e", f"{ROOT}[web]"]


@pytest.mark.parametrize("gpu", [None, "nvidia-smi"])
def test_the_advice_to_install_training_warns_of_cuda_where_there_is_no_gpu(gpu, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr("importlib.util.find_spec", lambda name: None)
    monkeypatch.setattr("shutil.which", lambda name: gpu)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(bunny_envs.MissingExtraError) as caught:
        errors.import_extra("absent_module", "train")
    assert ("/whl/cpu" in str(caught.value)) == (not gpu)


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere PyPI's PyTorch has no CUDA")
@pytest.mark.parametrize("gpu", ["", "1"])
def test_make_train_asks_for_one_extra_and_for_cuda_only_with_a_gpu(gpu):
    command = ["make", "--dry-run", "--always-make", "train", f"GPU={gpu}"]
    planned = subprocess.check_output(command, cwd=ROOT, text=True)
    assert re.findall(r'-e "(.*)"', planned) == [".[train]"]
    assert ("+cpu" in planned) == (not gpu)
