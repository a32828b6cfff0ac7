"""The read-only registers, such as `%tid.x`. Each is given as uint64."""

from __future__ import annotations

import math
import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from nvvm_lsp.simulator.types import WARP, Array

if TYPE_CHECKING:
    from nvvm_lsp.simulator.machine.threads import Threads

MULTIPROCESSORS = 132  # of an H100
_NANOSECONDS_A_STEP = 100
_ALL_LANES = (1 << WARP) - 1
_Value = Callable[["Threads"], Array | int]
_Triple = Callable[["Threads", int], Array | int]


def _thread_index(threads: Threads, axis: int) -> Array:
    block = threads.wave.grid.launch.block
    return np.asarray(threads.of(threads.wave.thread) // math.prod(block[:axis]) % block[axis])


def _block_index(threads: Threads, axis: int) -> Array:
    return np.asarray(threads.wave.positions[threads.of(threads.wave.block), axis])


_TRIPLES: dict[str, _Triple] = {
    "tid": _thread_index,
    "ntid": lambda threads, axis: threads.wave.grid.launch.block[axis],
    "ctaid": _block_index,
    "nctaid": lambda threads, axis: threads.wave.grid.launch.grid[axis],
    "clusterid": lambda threads, axis: _block_index(threads, axis) // threads.wave.grid.cluster[axis],
    "nclusterid": lambda threads, axis: threads.wave.grid.launch.grid[axis] // threads.wave.grid.cluster[axis],
    "cluster_ctaid": lambda threads, axis: _block_index(threads, axis) % threads.wave.grid.cluster[axis],
    "cluster_nctaid": lambda threads, axis: threads.wave.grid.cluster[axis],
}
_SINGLES: dict[str, _Value] = {
    "laneid": lambda threads: threads.lanes,
    "warpid": lambda threads: threads.of(threads.wave.thread) // WARP,
    "nwarpid": lambda _: 64,
    "smid": lambda threads: (threads.of(threads.wave.block) + threads.wave.first_block) % MULTIPROCESSORS,
    "nsmid": lambda _: MULTIPROCESSORS,
    "gridid": lambda _: 1,
    "cluster_ctarank": lambda threads: threads.of(threads.wave.rank),
    "cluster_nctarank": lambda threads: threads.wave.grid.cluster_blocks,
    "is_explicit_cluster": lambda threads: threads.wave.grid.has_explicit_cluster,
    "lanemask_eq": lambda threads: 1 << threads.lanes,
    "lanemask_lt": lambda threads: (1 << threads.lanes) - 1,
    "lanemask_le": lambda threads: (2 << threads.lanes) - 1,
    "lanemask_gt": lambda threads: _ALL_LANES & -(2 << threads.lanes),
    "lanemask_ge": lambda threads: _ALL_LANES & -(1 << threads.lanes),
    "dynamic_smem_size": lambda threads: threads.wave.grid.launch.shared,
    "total_smem_size": lambda threads: threads.wave.grid.variables.shared_bytes,
    "aggr_smem_size": lambda threads: threads.wave.grid.variables.shared_bytes + 1024,
    **dict.fromkeys(
        ("clock", "clock64", "globaltimer", "globaltimer_lo"),
        lambda threads: threads.wave.grid.now * _NANOSECONDS_A_STEP,
    ),
    **dict.fromkeys(("clock_hi", "globaltimer_hi"), lambda threads: threads.wave.grid.now * _NANOSECONDS_A_STEP >> 32),
}


def _value_of(name: str) -> _Value | None:
    stem, _, axis = name.removeprefix("%").partition(".")
    if stem in _TRIPLES and axis in ("x", "y", "z"):
        return lambda threads: _TRIPLES[stem](threads, "xyz".index(axis))
    if re.fullmatch(r"envreg\d+", stem):
        return lambda _: 0
    return _SINGLES.get(stem) if name.startswith("%") else None


def special_register(name: str) -> Callable[[Threads], Array] | None:
    value = _value_of(name)
    return value and (lambda threads: np.full(threads.size, value(threads), np.uint64))
