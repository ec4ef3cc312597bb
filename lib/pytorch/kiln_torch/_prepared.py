"""Keeps prepared weights for as long as the raw ones have not been written.

A tensor's version counter misses writes through `.data`, and inference tensors have none. So
the weights' storage is also marked copy-on-write, by making a lazy clone and dropping it.
Whatever next asks PyTorch for a writable pointer clears that mark, and as the clone is gone,
nothing is copied.

    call 1        no mark: mark the storage, and run on the raw weights
    call 2        still marked: prepare the weights, and keep them
    call 3        still marked: use them
    w.data *= 2   clears the mark
    call 4        no mark: drop what was kept, and go on as in call 1

Waiting for the second call spares weights that are computed anew for each, as by weight_norm.
"""

import weakref

import torch

from ._passes import Pass
from ._usage import LOCK

# For each offset in a storage and each packing: the tensor's version, and the prepared weights
# from the second call on.
_Entries = dict[tuple[int, int], tuple[int | None, torch.Tensor | None]]


class PreparedWeights:
    def __init__(self) -> None:
        self._storages: weakref.WeakKeyDictionary[torch.UntypedStorage, _Entries]
        self._storages = weakref.WeakKeyDictionary()

    def find(self, forward: Pass, w: torch.Tensor) -> torch.Tensor | None:
        if forward.prepared_size == 0 or (w.requires_grad and torch.is_grad_enabled()):
            return None
        storage = w.untyped_storage()
        # NumPy, a mapped file or another process could write to these without asking PyTorch.
        if not storage.resizable() or storage.is_shared():
            return None
        with LOCK:
            if not torch._C._is_cow_tensor(w):  # type: ignore[attr-defined]
                self._storages.pop(storage, None)
                try:
                    torch._lazy_clone(w)
                except RuntimeError:  # The memory is not from PyTorch's own allocator.
                    return None
            entries = self._storages.setdefault(storage, {})

        key = int(w.storage_offset()), forward.packing
        version = None if w.is_inference() else w._version
        if key not in entries or entries[key][0] != version:
            entries[key] = version, None
        elif entries[key][1] is None:
            entries[key] = version, forward.prepare(w)
        return entries[key][1]
