"""Layouts, errors, fallbacks, options and threads."""

import concurrent.futures
import functools
import random
import subprocess

import pytest
import torch
from torch.nn import functional

import kiln_torch
import support


def random_layout(rng, shape):
    kind = rng.choice(["first", "last", "last", "sliced", "permuted", "expanded"])
    if kind == "sliced":
        return torch.randn(*shape[:-1], 2 * shape[-1] + 1)[..., 1::2]
    if kind == "expanded":
        return torch.randn(*shape[:-1], 1).expand(shape)
    order = list(range(len(shape)))
    if kind == "last":
        order.append(order.pop(1))
    if kind == "permuted":
        rng.shuffle(order)
    return torch.empty_permuted(shape, order).normal_()


def random_layer(rng):
    axes, groups, transposed = rng.randint(1, 3), rng.choice([1, 1, 2, 8]), rng.random() < 0.3
    inputs, outputs = rng.choice([1, 3, 8]), rng.choice([1, 2, 8])
    taps = [rng.choice([1, 3, 4])] * axes
    stride, dilation = rng.randint(1, 2), rng.randint(1, 2)
    output_padding = rng.randrange(max(stride, dilation)) if transposed else 0
    sizes = [rng.randint(7, 14) for _ in range(axes)]
    channels = (groups * inputs, outputs) if transposed else (groups * outputs, inputs)
    tensors = [
        random_layout(rng, (rng.randint(1, 3), groups * inputs, *sizes)),
        random_layout(rng, (*channels, *taps)),
        torch.randn(2 * groups * outputs)[::2],
    ]
    each = [[value] * axes for value in (stride, rng.randint(0, 2), dilation, output_padding)]

    def function(x, w, bias):
        return torch.convolution(x, w, bias, *each[:3], transposed, each[3], groups)

    return function, tensors


def strides_that_matter(tensors):
    return [[s for s, n in zip(t.stride(), t.shape, strict=True) if n > 1] for t in tensors]


@pytest.mark.parametrize("seed", range(400))
def test_any_layout_gives_stocks_values_and_memory_formats(seed):
    function, tensors = random_layer(random.Random(seed))
    stock, dy = support.with_gradients(function, tensors)
    # The gradient of a single bias may cancel to nearly 0. Sixteenths make it exact.
    dy.mul_(16).round_().div_(16)
    with kiln_torch.enabled(strict=True):
        actual, _ = support.with_gradients(function, tensors, dy)
    support.assert_close(actual, support.exact(function, tensors, dy))
    assert strides_that_matter(actual) == strides_that_matter(stock)


def test_a_broadcast_gradient_is_read_as_it_lies():
    x, w = torch.ones(2, 3, 5, 5), torch.ones(4, 3, 3, 3, requires_grad=True)
    bias = torch.zeros(4, requires_grad=True)
    kiln_torch.enable(strict=True)
    functional.conv2d(x, w, bias).sum().backward()
    assert w.grad.eq(18).all()
    assert bias.grad.eq(18).all()


X, W = torch.ones(1, 4, 5, 5), torch.ones(4, 4, 3, 3)
BAD_CALLS = {
    "a filter larger than the input": lambda: functional.conv2d(X[..., :2], W),
    "negative padding": lambda: functional.conv2d(X, W, padding=-1),
    "no stride": lambda: functional.conv2d(X, W, stride=0),
    "no dilation": lambda: functional.conv2d(X, W, dilation=0),
    "three strides": lambda: functional.conv2d(X, W, stride=(1, 1, 1)),
    "wrong channels": lambda: functional.conv2d(X[:, :3], W),
    "wrong groups": lambda: functional.conv2d(X, W, groups=3),
    "a short bias": lambda: functional.conv2d(X, W, torch.ones(3)),
    "mixed types": lambda: functional.conv2d(X, W.bfloat16()),
    "no filters": lambda: functional.conv2d(X, W[:0]),
    "large output padding": lambda: functional.conv_transpose2d(X, W, output_padding=1),
    "no output": lambda: functional.conv_transpose2d(X, W, padding=4),
    "a wrong gradient": lambda: torch.nn.grad.conv2d_weight(X, W.shape, X),
}


@pytest.mark.parametrize("name", BAD_CALLS)
def test_bad_arguments_raise_what_stock_raises(name):
    with pytest.raises(RuntimeError) as stock:
        BAD_CALLS[name]()
    with kiln_torch.enabled(strict=True), pytest.raises(RuntimeError) as actual:
        BAD_CALLS[name]()
    assert (actual.type, str(actual.value)) == (stock.type, str(stock.value))
    assert kiln_torch.stats() == support.counts()


def test_fp64_falls_back_and_is_counted():
    kiln_torch.enable()
    w = W.double().requires_grad_()
    functional.conv2d(X.double(), w).sum().backward()
    assert w.grad.eq(9).all()
    assert kiln_torch.stats() == support.counts(
        fallbacks=2, reasons={"the type is torch.float64": 2}
    )
    kiln_torch.enable(strict=True)
    with pytest.raises(NotImplementedError, match="float64"):
        functional.conv2d(X.double(), w)


