"""mbarriers that expect another number of bytes than their bulk copies bring."""

from __future__ import annotations

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.flow.facts import Flow, note
from nvvm_lsp.checks.flow.memory import BULK_LOADS
from nvvm_lsp.checks.flow.reach import Reaches
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.mbarrier_uses import TRANSFERS, Barriers, mbarriers_of
from nvvm_lsp.checks.sync.vocabulary import MBARRIER_WAITS, example_kernel
from nvvm_lsp.ir.findings import Rule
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


def analyse(function: Function) -> Steps:
    found = yield from mbarriers_of(function)
    if found is None:
        return
    flow, buffers = found
    for barriers in (part for whole in buffers if whole.is_private for part in whole.classes()):
        sizes = {op: _bytes(flow, op) for op in barriers.places if op.name in TRANSFERS or op.name.endswith("_tx")}
        if sizes and None not in sizes.values():
            reaches = yield from flow.reaches()
            yield from _compare(flow, reaches, barriers, {op: size for op, size in sizes.items() if size})
        yield None


def _bytes(flow: Flow, op: Operation) -> int | None:
    if op.name in BULK_LOADS:
        return flow.memory.width(op)
    return integers_of(flow.function).constant(op, "txcount") if op.name.endswith("expect_tx") else None


def _compare(flow: Flow, reaches: Reaches, barriers: Barriers, sizes: dict[Operation, int]) -> Steps:
    """Ops are compared only with those that run as often: in the same loop, and under the same conditions."""
    batches: dict[object, list[Operation]] = {}
    for op in (op for op in sizes if reaches.of(op).threads):
        key = (barriers.places[op], flow.graph.node_of(op).loop, reaches.of(op).conditions)
        batches.setdefault(key, []).append(op)
    has_loads = any(op.name in BULK_LOADS for op in sizes)
    uneven = []
    for ops in batches.values():
        expecting, loads = ([op for op in ops if (op.name in BULK_LOADS) == side] for side in (False, True))
        threads = {op: reaches.of(op).threads for op in ops}
        is_counted = flow.block.is_exact and reaches.of(ops[0]).uniform
        one_sided = not expecting or (not loads and (has_loads or not barriers.named(MBARRIER_WAITS)))
        if one_sided or barriers.places[ops[0]] is None or not (is_counted or len(set(threads.values())) == 1):
            return
        weights = {op: sizes[op] * (threads[op].bit_count() if is_counted else 1) for op in ops}
        expected, brought = (sum(map(weights.__getitem__, side)) for side in (expecting, loads))
        uneven += [(expecting[0], expected, brought, loads, weights)] if expected != brought else []
    if len({expected > brought for _, expected, brought, _, _ in uneven}) != 1:
        return  # one batch may make up for another
    for op, expected, brought, loads, weights in uneven:
        outcome = "the wait hangs" if expected > brought else "the wait can end before the data is there"
        threads_here = weights[op] // sizes[op]
        share = f" ({threads_here} threads run this)" if threads_here > 1 else ""
        message = f"the mbarrier expects {expected} bytes{share}, but its copies bring {brought}, so {outcome}"
        related = [note(load, f"this brings {weights[load]} bytes") for load in loads[:_MOST_NOTES]]
        yield op, BYTES_DIFFER.at(op.statement.span_of("txcount"), message, related=related)
