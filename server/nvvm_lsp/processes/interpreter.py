"""Python's process-wide settings, which large and deep trees need changed.

A command owns its process and calls `take_over`. As a library, nvvm-lsp leaves the settings as it found them.
"""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE_TEXT = 200_000  # characters
_FRAMES = 15_000  # 30 for each level of nesting that the parser allows
_ALLOCATIONS_A_COLLECTION = 20_000  # start-up and parsing make many objects and little garbage
_owns_process = False


def take_over() -> None:
    global _owns_process
    _owns_process = True
    gc.set_threshold(_ALLOCATIONS_A_COLLECTION)
    sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES))


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Room for the deepest nesting, for as long as one call of the API takes."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _FRAMES))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


@contextmanager
def building(size: int) -> Iterator[None]:
    """A large tree is built without collections, and then left out of them until the next `sweep`.

    One pass of the cycle collector over 50,000 lines takes longer than twenty edits.
    """
    if size < _LARGE_TEXT or not _owns_process or not gc.isenabled():
        yield
        return
    if gc.get_freeze_count():
        sweep()  # the tree that this one replaces
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def sweep() -> None:
    """Frees the trees that nothing uses any more."""
    if _owns_process:
        gc.unfreeze()
        gc.collect()
        gc.freeze()
