"""mbarriers that are used before their init, before other threads can know of it, or after their inval."""

from __future__ import annotations

from nvvm_lsp.checks.flow.facts import Flow, note
from nvvm_lsp.checks.flow.pending import FINISH_ALL, START, Pending
from nvvm_lsp.checks.flow.reach import Reach
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.mbarrier_uses import INVAL, Barriers, barrier_span, mbarriers_of
from nvvm_lsp.checks.sync.vocabulary import BARRIERS, MBARRIER_INITS, MBARRIER_WAITS, WARP_BARRIER, example_kernel
from nvvm_lsp.ir.findings import Rule
from nvvm_lsp.ir.operations import Operation

_INIT = "nvvm.mbarrier.init %shared, %count, predicate = %is_first : !llvm.ptr<3>, i32, i1"
_EXAMPLE = f"""
    %count = llvm.mlir.constant(128 : i32) : i32
    %zero = llvm.mlir.constant(0 : i32) : i32
    %thread = nvvm.read.ptx.sreg.tid.x : i32
    %is_first = llvm.icmp "eq" %thread, %zero : i32
    {_INIT}
    nvvm.barrier
    %state = nvvm.mbarrier.arrive %shared : !llvm.ptr<3> -> i64
"""
NOT_INITIALIZED = Rule(
    "sync/mbarrier-not-initialized",
    "An mbarrier exists from its `init` to its `inval`. Before and after, its bytes are not a barrier, and any other "
    "mbarrier op on them is undefined.",
    wrong=example_kernel(_EXAMPLE.replace(_INIT, "")),
    right=example_kernel(_EXAMPLE),
    severity="warning",
)
NOT_PUBLISHED = Rule(
    "sync/mbarrier-not-published",
    "When one thread initializes an mbarrier, the others must pass a barrier with it before they use the mbarrier.",
    wrong=example_kernel(_EXAMPLE.replace("nvvm.barrier", "")),
    right=example_kernel(_EXAMPLE),
    severity="warning",
)
_NEIGHBOURS = 8  # how many inits are compared with a use


def analyse(function: Function) -> Steps:
    found = yield from mbarriers_of(function)
    if found is None:
        return
    flow, buffers = found
    for barriers in (part for whole in buffers if whole.is_private for part in whole.classes()):
        yield from _check_initialized(flow, barriers)
        yield None
    yield from _check_published(flow, buffers)
    yield from _check_invalidated(flow, buffers)


def _uses(barriers: Barriers) -> list[Operation]:
    return [op for op in barriers.places if op.name not in MBARRIER_INITS]


def _check_initialized(flow: Flow, barriers: Barriers) -> Steps:
    inits, reaches = barriers.named(MBARRIER_INITS), (yield from flow.reaches(first_pass=True))
    for use in _uses(barriers)[:1] if len(inits) <= _NEIGHBOURS else ():
        if not inits:
            message = f"nothing in this kernel initializes this mbarrier in `{barriers.buffer.name}`; add an init"
            yield use, NOT_INITIALIZED.at(barrier_span(use), message, related=[barriers.buffer.note()])
        elif _runs_when_reached(use, reaches.of(use)) and all(flow.graph.always_before(use, init) for init in inits):
            message = "this uses the mbarrier before its init; move the init up"
            yield use, NOT_INITIALIZED.at(barrier_span(use), message, related=[note(inits[0], "the init")])


def _runs_when_reached(op: Operation, reach: Reach) -> bool:
    return bool(reach.threads) and not (op.statement.has("predicate") and reach.conditions)


def _check_published(flow: Flow, buffers: list[Barriers]) -> Steps:
    inits = [op for barriers in buffers for op in barriers.named(MBARRIER_INITS)]
    if not inits or flow.block.size == 1:
        return
    effects = dict.fromkeys(inits, START) | dict.fromkeys(flow.named(BARRIERS), FINISH_ALL)
    # A wait on an mbarrier that is already in use publishes a new one as well.
    effects |= dict.fromkeys(flow.named(MBARRIER_WAITS), FINISH_ALL)
    watched = [op for barriers in buffers for op in _uses(barriers)]
    pending = yield from Pending(flow.graph, effects).watch(watched)
    reaches = yield from flow.reaches(first_pass=True)
    for barriers in (part for whole in buffers for part in whole.classes()):
        own = barriers.named(MBARRIER_INITS)
        things, initializers = pending.bits(own), 0
        for init in own:
            initializers |= reaches.of(init).threads
        if WARP_BARRIER in flow.function.ops:  # that is enough within a warp
            warps = zip(flow.block.groups(initializers), flow.block.groups(flow.block.everyone), strict=True)
            initializers = sum(warp for some, warp in warps if some)
        for use in _uses(barriers):
            yield None
            reach = reaches.of(use)
            strangers = reach.threads & ~initializers if reach.uniform else 0
            same = (op for op in pending.at(use, things) if _is_same(barriers, op, use))
            if strangers and (unseen := next((op for op in same if reaches.of(op).goes_with(reach)), None)):
                message = (
                    f"thread {strangers.bit_length() - 1} can get here before another has initialized the mbarrier; "
                    "put a barrier after the init"
                )
                yield use, NOT_PUBLISHED.at(barrier_span(use), message, related=[note(unseen, "the init")])
                break


def _check_invalidated(flow: Flow, buffers: list[Barriers]) -> Steps:
    invals = [op for barriers in buffers for op in barriers.named([INVAL])]
    if not invals:
        return
    inits = flow.named(MBARRIER_INITS)
    effects = dict.fromkeys(invals, START) | dict.fromkeys(inits, FINISH_ALL)
    if inits and flow.graph.positions[inits[-1]] > min(map(flow.graph.positions.__getitem__, invals)):
        # Another thread may initialize it again, on a path of its own.
        effects |= dict.fromkeys(flow.named((*BARRIERS, WARP_BARRIER)), FINISH_ALL)
    watched = [op for barriers in buffers for op in _uses(barriers)]
    pending = yield from Pending(flow.graph, effects).watch(watched)
    reaches = yield from flow.reaches(first_pass=True)
    for barriers in (part for whole in buffers for part in whole.classes()):
        things = pending.bits(barriers.named([INVAL]))
        for use in _uses(barriers) if things else ():
            yield None
            earlier = (op for op in pending.at(use, things) if flow.graph.positions[op] < flow.graph.positions[use])
            same = (op for op in earlier if _is_same(barriers, op, use))
            if inval := next((op for op in same if reaches.of(op).goes_with(reaches.of(use))), None):
                message = "this uses the mbarrier after its inval; move the inval down, or initialize it again"
                yield use, NOT_INITIALIZED.at(barrier_span(use), message, related=[note(inval, "the inval")])
                break


def _is_same(barriers: Barriers, one: Operation, other: Operation) -> bool:
    place = barriers.places[one]
    return place is not None and place == barriers.places[other]
