"""The bytes of one buffer, or of one state space for all blocks or threads of a wave."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.ir.sizes import rounded_up
from nvvm_lsp.simulator.checkers.accesses import Access
from nvvm_lsp.simulator.checkers.races import History
from nvvm_lsp.simulator.memory.layout import Layout, Region
from nvvm_lsp.simulator.types import BITS_OF_SIZE, Array, as_bytes, from_bytes

if TYPE_CHECKING:
    from nvvm_lsp.simulator.checkers.uninitialized import Origin
    from nvvm_lsp.simulator.launch import Buffer

# Uninitialized memory is followed with two fillings: a large number in every type, and NaN or -1.
FILLINGS = (0x7B, 0xFF)
WIDEST_ACCESS = 128
_WORTH_A_LOOK = 8  # bytes of a variable for each address
_UNITS = {size: type_.dtype for size, type_ in BITS_OF_SIZE.items()} | {
    size: np.dtype(f"V{size}") for size in (32, 128)
}


class Storage:
    def __init__(self, space: str, layout: Layout, owners: int = 1, *, is_initialized: bool = True) -> None:
        self.space, self.layout, self.owners = space, layout, owners
        self.stride = rounded_up(layout.end + 1, WIDEST_ACCESS if space == "local" else 1024)  # bytes for each owner
        size = rounded_up(owners * self.stride, WIDEST_ACCESS)
        self.copies = [np.zeros(size, np.uint8)] if is_initialized else [np.full(size, x, np.uint8) for x in FILLINGS]
        self.history = History(size) if space in ("global", "shared", "tensor") else None
        self.buffer: Buffer | None = None
        self.is_written = False
        self._initialized: set[Region] = set()
        self.stored_origin: Origin | None = None  # of the latest uninitialized value that was stored here

    @property
    def data(self) -> Array:
        return self.copies[0]

    def widen(self, end: int) -> None:
        """Gives each owner room up to that address."""
        stride = rounded_up(2 * end, WIDEST_ACCESS)
        for position, old in enumerate(self.copies):
            new = np.full((self.owners, stride), FILLINGS[position], np.uint8)
            new[:, : self.stride] = old[: self.owners * self.stride].reshape(self.owners, -1)
            self.copies[position] = new.ravel()
        self.stride = stride

    def _is_initialized(self, access: Access) -> bool:
        """Whether every owner has written all of the variable. Finding out pays only for a large access."""
        region = self.layout.nearest(access.low) if self.space == "shared" else None
        if region is None or access.high > region.end:
            return False
        if region not in self._initialized and region.size * self.owners <= _WORTH_A_LOOK * len(access.rows):
            one, other = (copy.reshape(self.owners, -1)[:, region.start : region.end] for copy in self.copies)
            self._initialized |= {region} if np.array_equal(one, other) else set()
        return region in self._initialized

    def read(self, access: Access) -> Array:
        """The bytes at each offset, which is a multiple of their number; in both fillings where those differ."""
        units, copies = access.offsets >> access.size.bit_length() - 1, self.copies
        copies = copies[:1] if self._is_initialized(access) else copies
        found = [as_bytes(copy.view(_UNITS[access.size]).take(units)) for copy in copies]
        return found[0] if len(found) == 1 or found[0].tobytes() == found[1].tobytes() else np.stack(found)

    def write(self, offsets: Array, data: Array) -> None:
        size = data.shape[-1]
        units, values = offsets >> size.bit_length() - 1, from_bytes(data, _UNITS[size])[..., 0]
        for position, copy in enumerate(self.copies):
            copy.view(_UNITS[size])[units] = values[position] if values.ndim == 2 else values
        self.is_written = True
        if values.ndim == 2:
            self._initialized.clear()

    def differs(self, offsets: Array, data: Array) -> Array:
        """For each offset, whether it holds other bytes than these, in the first filling."""
        size = data.shape[-1]
        held = self.data.view(_UNITS[size]).take(offsets >> size.bit_length() - 1)
        given = from_bytes(data[0] if data.ndim == 3 else data, _UNITS[size])[:, 0]
        if size <= 8:
            return np.asarray(held != given)
        return np.asarray((held.view(np.uint64) != given.view(np.uint64)).reshape(len(offsets), -1).any(axis=1))
