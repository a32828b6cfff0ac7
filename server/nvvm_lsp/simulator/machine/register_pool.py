"""The registers that the warps of a block hand to each other with `setmaxnreg`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator import rules
from nvvm_lsp.simulator.launch import Note
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.ptx.step import Step
from nvvm_lsp.simulator.types import WARP, WARPGROUP

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.wave import Wave

_REGISTER_FILE, _MOST_REGISTERS, _GRANULE = 65536, 256, 8
_WARPS = WARPGROUP // WARP


def _registers_at_entry(bounds: dict[str, tuple[int, ...]]) -> int | None:
    """Without a bound from which it can tell, `ptxas` ignores `setmaxnreg`."""
    threads = int(np.prod(bounds.get("reqntid") or bounds.get("maxntid") or 0))
    if "maxnreg" in bounds:
        return -(-bounds["maxnreg"][0] // _GRANULE) * _GRANULE
    if not (threads and "minnctapersm" in bounds):
        return None
    share = _REGISTER_FILE // (max(bounds["minnctapersm"][0], 1) * -(-threads // WARP) * WARP)
    return min(share - share % _GRANULE, _MOST_REGISTERS)


class RegisterPool:
    def __init__(self, wave: Wave) -> None:
        self._wave, self._start = wave, _registers_at_entry(wave.grid.kernel.bounds)
        self._changes: dict[int, list[tuple[int, Step]]] = {}  # by warp: each new count
        self._free = np.zeros(wave.blocks, np.int64)  # for one lane of a warp

    def _held(self, warp: int) -> int:
        return self._changes[warp][-1][0] if warp in self._changes else self._start or 0

    def change(self, threads: Threads, count: int, *, increases: bool) -> None:
        """A warp that asks for more than is free tries again later."""
        wave = self._wave
        for warp, positions in threads.grouped(threads.rows >> 5):
            own, held = threads.part(positions), self._held(warp)
            block = wave.block[own.rows[0]]
            if self._start and count != held and (count > held) != increases:
                verb = "increase" if increases else "decrease"
                message = f"{own.first} has {held} registers{own.when}, so it cannot {verb} to {count}"
                raise threads.stop(rules.REGISTERS, message)
            if self._start and count - held > self._free[block]:
                wave.scheduler.give_way(own.step, own.rows)
                continue
            self._free[block] += held - count
            self._changes.setdefault(warp, []).append((count, own.step))
            wave.grid.progress += 1
            wave.scheduler.go_on(own)

    def shortage(self, row: int) -> tuple[str, tuple[Note, ...]]:
        """What a waiting thread lacks."""
        free = self._free[self._wave.block[row]]
        rows = self._wave.rows_of(self._wave.block[row])
        steps = {
            step: count
            for warp in range(rows.start >> 5, rows.stop >> 5)
            for count, step in self._changes.get(warp, ())
        }
        notes = tuple(Note(step.line, f"warps change to {count} registers here") for step, count in steps.items())
        return f"more than {self._held(row >> 5)} registers, but the block has only {free * WARP} to spare", notes

    def check_warpgroups(self, block: int) -> None:
        """A warpgroup's warps must make the same changes before they exit, if at different instructions."""
        wave, rows = self._wave, self._wave.rows_of(block)
        for first in range(rows.start // WARP, rows.stop // WARP, _WARPS) if self._changes else ():
            changes = {
                warp: self._changes.get(warp, []) for warp in range(first, first + _WARPS) if wave.exists[warp * WARP]
            }
            most = max(changes, key=lambda warp: len(changes[warp]))
            for position, (count, step) in enumerate(changes[most]):
                same = [warp for warp, own in changes.items() if own[position:] and own[position][0] == count]
                if any(not wave.is_alive[warp * WARP :][:WARP].any() for warp in changes.keys() - same):
                    who = wave.names.doing((np.array(same)[:, None] * WARP + np.arange(WARP)).ravel(), "change")
                    message = f"all four warps of a warpgroup must run this, but only {who} to {count} registers"
                    wave.grid.report(rules.DIVERGENCE, step.line, message)
                    break
