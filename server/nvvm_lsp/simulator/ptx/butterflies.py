"""Finds the stores of sums that the lanes of a warp agree on only up to rounding.

After a butterfly of shuffles and additions every lane has the same sum, and Triton lets them all store it. If LLVM has
fused the first addition with a product, the lanes' sums differ in their last bits, and any of them will do.
"""

from __future__ import annotations

from nvvm_lsp.simulator.ptx.step import Step


def mark_rounded_sums(steps: list[Step]) -> None:
    shuffled = {number for step in steps if step.opcode.startswith("shfl.sync.bfly") for number in step.writes}
    pending = [step for step in steps if step.opcode.startswith("fma") and shuffled.intersection(step.reads[-1:])]
    readers: dict[int, list[Step]] = {}
    for step in steps if pending else ():
        for number in step.reads:
            readers.setdefault(number, []).append(step)
    while pending:
        step = pending.pop()
        step.has_rounded_sum = True
        for number in step.writes:
            pending += readers.pop(number, ())
