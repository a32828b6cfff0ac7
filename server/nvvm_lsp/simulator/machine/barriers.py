"""The sixteen barriers of each block, and the barrier of each cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.checkers.order import Work, relaxed
from nvvm_lsp.simulator.launch import Note
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.types import WARP, Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave

BARRIERS = 16


class Waiter(NamedTuple):
    threads: Threads
    votes: Array | None = None  # of a barrier that reduces predicates
    deliver: Callable[[Threads, Array], None] | None = None  # takes the votes of all who arrived


@dataclass
class _Barrier:
    count: int  # 0 for all threads of the block that have not exited
    first: Threads
    known: Array
    warps: int = 0
    waiters: list[Waiter] = field(default_factory=list)
    times: list[tuple[int, int]] = field(default_factory=list)  # of each arrival: a column, and when


class Barriers:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self._open: dict[tuple[int, int], _Barrier] = {}  # by block and id
        self._previous: dict[tuple[int, int], _Barrier] = {}  # the counted one that opened last
        self._cluster_views: dict[tuple[int, int], Array] = {}  # by cluster and phase
        self._cluster_waiters: list[Threads] = []
        self._early_exits: dict[int, Note] = {}  # by block

    def arrive(self, waiter: Waiter, ids: Array, counts: Array, *, waits: bool) -> None:
        """The threads are all that are left of their warps."""
        wave, threads = self._wave, waiter.threads
        self._check_operands(threads, ids, counts)
        blocks = threads.of(wave.block)
        arriving = np.bincount(blocks, minlength=wave.blocks)
        whole = np.flatnonzero(arriving)
        is_plain = waits and waiter.votes is None and not counts.any() and (ids == ids[0]).all() and not self._open
        if is_plain and (arriving[whole] == wave.grid.block_threads).all():
            self._count_opening(len(whole))
            wave.order.meet_in_blocks(whole)
            wave.scheduler.go_on(threads)
            return
        for key, positions in threads.grouped(blocks * BARRIERS + ids):
            while len(positions):
                positions = self._arrive_at(divmod(key, BARRIERS), waiter, positions, int(counts[positions[0]]), waits)
        if not waits:
            wave.scheduler.go_on(threads)

    def _check_operands(self, threads: Threads, ids: Array, counts: Array) -> None:
        if (ids >= BARRIERS).any():
            raise threads.stop(rules.BARRIER, f"a block has the barriers 0 to {BARRIERS - 1}, not {ids.max()}")
        if (uneven := counts[counts & WARP - 1 != 0]).size:
            raise threads.stop(
                rules.BARRIER, f"a barrier counts whole warps, so it cannot wait for {uneven[0]} threads"
            )

    def _arrive_at(self, key: tuple[int, int], waiter: Waiter, positions: Array, count: int, waits: bool) -> Array:
        """Lets as many arrive as the barrier still needs, and returns the positions of the others."""
        order, threads = self._wave.order, waiter.threads
        warps = np.unique(threads.rows[positions] >> 5)
        barrier = self._open.get(key) or _Barrier(count, threads.part(positions), order.nothing())
        if count and len(warps) > (room := count // WARP - barrier.warps) > 0:
            warps = warps[:room]
        is_taken = threads.rows[positions] >> 5 <= warps[-1]
        taken = threads.part(positions[is_taken])
        self._check_use(key, barrier, taken, count)
        self._open[key] = barrier
        barrier.warps += len(warps)
        barrier.times.append((int(order.column[taken.rows[0]]), self._wave.grid.now))
        np.maximum(barrier.known, order.released(taken.rows)[0], out=barrier.known)
        if waits:
            votes = None if waiter.votes is None else waiter.votes[positions[is_taken]]
            barrier.waiters.append(Waiter(taken, votes, waiter.deliver))
        self._try_to_open(key)
        return np.asarray(positions[~is_taken])

    def _check_use(self, key: tuple[int, int], barrier: _Barrier, threads: Threads, count: int) -> None:
        wave, everyone = self._wave, -(-self._wave.grid.block_threads // WARP) * WARP
        if (count or everyone) != (barrier.count or everyone):
            own, other = (f"{n} threads" if n else "the whole block" for n in (count, barrier.count))
            message = f"{wave.names.doing(threads.rows, 'use')} barrier {key[1]} for {own}{threads.when}"
            note = Note(barrier.first.step.line, f"{wave.names.doing(barrier.first.rows, 'use')} it here")
            raise threads.stop(
                rules.BARRIER, f"{message}, while others use it for {other}; give each use its own id", note
            )
        if (previous := self._previous.get(key)) and previous.count > WARP:
            columns, times = np.array(previous.times).T
            if (wave.order.known(threads.rows[:1].repeat(len(times)), Work.READ, columns) < times).any():
                message = (
                    f"{wave.names.doing(threads.rows, 'arrive')} at barrier {key[1]}{threads.when}, which may still"
                )
                message += f" be collecting {previous.count} other threads; give each group of warps its own id"
                note = Note(previous.first.step.line, f"{wave.names.doing(previous.first.rows, 'arrive')} here")
                threads.report(rules.BARRIER, message, note)

    def _needed(self, key: tuple[int, int]) -> int:
        """In warps."""
        alive = self._wave.is_alive[self._wave.rows_of(key[0])].reshape(-1, WARP).any(axis=1)
        count = self._open[key].count // WARP
        # A count of the whole block is lowered by warps that exit, like none at all.
        return count if count and count != -(-self._wave.grid.block_threads // WARP) else int(alive.sum())

    def _try_to_open(self, key: tuple[int, int]) -> None:
        wave, barrier = self._wave, self._open[key]
        if barrier.warps < self._needed(key):
            return
        self._previous[key] = self._open.pop(key)
        self._count_opening(1)
        waiters = barrier.waiters
        rows = np.sort(np.concatenate([waiter.threads.rows for waiter in waiters] or [np.zeros(0, np.intp)]))
        if len(rows) == wave.alive_in_block[key[0]] > 0:
            wave.order.meet_in_blocks(np.array(key[:1]))
            self._note_exits(key[0], barrier)
        elif len(rows):
            wave.order.acquire(rows, barrier.known)
        votes = [waiter.votes for waiter in waiters if waiter.votes is not None]
        for waiter in waiters:
            if waiter.deliver:
                waiter.deliver(waiter.threads, np.concatenate(votes))
            wave.scheduler.go_on(waiter.threads)

    def _count_opening(self, count: int) -> None:
        self._wave.grid.progress += 1
        self._wave.grid.outcome.barriers += count

    def _note_exits(self, block: int, barrier: _Barrier) -> None:
        wave = self._wave
        if block not in self._early_exits and wave.alive_in_block[block] < wave.grid.block_threads:
            name, is_plural = wave.names.threads(np.flatnonzero(wave.exists & ~wave.is_alive & (wave.block == block)))
            self._early_exits[block] = Note(
                barrier.first.step.line, f"{name} {'have' if is_plural else 'has'} exited before this"
            )

    def early_exits(self, block: int) -> list[Note]:
        """A note on the first barrier that opened without some of the block's threads."""
        return [self._early_exits[block]] if block in self._early_exits else []

    def reconsider(self) -> None:
        """After threads have exited."""
        for key in list(self._open):
            self._try_to_open(key)
        self._release_clusters()

    def arrive_in_cluster(self, threads: Threads, *, releases: bool) -> None:
        wave = self._wave
        arrivals, waits = wave.per_thread("cluster arrivals"), wave.per_thread("cluster waits")
        if (again := arrivals[threads.rows] > waits[threads.rows]).any():
            twice = threads.part(again)
            raise threads.stop(rules.BARRIER, f"{twice.first} arrives again{twice.when} without a cluster wait between")
        for cluster, positions in threads.grouped(threads.of(wave.order.cluster)):
            rows = threads.rows[positions]
            view, key = wave.order.released(rows)[0], (cluster, int(arrivals[rows[0]]))
            self._cluster_views[key] = np.maximum(self._cluster_views.get(key, 0), view if releases else relaxed(view))
            self._cluster_views.pop((cluster, key[1] - 2), None)
        arrivals[threads.rows] += 1
        wave.grid.progress += 1
        self._release_clusters()

    def wait_in_cluster(self, threads: Threads) -> None:
        clusters = threads.of(self._wave.order.cluster)
        self._cluster_waiters += [threads.part(positions) for _, positions in threads.grouped(clusters)]
        self._release_clusters()

    def _absent_from_cluster(self, waiter: Threads) -> Array:
        wave, row = self._wave, waiter.rows[0]
        arrivals, phase = wave.per_thread("cluster arrivals"), wave.per_thread("cluster waits")[row]
        rows = wave.rows_of(int(wave.block[row] - wave.rank[row]), wave.grid.cluster_blocks)
        return np.asarray(np.flatnonzero(wave.is_alive[rows] & (arrivals[rows] <= phase)) + rows.start)

    def _release_clusters(self) -> None:
        wave, waiters, self._cluster_waiters = self._wave, self._cluster_waiters, []
        for waiter in waiters:
            if len(self._absent_from_cluster(waiter)):
                self._cluster_waiters.append(waiter)
                continue
            waits, row = wave.per_thread("cluster waits"), waiter.rows[0]
            wave.order.acquire(waiter.rows, self._cluster_views[int(wave.order.cluster[row]), int(waits[row])])
            waits[waiter.rows] += 1
            self._count_opening(int((wave.order.column[waiter.rows] == 0).any()))
            wave.scheduler.go_on(waiter)

    def waiting(self) -> Iterator[tuple[Threads, str]]:
        """Each group of blocked threads, and what it waits for."""
        for key, barrier in self._open.items():
            state = (
                f"barrier {key[1]}, at which {barrier.warps * WARP} of {self._needed(key) * WARP} threads have arrived"
            )
            yield from ((waiter.threads, state) for waiter in barrier.waiters)
        for waiter in self._cluster_waiters:
            name, is_plural = self._wave.names.threads(self._absent_from_cluster(waiter))
            yield waiter, f"the cluster's barrier, at which {name} {'have' if is_plural else 'has'} not arrived"
