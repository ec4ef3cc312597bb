"""Holds a function's result and gradients against those of PyTorch's own kernels in fp64."""

import torch

TYPES = [torch.float32, torch.float16, torch.bfloat16]

# Of the largest expected magnitude. In 16 bits that is one rounding; fp32 allows for Winograd.
_TOLERANCE = {torch.float32: 2e-5, torch.float16: 2**-10, torch.bfloat16: 2**-7}


def with_gradients(function, tensors, dy=None):
    """Gives the result, the gradient of each tensor, and the dy that was used."""
    leaves = [tensor.detach().requires_grad_() for tensor in tensors]
    y = function(*leaves)
    dy = torch.randn_like(y) if dy is None else dy.to(y.dtype)
    return [y.detach(), *torch.autograd.grad(y, leaves, dy)], dy


def assert_close(actual, expected):
    assert len(actual) == len(expected)
    for got, wanted in zip(actual, expected, strict=True):
        scale = wanted.abs().max().item() if wanted.numel() else 0
        torch.testing.assert_close(
            got.double(), wanted.double(), rtol=0, atol=_TOLERANCE[got.dtype] * scale
        )


def exact(function, tensors, dy):
    """Requires Kiln to be disabled, or else counts as its fallback."""
    return with_gradients(function, [tensor.double() for tensor in tensors], dy)[0]


def counts(**given):
    """What kiln_torch.stats() gives if only these counts are not 0."""
    return {"calls": 0, "prepared_calls": 0, "fallbacks": 0, "reasons": {}} | given
