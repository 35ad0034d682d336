"""The launcher, against a stand-in for the CUDA driver."""

import threading
from unittest import mock

import pytest
import torch

from bunny_envs import DeviceError, make_vec
from bunny_envs.engine.jit import address_of
from bunny_envs.engine.jit.arrays import FloatRows, Ints, Mask
from bunny_envs.engine.jit.device import code
from bunny_envs.engine.records import Int64, Record
from bunny_envs.envs import device_vec
from bunny_envs.games import make_variant
from bunny_envs.runtime.device import cuda, kernels
from bunny_envs.runtime.device.parallel import parallel

HIGH_CARD = "examples.high_card:GAME"


@parallel()
def echo(start: int, stop: int, whole: int, flag: bool, real: float, out: FloatRows) -> None:
    for row in range(start, stop):
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = row, whole >> 40, flag, real


@pytest.mark.parametrize("count", [0, 1, 128, 129])
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_every_kind_of_argument_reaches_exactly_the_threads_asked_for(gpu, device, count):
    out = torch.zeros(count + 2, 4, device=device)
    echo(count, -3 << 40, True, -0.25, out)
    assert out.tolist() == [[row, -3, 1, -0.25] for row in range(count)] + [[0] * 4] * 2


def test_a_tensor_that_the_kernel_would_misread_is_refused(gpu):
    good = torch.zeros(4, 4, device="cuda")
    for bad in (good.T, good.double(), good[0]):
        with pytest.raises(TypeError, match=r"contiguous torch\.float32 tensor with 2 axes"):
            echo(1, 0, False, 0.0, bad)
    rows = torch.zeros(1, dtype=torch.int64, device="cuda")
    with pytest.raises(TypeError, match="on cuda:0"):
        kernels.random_actions(1, 0, rows, 0, 0, rows.cpu())


def test_each_launch_uses_its_own_gpus_context_and_current_stream(fake):
    fake.driver.contexts.append(7)  # another GPU's, which must be current again afterwards
    for fake.stream, index in ((0, 0), (500, 1), (900, 0)):
        echo(1, 0, False, 0.0, torch.zeros(1, 4, device=f"cuda:{index}"))
    assert fake.launches == [(0, 0), (1, 501), (0, 900)]
    assert fake.driver.contexts.pop() == 7


def test_a_new_thread_needs_no_context_of_its_own(fake):
    out = torch.zeros(1, 4, device="cuda")

    def launch():
        with type(fake.tensors)():
            echo(1, 0, True, 0.0, out)

    thread = threading.Thread(target=launch)
    thread.start()
    thread.join()
    assert out.tolist() == [[0, 0, 1, 0]]


@parallel()
def shift(start: int, stop: int, amounts: Ints) -> None:
    amounts[start] = 1 << amounts[start]


def test_a_shift_past_the_width_gives_zero_there(gpu):
    """A CPU gives 1 for the last, so this shows that the stand-in would find such a fault."""
    shift(2, amounts := torch.tensor([3, 64], device="cuda"))
    assert amounts.tolist() == [8, 0]


class Word(Record):
    value: Int64


@parallel()
def misaligned(start: int, stop: int, data: Mask, out: Ints) -> None:
    out[0] = Word.at(address_of(data) + 1).value


def test_a_drivers_error_is_named_and_leaves_no_context(fake):
    """It also shows that the stand-in catches what a GPU would not survive."""
    data, out = (torch.zeros(16, dtype=kind, device="cuda") for kind in (torch.int8, torch.int64))
    with pytest.raises(DeviceError, match=r"cuLaunchKernel failed on cuda:0 with .*MISALIGNED"):
        misaligned(1, data, out)
    assert not fake.driver.contexts


def test_a_missing_driver_is_named(fake):
    missing = mock.patch.object(type(fake.driver), "cuInit", side_effect=RuntimeError("no libcuda"))
    with missing, pytest.raises(DeviceError, match="Cannot use the CUDA driver: no libcuda"):
        cuda.Gpu(0)


def test_a_device_that_plays_differently_is_refused_each_time(fake, monkeypatch):
    monkeypatch.setattr(device_vec, "_sound", set())
    variant, launch = make_variant(HIGH_CARD), type(fake.driver).cuLaunchKernel

    def dropping(self, *arguments):
        lost = len(fake.launches) > 40
        return (self.CUresult.CUDA_SUCCESS,) if lost else launch(self, *arguments)

    with mock.patch.object(type(fake.driver), "cuLaunchKernel", dropping):
        for _ in range(2):
            with pytest.raises(DeviceError, match="plays differently on cuda:0"):
                make_vec(variant, 4, device="cuda")
    make_vec(variant, 4, device="cuda")
    fake.launches.clear()
    make_vec(variant, 4, device="cuda")
    assert not fake.launches  # it is checked once


def test_code_comes_from_the_disk_cache_unless_that_is_damaged(tmp_path, monkeypatch):
    monkeypatch.setenv("BUNNY_CACHE_DIR", str(tmp_path))
    with mock.patch.object(code, "link", wraps=code.link) as link:
        assert echo.code() == echo.code()
        assert link.call_count == 1
        (file,) = tmp_path.glob("*.bin")
        file.write_bytes(file.read_bytes()[:-9])
        assert ".entry" in echo.code().ptx
        assert link.call_count == 2
