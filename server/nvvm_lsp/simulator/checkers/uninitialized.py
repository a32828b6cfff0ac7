"""Says where a value came from that depends on uninitialized memory.

Such memory has two fillings, and what is loaded from it is computed with both. So a value counts as uninitialized
exactly where the two results differ, and bytes that are loaded and then discarded are no fault.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.checkers.accesses import Access
from nvvm_lsp.simulator.launch import Note
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.types import Array, as_bytes

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.threads import Threads
    from nvvm_lsp.simulator.machine.wave import Wave
    from nvvm_lsp.simulator.memory.storage import Storage


class Origin(NamedTuple):
    step: Step
    message: str  # such as "thread 3 reads `%tile[9]`, which nothing has written"
    is_shared: bool = False


def _first_difference(values: Array) -> tuple[int, int]:
    """The position, and the byte within it."""
    one, other = as_bytes(values).reshape(2, values.shape[1], -1)
    position, byte = np.unravel_index((one != other).argmax(), one.shape)
    return int(position), int(byte)


class Uninitialized:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self._origins: dict[int, Origin] = {}  # by register
        self._latest: Origin | None = None  # of the operand or the memory that was read last

    def note_read(self, register: int) -> None:
        self._latest = self._origins.get(register, self._latest)

    def note_write(self, register: int) -> None:
        if self._latest:
            self._origins[register] = self._latest

    def note_undefined(self, step: Step, message: str) -> None:
        self._latest = Origin(step, message)

    def note_store(self, storage: Storage) -> None:
        storage.stored_origin = self._latest

    def note_load(self, storage: Storage, access: Access, data: Array) -> None:
        position, byte = _first_difference(data)
        row, offset = int(access.rows[position]), int(access.offsets[position]) + byte
        if storage.stored_origin and not (storage.history and storage.history.is_unwritten(offset)):
            self._latest = storage.stored_origin
            return
        wave, step = self._wave, access.step
        element, when = wave.names.stored_at(step, storage, offset, 1), wave.names.in_pass(wave.pass_of(row, step))
        message = f"{wave.names.thread(row)} reads {element}{when}, which nothing has written"
        self._latest = Origin(step, message, storage.space == "shared")

    def report(self, threads: Threads, values: Array, what: str) -> None:
        origin, wave = self._latest, self._wave
        assert origin
        user = threads.part(np.array([_first_difference(values)[0] * threads.size // values.shape[1]]))
        notes = [Note(threads.step.line, f"here it decides {what} of {user.first}{user.when}")]
        notes += [wave.barriers.early_exit] if origin.is_shared and wave.barriers.early_exit else []
        message = f"{origin.message}, and the value decides {what}"
        wave.grid.report(rules.UNINITIALIZED, origin.step.line, message, notes)
