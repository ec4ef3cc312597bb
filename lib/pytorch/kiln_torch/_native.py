"""The declarations of lib/pytorch/binding.h, for ctypes."""

import ctypes
import functools
import pathlib
from collections.abc import Hashable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_double, c_int64, c_uint64, c_void_p
from typing import TypeVar

import torch

# The numbers of kiln::DataType and kiln::Direction.
TYPES = {torch.float32: 0, torch.float16: 1, torch.bfloat16: 2}
FORWARD, BACKWARD_DATA, BACKWARD_WEIGHTS = range(3)
OPERATION_WORKSPACE = 1 << 20  # HipContext::kOperationWorkspace.

_Value = TypeVar("_Value")


class KilnError(RuntimeError):
    """A call into the library failed."""


class UnsupportedError(Exception):
    """Kiln cannot take this call. The text is the reason that stats() reports."""


class TensorDescription(ctypes.Structure):
    _fields_ = (
        ("type", c_int64),
        ("rank", c_int64),
        ("lengths", c_int64 * 5),
        ("strides", c_int64 * 5),
    )


class PassDescription(ctypes.Structure):
    _fields_ = (
        ("direction", c_int64),
        ("x", TensorDescription),
        ("w", TensorDescription),
        ("y", TensorDescription),
        ("stride", c_int64 * 3),
        ("pad", c_int64 * 3),
        ("dilation", c_int64 * 3),
        ("output_pad", c_int64 * 3),
        ("transposed", c_int64),
        ("groups", c_int64),
        ("winograd", c_int64),
        ("batch_invariant", c_int64),
        ("workspace_limit", c_uint64),
        ("target", c_char_p),
    )


class NormDescription(ctypes.Structure):
    _fields_ = (
        ("x", TensorDescription),
        ("dy", TensorDescription),
        ("result", TensorDescription),
        ("parameter_type", c_int64),
        ("saved_type", c_int64),
    )


class PassInfo(ctypes.Structure):
    _fields_ = (
        ("handle", c_void_p),
        ("workspace_size", c_uint64),
        ("prepared_size", c_uint64),
        ("packing", c_uint64),
    )


_ARGUMENTS: dict[str, Sequence[type]] = {
    "kilnTorchOpen": [c_char_p],
    "kilnTorchPlan": [POINTER(PassDescription), POINTER(PassInfo)],
    "kilnTorchRun": [c_void_p, c_void_p, c_void_p, c_uint64] + [c_void_p] * 4,
    "kilnTorchPrepare": [c_void_p, c_void_p, c_void_p, c_uint64],
    "kilnTorchBiasGradient": [POINTER(TensorDescription)] + [c_void_p] * 4,
    "kilnTorchBatchNorm": [
        POINTER(NormDescription),
        *[c_void_p] * 8,
        c_double,
        c_double,
        c_void_p,
        c_void_p,
    ],
    "kilnTorchBatchNormBackward": [
        POINTER(NormDescription),
        *[c_void_p] * 5,
        c_bool,
        c_double,
        *[c_void_p] * 5,
    ],
    "kilnTorchCommand": [c_void_p, POINTER(c_char_p)],
}


def _raise_error(error: bytes | None) -> None:
    if error is not None:
        raise KilnError(error.decode())


@functools.cache
def load(name: str) -> ctypes.CDLL:
    """Loads one of the package's libraries. Its functions release the GIL, and raise KilnError."""
    library = ctypes.CDLL(str(pathlib.Path(__file__).parent / name))
    for function_name, arguments in _ARGUMENTS.items():
        function = getattr(library, function_name)
        function.argtypes = arguments
        function.restype = c_char_p
        function.errcheck = lambda error, *_: _raise_error(error)
    library.kilnTorchDelete.argtypes = [c_void_p]
    library.kilnTorchDelete.restype = None
    return library


def describe(tensor: torch.Tensor) -> TensorDescription:
    return TensorDescription(TYPES[tensor.dtype], tensor.dim(), (*tensor.shape,), tensor.stride())


def key_of(tensor: torch.Tensor | None) -> Hashable:
    """All that a description depends on."""
    return None if tensor is None else (tensor.shape, tensor.stride(), tensor.dtype, tensor.device)


class Cache(dict[Hashable, _Value]):
    """What has been worked out from such keys. When it is full, it starts again."""

    def keep(self, key: Hashable, value: _Value) -> _Value:
        if len(self) >= 4096:
            self.clear()
        self[key] = value
        return value


def read_address(tensor: torch.Tensor) -> int:
    """Like data_ptr(), which however counts as a write to a copy-on-write tensor."""
    storage: int = torch._C._data_address(tensor)  # type: ignore[attr-defined]
    return storage + int(tensor.storage_offset()) * tensor.itemsize
