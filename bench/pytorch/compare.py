"""Times whole models on PyTorch's own convolutions and on Kiln's, in turns."""

import argparse
import contextlib
import functools
import itertools
import statistics
import time
from collections.abc import Callable
from typing import Any

import torch

import kiln_torch
import models

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
CHANNELS_LAST = {2: torch.channels_last, 3: torch.channels_last_3d}  # By spatial axes.

Step = Callable[[], None]


def make_step(model: models.Model, dtype: torch.dtype, trains: bool, channels_last: bool) -> Step:
    """One inference at batch 1, or one step of training."""
    torch.manual_seed(0)
    layout = CHANNELS_LAST[len(model.sample) - 1] if channels_last else torch.contiguous_format
    network = model.make().train(trains).to(dtype, memory_format=layout)  # type: ignore[call-overload]
    batch = model.training_batch if trains else 1
    x = torch.randn(batch, *model.sample, dtype=dtype).contiguous(memory_format=layout)
    optimizer = torch.optim.SGD(network.parameters(), lr=1e-6)

    def infer() -> None:
        with torch.inference_mode():
            network(x)

    def train() -> None:
        optimizer.zero_grad()
        network(x).square().mean().backward()
        optimizer.step()

    return train if trains else infer


def time_in_turns(step: Step, turns: int, prepare_weights: bool) -> tuple[float, float]:
    """Gives the least seconds that a step took, on stock PyTorch and on Kiln."""
    on_kiln = functools.partial(kiln_torch.enabled, strict=True, prepare_weights=prepare_weights)
    sides: list[Callable[[], Any]] = [contextlib.nullcontext, on_kiln]
    least = [float("inf")] * 2
    for _, side in itertools.product(range(turns), range(2)):
        with sides[side]():
            # The first step of a turn plans, and the second prepares the weights. Inference is
            # short enough to get several more.
            times: list[float] = []
            while len(times) < 2 or sum(times) < 0.7:
                start = time.perf_counter()
                step()
                times.append(time.perf_counter() - start)
            least[side] = min(least[side], *times)
    return least[0], least[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models",
        nargs="*",
        default=list(models.DEFAULT),
        help=f"{', '.join(models.DEFAULT)}, or any of torchvision's image classifiers",
    )
    parser.add_argument("--type", choices=TYPES, default="fp32")
    parser.add_argument("--turns", type=int, default=3, help="for each side")
    parser.add_argument("--raw_weights", action="store_true", help="keep no prepared weights")
    arguments = parser.parse_args()

    print(f"PyTorch {torch.__version__}, {torch.get_num_threads()} threads, {arguments.type}")
    print(f"{'model':20}{'task':11}{'channels':9}{'stock ms':>10}{'Kiln ms':>10}{'ratio':>7}")
    ratios = []
    for name, trains, last in itertools.product(arguments.models, (False, True), (False, True)):
        model = models.find(name)
        if last and len(model.sample) - 1 not in CHANNELS_LAST:
            continue  # PyTorch has no such format in 1-D.
        step = make_step(model, TYPES[arguments.type], trains, last)
        stock, kiln = time_in_turns(step, arguments.turns, not arguments.raw_weights)
        ratios.append(stock / kiln)
        case = f"{name:20}{'training' if trains else 'inference':11}{'last' if last else 'first':9}"
        print(f"{case}{stock * 1e3:10.1f}{kiln * 1e3:10.1f}{ratios[-1]:7.2f}", flush=True)
    print(f"Geometric mean {statistics.geometric_mean(ratios):.2f}, least {min(ratios):.2f}")


if __name__ == "__main__":
    main()
