"""Batch normalisation on Kiln, against PyTorch's own in fp64."""

import copy

import pytest
import torch

import kiln_torch
from support import TYPES, assert_close, counts

SHAPES = [(5, 7), (3, 20, 9), (4, 24, 6, 7), (2, 3, 4, 5, 6), (8, 16, 1, 1)]


def layer_for(shape, **options):
    kind = {4: torch.nn.BatchNorm2d, 5: torch.nn.BatchNorm3d}.get(len(shape), torch.nn.BatchNorm1d)
    layer = kind(shape[1], **options)
    for tensor in layer.state_dict().values():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 2)
    return layer


def step(layer, x, dy):
    """Gives the output, every gradient and the running statistics."""
    x = x.detach().requires_grad_()
    y = layer(x)
    gradients = torch.autograd.grad(y, [x, *layer.parameters()], dy.to(y.dtype))
    return [y.detach(), *gradients, *(b for b in layer.buffers() if b.is_floating_point())]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("options", [{}, {"affine": False}, {"track_running_stats": False}])
def test_results_types_and_layouts_are_stocks(shape, dtype, training, options):
    for channels_last in (False, True):
        for parameter_type in {dtype, torch.float32}:
            layer = layer_for(shape, **options).to(parameter_type).train(training)
            x, dy = (3 * torch.randn(shape) + 1).to(dtype), torch.randn(shape).to(dtype)
            if channels_last:
                x = x.movedim(1, -1).contiguous().movedim(-1, 1)
            stock = step(copy.deepcopy(layer), x, dy)
            expected = step(copy.deepcopy(layer).double(), x.double(), dy)
            with kiln_torch.enabled(strict=True):
                actual = step(layer, x, dy)
            assert kiln_torch.stats(reset=True) == counts(calls=2)
            assert_close(actual, expected)
            assert [t.dtype for t in actual] == [t.dtype for t in stock]
            assert [t.squeeze().stride() for t in actual] == [t.squeeze().stride() for t in stock]


def test_double_backward():
    def second_gradient(x):
        x = x.detach().requires_grad_()
        y = torch.nn.functional.batch_norm(x, None, None, training=True)
        (dx,) = torch.autograd.grad((y**3).sum(), x, create_graph=True)
        return torch.autograd.grad((dx**2).sum(), x)

    x = torch.randn(4, 3, 5, 5)
    expected = second_gradient(x.double())
    kiln_torch.enable(strict=True)
    assert_close(second_gradient(x), expected)


def test_what_kiln_lacks_falls_back_and_bad_arguments_raise_stocks_errors():
    kiln_torch.enable()
    torch.nn.BatchNorm1d(3).double()(torch.randn(4, 3).double())
    assert kiln_torch.stats() == counts(fallbacks=1, reasons={"the type is torch.float64": 1})
    with pytest.raises(RuntimeError, match="should contain 4 elements"):
        torch.nn.BatchNorm1d(3)(torch.randn(2, 4))
    with pytest.raises(RuntimeError, match="mixed dtype"):
        torch.nn.BatchNorm1d(3).half()(torch.randn(2, 3))
