"""Jobs on Ray, which schedules them and retries those whose worker or node is lost."""

import itertools
import logging
import os
import pickle
import socket
import sys
import warnings
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

from bunny_envs._support.threads import usable_cores
from bunny_envs.errors import InputError, WorkerLostError, import_extra
from bunny_envs.version import __version__

LOOPBACK = "127.0.0.1"
LOCAL_NODE: dict[str, Any] = {
    "include_dashboard": False,
    "num_gpus": 0,
    "resources": {"TPU": 0},  # or, on finding one, Ray asks a cloud metadata server about it
    "object_store_memory": 256 * 2**20,
}
"""Settings for a node that is started inside `on_loopback`."""

_CONNECT_SECONDS = 10
_INSTALLED = {"site-packages", "dist-packages"}
_unpickled = lru_cache(1)(pickle.loads)


class Resources(NamedTuple):
    """What a job holds on a Ray node while it runs."""

    cpus: int = 1
    gpus: int = 0


@contextmanager
def on_loopback() -> Iterator[Any]:
    """Ray, set so that nodes started meanwhile listen and talk on 127.0.0.1 only."""
    ray = import_extra("ray", "ray")
    with (
        mock.patch.dict(os.environ, RAY_USAGE_STATS_ENABLED="0"),
        # By default Ray finds its own address by opening a socket to a public DNS server.
        mock.patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0"),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, Ray's API server asks cloud metadata
        # servers where it is running. No setting stops that, and jobs do not need the server.
        mock.patch("ray._private.services.start_api_server", return_value=(None, None)),
    ):
        yield ray


def map_on_ray(
    work: bytes,
    jobs: Iterator[Any],
    address: str,
    workers: int | None,
    modules: Iterable[str],
    needs: Sequence[Resources],
    retries: int,
) -> Generator[tuple[Any, Any], None, None]:
    """`map_jobs` on Ray. With no jobs, it starts no cluster."""
    first = list(itertools.islice(jobs, 1))
    if not first:
        return
    sizes = itertools.chain(needs, itertools.repeat(Resources()))
    waiting = zip(itertools.chain(first, jobs), sizes, strict=False)
    with ray_session(address, workers, modules, set(needs) or {Resources()}) as ray:
        task = ray.remote(max_retries=retries)(_run)
        shared = ray.put(work)
        running: dict[Any, Any] = {}
        try:
            while True:
                # A queue behind the busy CPUs lets an autoscaler see that there is demand.
                most = workers or 2 * int(ray.cluster_resources().get("CPU", 0)) + 2
                for job, needed in itertools.islice(waiting, max(most - len(running), 0)):
                    sized = task.options(num_cpus=needed.cpus, num_gpus=needed.gpus)
                    running[sized.remote(shared, job, __version__)] = job
                if not running:
                    return
                (done,), _ = ray.wait(list(running))
                yield running.pop(done), _result(ray, done)
        finally:
            for unwanted in running:
                ray.cancel(unwanted, force=True)


def check_address(address: str) -> None:
    """Refuse an address at which no cluster answers, unless Ray is running already."""
    if import_extra("ray", "ray").is_initialized() or address in ("local", "auto"):
        return
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise InputError(f"A Ray address is local, auto or HOST:PORT; got {address!r}.")
    try:  # Ray itself would keep trying for minutes
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"No Ray cluster answers at {address} ({error}).") from None


def _result(ray: Any, reference: Any) -> Any:
    try:
        return ray.get(reference)
    except ray.exceptions.RayTaskError as error:
        raise error.cause from error
    except ray.exceptions.RayError as error:
        raise WorkerLostError(f"Ray gave up on a job: {_first_line(error)}") from error


@contextmanager
def ray_session(
    address: str, workers: int | None, modules: Iterable[str], needs: set[Resources]
) -> Iterator[Any]:
    """A connection to Ray: the caller's own, if there is one."""
    ray = import_extra("ray", "ray")
    if ray.is_initialized():
        _check_room(ray, needs, can_grow=True)
        yield ray
        return
    settings: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if uploads := _uploads(modules):
        settings["runtime_env"] = {"py_modules": uploads}
    if address == "local":
        largest = max(each.cpus for each in needs)
        settings |= LOCAL_NODE | {
            "num_cpus": workers * largest if workers else max(usable_cores(), largest),
            "num_gpus": None if any(each.gpus for each in needs) else 0,  # None looks for them
            "_node_ip_address": LOOPBACK,
        }
    is_local = address.partition(":")[0] in ("local", "localhost", LOOPBACK)
    with on_loopback() if is_local else nullcontext():
        try:
            try:
                ray.init(address, **settings)
            except (ConnectionError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
                raise InputError(f"Cannot use Ray at {address}: {_first_line(error)}") from error
            _check_room(ray, needs, can_grow=address != "local")
            yield ray
        finally:
            ray.shutdown()


def _check_room(ray: Any, needs: set[Resources], *, can_grow: bool) -> None:
    """Ray itself would leave a job that fits no node waiting in silence."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    for cpus, gpus in sorted(needs):
        if not any(node.get("CPU", 0) >= cpus and node.get("GPU", 0) >= gpus for node in nodes):
            problem = f"A job needs {cpus} CPU(s) and {gpus} GPU(s), and no Ray node has that."
            if not can_grow:
                raise InputError(problem)
            warnings.warn(f"{problem} It waits for one to join.", stacklevel=1)


def _uploads(modules: Iterable[str]) -> list[str]:
    """These modules and those imported from beside them, unless they are installed packages."""
    found = ((name, _place(name, module)) for name, module in list(sys.modules.items()))
    places = {(name.partition(".")[0], place) for name, place in found if place}
    wanted = {name.partition(".")[0] for name in modules}
    standard = Path(os.__file__).resolve().parent
    named = [place for top, place in places if top in wanted]
    folders = {place.parent for place in named if not _INSTALLED & set(place.parts)}
    return sorted(
        str(place)
        for top, place in places
        if place.parent in folders - {standard}
        if top not in ("__main__", "__mp_main__", "bunny_envs", "bunny_training")
    )


def _place(name: str, module: object) -> Path | None:
    """A top-level module's file, or its top package's folder, with or without an `__init__`."""
    file = getattr(module, "__dict__", {}).get("__file__")
    if not isinstance(file, str) or not file.endswith(".py"):
        return None
    path = Path(file).resolve()
    if name == "__main__":
        return path
    ancestry = [path, *path.parents][name.count(".") + (path.name == "__init__.py") :]
    is_its_own_name = ancestry and ancestry[0].stem == name.partition(".")[0]  # not an alias
    return ancestry[0] if is_its_own_name else None


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _run(work: bytes, job: object, version: str) -> object:
    if version != __version__:
        raise InputError(f"A Ray worker has bunny-envs {__version__}, and we have {version}.")
    return retried_if_stopped(_unpickled(work), job)


def retried_if_stopped(work: Callable[[Any], Any], job: object) -> object:
    """Do a job in a worker. If a signal stops it, the worker dies, since only that is retried."""
    try:
        return work(job)
    except KeyboardInterrupt:  # training turns SIGTERM into this, once it has saved
        os._exit(1)
