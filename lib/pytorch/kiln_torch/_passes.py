"""Plans a layer's passes as PyTorch would shape their outputs, and runs them."""

import ctypes
import functools
import weakref
from typing import NamedTuple

import torch

from . import _native
from ._native import UnsupportedError, describe, read_address
from ._options import WINOGRADS, Options


class Geometry(NamedTuple):
    """A convolution's arguments other than its tensors, in PyTorch's order."""

    stride: tuple[int, ...]
    padding: tuple[int, ...]
    dilation: tuple[int, ...]
    transposed: bool
    output_padding: tuple[int, ...]
    groups: int


class Layer:
    """Raises UnsupportedError unless both PyTorch and Kiln accept these arguments."""

    def __init__(
        self, x: torch.Tensor, w: torch.Tensor, others: list[torch.Tensor], geometry: Geometry
    ) -> None:
        if x.dtype not in _native.TYPES:
            raise UnsupportedError(f"the type is {x.dtype}")
        if any(other.dtype != x.dtype or other.device != x.device for other in [w, *others]):
            raise UnsupportedError("the tensors differ in type or device")
        if not 3 <= x.dim() <= 5:
            raise UnsupportedError(f"the input has {x.dim()} dimensions")
        self.x, self.w = x, w
        self._memory_format = _stock_memory_format(x, w, geometry)

        def each_axis(values: tuple[int, ...]) -> tuple[int, ...]:
            return values * (x.dim() - 2) if len(values) == 1 else values

        self.geometry = geometry._replace(
            stride=each_axis(geometry.stride),
            padding=each_axis(geometry.padding),
            dilation=each_axis(geometry.dilation),
            output_padding=each_axis(geometry.output_padding if geometry.transposed else (0,)),
        )

    def output_shape(self) -> list[int]:
        stride, padding, dilation, transposed, output_padding, groups = self.geometry
        shape = [self.x.shape[0], self.w.shape[1] * groups if transposed else self.w.shape[0]]
        for i, (size, taps) in enumerate(zip(self.x.shape[2:], self.w.shape[2:], strict=True)):
            extent = dilation[i] * (taps - 1) + 1
            if transposed:
                shape.append(stride[i] * (size - 1) + extent - 2 * padding[i] + output_padding[i])
            else:
                shape.append((size + 2 * padding[i] - extent) // stride[i] + 1)
        if min(shape) < 1:
            raise UnsupportedError("the output would be empty")
        return shape

    def result_like(self, shape: list[int] | torch.Size) -> torch.Tensor:
        """A tensor with no data, in the layout that PyTorch gives this layer's results."""
        empty = functools.partial(
            torch.empty, dtype=self.x.dtype, device="meta", memory_format=self._memory_format
        )
        return empty((*shape[:2], 1, shape[2])).squeeze(2) if len(shape) == 3 else empty(shape)


def _stock_memory_format(
    x: torch.Tensor, w: torch.Tensor, geometry: Geometry
) -> torch.memory_format:
    # Choosing a back end also makes most of PyTorch's checks of the arguments.
    try:
        backend = torch._C._select_conv_backend(x, w, None, *geometry)
    except (RuntimeError, ValueError, IndexError) as error:
        raise UnsupportedError(str(error)) from None
    if x.dim() == 3:
        # PyTorch runs a 1-D layer as a 2-D one, on x.contiguous(). Only its strides matter here.
        x, w = (x if x.is_contiguous() else x.new_empty(x.shape)).unsqueeze(2), w.unsqueeze(2)
    return torch._C._conv_determine_backend_memory_format(x, w, backend)


class Pass:
    """One direction of a layer, planned for the current device. It holds no tensor's data."""

    def __init__(
        self,
        library: ctypes.CDLL,
        options: Options,
        direction: int,
        layer: Layer,
        dy: torch.Tensor | None = None,
    ) -> None:
        # The direction writes one of these three, and reads the others as they lie.
        x, w, y = layer.x, layer.w, dy
        if y is None:
            y = result = layer.result_like(layer.output_shape())
        elif direction == _native.BACKWARD_DATA:
            x = result = layer.result_like(x.shape)
        else:
            w = result = layer.result_like(w.shape)
        geometry = layer.geometry
        description = _native.PassDescription(
            direction=direction,
            x=describe(x),
            w=describe(w),
            y=describe(y),
            stride=geometry.stride,
            pad=geometry.padding,
            dilation=geometry.dilation,
            output_pad=geometry.output_padding,
            transposed=geometry.transposed,
            groups=geometry.groups,
            winograd=WINOGRADS.index(options.winograd),
            batch_invariant=bool(options.batch_invariant),
            workspace_limit=options.workspace_limit,
            target=options.target_bytes,
        )
        info = _native.PassInfo()
        try:
            library.kilnTorchPlan(description, info)
        except _native.KilnError as error:
            raise UnsupportedError(str(error)) from None
        # Not at exit, when a daemon thread may still be running the pass.
        finalizer = weakref.finalize(self, library.kilnTorchDelete, info.handle)
        finalizer.atexit = False  # type: ignore[misc]

        self.packing: int = info.packing
        self.prepared_size: int = info.prepared_size
        self._library = library
        self._handle: int = info.handle
        self._workspace_size: int = info.workspace_size
        self._shape, self._strides = tuple(result.shape), result.stride()
        self._dtype, self._device = layer.x.dtype, layer.x.device

    def run(
        self,
        first: torch.Tensor,
        second: torch.Tensor,
        stream: int | None,
        bias: torch.Tensor | None = None,
        is_prepared: bool = False,
    ) -> torch.Tensor:
        """Takes x and w, dy and w, or x and dy. If `is_prepared`, w is what prepare() gave."""
        result = torch.empty_strided(
            self._shape, self._strides, dtype=self._dtype, device=self._device
        )
        workspace = self._allocate(self._workspace_size) if self._workspace_size else None
        self._library.kilnTorchRun(
            self._handle,
            read_address(first),
            read_address(second),
            self.prepared_size if is_prepared else 0,
            None if bias is None else read_address(bias),
            result.data_ptr(),
            None if workspace is None else workspace.data_ptr(),
            stream,
        )
        return result

    def prepare(self, w: torch.Tensor) -> torch.Tensor:
        prepared = self._allocate(self.prepared_size)
        self._library.kilnTorchPrepare(
            self._handle, read_address(w), prepared.data_ptr(), self.prepared_size
        )
        return prepared

    def command(self) -> str:
        text = ctypes.c_char_p()
        self._library.kilnTorchCommand(self._handle, text)
        return (text.value or b"").decode()

    def _allocate(self, size: int) -> torch.Tensor:
        return torch.empty(size, dtype=torch.uint8, device=self._device)
