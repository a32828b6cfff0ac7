"""mbarriers that are used before their init, before other threads can know of it, or after their inval."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from operator import or_

from nvvm_lsp.checks.flow import Flow, Pending, Step, flow_of
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.mbarrier_uses import Barriers, having, mbarriers_of
from nvvm_lsp.dialects.effects import AwaitsPhase, Barrier, Initializes, Invalidates, OnMbarrier
from nvvm_lsp.ir.findings import Finding, Rule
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


def check_lifetimes(function: Function) -> Found:
    """An op gets one finding, however many mbarriers it names in its passes."""
    found: dict[Operation, Finding] = {}
    for check in (_check_initialized, _check_published, _check_invalidated) if mbarriers_of(function) else ():
        for op, finding in check(flow_of(function), mbarriers_of(function)):
            found.setdefault(op, finding)
    yield from found.items()


def _uses(steps: Iterable[Step[OnMbarrier]]) -> list[Step[OnMbarrier]]:
    return [step for step in steps if not isinstance(step.effect, Initializes)]


def _check_initialized(flow: Flow, buffers: list[Barriers]) -> Found:
    for barriers in (one for one in buffers if one.is_private):
        name, anywhere = barriers.buffer.name, having(barriers.untraced, Initializes)
        if not having(barriers.offsets, Initializes):
            message = f"nothing in this kernel initializes this mbarrier in `{name}`; add an init"
            yield next(iter(barriers.offsets)).report(NOT_INITIALIZED, message, barriers.buffer.note())
            continue
        for place, steps in barriers.by_place.items():
            inits = having(steps, Initializes) + anywhere
            sure = [
                use for use in _uses(steps) if use.is_sure and (use.reach.uniform or not barriers.offsets[use].terms)
            ]
            for use in sure[:1] if len(inits) <= _NEIGHBOURS else ():
                runs = use.reach.threads and use.reach.conditions == use.visit.reach.conditions
                if not inits:
                    message = f"nothing initializes the mbarrier at byte {place} of `{name}`; add an init"
                    yield use.report(NOT_INITIALIZED, message, barriers.buffer.note())
                elif runs and all(flow.always_before(use, init) for init in inits):
                    message = "this uses the mbarrier before its init; move the init up"
                    yield use.report(NOT_INITIALIZED, message, note(inits[0].op, "the init"))


def _check_published(flow: Flow, buffers: list[Barriers]) -> Found:
    # A wait on an mbarrier that is already in use publishes a new one as well.
    ends = [*flow.steps(Barrier, lambda barrier: barrier.scope != "warp"), *flow.steps(AwaitsPhase)]
    everything, by_warp = flow.steps(OnMbarrier), flow.steps(Barrier, lambda barrier: barrier.scope == "warp")
    pending = Pending(flow, having(everything, Initializes), _uses(everything), ends)
    for barriers in buffers:
        anywhere = [step.reach.threads for step in having(barriers.untraced, Initializes)]
        for steps in barriers.by_place.values():
            own = having(steps, Initializes)
            initializers, things = reduce(or_, [*(steps[init] for init in own), *anywhere], 0), pending.bits(own)
            initializers = flow.block.whole_warps(initializers) if by_warp else initializers  # enough within a warp
            for use in _uses(steps):
                strangers = steps[use] & ~initializers if use.reach.uniform else 0
                if strangers and (unseen := pending.at(use, things)):
                    message = f"thread {strangers.bit_length() - 1} can get here before another has initialized the "
                    message += "mbarrier; put a barrier after the init"
                    yield use.report(NOT_PUBLISHED, message, note(unseen[-1].op, "the init"))
                    break


def _check_invalidated(flow: Flow, buffers: list[Barriers]) -> Found:
    everything = flow.steps(OnMbarrier)
    if not (invals := having(everything, Invalidates)):
        return
    # Another thread may initialize it again, on a path of its own.
    inits = having(everything, Initializes)
    is_renewed = inits and inits[-1].position > invals[0].position
    pending = Pending(flow, invals, _uses(everything), [*inits, *(flow.steps(Barrier) if is_renewed else ())])
    for steps in (steps for barriers in buffers for steps in barriers.by_place.values()):
        things = pending.bits(having(steps, Invalidates))
        for use in [use for use in _uses(steps) if pending.at(use, things)][:1]:
            message = "this uses the mbarrier after its inval; move the inval down, or initialize it again"
            yield use.report(NOT_INITIALIZED, message, note(pending.at(use, things)[-1].op, "the inval"))
