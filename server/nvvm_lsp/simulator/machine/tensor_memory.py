"""Each block's tensor memory, and which of its columns are allocated."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.launch import Note
from nvvm_lsp.simulator.machine.names import TENSOR_COLUMNS, TENSOR_LANES
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory.layout import Layout, Region
from nvvm_lsp.simulator.memory.storage import Storage
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.types import Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave

CELL = 4  # bytes in one column of one lane
BYTES = TENSOR_LANES * TENSOR_COLUMNS * CELL
LANE_SHIFT = 16
_FEWEST_COLUMNS = 32


class TensorMemory:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self._allocations: dict[int, dict[int, tuple[int, Step]]] = {}  # by block and first column: how many
        self._is_allocated = np.zeros((wave.blocks, TENSOR_COLUMNS + 1), bool)
        self._given_up: dict[int, Step] = {}

    @cached_property
    def storage(self) -> Storage:
        layout = Layout(0, (Region("tensor memory", 0, BYTES),))
        return Storage("tensor", layout, self._wave.blocks, is_initialized=False)

    def _block(self, threads: Threads) -> int:
        return int(self._wave.block[threads.rows[0]])

    def _notes(self, block: int) -> list[Note]:
        return [
            Note(step.line, f"columns {first} to {first + count - 1} are allocated here")
            for first, (count, step) in self._allocations.get(block, {}).items()
        ]

    def allocate(self, warp: Threads, count: int) -> int | None:
        """Returns the first column, or None while too few are free."""
        block = self._block(warp)
        if not _FEWEST_COLUMNS <= count <= TENSOR_COLUMNS or count.bit_count() != 1:
            message = f"an allocation has 32, 64, 128, 256 or 512 columns, not {count}"
            raise warp.stop(rules.TENSOR_MEMORY, message)
        if block in self._given_up:
            message = f"{self._wave.names.block(block)} allocates after it has given up its right to"
            raise warp.stop(rules.TENSOR_MEMORY, message, Note(self._given_up[block].line, "it gives that up here"))
        is_free = ~self._is_allocated[block, :TENSOR_COLUMNS].reshape(-1, count).any(axis=1)
        if not is_free.any():
            return None
        first = int(is_free.argmax()) * count
        self._is_allocated[block, first : first + count] = True
        self._allocations.setdefault(block, {})[first] = count, warp.step
        self._wave.grid.progress += 1
        return first

    def give_up(self, warp: Threads) -> None:
        self._given_up[self._block(warp)] = warp.step

    def check_allocated(self, warp: Threads, first: int, count: int) -> None:
        block = self._block(warp)
        if first + count > TENSOR_COLUMNS or not count or not self._is_allocated[block, first : first + count].all():
            message = f"{warp.first} frees {count} columns from {first} on{warp.when}, which are not all allocated"
            raise warp.stop(rules.TENSOR_MEMORY, message, *self._notes(block))

    def free(self, warp: Threads, first: int, count: int) -> None:
        block = self._block(warp)
        self._is_allocated[block, first : first + count] = False
        allocations = self._allocations[block]
        for start, (size, _) in list(allocations.items()):
            if not self._is_allocated[block, start : start + size].any():
                del allocations[start]
        self._wave.grid.progress += 1

    def addresses(self, threads: Threads, lanes: Array, columns: Array) -> Array:
        """Where cells lie in the storage. Both arrays start with an axis for the threads."""
        lanes, columns = np.broadcast_arrays(lanes, columns)
        blocks = threads.of(self._wave.block).reshape(-1, *[1] * (lanes.ndim - 1))
        is_outside = (lanes >= TENSOR_LANES) | ~self._is_allocated[blocks, np.minimum(columns, TENSOR_COLUMNS)]
        if is_outside.any():
            at = np.unravel_index(is_outside.argmax(), is_outside.shape)
            user = threads.part(slice(at[0], at[0] + 1))
            message = f"{user.first} uses lane {lanes[at]}, column {columns[at]} of tensor memory{user.when}"
            raise threads.stop(
                rules.TENSOR_MEMORY, f"{message}, which is not allocated", *self._notes(self._block(user))
            )
        return np.asarray((lanes * TENSOR_COLUMNS + columns) * CELL)

    def shortage(self, row: int) -> tuple[str, tuple[Note, ...]]:
        """What a waiting thread lacks."""
        taken = self._is_allocated[self._wave.block[row]].sum()
        return f"tensor memory, of whose {TENSOR_COLUMNS} columns {taken} are allocated", tuple(
            self._notes(self._wave.block[row])
        )

    def check_freed(self, block: int) -> None:
        for count, step in self._allocations.get(block, {}).values():
            message = f"{self._wave.names.block(block)} ends without freeing all of these {count} columns"
            self._wave.grid.report(rules.TENSOR_MEMORY, step.line, f"{message}; deallocate them first")
