"""The models that the benchmark times, with random weights."""

import dataclasses
import functools
from collections.abc import Callable

import torch
import torchvision
from torch import nn


class UNet(nn.Module):
    """Four levels, from 32 to 256 channels, with transposed convolutions on the way up."""

    def __init__(self) -> None:
        super().__init__()
        widths = [32, 64, 128]
        self.down = nn.ModuleList(self._block(3 if c == 32 else c // 2, c) for c in widths)
        self.bottom = self._block(128, 256)
        self.enlarge = nn.ModuleList(nn.ConvTranspose2d(2 * c, c, 2, 2) for c in widths[::-1])
        self.up = nn.ModuleList(self._block(2 * c, c) for c in widths[::-1])
        self.head = nn.Conv2d(32, 2, 1)

    @staticmethod
    def _block(inputs: int, outputs: int) -> nn.Module:
        layers: list[nn.Module] = []
        for channels in (inputs, outputs):
            convolution = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
            layers += [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)]
        return nn.Sequential(*layers)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        skips = []
        for block in self.down:
            skips.append(block(x))
            x = nn.functional.max_pool2d(skips[-1], 2)
        x = self.bottom(x)
        for enlarge, block in zip(self.enlarge, self.up, strict=True):
            x = block(torch.cat([skips.pop(), enlarge(x)], dim=1))
        y: torch.Tensor = self.head(x)
        return y


class _ResidualStacks(nn.Module):
    """The mean of three stacks of dilated residual blocks, with filters of 3, 7 and 11."""

    def __init__(self, channels: int) -> None:
        super().__init__()

        def block(taps: int, dilation: int) -> nn.Module:
            return nn.Sequential(
                nn.LeakyReLU(0.1),
                nn.Conv1d(channels, channels, taps, dilation=dilation, padding="same"),
                nn.LeakyReLU(0.1),
                nn.Conv1d(channels, channels, taps, padding="same"),
            )

        self.stacks = nn.ModuleList(
            nn.ModuleList(block(taps, dilation) for dilation in (1, 3, 5)) for taps in (3, 7, 11)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        results = []
        for stack in self.stacks:
            y = x
            for block in stack.children():
                y = y + block(y)
            results.append(y)
        return (results[0] + results[1] + results[2]) / 3


def vocoder() -> nn.Module:
    """A generator with the sizes of HiFi-GAN V1 (Kong, Kim and Bae, 2020)."""
    layers: list[nn.Module] = [nn.Conv1d(80, 512, 7, padding=3)]
    for channels, factor in ((256, 8), (128, 8), (64, 2), (32, 2)):
        enlarge = nn.ConvTranspose1d(2 * channels, channels, 2 * factor, factor, factor // 2)
        layers += [nn.LeakyReLU(0.1), enlarge, _ResidualStacks(channels)]
    return nn.Sequential(*layers, nn.LeakyReLU(), nn.Conv1d(32, 1, 7, padding=3), nn.Tanh())


@dataclasses.dataclass(frozen=True)
class Model:
    make: Callable[[], nn.Module]
    sample: tuple[int, ...]  # The input's sizes, after the batch.
    training_batch: int


def _classifier(name: str) -> Model:
    return Model(functools.partial(torchvision.models.get_model, name), (3, 224, 224), 8)


DEFAULT = {
    "resnet50": _classifier("resnet50"),
    "mobilenet_v3_large": _classifier("mobilenet_v3_large"),
    "efficientnet_b0": _classifier("efficientnet_b0"),
    "unet": Model(UNet, (3, 256, 256), 2),
    "vocoder": Model(vocoder, (80, 32), 2),
    "r3d_18": Model(torchvision.models.video.r3d_18, (3, 8, 112, 112), 1),
}


def find(name: str) -> Model:
    """One of the above, or any of torchvision's image classifiers."""
    return DEFAULT.get(name) or _classifier(name)
