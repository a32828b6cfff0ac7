"""Threads that wait for the rest of their warp or warpgroup, to run an instruction together."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.ptx.step import Gathering, Step
from nvvm_lsp.simulator.types import WARP, Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave


def lane_masks(flags: Array) -> Array:
    """For each warp, a bit for each of its lanes whose flag is set."""
    return np.packbits(flags, axis=-1, bitorder="little").view(np.uint32)


def _gathering(step: Step) -> Gathering:
    assert step.gathering
    return step.gathering


class Gatherings:
    def __init__(self, wave: Wave) -> None:
        self._wave = wave
        self.waiting: dict[Step, Array] = {}

    def join(self, threads: Threads) -> None:
        step, rows = threads.step, threads.rows
        gathering = _gathering(step)
        size = gathering.size
        is_whole = not threads.size % size and not (rows[::size] % size).any()
        is_whole = is_whole and bool((rows[size - 1 :: size] - rows[::size] == size - 1).all())
        if is_whole and (gathering.mask is None or (gathering.mask(threads) == 0xFFFFFFFF).all()):
            self._run([threads], None)
            return
        if gathering.mask:
            self._check_own_lane(threads, threads.certain(gathering.mask(threads), "a mask of lanes"))
        waiting = self.waiting.get(step)
        self.waiting[step] = rows if waiting is None else np.union1d(rows, waiting)
        self._release(step)

    def reconsider(self) -> None:
        """After threads have exited."""
        for step in list(self.waiting):
            if step in self.waiting:
                self._release(step)

    def partners(self, step: Step) -> list[Step]:
        """The steps whose waiting threads count as being at this one."""
        if _gathering(step).is_aligned:
            return [step]
        return [other for other in self.waiting if other.opcode == step.opcode]

    def _masks(self, threads: Threads) -> Array:
        mask = _gathering(threads.step).mask
        return np.atleast_2d(mask(threads))[0] if mask else np.full(threads.size, 0xFFFFFFFF, np.uint32)

    def missing(self, step: Step, row: int) -> Array:
        """The threads that a waiting one waits for."""
        size = _gathering(step).size
        rows = np.arange(size) + row // size * size
        mask = self._masks(Threads(self._wave, np.array([row]), step))[0]
        present = np.concatenate([self.waiting[other] for other in self.partners(step)])
        return np.setdiff1d(rows[self._wave.is_alive[rows] & (mask >> rows % WARP & 1 == 1)], present)

    def _release(self, step: Step) -> None:
        wave, size = self._wave, _gathering(step).size
        groups = [Threads(wave, self.waiting.pop(other), other) for other in self.partners(step)]
        absent = wave.is_alive.copy()
        for group in groups:
            absent[group.rows] = False
        absent_lanes = np.bitwise_or.reduce(lane_masks(absent).reshape(-1, size // WARP), axis=1)
        complete, masks = [], np.zeros(wave.size, np.int64)
        for group in groups:
            masks[group.rows] = self._masks(group)
            can_run = absent_lanes[group.rows // size] & masks[group.rows] == 0
            if not can_run.all():
                self.waiting[group.step] = group.rows[~can_run]
            if can_run.any():
                complete.append(group.part(can_run))
        if complete and _gathering(step).needs_all:
            self._check_all_there(complete[0], size)
        if complete:
            self._run(complete, masks if _gathering(step).mask else None)

    def _run(self, groups: list[Threads], masks: Array | None) -> None:
        wave, step = self._wave, groups[0].step
        rows = groups[0].rows if len(groups) == 1 else np.sort(np.concatenate([group.rows for group in groups]))
        together = _gathering(step).together
        wave.order.meet_in_warps(rows, None if together else masks)  # an exchange is taken to order its whole warp
        if together:
            together(groups)
        else:
            for group in groups:
                group.step.action(group)
        if not step.steers:
            for group in groups:
                wave.scheduler.go_on(group)

    def _check_own_lane(self, threads: Threads, masks: Array) -> None:
        if (left_out := masks >> threads.lanes & 1 == 0).any():
            stray = threads.part(left_out)
            message = f"{stray.first} runs this{stray.when}, but its mask {masks[left_out][0]:#010x} leaves it out"
            raise threads.stop(rules.DIVERGENCE, f"{message}; name every lane that runs it")

    def _check_all_there(self, threads: Threads, size: int) -> None:
        counts = np.bincount(threads.rows // size)
        if (partial := (counts > 0) & (counts < size)).any():
            few = threads.part(threads.rows // size == partial.argmax())
            team = "warp" if size == WARP else "warpgroup"
            message = (
                f"all {size} threads of a {team} must run this, but only {self._wave.names.doing(few.rows, 'get')}"
            )
            raise threads.stop(rules.DIVERGENCE, f"{message} here{few.when}; the others have exited or do not exist")
