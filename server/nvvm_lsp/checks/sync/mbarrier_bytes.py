"""mbarriers that expect another number of bytes than their bulk copies bring."""

from __future__ import annotations

from typing import Any

from nvvm_lsp.checks.flow import Flow, Step, flow_of
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.mbarrier_uses import Barriers, having, mbarriers_of
from nvvm_lsp.dialects.effects import AwaitsPhase, BringsBytes, ExpectsBytes, OnMbarrier
from nvvm_lsp.ir.findings import Finding, Rule
from nvvm_lsp.ir.operations import Operation

_EXAMPLE = """
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %elements = llvm.mlir.constant(64 : i32) : i32
    %bytes = llvm.mlir.constant(256 : i32) : i32
    %tile = llvm.getelementptr %shared[16] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i64
    nvvm.mbarrier.init %shared, %one : !llvm.ptr<3>, i32
    nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>}
    %state = nvvm.mbarrier.arrive.expect_tx %shared, EXPECTED : !llvm.ptr<3>, i32 -> i64
    nvvm.cp.async.bulk.shared.cluster.global %tile, %out, %shared, %bytes : !llvm.ptr<3>, !llvm.ptr<1>
    nvvm.mbarrier.try_wait.parity %shared, %zero, %bytes : !llvm.ptr<3>, i32, i32
"""
BYTES_DIFFER = Rule(
    "sync/mbarrier-bytes",
    "`expect_tx` counts bytes, and must equal the sum of the bulk and TMA copies that name the mbarrier. With too "
    "many the wait hangs. With too few it can end before the data is there. Each thread that runs an op counts.",
    wrong=example_kernel(_EXAMPLE.replace("EXPECTED", "%elements"), threads=1),
    right=example_kernel(_EXAMPLE.replace("EXPECTED", "%bytes"), threads=1),
    target="sm_90",
    severity="warning",
)
_MOST_NOTES = 8


def check_bytes(function: Function) -> Found:
    for barriers in (one for one in mbarriers_of(function) if one.is_private):
        is_plain = all(offset.exact is not None for offset in barriers.offsets.values())
        for steps in barriers.by_place.values() if is_plain else [barriers.offsets]:
            yield from _compare(flow_of(function), barriers, list(steps))


def _compare(flow: Flow, barriers: Barriers, steps: list[Step[OnMbarrier]]) -> Found:
    """Steps are compared only with those that run as often: in the same pass, and under the same conditions."""
    counting: list[Step[Any]] = [step for step in steps if isinstance(step.effect, ExpectsBytes | BringsBytes)]
    sizes = {step: flow.constant(step, step.effect.count) for step in counting if step.reach.threads}
    if None in sizes.values():
        return
    expecting_passes = {step.visit.pass_ for step in having(sizes, ExpectsBytes)}
    batches: dict[object, list[Step[Any]]] = {}
    for step in filter(sizes.get, sizes):
        pass_ = step.visit.pass_
        while pass_ not in expecting_passes and pass_.outer and pass_.is_sure:  # an unrolled loop of copies
            pass_ = pass_.outer
        batches.setdefault((barriers.offsets[step], pass_, step.reach.conditions), []).append(step)
    is_awaited_in_vain = not having(sizes, BringsBytes) and having(steps, AwaitsPhase)
    uneven, directions = dict[Operation, Finding](), set[bool]()
    for batch in batches.values():
        expecting, loads = having(batch, ExpectsBytes), having(batch, BringsBytes)
        is_counted = bool(flow.certain_threads(batch[0]))
        is_alike = is_counted or len({step.reach.threads for step in batch}) == 1
        is_spread = any(symbol.numbers for symbol, _ in barriers.offsets[batch[0]].terms)
        if not (expecting and (loads or is_awaited_in_vain) and is_alike) or is_spread:
            return
        threads = {step: step.reach.threads.bit_count() if is_counted else 1 for step in batch}
        weights = {step: (sizes[step] or 0) * threads[step] for step in batch}
        expected, brought = (sum(weights[step] for step in side) for side in (expecting, loads))
        if expected != brought:
            first = expecting[0]
            outcome = "the wait hangs" if expected > brought else "the wait can end before the data is there"
            share = f" ({threads[first]} threads run this)" if threads[first] > 1 else ""
            message = f"the mbarrier expects {expected} bytes{share}, but its copies bring {brought}, so {outcome}"
            related = [note(load.op, f"this brings {weights[load]} bytes") for load in loads[:_MOST_NOTES]]
            finding = BYTES_DIFFER.at(first.op.statement.span_of(first.effect.count), message, related=related)
            uneven.setdefault(first.op, finding)
            directions.add(expected > brought)
    if len(directions) == 1:  # else one batch may make up for another
        yield from uneven.items()
