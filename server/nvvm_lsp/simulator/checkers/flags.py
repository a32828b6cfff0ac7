"""Order through atomics, and through loads and stores that acquire and release.

Within a cluster a flag passes on a whole view. Between clusters it passes on only a time: an access is over if its
cluster has released it, and the thread has acquired some release since. That can miss a race, but invents none.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator.checkers.order import Work, relaxed
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.types import Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave

_ANYWHERE = 0  # stands for the addresses of an instruction that has too many to tell apart
_MOST_FLAGS = 256


class Releases:
    """What the clusters of a grid have released to each other."""

    def __init__(self) -> None:
        self.times: dict[int, int] = {}  # of the latest, by address
        self.latest = 0
        self._covered: dict[int, Array] = {}  # by cluster: for reads and writes, a time for each thread, or one for all

    def add(self, cluster: int, address: int, view: Array, now: int) -> None:
        self.times[address] = self.latest = now
        self._covered[cluster] = np.maximum(self._covered.get(cluster, 0), view[: Work.WRITE + 1])

    def shrink(self, clusters: range) -> None:
        """Of a cluster that has ended, one time is kept."""
        for cluster in self._covered.keys() & clusters:
            self._covered[cluster] = self._covered[cluster].max(axis=1, keepdims=True)

    def covered(self, clusters: Array, columns: Array, work: Array) -> Array:
        """Up to which time the work of those threads has been released."""
        times = np.zeros(len(clusters), np.int64)
        for cluster in self._covered.keys() & set(np.unique(clusters).tolist()):
            at, known = clusters == cluster, self._covered[cluster]
            exact = known[np.minimum(work[at], Work.WRITE), columns[at] % known.shape[1]]
            times[at] = np.where(work[at] <= Work.WRITE, exact, known.max())
        return times


class Flags:
    def __init__(self, wave: Wave) -> None:
        self._wave, self._releases = wave, wave.grid.releases
        self._views: dict[int, dict[int, Array]] = {}  # by cluster and address
        self._noticed: dict[int, set[int]] = {}  # by cluster: what relaxed loads have read, for the next fence

    def _by_flag(self, threads: Threads, addresses: Array) -> Iterator[tuple[int, int, Array]]:
        """Clusters and addresses, with the rows that have them."""
        distinct, which = np.unique(addresses, return_inverse=True)
        if len(distinct) > _MOST_FLAGS:
            distinct, which = np.array([_ANYWHERE]), np.zeros_like(which)
        for key, positions in threads.grouped(threads.of(self._wave.order.cluster) * _MOST_FLAGS + which):
            yield key // _MOST_FLAGS, int(distinct[key % _MOST_FLAGS]), threads.rows[positions]

    def write(self, threads: Threads, addresses: Array, *, releases: bool, reaches_device: bool) -> None:
        order = self._wave.order
        if not (releases or order.has_used(Work.FENCED)):
            return
        for cluster, address, rows in self._by_flag(threads, addresses):
            view = order.released(rows)[0]
            views = self._views.setdefault(cluster, {})
            views[address] = np.maximum(views.get(address, 0), view if releases else relaxed(view))
            if reaches_device:
                view = view if releases else relaxed(view, Work.FENCED_FOR_DEVICE)
                self._releases.add(int(order.first_actor[rows[0]]) // order.width, address, view, self._wave.grid.now)

    def read(self, threads: Threads, addresses: Array, *, acquires: bool) -> None:
        if not (self._views or self._releases.times):
            return
        for cluster, address, rows in self._by_flag(threads, addresses):
            if acquires:
                self._acquire(cluster, address, rows)
            else:
                self._noticed.setdefault(cluster, set()).add(address)

    def fence(self, threads: Threads) -> None:
        for cluster, positions in threads.grouped(threads.of(self._wave.order.cluster)) if self._noticed else ():
            if noticed := self._noticed.get(cluster):
                self._acquire(cluster, next(iter(noticed)) if len(noticed) == 1 else _ANYWHERE, threads.rows[positions])

    def _acquire(self, cluster: int, address: int, rows: Array) -> None:
        views, times = self._views.get(cluster, {}), self._releases.times
        near = [view for at, view in views.items() if _ANYWHERE in (at, address) or at == address]
        time = self._releases.latest if address == _ANYWHERE else max(times.get(address, 0), times.get(_ANYWHERE, 0))
        if near or time:
            view = np.maximum.reduce([self._wave.order.nothing(), *near])
            view[Work.OTHER_CLUSTERS, 0] = max(view[Work.OTHER_CLUSTERS, 0], time)
            self._wave.order.acquire(rows, view)
