"""Finds accesses that nothing orders, whichever way they fell in this run.

Memory is divided into cells as large as the smallest access so far. Each cell has its last write. Reads are only
logged, which is cheap, and are looked at when a write comes. Of the reads that a full log drops, a cell keeps one.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator.checkers import race_reports
from nvvm_lsp.simulator.checkers.accesses import (
    ATOMIC,
    ATOMIC_IN_CLUSTER,
    MOST_ACTORS,
    STRENGTH_SHIFT,
    TIME_SHIFT,
    WEAK,
    Access,
    work_of,
)
from nvvm_lsp.simulator.checkers.order import Work
from nvvm_lsp.simulator.types import Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave
    from nvvm_lsp.simulator.memory.storage import Storage

_LARGEST_CELL = 16
_MOST_LOGGED, _MOST_LOGGED_OFFSETS = 256, 1 << 20


def _is_over(access: Access, rows: Array, stamps: Array, fence: Work | None = None) -> Array:
    """Whether each stamp's access cannot collide with this one. With `fence`, that must have covered plain writes."""
    wave, manner = access.wave, access.manner
    order, times, work = wave.order, stamps >> TIME_SHIFT, work_of(stamps)
    actors = stamps & MOST_ACTORS - 1
    columns = actors - order.first_actor.take(rows)
    is_near = columns.view(np.uint64) < order.width
    needed = work
    if fence or manner.is_mbarrier:  # an mbarrier's own instructions see its initialization without a fence
        needed = np.where(work == Work.WRITE, fence or Work.READ, work)
    elif manner.work is Work.TENSOR_CORE or (manner.work is Work.TENSOR_STORE and access.is_write):
        needed = np.where(work == manner.work, Work.READ, work)  # one pipeline runs these in order
    over = order.known(rows, needed, columns * is_near) >= times
    if not is_near.all():
        far = np.flatnonzero(~is_near & (times > 0))
        acquired = order.known(rows[far], Work.OTHER_CLUSTERS, np.zeros(len(far), np.intp))
        covered = wave.grid.releases.covered(*np.divmod(actors[far], order.width), work[far])
        over[far] = np.minimum(acquired, covered) >= times[far]
    if manner.strength != WEAK:
        strength = np.minimum(stamps >> STRENGTH_SHIFT & 3, manner.strength)
        over |= (strength == ATOMIC) | ((strength != WEAK) & is_near)
    return np.asarray(over)


class _Slots:
    """One access for each cell."""

    def __init__(self, count: int) -> None:
        self.stamps, self.details = np.zeros(count, np.int64), np.zeros(count, np.int64)

    def split(self, factor: int) -> None:
        self.stamps, self.details = self.stamps.repeat(factor), self.details.repeat(factor)


