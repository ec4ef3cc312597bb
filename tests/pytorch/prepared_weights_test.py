"""Prepared weights are used when they can be, and are never stale."""

import gc
import weakref

import pytest
import torch
from torch import nn

import kiln_torch
import support

X = torch.randn(1, 16, 24, 24)


def warm(layer, x=X):
    """Runs until the weights have been prepared, and gives the result."""
    kiln_torch.stats(reset=True)
    with torch.no_grad():
        results = [layer(x) for _ in range(3)]
    assert all(torch.equal(y, results[0]) for y in results)
    return results[0]


def from_raw_weights(layer):
    with torch.no_grad():
        return nn.functional.conv2d(X, layer.weight.clone(), layer.bias)


def step(layer):
    layer(X).sum().backward()
    torch.optim.Adam(layer.parameters(), fused=True).step()


CHANGES = {
    "in place": lambda layer: layer.weight.detach().mul_(2),
    "through data": lambda layer: layer.weight.data.mul_(2),
    "one element": lambda layer: layer.weight.data[3, 2, 1, 0].fill_(9),
    "new data": lambda layer: setattr(layer.weight, "data", torch.randn_like(layer.weight)),
    "a state dict": lambda layer: layer.load_state_dict(nn.Conv2d(16, 16, 3).state_dict()),
    "numpy": lambda layer: layer.weight.detach().numpy().fill(1),
    "the storage": lambda layer: layer.weight.untyped_storage().fill_(0),
    "an optimizer": step,
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_is_seen(change):
    kiln_torch.enable(prepare_weights=True)
    layer = nn.Conv2d(16, 16, 3)
    before = warm(layer)
    assert kiln_torch.stats()["prepared_calls"] == 2
    CHANGES[change](layer)
    after = warm(layer)
    assert torch.equal(after, from_raw_weights(layer))
    assert not torch.equal(after, before)


def test_a_write_through_an_older_numpy_view_is_seen():
    kiln_torch.enable(prepare_weights=True)
    layer = nn.Conv2d(16, 16, 3)
    view = layer.weight.detach().numpy()
    warm(layer)
    view *= 2
    assert torch.equal(warm(layer), from_raw_weights(layer))


def test_a_write_to_an_inference_tensor_is_seen():
    kiln_torch.enable(prepare_weights=True)
    with torch.inference_mode():
        layer = nn.Conv2d(16, 16, 3)
        warm(layer)
        assert kiln_torch.stats()["prepared_calls"] == 2
        layer.weight.mul_(2)
        assert torch.equal(warm(layer), from_raw_weights(layer))


def test_layers_that_share_a_storage_all_see_a_change():
    kiln_torch.enable(prepare_weights=True)
    flat = torch.randn(2, 16, 16, 3, 3)
    layers = [nn.Conv2d(16, 16, 3) for _ in flat]
    for layer, weight in zip(layers, flat, strict=True):
        layer.weight.data = weight
        warm(layer)
    flat.data.mul_(2)
    for layer in layers:
        assert torch.equal(warm(layer), from_raw_weights(layer))


def test_they_survive_a_change_of_image_size():
    # The target is fixed, since on another these two sizes may get different packings.
    kiln_torch.enable(prepare_weights=True, target="portable")
    layer = nn.Conv2d(64, 64, 1)
    warm(layer, torch.randn(1, 64, 56, 56))
    warm(layer, torch.randn(1, 64, 56, 64))
    assert kiln_torch.stats()["prepared_calls"] == 3


def test_training_and_computed_weights_prepare_nothing():
    kiln_torch.enable(prepare_weights=True)
    layer = nn.Conv2d(16, 16, 3)
    warm(nn.utils.parametrizations.weight_norm(nn.Conv2d(16, 16, 3)))
    for _ in range(3):
        layer(X)
    assert kiln_torch.stats() == support.counts(calls=6)


def test_they_do_not_keep_the_weights_alive():
    kiln_torch.enable(prepare_weights=True)
    layer = nn.Conv2d(16, 16, 3)
    warm(layer)
    storage = weakref.ref(layer.weight.untyped_storage())
    del layer
    gc.collect()
    assert storage() is None
