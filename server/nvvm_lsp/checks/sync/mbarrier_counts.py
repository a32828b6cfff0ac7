"""mbarriers whose first phase expects more arrivals than the block can give."""

from __future__ import annotations

from typing import Any

from nvvm_lsp.checks.flow import Flow, Step, flow_of
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.mbarrier_uses import having, mbarriers_of
from nvvm_lsp.dialects.effects import Arrives, AwaitsPhase, Initializes
from nvvm_lsp.ir.findings import Findings, Rule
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
_MOST_WAITS = 8  # that an arrival is compared with


def check_counts(function: Function) -> Found:
    reported: set[Operation] = set()
    for barriers in (one for one in mbarriers_of(function) if one.is_private):
        flow = flow_of(function)
        if flow.block.limit is None or having(barriers.untraced, Initializes):
            continue
        anywhere = {step: step.reach.threads for step in having(barriers.untraced, Arrives)}
        for steps in barriers.by_place.values():
            inits = having(steps, Initializes)
            if len(inits) == 1 and inits[0].op not in reported and not inits[0].visit.pass_.repeats:
                for finding in _check_first_phase(flow, inits[0], {**steps, **anywhere}):
                    reported.add(inits[0].op)
                    yield inits[0].op, finding


def _check_first_phase(flow: Flow, init: Step[Initializes], steps: dict[Step[Any], int]) -> Findings:
    expected = flow.constant(init, init.effect.count)
    waits = [wait for wait in having(steps, AwaitsPhase) if _awaits_first_phase(flow, wait)][:_MOST_WAITS]
    if expected is None or not waits:
        return
    holding = [wait for wait in waits if wait.effect.blocks or _is_spun_on(wait)]
    counts: dict[Operation, int] = {}
    for arrival in having(steps, Arrives):
        if arrival.effect.drops or (each := flow.constant(arrival, arrival.effect.count)) is None or each < 0:
            return
        threads = steps[arrival] if flow.block.is_exact else (1 << (flow.block.limit or 0)) - 1
        for wait in (wait for wait in holding if flow.always_before(wait, arrival)):
            is_everyone = steps[wait] == wait.reach.threads and wait.reach is wait.visit.reach
            threads = 0 if is_everyone else threads & ~steps[wait] if flow.certain_threads(wait) else threads
        if threads and each and arrival.visit.pass_.repeats:
            return
        counts[arrival.op] = counts.get(arrival.op, 0) + each * threads.bit_count()
    if (most := sum(counts.values())) < expected:
        given = f"at most {most} can come" if counts else "nothing arrives at it"
        message = f"this mbarrier expects {counted(expected, 'arrival')}, but {given}, so the wait on it hangs"
        related = [note(op, f"at most {counted(count, 'arrival')} before the wait") for op, count in counts.items()]
        related += [note(waits[0].op, "the wait"), *flow.block.notes]
        yield COUNT_NOT_REACHED.at(init.op.statement.span_of(init.effect.count), message, related=related)


def _awaits_first_phase(flow: Flow, wait: Step[AwaitsPhase]) -> bool:
    """A wait for parity 1 passes on a new barrier, and a test outside a loop does not block."""
    is_even = not wait.effect.parity or flow.constant(wait, wait.effect.parity) == 0
    return is_even and (wait.effect.blocks or wait.visit.node.loop is not None) and wait.visit.pass_.is_sure


def _is_spun_on(test: Step[AwaitsPhase]) -> bool:
    """Whether its loop does nothing but repeat it until it holds."""
    node = test.visit.node
    exits = node.loop.exits if node.loop and node.is_header and len(node.loop.nodes) == 2 else []
    way = exits[0].way if len(exits) == 1 else None
    condition = way.branch.value(way.branch.statement.operands[0]) if way and way.outcome is True else None
    return condition is not None and condition.owner is test.op
