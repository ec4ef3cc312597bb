"""Kiln's kernels for aten::_convolution and aten::convolution_backward.

Every convolution of eager mode, TorchScript and torch.compile ends in these two.
"""

from collections.abc import Callable, Hashable
from typing import Any

import torch

from . import _devices, _native, _prepared, _usage
from ._native import UnsupportedError, key_of
from ._options import Options
from ._passes import Geometry, Layer, Pass

Gradients = tuple[torch.Tensor | None, torch.Tensor | None, torch.Tensor | None]


class Convolutions:
    """The two kernels for one kind of device, and the passes that they have planned."""

    def __init__(self, kind: _devices.Kind, options: Options) -> None:
        self._kind = kind
        self._options = options
        self._passes: _native.Cache[Pass] = _native.Cache()
        self._prepared = _prepared.PreparedWeights() if options.prepare_weights else None

    def kernels(self) -> dict[str, Callable[..., Any]]:
        return {"aten::_convolution": self._forward, "aten::convolution_backward": self._backward}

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
                self._bias_gradient(dy, stream) if wants_db else None,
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
        key = (direction, key_of(x), key_of(w), key_of(third), geometry, _stock_settings())
        found = self._passes.get(key)
        if found is not None:
            return found

        layer = Layer(x, w, [] if third is None else [third], geometry)
        y_shape = layer.output_shape()
        is_forward = direction == _native.FORWARD
        if third is not None and list(third.shape) != (y_shape[1:2] if is_forward else y_shape):
            raise UnsupportedError("the bias or the gradient does not fit the output")
        dy = None if is_forward else third
        return self._passes.keep(key, Pass(self._kind.library, self._options, direction, layer, dy))

    def _bias_gradient(self, dy: torch.Tensor, stream: int | None) -> torch.Tensor:
        db = dy.new_empty(dy.shape[1])
        workspace = self._kind.operation_workspace(dy)
        self._kind.library.kilnTorchBiasGradient(
            _native.describe(dy),
            _native.read_address(dy),
            db.data_ptr(),
            None if workspace is None else workspace.data_ptr(),
            stream,
        )
        return db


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


def _stock_settings() -> Hashable:
    """What PyTorch's choice of a back end, and so of a memory format, also depends on."""
    return torch.get_num_threads(), torch._C._get_mkldnn_enabled(), torch._C._get_cudnn_enabled()
