"""Runs PyTorch's convolutions and batch normalisations on Kiln, with no change to the model.

    import kiln_torch
    kiln_torch.enable()

Kiln's docs/pytorch.md is the manual.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from . import _devices, _operators
from ._options import Options
from ._usage import Stats, record, stats

__all__ = ["Stats", "disable", "enable", "enabled", "record", "stats"]

_options: Options | None = None
# PyTorch takes its own kernels back when this is dropped.
_overrides: torch.library.Library | None = None


def enable(**options: Any) -> None:
    """Sends the whole process's convolutions and batch normalisations to Kiln.

    It replaces any earlier options. No other thread may be running a model meanwhile.

    Args:
      winograd: The least accurate Winograd that may be used: "none", "fp32" (the
        default) or "rounded".
      batch_invariant: Makes each sample's bits independent of its batch.
      target: What to plan for, such as "avx2", so that unlike machines agree.
      workspace_limit: The most bytes of workspace that a call may take.
      prepare_weights: Keeps packed copies of the weights, for inference on the CPU.
      strict: Raises NotImplementedError instead of falling back to PyTorch's kernel.
      rocm: Also takes the GPU calls of a ROCm build of PyTorch.
    """
    _switch_to(Options(**options))


def disable() -> None:
    """Gives everything back to PyTorch, and frees any prepared weights."""
    _switch_to(None)


@contextlib.contextmanager
def enabled(**options: Any) -> Iterator[None]:
    """Calls enable(**options), and afterwards restores what was in force before."""
    before = _options
    enable(**options)
    try:
        yield
    finally:
        _switch_to(before)


def _switch_to(options: Options | None) -> None:
    global _options, _overrides
    # This comes first, so that bad options change nothing.
    kinds = _devices.open_all(options) if options else []
    _options, _overrides = options, None
    if options:
        _overrides = torch.library.Library("aten", "IMPL")  # type: ignore[no-untyped-call]
        for kind in kinds:
            _operators.register(kind, options, _overrides)
