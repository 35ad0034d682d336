"""Each part of the benchmark, as a function that measures and returns a table."""

import copy
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.util import find_spec
from typing import Any, NamedTuple

import loky

from bunny_envs.bench import ours, peers
from bunny_envs.bench.meter import ROUNDS, best_rates, rate
from bunny_envs.envs.aec import CardEnv
from bunny_envs.errors import import_extra
from bunny_envs.runtime.state.variant import Variant

OPEN_SPIEL = "OpenSpiel Crazy Eights"
PETTINGZOO = "PettingZoo Leduc"
UNWRAPPED = f"{PETTINGZOO}, raw_env()"
PGX = "Pgx Leduc, batch"
ENVPOOL = "EnvPool Leduc, batch"
_RIVALS = {
    OPEN_SPIEL: "OpenSpiel",
    PGX: "Pgx",
    ENVPOOL: "EnvPool",
    PETTINGZOO: "PettingZoo",
    UNWRAPPED: "raw_env",
}
BATCH_SIZES = (1000, 10_000, 100_000)
THREADED_BATCH = 8192
SIMULATIONS = 1000
_RUN_ROUNDS = 8  # a training run lasts as long as this many rounds
_SEARCHED = ("simulations", "playouts", "batch")


class BenchSettings(NamedTuple):
    games: dict[str, Variant]  # by the name that finds each again
    seconds: float  # for each contender in each round
    pgx: str | None  # an interpreter that has Pgx
    envpool: str | None  # and one that has EnvPool


class SpeedTable(NamedTuple):
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Any]]


def environments(setting: BenchSettings) -> SpeedTable:
    with ExitStack() as stack:
        contenders = {f"{v.game.id}, batch": ours.batch(v) for v in setting.games.values()}
        contenders |= {f"{v.game.id}, AEC": ours.aec(v) for v in setting.games.values()}
        if find_spec("jax"):  # its threads start here, and so are held to the one core
            contenders |= {f"{v.game.id}, JAX": ours.in_jax(v) for v in setting.games.values()}
        if setting.pgx:
            contenders[PGX] = stack.enter_context(peers.pgx(setting.pgx))
        if setting.envpool:
            contenders[ENVPOOL] = stack.enter_context(peers.envpool(setting.envpool))
        contenders |= {
            OPEN_SPIEL: peers.open_spiel(reused_buffer=True),
            f"{OPEN_SPIEL}, observation_tensor()": peers.open_spiel(reused_buffer=False),
            "RLCard UNO": peers.rlcard(),
            UNWRAPPED: peers.pettingzoo(wrapped=False),
            PETTINGZOO: peers.pettingzoo(wrapped=True),
        }
        rates = best_rates(contenders, setting.seconds)
    rivals = [name for name in _RIVALS if name in rates]
    return SpeedTable(
        "Random legal play on one core",
        ["Environment", "Size", "Decisions/s", *(f"x {_RIVALS[name]}" for name in rivals)],
        [
            [name, contenders[name].observation_size, round(speed)]
            + [speed / rates[rival] for rival in rivals]
            for name, speed in rates.items()
        ],
    )


def threads(setting: BenchSettings) -> SpeedTable:
    rows = []
    with loky.ProcessPoolExecutor(2) as pool:
        for variant in setting.games.values():
            both = {count: ours.batch(variant, THREADED_BATCH, count) for count in (1, 2)}
            rates = best_rates(both, setting.seconds)
            apart = partial(_half_batch_rate, variant, setting.seconds)
            processes = max(sum(pool.map(apart, range(2))) for _ in range(ROUNDS))
            rows.append(
                [variant.game.id, round(rates[1]), rates[2] / rates[1], processes / rates[1]]
            )
    columns = ["Game", "One thread, decisions/s", "x on two threads", "x in two processes"]
    return SpeedTable(f"A batch of {THREADED_BATCH:,} on two cores", columns, rows)


