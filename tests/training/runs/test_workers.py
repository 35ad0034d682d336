"""One run on several cores, with a process for each."""

import threading
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import own_training
import psutil
import pytest
import torch
from training_helpers import KUHN, LEAGUE, UPDATE, after_update, ctrl_c_after, tiny, weights

from bunny_envs import InputError
from bunny_envs.errors import WorkerLostError
from bunny_training import PPO
from bunny_training.runs.prepare import make_job
from bunny_training.runs.workers import usual_size
from bunny_training.team import Team


class OtherLoss(PPO):
    def penalty(self, batch, outputs):
        return outputs.square().mean()


class OtherParts(PPO):
    checkpointed = (*PPO.checkpointed, "more")


class Declared(OtherParts):
    data_parallel = True


def workers():
    return [x for x in psutil.Process().children() if "LokyProcess" in " ".join(x.cmdline())]


@pytest.mark.parametrize(
    ("cores", "settings", "size"),
    [
        (1, {}, 1),
        (2, {}, 2),
        (16, {"num_envs": 2048}, 16),
        (16, {"num_envs": 256}, 2),
        (16, {"num_envs": 8}, 1),
        (16, {"threads": 1}, 1),
        (2, {"threads": 3}, 3),
        (2, {"device": "cuda"}, 1),
        (2, {"algo": "dmc"}, 1),
        (2, {"algo": OtherLoss}, 2),
        (2, {"algo": OtherParts}, 1),
        (2, {"algo": Declared}, 2),
        (2, {"network": own_training.Net, "ppo": LEAGUE}, 2),
    ],
)
def test_a_run_takes_the_cores_that_it_can_use(cores, settings, size, monkeypatch):
    job, limits = make_job(KUHN, settings), ["torch.get_num_threads", "loky.cpu_count"]
    for limit, other in (limits, reversed(limits)):
        monkeypatch.setattr(limit, lambda: cores)
        monkeypatch.setattr(other, lambda: 64)
        assert usual_size(job) == size


def test_two_processes_repeat_a_run_that_was_stopped_and_resumed(tmp_path):
    settings, before = {"ppo": LEAGUE | {"central_critic": True, "keep": 0.5}}, workers()
    seen = []
    whole = tiny(tmp_path / "whole", processes=2, callbacks=[seen.append], **settings)
    assert whole.results["steps"] == len(seen) * UPDATE
    with ctrl_c_after(3):
        assert tiny(tmp_path / "parts", processes=2, **settings).results is None
    resumed = tiny(tmp_path / "parts", resume=True, **settings)  # as many as wrote the checkpoint
    assert resumed.results["settings"]["processes"] == 2
    assert weights(tmp_path / "whole") == weights(tmp_path / "parts")
    assert workers() == before


def test_a_worker_that_dies_is_reported(tmp_path):
    before = workers()
    with (
        after_update(2, lambda: [x.kill() for x in workers() if x not in before]),
        pytest.raises(WorkerLostError, match="--resume"),
    ):
        tiny(tmp_path, processes=2)


def test_code_that_differs_in_another_process_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr(own_training, "SCALE", 0.5)
    with pytest.raises(InputError, match="the reward is not the same"):
        tiny(tmp_path, reward=own_training.scaled, processes=2)


def test_code_that_cannot_be_sent_is_refused_only_if_processes_were_asked_for(tmp_path):
    lock = threading.Lock()

    def reward(before, after, payoffs):
        with lock:
            return payoffs

    assert tiny(tmp_path / "usual", reward=reward, threads=2, num_envs=256).results
    with pytest.raises(InputError, match="processes = 1"):
        tiny(tmp_path / "asked", reward=reward, processes=2)


def in_a_team(size, work):
    ours, theirs = zip(*(Pipe() for _ in range(size - 1)), strict=True)
    teams = [Team(0, size, ours), *(Team(n + 1, size, [x]) for n, x in enumerate(theirs))]
    with ThreadPoolExecutor(size) as pool:
        results = [pool.submit(work, team) for team in teams]
        if results[0].exception():
            for pipe in ours:
                pipe.close()
        return [each.result() for each in results]


def averaged(team, length, number):
    parameter = torch.nn.Parameter(torch.zeros(length))
    parameter.grad = torch.arange(float(length)) * team.rank + number
    team.average_gradients([parameter])
    return parameter.grad.tolist()


def test_every_process_gets_the_mean_gradient():
    lengths = [3, 5, 3, 3, 5, 5] * 5
    found = in_a_team(3, lambda team: [averaged(team, x, n) for n, x in enumerate(lengths)])
    assert found == [[list(range(n, n + x)) for n, x in enumerate(lengths)]] * 3


def test_processes_that_take_different_steps_are_refused():
    with pytest.raises(InputError, match="out of step"):
        in_a_team(2, lambda team: team.gather(0) if team.rank else averaged(team, 3, 0))
