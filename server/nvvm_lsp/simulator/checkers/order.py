"""Happens-before: what each thread knows to be over.

Time is the number of steps so far. A view holds, for each kind of work and each thread of a cluster, the time up to
which that work is over. Threads that have met share one view, so a barrier costs a row and not a matrix. What a
thread knows of itself, and of its warp since the warp last met, is kept beside the views.
"""

from __future__ import annotations

from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator.types import WARP, Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave


class Work(IntEnum):
    READ = 0  # and any other instruction, as far as only its having run matters
    WRITE = 1
    COPY = 2  # cp.async
    BULK_READ = 3
    BULK_WRITE = 4
    WGMMA = 5
    TENSOR_CORE = 6
    TENSOR_STORE = 7
    MBARRIER = 8  # what completes on an mbarrier; a column stands for an mbarrier, not for a thread
    # Writes that a fence has covered:
    FENCED = 9
    FENCED_FOR_DEVICE = 10
    FENCED_FOR_ASYNC_SHARED = 11
    FENCED_FOR_ASYNC_GLOBAL = 12
    FENCED_FOR_TENSOR_MAP = 13
    OTHER_CLUSTERS = 14  # one column: the latest release by any of them that was acquired


_ALWAYS = np.iinfo(np.int32).max
_KEPT_GROUPS = 64


