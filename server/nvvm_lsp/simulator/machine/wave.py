"""Whole clusters that run side by side, so that one NumPy call serves thousands of threads."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from nvvm_lsp.simulator.checkers.flags import Flags
from nvvm_lsp.simulator.checkers.order import Order
from nvvm_lsp.simulator.checkers.results_in_flight import ResultsInFlight
from nvvm_lsp.simulator.checkers.uninitialized import Uninitialized
from nvvm_lsp.simulator.machine.barriers import Barriers
from nvvm_lsp.simulator.machine.mbarriers import Mbarriers
from nvvm_lsp.simulator.machine.names import Names
from nvvm_lsp.simulator.machine.register_pool import RegisterPool
from nvvm_lsp.simulator.machine.scheduler import Scheduler
from nvvm_lsp.simulator.machine.tensor_memory import TensorMemory
from nvvm_lsp.simulator.memory.access import Part
from nvvm_lsp.simulator.memory.storage import Storage
from nvvm_lsp.simulator.ptx.step import Loop, Step
from nvvm_lsp.simulator.types import Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.grid import Grid


class _Registers(dict[int, Array]):
    """A register that nothing has written holds zero."""

    def __init__(self, types: list[np.dtype[Any]], size: int) -> None:
        self._types, self._size = types, size

    def __missing__(self, number: int) -> Array:
        return np.zeros(self._size, self._types[number])


class Wave:
    """Each thread has a row in its arrays. A block's rows are padded to whole warps, or to whole warpgroups."""

    grid: Grid
    first_block: int  # blocks are numbered in the order in which they start
    block: Array  # of each row, within the wave
    thread: Array  # of each row, within its block
    rank: Array  # of each row's block, within its cluster

    def __init__(self, grid: Grid, first_block: int, blocks: int) -> None:
        self.grid, self.first_block, self.blocks = grid, first_block, blocks
        self.size = blocks * grid.block_rows
        self.block, self.thread = np.divmod(np.arange(self.size), grid.block_rows)
        self.rank = self.block % grid.cluster_blocks
        self.positions = np.array([grid.position_of(first_block + block) for block in range(blocks)])
        self.exists = self.thread < grid.block_threads
        self.is_alive = self.exists.copy()
        self.alive_in_block = np.full(blocks, grid.block_threads)

        self.registers = _Registers(grid.program.register_types, self.size)
        self.constants: dict[object, Array] = {}
        self.passes: dict[Loop, Array] = {}  # from 1; like a register, each array is replaced and never changed
        self.state: dict[str, Array] = {}  # of each thread, for the instructions that need some
        self.shared = Storage("shared", grid.variables.shared, blocks, is_initialized=False)
        self.shared_starts = self.block * self.shared.stride
        self.local = Storage("local", grid.program.locals, self.size, is_initialized=False)

        self.polls: dict[Step, Part] = {}  # the latest read of each step that may wait for a change
        self.names = Names(self)
        self.order = Order(self)
        self.flags = Flags(self)
        self.uninitialized = Uninitialized(self)
        self.in_flight = ResultsInFlight(self)
        self.barriers = Barriers(self)
        self.mbarriers = Mbarriers(self)
        self.tensor_memory = TensorMemory(self)
        self.register_pool = RegisterPool(self)
        self.scheduler = Scheduler(self)

    def per_thread(self, name: str) -> Array:
        """An integer for each thread, which starts at zero."""
        if name not in self.state:
            self.state[name] = np.zeros(self.size, np.int64)
        return self.state[name]

    def rows_of(self, block: int, count: int = 1) -> slice:
        return slice(block * self.grid.block_rows, (block + count) * self.grid.block_rows)

    def pass_of(self, row: int, step: Step) -> int:
        """0 outside loops."""
        return int(self.passes[step.loop][row]) if step.loop in self.passes else 0

    def polled_by(self, row: int) -> tuple[Step, str] | None:
        """The step with which a thread last polled memory, and the name of the place."""
        for storage, access, _ in sorted(self.polls.values(), key=lambda part: -part.access.time):
            if len(offsets := access.offsets[access.rows == row]):
                return access.step, self.names.stored_at(access.step, storage, int(offsets[0]), access.size)
        return None
