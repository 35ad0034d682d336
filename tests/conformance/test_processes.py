"""Compiled code and its cache, in real processes. Kuhn poker keeps the cold compiles short."""

import copy
import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from process_jobs import play_on

import bunny_envs
from bunny_envs.conformance import golden
from bunny_envs.games import VERSIONS

ROOT = Path(__file__).parents[2]
COMPILING = "compiling on first use"
REPLAY = """
import pathlib, sys
from bunny_envs.conformance import golden
sys.addaudithook(lambda event, to: event == "os.rename" and print("wrote", to[1], file=sys.stderr))
for game, path in zip(sys.argv[1::2], sys.argv[2::2]):
    print(golden.first_change(game, pathlib.Path(path).read_text("utf-8")) or "same")
"""
LOW_CARD_WINS = ("hands[seat]) > piles.top", "hands[seat]) < piles.top")


def start(folder, *arguments, **variables):
    """Replay playthroughs in a new process. A variable of None is removed."""
    merged = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"} | variables
    return subprocess.Popen(
        [sys.executable, "-c", REPLAY, *map(str, arguments)],
        cwd=folder,
        env={key: str(value) for key, value in merged.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process, written=None):
    """What each playthrough gave, and whether anything was compiled. It lists the files written."""
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    assert process.returncode == 0, err
    if written is not None:
        written += [Path(name) for name in re.findall("^wrote (.*)", err, re.MULTILINE)]
    return out.splitlines(), COMPILING in err


def copy_kuhn(folder, name):
    source = ROOT / "examples" / "kuhn_poker"
    shutil.copytree(source, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    (folder / f"{name}.txt").write_text(golden.record("examples.kuhn_poker:GAME"))
    return f"{name}:GAME", folder / f"{name}.txt"


def make_low_cards_win(package):
    rules = package / "rules.py"
    assert LOW_CARD_WINS[0] in rules.read_text()
    rules.write_text(rules.read_text().replace(*LOW_CARD_WINS))


@pytest.fixture(scope="module")
def cold_starts(tmp_path_factory):
    """A cache that three processes filled at once, what they printed, and what they wrote."""
    folder = tmp_path_factory.mktemp("cold")
    kuhn = copy_kuhn(folder, "kuhn")
    processes = [start(folder, *kuhn, BUNNY_CACHE_DIR=folder / "cache") for _ in range(3)]
    written = []
    return folder / "cache", [finish(process, written) for process in processes], written


@pytest.fixture
def cache(cold_starts, tmp_path):
    return shutil.copytree(cold_starts[0], tmp_path / "cache")


def test_several_cold_starts_at_once_leave_a_cache_that_works(cold_starts, cache, tmp_path):
    assert [lines for lines, _ in cold_starts[1]] == [["same"]] * 3
    assert any(compiled for _, compiled in cold_starts[1])
    kuhn = copy_kuhn(tmp_path, "kuhn")
    assert finish(start(tmp_path, *kuhn, BUNNY_CACHE_DIR=cache)) == (["same"], False)


def test_cold_starts_at_once_compile_each_piece_once(cold_starts):
    cache, _, written = cold_starts
    assert written
    assert sorted(written) == sorted(cache.glob("*.bin"))


def test_an_edit_takes_effect_and_the_two_games_then_load_together_in_either_order(cache, tmp_path):
    """The two have equal records and function names, and were compiled by different processes."""
    high, low = copy_kuhn(tmp_path, "kuhn"), copy_kuhn(tmp_path, "low")
    assert finish(start(tmp_path, *low, BUNNY_CACHE_DIR=cache))[0] == ["same"]
    make_low_cards_win(tmp_path / "low")
    (change,), compiled = finish(start(tmp_path, *low, BUNNY_CACHE_DIR=cache))
    assert change.startswith("Line ")
    assert compiled

    for order in ((low[0], high[1], *high), (*high, low[0], high[1])):
        lines, compiled = finish(start(tmp_path, *order, BUNNY_CACHE_DIR=cache))
        assert dict(zip(order[::2], lines, strict=True)) == {high[0]: "same", low[0]: change}
        assert not compiled


def test_a_damaged_cache_entry_is_compiled_again(cache, tmp_path):
    (entry,) = cache.glob("apply_*")
    entry.write_bytes(entry.read_bytes()[:-100])
    kuhn = copy_kuhn(tmp_path, "kuhn")
    assert finish(start(tmp_path, *kuhn, BUNNY_CACHE_DIR=cache)) == (["same"], True)


def test_it_runs_where_neither_install_nor_home_is_writable(tmp_path):
    site, home = tmp_path / "site", tmp_path / "home"
    ignored = shutil.ignore_patterns("__pycache__", "*.safetensors")
    shutil.copytree(ROOT / "bunny_envs", site / "bunny_envs", ignore=ignored)
    kuhn = copy_kuhn(site, "kuhn")
    home.mkdir()
    (home / ".cache").touch()  # root may write anywhere, but not into a file
    before = sorted(tmp_path.rglob("*"))
    for path in before:
        path.chmod(0o555)
    try:
        process = start(site, *kuhn, HOME=home, BUNNY_CACHE_DIR=None, XDG_CACHE_HOME=None)
        assert finish(process) == (["same"], True)
        assert sorted(tmp_path.rglob("*")) == before
    finally:
        for path in before:
            path.chmod(0o755)


@pytest.mark.parametrize("order", [1, -1], ids=["forwards", "backwards"])
@pytest.mark.slow
def test_our_games_load_from_the_cache_into_one_process_in_either_order(order):
    games = list(VERSIONS)[::order]
    arguments = [x for game in games for x in (game, ROOT / "tests" / "golden" / f"{game}.txt")]
    assert finish(start(ROOT, *arguments))[0] == ["same"] * len(games)


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*:DeprecationWarning")
@pytest.mark.parametrize(
    "method", sorted({"fork", "spawn"} & {*multiprocessing.get_all_start_methods()})
)
def test_games_sent_to_a_worker_in_mid_play_go_on_identically(method):
    envs = [bunny_envs.make(game, num_players=4) for game in bunny_envs.GAMES]
    for env in envs:
        env.reset(seed=1)
        agent = bunny_envs.make_agent("heuristic", env, seed=1)
        for _ in range(25):
            env.step(agent.act(env))
    expected = play_on(copy.deepcopy(envs))  # this also starts threads before the fork
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply_async(play_on, [envs]).get(timeout=600) == expected
