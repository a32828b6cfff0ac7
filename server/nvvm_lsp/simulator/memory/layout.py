"""Where things lie: variables in their state spaces, and the spaces among the generic addresses."""

from __future__ import annotations

from bisect import bisect_right
from typing import NamedTuple

import numpy as np

from nvvm_lsp.ir.sizes import rounded_up
from nvvm_lsp.simulator.types import Array

# Each buffer and each other space has a slot of generic addresses, so that a stray pointer shows where it is from.
SLOT_BITS = 33
WINDOWS = {space: 0x3F00 + slot << SLOT_BITS for slot, space in enumerate(("shared", "local", "const", "param"))}
FIRST_BUFFER = 0x1000 << SLOT_BITS
CODE = 0x3E00 << SLOT_BITS  # the addresses of functions
RANK_SHIFT = 24  # as on the chip, a shared address has its block's rank in the cluster above these bits
STACK_BYTES = 8192  # for what a thread allocates with `alloca`


def slot_of(address: int) -> int:
    """The start of the slot that is nearest to an address."""
    return address + (1 << SLOT_BITS - 1) >> SLOT_BITS << SLOT_BITS


class Region(NamedTuple):
    name: str
    start: int
    size: int

    @property
    def end(self) -> int:
        return self.start + self.size


class Layout:
    """Variables with gaps between them, so that an access just outside one is inside no other."""

    def __init__(self, gap: int = 16, regions: tuple[Region, ...] = ()) -> None:
        self.gap, self.regions = gap, list(regions)

    @property
    def end(self) -> int:
        return self.regions[-1].end if self.regions else 0

    def add(self, name: str, size: int, alignment: int) -> Region:
        self.regions.append(Region(name, rounded_up(self.end + self.gap, alignment), size))
        return self.regions[-1]

    def nearest(self, address: int) -> Region | None:
        """An overrun is likelier than an underrun, so most of a gap belongs to the variable before it."""
        position = bisect_right(self.regions, address + self.gap // 4, key=lambda region: region.start)
        return self.regions[max(position - 1, 0)] if self.regions else None

    def first_outside(self, addresses: Array, low: int, high: int, size: int) -> int | None:
        """The position of an access that is not wholly in one variable. `low` and `high` are the extreme addresses."""
        region = self.nearest(low)
        if region is None:
            return 0
        if region.start <= low and high + size <= region.end:
            return None
        starts, ends = np.array([(region.start, region.end) for region in self.regions]).T
        before = np.searchsorted(starts, addresses, "right") - 1
        outside = (before < 0) | (addresses + size > ends[before])
        return int(outside.argmax()) if outside.any() else None
