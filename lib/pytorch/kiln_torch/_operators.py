"""Puts Kiln's kernels in place of PyTorch's, which stay as their fallbacks."""

import warnings
from collections.abc import Callable
from typing import Any

import torch

from . import _devices, _usage
from ._batch_norm import BatchNorms
from ._convolution import Convolutions
from ._native import UnsupportedError
from ._options import Options


def register(kind: _devices.Kind, options: Options, overrides: torch.library.Library) -> None:
    kernels = Convolutions(kind, options).kernels() | BatchNorms(kind).kernels()
    key = kind.dispatch_key
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for name, kernel in kernels.items():
            function = _with_fallback(kernel, torch.library.get_kernel(name, key), options.strict)
            overrides.impl(  # type: ignore[no-untyped-call]
                name, function, key, with_keyset=True, allow_override=True
            )


def _with_fallback(kernel: Callable[..., Any], stock: Any, strict: bool) -> Callable[..., Any]:
    def run(keyset: Any, *arguments: Any) -> Any:
        # For an empty batch PyTorch only shapes the result, and computes nothing.
        if arguments[0].numel() == 0:
            return stock.call_boxed(keyset, *arguments)
        try:
            return kernel(*arguments)
        except UnsupportedError as error:
            reason = str(error)
        # If the arguments are wrong, this raises PyTorch's own error.
        result = stock.call_boxed(keyset, *arguments)
        _usage.note_fallback(reason)
        if strict:
            raise NotImplementedError(f"Kiln cannot run this call: {reason}")
        return result

    return run
