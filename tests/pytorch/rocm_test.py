"""The ROCm path, on Kiln's simulator, behind stand-ins for the few calls that it makes to PyTorch.

The "GPU" tensors are CPU tensors in the simulator's memory, so Kiln's GPU kernels are registered
for the CPU's dispatch key. A launch fails if it touches any other memory.
"""

import contextlib
import ctypes
import os
import types
import warnings

import pytest
import torch
from torch.nn import functional

import kiln_torch
import support
from kiln_torch import _devices

SIMULATED = os.path.abspath("tests/pytorch/on_simulator.so")
RADEON, INSTINCT, UNKNOWN = range(3)

simulator = ctypes.CDLL(SIMULATED)
simulator.StandInAllocate.restype = simulator.StandInLastStream.restype = ctypes.c_void_p
simulator.StandInAllocate.argtypes = [ctypes.c_size_t]


def allocate(shape, strides, dtype, device=None):
    count = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    size = count * dtype.itemsize
    memory = (ctypes.c_char * size).from_address(simulator.StandInAllocate(size))
    return torch.frombuffer(memory, dtype=dtype).as_strided(shape, strides)


def on_gpu(tensor):
    return allocate(tensor.shape, tensor.stride(), tensor.dtype).copy_(tensor)


# Only a ROCm build has kernels for these, and kiln_torch needs some to fall back on.
stock = torch.library.Library("aten", "IMPL")
for name, key in [("miopen", "CPU"), ("miopen", "CUDA"), ("native", "CUDA")]:
    for operator in (f"{name}_batch_norm", f"{name}_batch_norm_backward"):
        stock.impl(operator, lambda *_: pytest.fail("it fell back"), key)


@pytest.fixture
def gpu(monkeypatch):
    """The state of the stand-ins. Every tensor counts as being on the GPU `of_tensors`."""
    state = types.SimpleNamespace(of_tensors=RADEON, stream=0x1230, is_capturing=False)
    simulator.StandInLoadedModules()  # Starts the machine.
    simulator.hipSetDevice(RADEON)

    @contextlib.contextmanager
    def device(_):
        simulator.hipSetDevice(state.of_tensors)
        yield
        simulator.hipSetDevice(RADEON)

    def empty(size, *, dtype, device, real=torch.empty, **keywords):
        if device == "meta":
            return real(size, dtype=dtype, device=device, **keywords)
        return allocate([size], [1], dtype)

    def new_empty(tensor, size, dtype=None, real=torch.Tensor.new_empty):
        if isinstance(size, int) and size > 0:
            return allocate([size], [1], dtype or tensor.dtype)
        return real(tensor, size, dtype=dtype)

    monkeypatch.setattr(torch.version, "hip", "7.2")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: RADEON)
    monkeypatch.setattr(torch.cuda, "device", device)
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: state.is_capturing)
    monkeypatch.setattr(
        torch.cuda, "current_stream", lambda: types.SimpleNamespace(cuda_stream=state.stream)
    )
    monkeypatch.setattr(torch, "empty_strided", allocate)
    monkeypatch.setattr(torch, "empty", empty)
    monkeypatch.setattr(torch.Tensor, "new_empty", new_empty)
    monkeypatch.setattr(_devices, "open_all", lambda options: [_devices.Rocm(options)])
    monkeypatch.setattr(_devices.Rocm, "dispatch_key", "CPU")
    monkeypatch.setattr(_devices.Rocm, "library_name", SIMULATED)
    return state


def convolve():
    y = functional.conv2d(on_gpu(torch.ones(1, 4, 5, 5)), on_gpu(torch.ones(4, 4, 1, 1)))
    assert y.eq(4).all()


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
@pytest.mark.parametrize("dtype", support.TYPES, ids=str)
@pytest.mark.parametrize("device", [RADEON, INSTINCT])
def test_all_three_passes_run_on_the_tensors_device_and_stream(gpu, device, dtype, layout):
    gpu.of_tensors, gpu.stream = device, 0x1000 + device
    shapes = [(4, 16, 20, 20), (24, 16, 3, 3), (4, 24, 10, 10)]
    x, w, dy = (on_gpu(torch.randn(s).to(dtype, memory_format=layout)) for s in shapes)
    tensors = [x, w, on_gpu(torch.randn(24).to(dtype))]

    def function(*arguments):
        return functional.conv2d(*arguments, stride=2, padding=1)

    with kiln_torch.enabled(rocm=True, strict=True):
        actual, _ = support.with_gradients(function, tensors, dy)
    support.assert_close(actual, support.exact(function, tensors, dy))
    assert kiln_torch.stats()["calls"] == 2
    assert simulator.StandInLastStream() == gpu.stream


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last], ids=str)
def test_batch_norm_runs_in_miopens_place(gpu, layout):
    x, dy = (on_gpu(torch.randn(4, 6, 40, 40).to(memory_format=layout)) for _ in range(2))
    tensors = [x, on_gpu(torch.randn(6)), on_gpu(torch.randn(6))]

    def train(operator):
        return lambda *arguments: operator(*arguments, None, None, True, 0.1, 1e-5)[0]

    with kiln_torch.enabled(rocm=True, strict=True):
        actual, _ = support.with_gradients(train(torch.miopen_batch_norm), tensors, dy)
    support.assert_close(actual, support.exact(train(torch.native_batch_norm), tensors, dy))
    assert kiln_torch.stats()["calls"] == 2
    assert simulator.StandInLastStream() == gpu.stream


def test_no_kernels_are_loaded_during_capture(gpu):
    kiln_torch.enable(rocm=True)
    modules = simulator.StandInLoadedModules()
    gpu.is_capturing = True
    convolve()
    assert "graph capture" in next(iter(kiln_torch.stats()["reasons"]))
    assert simulator.StandInLoadedModules() == modules

    for gpu.is_capturing in (False, True):
        convolve()
    assert kiln_torch.stats()["calls"] == 2


def test_a_gpu_that_the_build_lacks_keeps_miopen_with_one_warning(gpu):
    gpu.of_tensors = UNKNOWN
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        kiln_torch.enable(rocm=True)
        convolve()
        convolve()
    assert ["gfx908" in str(warning.message) for warning in caught] == [True]
    assert kiln_torch.stats()["calls"] == 0
    assert kiln_torch.stats()["fallbacks"] == 2


@pytest.mark.skipif(os.path.exists("/dev/kfd"), reason="This machine may have a GPU")
def test_the_wheels_library_binds_to_the_hip_runtime_that_pytorch_loaded(monkeypatch):
    ctypes.CDLL(os.path.abspath("tests/pytorch/libtorch_hip.so"))
    monkeypatch.setattr(torch.version, "hip", "6.3")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    with pytest.warns(UserWarning, match="leaves MIOpen in place.*no AMD GPU"):
        kiln_torch.enable(rocm=True)
    functional.conv2d(torch.ones(1, 1, 3, 3), torch.ones(1, 1, 1, 1))
    assert kiln_torch.stats()["calls"] == 1
