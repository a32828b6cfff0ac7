"""mbarriers whose first phase expects more arrivals than the block can give."""

from __future__ import annotations

from nvvm_lsp.checks.facts.integers import integers_of
from nvvm_lsp.checks.flow.facts import Flow, note
from nvvm_lsp.checks.flow.reach import Reaches
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.mbarrier_uses import mbarriers_of
from nvvm_lsp.checks.sync.vocabulary import (
    COPY_ARRIVAL,
    MBARRIER_ARRIVALS,
    MBARRIER_INITS,
    MBARRIER_TESTS,
    MBARRIER_WAITS,
    example_kernel,
)
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.wording import counted

_EXAMPLE = """
    %count = llvm.mlir.constant(COUNT : i32) : i32
    %zero = llvm.mlir.constant(0 : i32) : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %is_first = llvm.icmp "eq" %thread, %zero : i32
    nvvm.mbarrier.init %shared, %count, predicate = %is_first : !llvm.ptr<3>, i32, i1
    nvvm.barrier
    %state = nvvm.mbarrier.arrive %shared : !llvm.ptr<3> -> i64
    nvvm.mbarrier.try_wait.parity %shared, %zero, %count : !llvm.ptr<3>, i32, i32
"""
COUNT_NOT_REACHED = Rule(
    "sync/mbarrier-count",
    "A phase of an mbarrier ends after as many arrivals as its init names. If the block's threads cannot make that "
    "many, whoever waits for the phase hangs.",
    wrong=example_kernel(_EXAMPLE.replace("COUNT", "128"), threads=64),
    right=example_kernel(_EXAMPLE.replace("COUNT", "64"), threads=64),
    target="sm_90",
    severity="warning",
)
_ARRIVING = (*MBARRIER_ARRIVALS, COPY_ARRIVAL, "nvvm.tcgen05.commit")
_MOST_WAITS = 8  # that an arrival in a loop is compared with


def analyse(function: Function) -> Steps:
    found = yield from mbarriers_of(function)
    if found is None or found[0].block.limit is None:
        return
    flow, buffers = found
    for barriers in (part for whole in buffers if whole.is_private for part in whole.classes() if part.is_one):
        reaches, inits = (yield from flow.reaches()), barriers.named(MBARRIER_INITS)
        expected = integers_of(function).constant(inits[0], "count") if len(inits) == 1 else None
        waits = [op for op in barriers.named(MBARRIER_WAITS) if _awaits_first_phase(flow, op)][:_MOST_WAITS]
        if expected is None or not waits or any("_drop" in op.name for op in barriers.places):
            continue
        arrivals = {op: _most_arrivals(flow, reaches, op, waits) for op in barriers.named(_ARRIVING)}
        if None not in arrivals.values() and (most := sum(filter(None, arrivals.values()))) < expected:
            given = f"at most {most} can come" if arrivals else "nothing arrives at it"
            message = f"this mbarrier expects {counted(expected, 'arrival')}, but {given}, so the wait on it hangs"
            related = [note(op, f"at most {counted(count or 0, 'arrival')}") for op, count in arrivals.items()]
            related += [note(waits[0], "the wait"), *filter(None, [flow.block.note])]
            yield inits[0], COUNT_NOT_REACHED.at(inits[0].statement.span_of("count"), message, related=related)
        yield None


def _awaits_first_phase(flow: Flow, wait: Operation) -> bool:
    """A wait for parity 1 passes on a new barrier, and a test outside a loop does not block."""
    statement = wait.statement
    if wait.name in MBARRIER_TESTS and flow.graph.node_of(wait).loop is None:
        return False
    phase = next(name for name in ("token", "stateOrPhase", "phase", "phaseParity") if name in statement.operand_groups)
    is_token = phase == "token" or (phase == "stateOrPhase" and str(statement.type_of(phase)) == "i64")
    return is_token or flow.values.operand(wait, phase, first_pass=True) == (0,)


def _most_arrivals(flow: Flow, reaches: Reaches, op: Operation, waits: list[Operation]) -> int | None:
    """Before the first phase ends. None where there is no bound."""
    if op.name == COPY_ARRIVAL and not op.statement.flag("noinc"):
        return 0  # it raises the count by as much as it lowers it
    if flow.graph.node_of(op).loop and not any(_holds_loop_up(flow, op, wait) for wait in waits):
        return None
    each = integers_of(flow.function).constant(op, "count") if op.statement.has("count") else 1
    threads = reaches.of(op).threads.bit_count() if flow.block.is_exact else flow.block.limit
    return None if each is None or each < 0 or threads is None else each * threads


def _holds_loop_up(flow: Flow, arrival: Operation, wait: Operation) -> bool:
    """Whether no thread starts a second pass of the arrival's loop without the wait."""
    graph = flow.graph
    loop, node = graph.node_of(arrival).loop, graph.node_of(wait)
    if loop is None or loop.parent is not None or node.loop is None:
        return False
    around = node.loop.parent if wait.name in MBARRIER_TESTS else node.loop
    if wait.name in MBARRIER_TESTS and not _is_spun_on(flow, wait):
        return False
    return around is loop and all(graph.dominators.dominates(node, latch) for latch in loop.latches)


def _is_spun_on(flow: Flow, test: Operation) -> bool:
    """Whether its loop does nothing but repeat it until it holds."""
    node = flow.graph.node_of(test)
    branch = node.ops[-1]
    if node.loop is None or node.loop.header is not node or not branch.name.endswith(".cond_br"):
        return False
    condition = branch.value(branch.statement.operands[0])
    return bool(condition and condition.owner is test and node.loop.latches == node.successors[1:])
