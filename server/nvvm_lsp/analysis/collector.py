"""Keeps Python's cycle collector away from large trees. One pass over 50,000 lines takes longer than twenty edits."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_LARGE_TEXT = 200_000  # characters


@contextmanager
def building(size: int) -> Iterator[None]:
    """A large tree is built without collections, and then left out of them until the next `sweep`."""
    if size < _LARGE_TEXT or not gc.isenabled():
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
    gc.unfreeze()
    gc.collect()
    gc.freeze()