def test_an_empty_batch_is_no_fallback():
    kiln_torch.enable(strict=True)
    w = W.clone().requires_grad_()
    y = functional.conv2d(X[:0], w)
    y.sum().backward()
    assert y.shape == (0, 4, 3, 3)
    assert w.grad.eq(0).all()


def runs_on_kiln():
    kiln_torch.stats(reset=True)
    functional.conv2d(X, W)
    return kiln_torch.stats()["calls"] == 1


def test_enabling_nests_and_can_be_undone():
    assert not runs_on_kiln()
    with kiln_torch.enabled(strict=True):
        with kiln_torch.enabled():
            functional.conv2d(X.double(), W.double())
        with pytest.raises(NotImplementedError):
            functional.conv2d(X.double(), W.double())
        assert runs_on_kiln()
    assert not runs_on_kiln()
    kiln_torch.enable()
    kiln_torch.enable()
    kiln_torch.disable()
    assert not runs_on_kiln()


@pytest.mark.parametrize(
    ("options", "text"),
    [
        ({"winograd": "fast"}, "winograd is 'fast'"),
        ({"workspace_limit": -1}, "workspace_limit is -1"),
        ({"target": "z80"}, "z80"),
        ({"rocm": True}, "not built for ROCm"),
    ],
)
def test_a_bad_option_is_named_and_changes_nothing(options, text):
    kiln_torch.enable()
    with pytest.raises(ValueError, match=text):
        kiln_torch.enable(**options)
    assert runs_on_kiln()


def test_without_winograd_integers_are_exact():
    x, w = (torch.randint(-9, 9, shape).float() for shape in [(1, 64, 58, 58), (64, 64, 3, 3)])
    expected = functional.conv2d(x.double(), w.double())
    kiln_torch.enable(winograd="none")
    assert torch.equal(functional.conv2d(x, w).double(), expected)
    kiln_torch.enable()
    assert not torch.equal(functional.conv2d(x, w).double(), expected)


def test_batch_invariance():
    x, w = torch.randn(16, 256, 7, 7), torch.randn(256, 256, 3, 3)
    kiln_torch.enable(batch_invariant=True)
    assert torch.equal(functional.conv2d(x, w)[5:6], functional.conv2d(x[5:6], w))


def test_the_target_reaches_the_plan():
    # Only the portable kernels round each product.
    x, w = torch.randn(1, 64, 8, 8), torch.randn(8, 64, 1, 1)
    results = []
    for target in ("portable", "cpu", "gfx942"):
        kiln_torch.enable(target=target)
        results.append(functional.conv2d(x, w))
    assert not torch.equal(results[0], results[1])
    assert torch.equal(results[1], results[2])


def test_the_workspace_is_pytorchs_and_has_a_limit(monkeypatch):
    x, dy = torch.randn(32, 3, 40, 40), torch.randn(32, 4, 38, 38)
    empty, allocated = torch.empty, []

    def watch(*arguments, **keywords):
        allocated.append(empty(*arguments, **keywords))
        return allocated[-1]

    monkeypatch.setattr(torch, "empty", watch)
    for limit in (0, 1 << 20):
        allocated.clear()
        kiln_torch.enable(workspace_limit=limit)
        torch.nn.grad.conv2d_weight(x, (4, 3, 3, 3), dy)
        taken = sum(tensor.numel() for tensor in allocated if tensor.dtype == torch.uint8)
        assert (taken > 0) == (limit > 0)


def test_recorded_layers_replay_in_the_driver(tmp_path):
    network = torch.nn.Sequential(torch.nn.Conv2d(3, 8, 3), torch.nn.ConvTranspose2d(8, 4, 2, 2))
    kiln_torch.enable()
    with kiln_torch.record() as commands:
        for _ in range(2):
            network(torch.randn(2, 3, 9, 9)).square().sum().backward()
    functional.conv2d(X, W)
    assert len(commands) == 5  # The first layer needs no dx.
    (tmp_path / "layers.txt").write_text("\n".join(commands))
    subprocess.run(["bench/driver", "replay", tmp_path / "layers.txt"], check=True)


def test_python_threads_run_at_once():
    kiln_torch.enable(strict=True, prepare_weights=True)
    convolve = functools.partial(functional.conv2d, weight=torch.randn(16, 16, 3, 3))
    inputs = [torch.randn(1, 16, 20 + i % 7, 30) for i in range(200)]
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(convolve, inputs))
    assert kiln_torch.stats()["calls"] == len(inputs)
    assert all(torch.equal(y, convolve(x)) for x, y in zip(inputs, results, strict=True))


def test_forked_data_loaders_convolve():
    x, w = torch.randn(8, 16, 64, 64), torch.randn(16, 16, 3, 3)

    class Blurred(torch.utils.data.Dataset):
        def __len__(self):
            return len(x)

        def __getitem__(self, i):
            before = kiln_torch.stats()["calls"]
            return functional.conv2d(x[i], w), kiln_torch.stats()["calls"] - before

    torch.set_num_threads(2)
    kiln_torch.enable(strict=True)
    expected = [functional.conv2d(sample, w) for sample in x]
    loader = torch.utils.data.DataLoader(
        Blurred(), batch_size=None, num_workers=2, multiprocessing_context="fork", timeout=120
    )
    for (y, calls), wanted in zip(loader, expected, strict=True):
        assert torch.equal(y, wanted)
        assert calls == 1
