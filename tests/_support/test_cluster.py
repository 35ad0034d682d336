"""What jobs ask of Ray, what is uploaded for them, and what a signal does to a worker."""

import importlib
import sys

import pytest

from bunny_envs import InputError
from bunny_envs._support.cluster import Resources
from bunny_envs._support.workers import map_jobs

# As in training, the first SIGTERM becomes a KeyboardInterrupt. The second meets Ray's own handler.
JOB = """
import os, pathlib, signal, time

def work(notes):
    tries = len(list(pathlib.Path(notes).glob("try-*")))
    pathlib.Path(notes, f"try-{tries}").touch()
    if tries < 2:
        if tries == 0:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(60)
    return tries, __file__
"""


@pytest.fixture
def work(tmp_path, monkeypatch):
    """A function in a folder with no `__init__.py`."""
    (tmp_path / "bare_folder").mkdir()
    (tmp_path / "bare_folder" / "job.py").write_text(JOB)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("bare_folder.job").work
    del sys.modules["bare_folder.job"], sys.modules["bare_folder"]


def test_a_local_worker_that_is_told_to_stop_has_its_job_retried(work, tmp_path):
    ((_, (tries, _)),) = map_jobs(work, [tmp_path], workers=2)
    assert tries == 2


@pytest.mark.slow
def test_a_job_on_ray_is_uploaded_sized_and_retried(work, private_ray, tmp_path):
    def sized(notes):
        import ray

        return *work(notes), ray.get_runtime_context().get_assigned_resources()

    sys.path.remove(str(tmp_path))  # or a worker on this machine would find the original
    settings = {"modules": [work.__module__], "needs": [Resources(cpus=3)], "workers": 1}
    ((_, (tries, file, held)),) = map_jobs(sized, [tmp_path], ray="local", **settings)
    assert (tries, held) == (2, {"CPU": 3})
    assert not file.startswith(str(tmp_path))


def test_a_job_too_large_for_this_machine_is_refused_and_does_not_wait(private_ray):
    with pytest.raises(InputError, match="99 GPU"):
        list(map_jobs(abs, [1], ray="local", workers=1, needs=[Resources(gpus=99)]))
