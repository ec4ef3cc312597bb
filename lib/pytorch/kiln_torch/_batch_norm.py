"""Kiln's kernels for aten::native_batch_norm, aten::miopen_batch_norm and their backward passes."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

from . import _devices, _native, _usage
from ._native import UnsupportedError, describe, key_of, read_address


class _Norm:
    """What follows from the tensors' shapes, strides and types. It holds no tensor's data."""

    def __init__(self, x: Tensor, dy: Tensor | None, lists: list[Tensor]) -> None:
        if x.dtype not in _native.TYPES:
            raise UnsupportedError(f"the type is {x.dtype}")
        if not 2 <= x.dim() <= 5:
            raise UnsupportedError(f"the input has {x.dim()} dimensions")
        if dy is not None and (dy.shape, dy.dtype, dy.device) != (x.shape, x.dtype, x.device):
            raise UnsupportedError("the gradient does not fit the input")
        self.parameter_type = lists[0].dtype if lists else x.dtype
        wanted = (x.shape[1:2], self.parameter_type, x.device, True)
        if self.parameter_type not in (x.dtype, torch.float32) or any(
            (each.shape, each.dtype, each.device, each.is_contiguous()) != wanted for each in lists
        ):
            raise UnsupportedError("a parameter is not a plain list of the channels")
        self.saved_type = self.parameter_type if x.is_cpu else torch.float32
        memory_format = torch.contiguous_format if x.is_contiguous() else suggest_memory_format(x)
        result = torch.empty(x.shape, dtype=x.dtype, device="meta", memory_format=memory_format)
        self.new_result = functools.partial(
            torch.empty_strided, x.shape, result.stride(), dtype=x.dtype, device=x.device
        )
        self.description = _native.NormDescription(
            x=describe(x),
            dy=describe(x if dy is None else dy),
            result=describe(result),
            parameter_type=_native.TYPES[self.parameter_type],
            saved_type=_native.TYPES[self.saved_type],
        )


class BatchNorms:
    """The kernels for one kind of device."""

    def __init__(self, kind: _devices.Kind) -> None:
        self._kind = kind
        self._norms: _native.Cache[_Norm] = _native.Cache()

    def kernels(self) -> dict[str, Callable[..., Any]]:
        kernels: dict[str, Callable[..., Any]] = {
            "aten::native_batch_norm": self._forward,
            "aten::native_batch_norm_backward": self._backward,
        }
        if isinstance(self._kind, _devices.Rocm):
            kernels["aten::miopen_batch_norm"] = self._forward
            kernels["aten::miopen_batch_norm_backward"] = self._miopen_backward
        return kernels

    def _forward(
        self,
        x: Tensor,
        scale: Tensor | None,
        bias: Tensor | None,
        running_mean: Tensor | None,
        running_variance: Tensor | None,
        is_training: bool,
        momentum: float,
        epsilon: float,
    ) -> tuple[Tensor, Tensor, Tensor]:
        if (running_mean is None) != (running_variance is None):
            raise UnsupportedError("only one of the running statistics is given")
        norm = self._find(x, None, scale, bias, running_mean, running_variance)
        with self._kind.select(x.device) as stream:
            y = norm.new_result()
            count = x.shape[1] if is_training else 0
            mean = x.new_empty(count, dtype=norm.saved_type)
            inverse_deviation = x.new_empty(count, dtype=norm.saved_type)
            running = _to_write if is_training else _to_read
            workspace = self._kind.operation_workspace(x)
            _call(
                self._kind.library.kilnTorchBatchNorm,
                norm.description,
                *map(_to_read, (x, scale, bias)),
                running(running_mean),
                running(running_variance),
                *map(_to_write, (y, mean, inverse_deviation)),
                momentum,
                epsilon,
                _to_write(workspace),
                stream,
            )
        return y, mean, inverse_deviation

    def _backward(
        self,
        dy: Tensor,
        x: Tensor,
        scale: Tensor | None,
        running_mean: Tensor | None,
        running_variance: Tensor | None,
        mean: Tensor | None,
        inverse_deviation: Tensor | None,
        is_training: bool,
        epsilon: float,
        wanted: list[bool],
    ) -> tuple[Tensor | None, Tensor | None, Tensor | None]:
        norm = self._find(x, dy, scale, running_mean, running_variance)
        if not is_training:
            if running_mean is None or running_variance is None:
                raise UnsupportedError("the running statistics are missing")
            mean = running_mean.float()
            inverse_deviation = (running_variance.float() + epsilon).rsqrt()
        elif not (_is_fp32_list(mean, x) and _is_fp32_list(inverse_deviation, x)):
            # They have been rounded to 16 bits, so it is better to find them again.
            mean = inverse_deviation = None
        with self._kind.select(x.device) as stream:
            dx = norm.new_result() if wanted[0] else None
            dscale, dbias = (
                x.new_empty(x.shape[1], dtype=norm.parameter_type) if is_wanted else None
                for is_wanted in wanted[1:]
            )
            workspace = self._kind.operation_workspace(x)
            _call(
                self._kind.library.kilnTorchBatchNormBackward,
                norm.description,
                *map(_to_read, (x, dy, scale, mean, inverse_deviation)),
                not is_training,
                epsilon,
                *map(_to_write, (dx, dscale, dbias, workspace)),
                stream,
            )
        return dx, dscale, dbias

    def _miopen_backward(self, x: Tensor, dy: Tensor, *rest: Any) -> Any:
        """PyTorch calls it only for training."""
        scale, _running_mean, _running_variance, mean, inverse_deviation, epsilon = rest
        return self._backward(
            dy, x, scale, None, None, mean, inverse_deviation, True, epsilon, [True] * 3
        )

    def _find(self, x: Tensor, dy: Tensor | None, *lists: Tensor | None) -> _Norm:
        key = tuple(map(key_of, (x, dy, *lists)))
        return self._norms.get(key) or self._norms.keep(
            key, _Norm(x, dy, [each for each in lists if each is not None])
        )


def _call(function: Callable[..., None], *arguments: Any) -> None:
    # The library checks all its arguments before it writes anything.
    try:
        function(*arguments)
    except _native.KilnError as error:
        raise UnsupportedError(str(error)) from None
    _usage.note_call([])


def _is_fp32_list(tensor: Tensor | None, x: Tensor) -> bool:
    return key_of(tensor) == (x.shape[1:2], (1,), torch.float32, x.device)


def _to_read(tensor: Tensor | None) -> int | None:
    return None if tensor is None else read_address(tensor)


def _to_write(tensor: Tensor | None) -> int | None:
    """An empty tensor's address is null too."""
    return None if tensor is None else tensor.data_ptr()
