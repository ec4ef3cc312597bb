"""Kiln's kernels for aten::_convolution and aten::convolution_backward.

Every convolution of eager mode, TorchScript and torch.compile ends in these two.
"""

import warnings
from collections.abc import Callable, Hashable
from typing import Any

import torch

from . import _devices, _native, _passes, _prepared, _usage
from ._native import UnsupportedError
from ._options import Options
from ._passes import Geometry, Layer, Pass

_MAX_PASSES = 4096

Gradients = tuple[torch.Tensor | None, torch.Tensor | None, torch.Tensor | None]


class Operators:
    """The two kernels for one kind of device, and the passes that they have planned."""

    def __init__(self, kind: _devices.Kind, options: Options) -> None:
        self._kind = kind
        self._options = options
        self._passes: dict[Hashable, Pass] = {}
        self._prepared = _prepared.PreparedWeights() if options.prepare_weights else None

    def register(self, overrides: torch.library.Library) -> None:
        key = self._kind.dispatch_key
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
            for name, kernel in (
                ("aten::_convolution", self._forward),
                ("aten::convolution_backward", self._backward),
            ):
                function = self._with_fallback(kernel, torch.library.get_kernel(name, key))
                overrides.impl(name, function, key, with_keyset=True)  # type: ignore[no-untyped-call]

    def _with_fallback(self, kernel: Callable[..., Any], stock: Any) -> Callable[..., Any]:
        def run(keyset: Any, *arguments: Any) -> Any:
            # For an empty batch PyTorch only shapes the result, and runs no convolution.
            if arguments[0].numel() == 0:
                return stock.call_boxed(keyset, *arguments)
            try:
                return kernel(*arguments)
            except UnsupportedError as error:
                reason = str(error)
            # If the arguments are wrong, this raises PyTorch's own error.
            result = stock.call_boxed(keyset, *arguments)
            _usage.note_fallback(reason)
            if self._options.strict:
                raise NotImplementedError(f"Kiln cannot run this convolution: {reason}")
            return result

        return run

    def _forward(
        self, x: torch.Tensor, w: torch.Tensor, bias: torch.Tensor | None, *rest: Any
    ) -> torch.Tensor:
        with self._kind.select(x.device) as stream:
            forward = self._plan(_native.FORWARD, x, w, bias, _geometry(*rest[:6]))
            prepared = self._prepared.find(forward, w) if self._prepared else None
            y = forward.run(
                x,
                w if prepared is None else prepared,
                stream,
                None if bias is None else bias.contiguous(),
                is_prepared=prepared is not None,
            )
            _usage.note_call([forward], is_prepared=prepared is not None)
        return y

    def _backward(
        self, dy: torch.Tensor, x: torch.Tensor, w: torch.Tensor, _bias_shape: Any, *rest: Any
    ) -> Gradients:
        geometry = _geometry(*rest[:6])
        wants_dx, wants_dw, wants_db = rest[6]
        with self._kind.select(x.device) as stream:
            # Both are planned even if unwanted, so the arguments are always checked.
            data = self._plan(_native.BACKWARD_DATA, x, w, dy, geometry)
            weights = self._plan(_native.BACKWARD_WEIGHTS, x, w, dy, geometry)
            gradients = (
                data.run(dy, w, stream) if wants_dx else None,
                weights.run(x, dy, stream) if wants_dw else None,
                _passes.bias_gradient(self._kind.library, dy, stream) if wants_db else None,
            )
            _usage.note_call([data] * wants_dx + [weights] * wants_dw)
        return gradients

    def _plan(
        self,
        direction: int,
        x: torch.Tensor,
        w: torch.Tensor,
        third: torch.Tensor | None,
        geometry: Geometry,
    ) -> Pass:
        """`third` is the bias of a forward pass, or the dy of a backward one."""
        key = (direction, _key(x), _key(w), _key(third), geometry, _stock_settings())
        found = self._passes.get(key)
        if found is not None:
            return found

        layer = Layer(x, w, [] if third is None else [third], geometry)
        y_shape = layer.output_shape()
        is_forward = direction == _native.FORWARD
        if third is not None and list(third.shape) != (y_shape[1:2] if is_forward else y_shape):
            raise UnsupportedError("the bias or the gradient does not fit the output")
        if len(self._passes) >= _MAX_PASSES:
            self._passes.clear()
        found = self._passes[key] = Pass(
            self._kind.library, self._options, direction, layer, None if is_forward else third
        )
        return found


def _geometry(
    stride: list[int],
    padding: list[int],
    dilation: list[int],
    transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Geometry:
    return Geometry(
        tuple(stride), tuple(padding), tuple(dilation), transposed, tuple(output_padding), groups
    )


def _key(tensor: torch.Tensor | None) -> Hashable:
    return None if tensor is None else (tensor.shape, tensor.stride(), tensor.dtype, tensor.device)


def _stock_settings() -> Hashable:
    """What PyTorch's choice of a back end, and so of a memory format, also depends on."""
    return torch.get_num_threads(), torch._C._get_mkldnn_enabled(), torch._C._get_cudnn_enabled()