class History:
    def __init__(self, size: int) -> None:
        self._size, self._cell = size, _LARGEST_CELL
        self._writes: _Slots | None = None
        self._dropped_reads: _Slots | None = None
        self._log: list[Access] = []  # reads, and writes that repeated what another thread stored at the same time
        self._logged_offsets = 0
        self._last_write = 0
        self._has_background_writes = False
        self._owners: Array | None = None  # scratch: for each cell, 1 + the position in a write that touches it

    def _fit(self, size: int) -> None:
        if size < self._cell:
            for slots in filter(None, (self._writes, self._dropped_reads)):
                slots.split(self._cell // size)
            self._cell, self._owners = size, None

    def _in_cells(self, access: Access) -> tuple[Access, Array]:
        """The access with one offset for each cell, and those cells."""
        if (count := access.size // self._cell) > 1:
            offsets = (access.offsets[:, None] + np.arange(0, access.size, self._cell)).ravel()
            common = access.wave, access.step, access.manner, access.is_write, access.time, access.passes
            access = Access(*common, access.rows.repeat(count), offsets, self._cell, access.low, access.high)
        return access, access.offsets >> self._cell.bit_length() - 1

    def _settled(self, storage: Storage, wave: Wave) -> int:
        """Plain accesses up to this time are over for all who can reach the storage."""
        return wave.order.settled if storage.space != "global" and wave.grid.cluster_blocks == 1 else 0

    def is_unwritten(self, offset: int) -> bool:
        return self._writes is None or not self._writes.stamps[offset // self._cell]

    def read(self, storage: Storage, access: Access) -> None:
        self._fit(access.size)
        manner = access.manner
        needs_fence = manner.is_async_proxy or manner.is_tensor_map
        if self._writes and (
            needs_fence or self._has_background_writes or self._last_write > self._settled(storage, access.wave)
        ):
            self._check_read(storage, self._writes, *self._in_cells(access))
        self._remember(access)

    def _check_read(self, storage: Storage, writes: _Slots, access: Access, cells: Array) -> None:
        stamps, manner = writes.stamps.take(cells), access.manner
        fence = Work.FENCED_FOR_TENSOR_MAP if manner.is_tensor_map else None
        if manner.is_async_proxy and storage.space != "tensor":
            fence = Work.FENCED_FOR_ASYNC_SHARED if storage.space == "shared" else Work.FENCED_FOR_ASYNC_GLOBAL
        if not stamps.any() or (over := _is_over(access, access.rows, stamps, fence)).all():
            return
        access, cells, stamps = access.part(~over), cells[~over], stamps[~over]
        unseen = np.ones(len(cells), bool)
        for earlier in (entry for entry in self._log if entry.is_write):  # any of those that stored this value will do
            unseen &= ~self._sees_one_of(earlier, access, cells, fence)
        access, cells, stamps = access.part(unseen), cells[unseen], stamps[unseen]
        details = writes.details[cells]
        only_unfenced = _is_over(access, access.rows, stamps) if fence else np.zeros(len(cells), bool)
        race_reports.report_race(storage, access.part(~only_unfenced), stamps[~only_unfenced], details[~only_unfenced])
        race_reports.report_fence(storage, access.part(only_unfenced), stamps[only_unfenced], details[only_unfenced])

    def _sees_one_of(self, writes: Access, access: Access, cells: Array, fence: Work | None) -> Array:
        writes, written = self._in_cells(writes)
        order = np.argsort(written)
        firsts, ends = (np.searchsorted(written[order], cells, side) for side in ("left", "right"))
        stamps, sees = writes.stamps()[order], np.zeros(len(cells), bool)
        while len(asking := np.flatnonzero((firsts < ends) & ~sees)):
            sees[asking] = _is_over(access, access.rows[asking], stamps[firsts[asking]], fence)
            firsts += 1
        return sees

    def write(self, storage: Storage, access: Access, changes: Array, loses: Array) -> None:
        """For each offset, `changes` says that it held another value, and `loses` that it now holds another."""
        self._fit(access.size)
        writes = self._writes = self._writes or _Slots(self._size // self._cell)
        count, settled = access.size // self._cell, self._settled(storage, access.wave)
        access, cells = self._in_cells(access)
        if self._has_background_writes or self._last_write > settled:
            stamps = writes.stamps.take(cells)
            if stamps.any() and (collides := ~_is_over(access, access.rows, stamps)).any():
                repeats = collides & ~changes.repeat(count)
                races = collides & ~repeats
                race_reports.report_race(storage, access.part(races), stamps[races], writes.details[cells[races]])
                if repeats.any():
                    self._remember(access.part(repeats))
                    access, cells, loses, count = (
                        access.part(~repeats),
                        cells[~repeats],
                        loses.repeat(count)[~repeats],
                        1,
                    )
        self._check_reads(storage, access, cells, settled)
        stamps = access.stamps()
        writes.stamps[cells], writes.details[cells] = stamps, access.details()
        self._last_write = access.time
        self._has_background_writes |= access.manner.work is not None
        if access.manner.strength == ATOMIC_IN_CLUSTER:
            kept = writes.stamps.take(cells)
            races = ~_is_over(access, access.rows, kept)
            race_reports.report_race(storage, access.part(races), kept[races], writes.details[cells[races]])
        elif access.manner.strength == WEAK and (is_shared := writes.stamps.take(cells) != stamps).any():
            races = is_shared & loses.repeat(count)
            race_reports.report_race(
                storage, access.part(races), writes.stamps[cells[races]], writes.details[cells[races]]
            )
            self._remember(access.part(is_shared))

    def _check_reads(self, storage: Storage, access: Access, cells: Array, settled: int) -> None:
        if dropped := self._dropped_reads:
            stamps = dropped.stamps.take(cells)
            if stamps.any() and (races := ~_is_over(access, access.rows, stamps)).any():
                race_reports.report_race(
                    storage, access.part(races), stamps[races], dropped.details[cells[races]], False
                )
            dropped.stamps[cells] = 0
        log = [entry for entry in self._log if entry.time > settled or entry.manner.work is not None]
        near = [at for at, entry in enumerate(log) if entry.low < access.high and access.low < entry.high]
        near = [at for at in near if log[at].time != access.time or not log[at].is_write]
        if near := [at for at in near if min(log[at].manner.strength, access.manner.strength) != ATOMIC]:
            if self._owners is None:
                self._owners = np.zeros(self._size // self._cell, np.int32)
            self._owners[cells] = np.arange(1, len(cells) + 1)
            for at in near:
                log[at] = self._overwrite(storage, log[at], access, self._owners)
            self._owners[cells] = 0
        self._log = [entry for entry in log if len(entry.rows)]
        self._logged_offsets = sum(len(entry.rows) for entry in self._log)

    def _overwrite(self, storage: Storage, entry: Access, access: Access, owners: Array) -> Access:
        """Checks a write against a logged access, and returns what of that it has not overwritten."""
        split, cells = self._in_cells(entry)
        writers = owners.take(cells)
        if not writers.any():
            return entry
        is_hit = writers > 0
        hit, writing = split.part(is_hit), access.part(writers[is_hit] - 1)
        stamps = hit.stamps()
        if (races := ~_is_over(access, writing.rows, stamps)).any():
            race_reports.report_race(storage, writing.part(races), stamps[races], hit.details()[races], entry.is_write)
        # A later write may still race with a read that an atomic one does not.
        return entry if access.manner.strength != WEAK and entry.manner.strength != WEAK else split.part(~is_hit)

    def _remember(self, access: Access) -> None:
        if access.manner.strength != WEAK:  # a poll stands for its earlier ones, which would else fill the log
            self._log = [entry for entry in self._log if entry.step is not access.step or not access.repeats(entry)]
            self._logged_offsets = sum(len(entry.rows) for entry in self._log)
        self._log.append(access)
        self._logged_offsets += len(access.rows)
        while len(self._log) > _MOST_LOGGED or self._logged_offsets > _MOST_LOGGED_OFFSETS:
            self._logged_offsets -= len(self._log[0].rows)
            self._drop(self._log.pop(0))

    def _drop(self, entry: Access) -> None:
        entry, cells = self._in_cells(entry)
        if entry.is_write and self._writes:
            self._writes.stamps[cells] = 0  # with its writers forgotten, no reader of the cell can be judged
        else:
            slots = self._dropped_reads = self._dropped_reads or _Slots(self._size // self._cell)
            slots.stamps[cells], slots.details[cells] = entry.stamps(), entry.details()

    def clear(self, access: Access) -> None:
        if self._writes:
            self._writes.stamps[self._in_cells(access)[1]] = 0

    def forget(self, wave: Wave) -> None:
        """Lets go of a wave that has ended. To later clusters, any one of its reads of a cell is as good as another."""
        for entry in self._log:
            if entry.wave is wave:
                self._drop(entry)
        self._log = [entry for entry in self._log if entry.wave is not wave]
        self._logged_offsets = sum(len(entry.rows) for entry in self._log)

    def accesses_in(self, start: int, end: int) -> Iterator[tuple[Array, Array, Array]]:
        """The offsets, stamps and details of all that is remembered of a range."""
        cells = slice(start // self._cell, end // self._cell)
        for slots in filter(None, (self._writes, self._dropped_reads)):
            used = np.flatnonzero(slots.stamps[cells]) + cells.start
            yield used * self._cell, slots.stamps[used], slots.details[used]
        for entry in self._log:
            if (inside := (entry.offsets >= start) & (entry.offsets < end)).any():
                part = entry.part(inside)
                yield part.offsets, part.stamps(), part.details()