class Order:
    def __init__(self, wave: Wave) -> None:
        self._wave, self._grid = wave, wave.grid
        self.width = wave.grid.actors_a_cluster
        self.cluster, self.column = np.divmod(np.arange(wave.size), wave.grid.cluster_rows)
        self.first_actor = (self.cluster + wave.first_block // wave.grid.cluster_blocks) * self.width
        self.actor = self.first_actor + self.column  # a thread's number in the whole grid
        self._views = np.zeros((16, len(Work), self.width), np.int32)
        self._view_count = 1
        self._view = np.zeros(wave.size, np.intp)
        self._own = np.zeros((len(Work), wave.size), np.int32)
        self._own[: Work.WRITE + 1] = _ALWAYS
        self._in_warp = np.zeros((len(Work), wave.size), np.int32)
        self._used = [Work.READ, Work.WRITE]  # the kinds that `_own` has anything for
        self._commits: dict[Work, tuple[Array, Array]] = {}
        self._block_met = np.zeros(wave.blocks, np.int64)
        self.settled = 0  # up to this time, every running thread knows the plain accesses of its block to be over

    def nothing(self) -> Array:
        """A view in which nothing is over."""
        return np.zeros((len(Work), self.width), np.int32)

    def has_used(self, work: Work) -> bool:
        return work in self._used

    def known(self, rows: Array, work: Array | int, columns: Array) -> Array:
        """Up to which time each thread knows the work in a column of its cluster to be over."""
        times = self._views.ravel().take((self._view[rows] * len(Work) + work) * self.width + columns)
        own_columns = self.column[rows]
        if (near := columns >> 5 == own_columns >> 5).any():
            other = work * self._wave.size + (rows & -WARP | columns & WARP - 1)
            direct = np.where(columns == own_columns, self._own.ravel().take(other), self._in_warp.ravel().take(other))
            times = np.maximum(times, direct * near)
        return times

    def distinct(self, rows: Array) -> bool:
        """Whether these threads have different views."""
        return bool((self._view[rows] != self._view[rows[0]]).any())

    def released(self, rows: Array, groups: Array | None = None) -> Array:
        """All that the threads know, as one view for each group. Groups count from 0 up, each within one cluster."""
        groups = np.zeros(len(rows), np.intp) if groups is None else groups
        views = self._view[rows]
        firsts = np.flatnonzero(np.diff(groups, prepend=-1))
        joined = self._views[views[firsts]]
        if (is_other := views != views[firsts][groups]).any():
            for pair in np.unique(groups[is_other] * len(self._views) + views[is_other]).tolist():
                group, view = divmod(pair, len(self._views))
                np.maximum(joined[group], self._views[view], out=joined[group])
        warps = np.flatnonzero(np.diff(rows >> 5, prepend=-1) | np.diff(groups, prepend=-1))
        if len(rows) < len(warps) * WARP:
            lanes = ((rows[warps] & -WARP)[:, None] + np.arange(WARP)).ravel()
            self._include(joined, groups[warps].repeat(WARP), lanes, self._in_warp)
        self._include(joined, groups, rows, self._own)
        return joined

    def _include(self, views: Array, groups: Array, rows: Array, times: Array) -> None:
        flat, places = views.reshape(-1), groups * views[0].size + self.column[rows]
        for work in self._used:
            at = places + work * self.width
            flat[at] = np.maximum(flat[at], np.minimum(times[work].take(rows), self._grid.now))

    def _add(self, views: Array) -> int:
        """Stores new views, and returns the number of the first. The numbers of the old ones may change."""
        if self._view_count + len(views) > len(self._views):
            alive, self._view = np.unique(self._view, return_inverse=True)
            old, self._view_count = self._views[alive], len(alive)
            if (room := 2 * (len(alive) + len(views))) > len(self._views):
                self._views = np.empty((room, *old.shape[1:]), np.int32)
            self._views[: len(alive)] = old
        first = self._view_count
        self._view_count += len(views)
        self._views[first : self._view_count] = views
        return first

    def _own_views(self, rows: Array) -> tuple[Array, Array]:
        """Copies of the threads' views, and which of those each thread has."""
        views = self._view[rows]
        if (views == views[0]).all():
            return self._views[views[:1]], np.zeros(len(rows), np.intp)
        distinct, which = np.unique(views, return_inverse=True)
        return self._views[distinct], which

    def _adopt(self, rows: Array, views: Array, which: Array) -> None:
        first = self._add(views)
        self._view[rows] = first + which

    def acquire(self, rows: Array, view: Array) -> None:
        """The threads, all of one cluster, learn what is in the view."""
        views, which = self._own_views(rows)
        self._adopt(rows, np.maximum(views, view), which)

    def meet(self, rows: Array, groups: Array) -> None:
        """The threads of each group learn all that any of them knows."""
        self._adopt(rows, self.released(rows, groups), groups)

    def meet_in_blocks(self, blocks: Array) -> None:
        """A barrier of whole blocks. Threads that have exited count as having arrived."""
        size = self._grid.block_rows
        self.meet((blocks[:, None] * size + np.arange(size)).ravel(), np.arange(len(blocks)).repeat(size))
        self._block_met[blocks] = self._grid.now
        self.settled = int(self._block_met[self._wave.alive_in_block > 0].min())

    def meet_in_warps(self, rows: Array, masks: Array | None) -> None:
        """With `masks`, which has one for each row of the wave, lanes meet only those that have the same."""
        if masks is not None and (is_partial := masks[rows] != 0xFFFFFFFF).any():
            partial, rows = rows[is_partial], rows[~is_partial]
            _, groups = np.unique(partial >> 5 << WARP | masks[partial], return_inverse=True)
            order = np.argsort(groups, kind="stable")
            self.meet(partial[order], groups[order])
        if not len(rows):
            return
        index = slice(None) if len(rows) == self._wave.size else rows
        views = self._view[index]
        if (is_split := (views[1:] != views[:-1]) & (rows[1:] >> 5 == rows[:-1] >> 5)).any():
            split = rows[np.isin(rows >> 5, rows[1:][is_split] >> 5)]
            self.meet(split, np.unique(split >> 5, return_inverse=True)[1])
        for work in self._used:
            self._in_warp[work, index] = self._grid.now if work <= Work.WRITE else self._own[work, index]

    def finish(self, rows: Array, work: Work, times: Array | int) -> None:
        """Each thread learns that its own work of this kind is over, up to a time."""
        if work not in self._used:
            self._used.append(work)
        self._own[work, rows] = np.maximum(self._own[work, rows], times)

    def commit(self, rows: Array, queue: Work) -> None:
        """Closes a group of the work that each thread has started."""
        if queue not in self._commits:
            size = self._wave.size
            self._commits[queue] = np.zeros(size, np.intp), np.zeros((size, _KEPT_GROUPS), np.int32)
        counts, times = self._commits[queue]
        times[rows, counts[rows] % _KEPT_GROUPS] = self._grid.now
        counts[rows] += 1

    def committed(self, rows: Array, queue: Work, newer: int) -> Array:
        """When each thread committed the group that has `newer` groups after it; 0 if there is none."""
        if queue not in self._commits:
            return np.zeros(len(rows), np.int32)
        counts, times = self._commits[queue]
        group = counts[rows] - 1 - min(newer, _KEPT_GROUPS - 1)
        return np.asarray(times[rows, group % _KEPT_GROUPS] * (group >= 0))

    def fence(self, rows: Array, *kinds: Work) -> None:
        """Covers the threads' own writes, and those of others that they know of."""
        views, which = self._own_views(rows)
        lanes = (np.unique(rows >> 5)[:, None] * WARP + np.arange(WARP)).ravel()
        for kind in kinds:
            np.maximum(views[:, kind], views[:, Work.WRITE], out=views[:, kind])
            self.finish(rows, kind, self._grid.now)
            self._in_warp[kind, lanes] = np.maximum(self._in_warp[kind, lanes], self._in_warp[Work.WRITE, lanes])
        self._adopt(rows, views, which)


def relaxed(view: Array, fence: Work = Work.FENCED) -> Array:
    """What a relaxed operation passes on of a view: of the writes, only those that a fence has covered."""
    view[Work.WRITE] = view[fence]
    return view