def _half_batch_rate(variant: Variant, seconds: float, _: int) -> float:
    half = ours.batch(variant, THREADED_BATCH // 2)
    rate(half.work, seconds / 2)
    return rate(half.work, seconds)


def sizes(setting: BenchSettings) -> SpeedTable:
    rows = []
    for variant in setting.games.values():
        ours.batch(variant, 1).work()  # so that loading code is not counted as memory
        contenders, used = {}, []
        for games in BATCH_SIZES:
            tracemalloc.start()
            contenders[games] = ours.batch(variant, games)
            used.append(round(tracemalloc.get_traced_memory()[0] / games))
            tracemalloc.stop()
            for _ in range(100):  # past the opening, which all games play in step
                contenders[games].work()
        times = [round(1e9 / speed) for speed in best_rates(contenders, setting.seconds).values()]
        rows.append([variant.game.id, *times, used[0], used[-1]])
    memory = [f"Bytes a game at {games:,}" for games in (BATCH_SIZES[0], BATCH_SIZES[-1])]
    columns = ["Game", *(f"ns at {games:,}" for games in BATCH_SIZES), *memory]
    return SpeedTable("Time for each decision, and memory, by batch size", columns, rows)


def search(setting: BenchSettings) -> SpeedTable:
    contenders = {("peer", "simulations"): peers.open_spiel_search(SIMULATIONS)}
    ids = {variant.game.id: variant for variant in setting.games.values()}
    for name, variant in ids.items():
        own = *ours.searches(variant, SIMULATIONS), ours.batch(variant)
        contenders |= {(name, kind): each for kind, each in zip(_SEARCHED, own, strict=True)}
    rates = best_rates(contenders, setting.seconds)
    rows: list[list[Any]] = []
    for name in ids:
        simulations, playouts, batch = (rates[name, kind] for kind in _SEARCHED)
        rows.append([name, round(simulations), round(playouts), playouts / batch])
    rows.append(["OpenSpiel's C++ ISMCTS on Hearts", round(rates["peer", "simulations"]), "", ""])
    columns = ["Game", "Simulations/s", "Playout decisions/s", "x the batch"]
    return SpeedTable(f"Search with {SIMULATIONS} iterations on one core", columns, rows)


def copying(setting: BenchSettings) -> SpeedTable:
    ways: dict[str, Callable[[CardEnv], object]] = {
        "env.clone()": CardEnv.clone,
        "env.resample()": lambda env: env.resample(env.agent_selection, 0),
        "copy.deepcopy(env)": copy.deepcopy,
    }
    rows = []
    for variant in setting.games.values():
        usable = [name for name in ways if "resample" not in name or variant.game.has("resampling")]
        contenders = {name: ours.copies(variant, ways[name]) for name in usable}
        rates = best_rates(contenders | {"step": ours.aec(variant)}, setting.seconds)
        costs = (rates["step"] / rates[way] if way in rates else "" for way in ways)
        rows.append([variant.game.id, *costs])
    return SpeedTable("The cost of copying a game, in AEC steps", ["Game", *ways], rows)


def training(setting: BenchSettings) -> SpeedTable:
    variant = setting.games.get("dumb_bunny") or next(iter(setting.games.values()))
    contenders = import_extra("bunny_training.speed", "train").contenders(variant)
    rates = best_rates(contenders, setting.seconds)
    rows = []
    for name, speed in rates.items():
        bare = rates["bare network," + name.partition(",")[2]]
        rows.append([name, round(speed), speed / rates["MaskablePPO, float32"], speed / bare])
    columns = ["Learner", "Samples/s", "x MaskablePPO", "x the bare network"]
    return SpeedTable(f"Training on {variant.game.id} on one core", columns, rows)


def cores(setting: BenchSettings) -> SpeedTable:
    speed = import_extra("bunny_training.speed", "train")
    rows, product = [], speed.matrix_product()
    for variant in setting.games.values():
        run = partial(speed.default_rate, variant, seconds=_RUN_ROUNDS * setting.seconds)
        rounds = [(rate(product.work, setting.seconds), run(1), run(2)) for _ in range(ROUNDS)]
        matrix_rate, one, two = map(max, zip(*rounds, strict=True))
        with _busy_process():
            crowded = run(2) / run(1)
        share = one * speed.default_operations(variant) / matrix_rate
        rows.append([variant.game.id, round(one), share, two / one, crowded])
    ratios = ["Share of the matrix rate", "x on two cores", "x beside a busy process"]
    return SpeedTable("Default training", ["Game", "One core, steps/s", *ratios], rows)


@contextmanager
def _busy_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


_FIRST_STEP = """
import sys, bunny_envs
env = bunny_envs.make(sys.argv[1])
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
"""


def startup(setting: BenchSettings) -> SpeedTable:
    def launch(name: str, cache: str) -> float:
        command, began = [sys.executable, "-c", _FIRST_STEP, name], time.perf_counter()
        variables = os.environ | {"BUNNY_CACHE_DIR": cache}
        subprocess.run(command, env=variables, check=True, capture_output=True)
        return time.perf_counter() - began

    rows = []
    for name, variant in setting.games.items():
        with tempfile.TemporaryDirectory() as cache:
            cold, *warm = (launch(name, cache) for _ in range(1 + ROUNDS))
        rows.append([variant.game.id, cold, min(warm)])
    return SpeedTable(
        "Seconds from launching Python to a first step", ["Game", "Cold", "Warm"], rows
    )


SECTIONS: dict[str, Callable[[BenchSettings], SpeedTable]] = {
    section.__name__: section
    for section in (environments, threads, sizes, search, copying, training, cores, startup)
}
