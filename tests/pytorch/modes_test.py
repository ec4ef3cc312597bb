"""Each of PyTorch's ways to run a model reaches Kiln."""

import shutil

import pytest
import torch
from torch import nn

import kiln_torch
import support


def network():
    return nn.Sequential(nn.Conv2d(3, 16, 3, padding=1), nn.ReLU(), nn.ConvTranspose2d(16, 4, 2, 2))


def result_and_gradients(run, model, x):
    y = run(x)
    return [y.detach(), *torch.autograd.grad(y.square().sum(), list(model.parameters()))]


MODES = {
    "eager": lambda model, x: model,
    "script": lambda model, x: torch.jit.script(model),
    "trace": lambda model, x: torch.jit.trace(model, x, check_trace=False),
    "export": lambda model, x: torch.export.export(model, (x,)).module(),
    "vmap": lambda model, x: torch.vmap(model),
    "aot_eager": lambda model, x: torch.compile(model, backend="aot_eager", fullgraph=True),
    "inductor": lambda model, x: torch.compile(model, fullgraph=True),
}


@pytest.mark.parametrize("mode", MODES)
def test_forward_and_backward_run_on_kiln(mode):
    if mode == "inductor" and not shutil.which("g++"):
        pytest.skip("Inductor needs g++")
    model, x = network(), torch.randn(2, 3, 12, 12)
    expected = result_and_gradients(model, model, x)
    kiln_torch.enable(strict=True)
    run = MODES[mode](model, x)
    kiln_torch.stats(reset=True)
    support.assert_close(result_and_gradients(run, model, x), expected)
    assert kiln_torch.stats()["calls"] == 4


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_autocast(dtype):
    model, x = nn.Conv2d(3, 8, 3), torch.randn(2, 3, 12, 12)
    operands = [tensor.to(dtype).double() for tensor in (x, model.weight, model.bias)]
    expected = nn.functional.conv2d(*operands)
    kiln_torch.enable(strict=True)
    with torch.autocast("cpu", dtype):
        y = model(x)
    y.sum().backward()
    assert y.dtype == dtype
    support.assert_close([y], [expected])
    assert model.bias.grad.eq(200).all()
    assert kiln_torch.stats()["calls"] == 2


def test_double_backward():
    model, x = network(), torch.randn(2, 3, 12, 12, requires_grad=True)

    def gradients_of_a_gradient_penalty():
        (dx,) = torch.autograd.grad(model(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(dx.square().sum(), list(model.parameters()))

    expected = gradients_of_a_gradient_penalty()
    kiln_torch.enable(strict=True)
    support.assert_close(gradients_of_a_gradient_penalty(), expected)
    assert kiln_torch.stats()["calls"] > 4


def test_a_default_device_does_not_move_the_result():
    model, x = network(), torch.randn(2, 3, 12, 12)
    expected = result_and_gradients(model, model, x)
    kiln_torch.enable(strict=True)
    with torch.device("meta"):
        support.assert_close(result_and_gradients(model, model, x), expected)
