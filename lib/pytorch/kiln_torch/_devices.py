"""All that differs between the CPU and a ROCm GPU."""

import contextlib
import warnings
from collections.abc import Iterator

import torch

from . import _native
from ._options import Options


class Cpu:
    dispatch_key = "CPU"

    def __init__(self, options: Options) -> None:
        self.library = _native.load("libkiln_torch_cpu.so")
        try:
            self.library.kilnTorchOpen(options.target_bytes)
        except _native.KilnError as error:
            raise ValueError(str(error)) from None

    def select(self, device: torch.device) -> contextlib.AbstractContextManager[None]:
        return contextlib.nullcontext()

    def operation_workspace(self, beside: torch.Tensor) -> None:
        return None


class Rocm:
    dispatch_key = "CUDA"  # ROCm's PyTorch keeps CUDA's names.
    library_name = "libkiln_torch_rocm.so"

    def __init__(self, options: Options) -> None:
        if torch.version.hip is None:
            raise ValueError(f"rocm=True, but PyTorch {torch.__version__} is not built for ROCm")
        self.library = _native.load(self.library_name)
        self._target = options.target_bytes
        # For each GPU that has been tried, None or why Kiln cannot use it.
        self._refusals: dict[torch.device, str | None] = {}
        # Only this GPU for now: a process should not take memory on those that it never uses.
        if torch.cuda.is_available():
            self._load_kernels(torch.device("cuda", torch.cuda.current_device()))

    @contextlib.contextmanager
    def select(self, device: torch.device) -> Iterator[int]:
        """Makes `device` current, and gives its current stream."""
        with torch.cuda.device(device):
            if device not in self._refusals:
                # Loading allocates, which would end a capture.
                if torch.cuda.is_current_stream_capturing():
                    raise _native.UnsupportedError("a GPU's first call came during graph capture")
                self._load_kernels(device)
            if refusal := self._refusals[device]:
                raise _native.UnsupportedError(refusal)
            yield torch.cuda.current_stream().cuda_stream

    def operation_workspace(self, beside: torch.Tensor) -> torch.Tensor:
        return beside.new_empty(_native.OPERATION_WORKSPACE, dtype=torch.uint8)

    def _load_kernels(self, current: torch.device) -> None:
        refusal = None
        try:
            self.library.kilnTorchOpen(self._target)
        except _native.KilnError as error:
            refusal = str(error)
            if refusal not in self._refusals.values():
                warnings.warn(f"kiln_torch leaves MIOpen in place: {refusal}", stacklevel=2)
        self._refusals[current] = refusal


Kind = Cpu | Rocm


def open_all(options: Options) -> list[Kind]:
    return [Cpu(options), Rocm(options)] if options.rocm else [Cpu(options)]
