"""Counts calls and fallbacks, and records layers."""

import collections
import contextlib
import os
import threading
from collections.abc import Iterator
from typing import TypedDict

from ._passes import Pass

# Guards all of the package's shared state. A fork waits for it, so no child finds it taken.
LOCK = threading.RLock()
os.register_at_fork(before=LOCK.acquire, after_in_parent=LOCK.release, after_in_child=LOCK.release)


class Stats(TypedDict):
    """Counts of calls. A backward call gives up to three gradients, and counts once."""

    calls: int  # That Kiln ran.
    prepared_calls: int  # Those of them that read prepared weights.
    fallbacks: int  # That went to PyTorch's own kernel.
    reasons: dict[str, int]  # The fallbacks, by why Kiln could not take them.


_calls: collections.Counter[bool] = collections.Counter()  # By whether the weights were prepared.
_fallbacks: collections.Counter[str] = collections.Counter()  # By reason.
_recordings: dict[int, list[str]] = {}


def stats(*, reset: bool = False) -> Stats:
    """Gives the counts since the import, or since the last reset."""
    with LOCK:
        counts = Stats(
            calls=_calls.total(),
            prepared_calls=_calls[True],
            fallbacks=_fallbacks.total(),
            reasons=dict(_fallbacks),
        )
        if reset:
            _calls.clear()
            _fallbacks.clear()
    return counts


@contextlib.contextmanager
def record() -> Iterator[list[str]]:
    """Gives a list that collects a command for Kiln's driver for each distinct pass that runs."""
    commands: list[str] = []
    with LOCK:
        _recordings[id(commands)] = commands
    try:
        yield commands
    finally:
        with LOCK:
            del _recordings[id(commands)]


def note_call(passes: list[Pass], is_prepared: bool = False) -> None:
    with LOCK:
        _calls[is_prepared] += 1
        for commands in _recordings.values():
            for each in passes:
                if (command := each.command()) not in commands:
                    commands.append(command)


def note_fallback(reason: str) -> None:
    with LOCK:
        _fallbacks[reason] += 1
