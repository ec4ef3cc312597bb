"""Networks that run wholly on Kiln's archive give PyTorch's logits."""

import pytest
import torch
import torchvision

from c_api import OnKiln


@pytest.mark.parametrize("name", ["resnet18", "mobilenet_v3_large", "mobilenet_v3_small"])
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last])
@torch.no_grad()
def test_logits_match_with_the_same_bits_on_any_threads(name, memory_format):
    torch.manual_seed(0)
    model = torchvision.models.get_model(name)
    # With their initial statistics, the signal would die out on its way.
    for layer in model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1
            layer.weight.uniform_(0.5, 1.5)
            layer.bias.normal_(0, 0.3)
    x = torch.randn(2, 3, 224, 224).contiguous(memory_format=memory_format)
    model(x)
    model.eval()

    first, *others = (OnKiln(model, n, memory_format).run(x).flatten(1) for n in (1, 2, 5))
    assert all(torch.equal(first, other) for other in others)
    expected = model.double()(x.double())
    error = ((first - expected).abs().max() / expected.abs().max()).item()
    print(f"{name}: the largest error is {error:.1e} of the largest logit")
    assert error < 1e-4
    # The two images differ by far more than that.
    assert (expected[0] - expected[1]).abs().max() > 1e-2 * expected.abs().max()
