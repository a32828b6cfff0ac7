"""What a run did, in a few lines."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from nvvm_lsp.ir.wording import counted
from nvvm_lsp.running.runs import Run
from nvvm_lsp.running.values import is_float, type_name
from nvvm_lsp.simulator.types import Array


def _range(array: Array) -> str:
    if array.dtype.name.startswith("void") or array.dtype.kind == "c" or not array.size:
        return "written"
    if not is_float(array.dtype):
        return f"from {int(array.min())} to {int(array.max())}"
    numbers = array.astype(np.float64 if array.itemsize == 8 else np.float32)
    nans = int(np.isnan(numbers).sum())
    if nans == array.size:
        return "all NaN"
    return f"from {np.nanmin(numbers):.4g} to {np.nanmax(numbers):.4g}, {counted(nans, 'NaN') if nans else 'no NaN'}"


def lines(run: Run) -> Iterator[str]:
    kernel, outcome = run.plan.kernel, run.outcome
    blocks = counted(run.grid_blocks, "block")
    blocks = blocks if outcome.blocks == run.grid_blocks else f"{outcome.blocks} of {blocks}"
    size = f"{blocks} of {counted(math.prod(run.launch.block), 'thread')}"
    silenced = len(outcome.faults) - len(run.diagnostics)
    faults = counted(len(run.diagnostics), "fault") + f" and {silenced} silenced" * bool(silenced)
    if not outcome.is_finished:
        yield f"`{kernel.name}` stopped {f'with {faults}' if run.has_verdict else 'without a verdict'}, after {size}"
        return
    yield f"`{kernel.name}` ran {f'with {faults}' if outcome.faults else 'clean'}: {size}"
    if outcome.faults and run.diagnostics:
        return
    for number in run.written:
        yield f"  {kernel.arguments[number].name}: {type_name(run.arrays[number])}, {_range(run.arrays[number])}"
    yield (
        f"  checked {outcome.accesses:,} accesses for races, bounds and alignment, and {outcome.barriers:,} barriers "
        f"and phases, in {outcome.instructions:,} instructions"
    )
