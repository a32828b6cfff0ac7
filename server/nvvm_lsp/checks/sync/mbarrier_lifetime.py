"""mbarriers that are used before their init, before other threads can know of it, or after their inval."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from nvvm_lsp.checks.flow.pending import Pending
from nvvm_lsp.checks.flow.steps import Flow, Step, flow_of, in_order
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.mbarrier_uses import Barriers, having, mbarriers_of
from nvvm_lsp.dialects.effects import (
    AwaitsPhase,
    Barrier,
    Initializes,
    Invalidates,
    OnMbarrier,
)
from nvvm_lsp.ir.findings import Finding, Related, Rule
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
    if buffers := mbarriers_of(function):
        for check in (_check_initialized, _check_published, _check_invalidated):
            for op, finding in check(flow_of(function), buffers):
                found.setdefault(op, finding)
    yield from found.items()


def _uses(steps: Iterable[Step[OnMbarrier]]) -> list[Step[OnMbarrier]]:
    return [step for step in steps if not isinstance(step.effect, Initializes)]


def _at(rule: Rule, use: Step[OnMbarrier], message: str, related: Related) -> tuple[Operation, Finding]:
    return use.op, rule.at(use.op.statement.span_of(use.effect.name), message, related=[related])


def _check_initialized(flow: Flow, buffers: list[Barriers]) -> Found:
    for barriers in (one for one in buffers if one.is_private):
        if not having(barriers.offsets, Initializes):
            message = f"nothing in this kernel initializes this mbarrier in `{barriers.buffer.name}`; add an init"
            yield _at(NOT_INITIALIZED, next(iter(barriers.offsets)), message, barriers.buffer.note())
            continue
        anywhere = having(barriers.untraced, Initializes)
        for place, steps in barriers.by_place.items():
            inits = having(steps, Initializes) + anywhere
            use = next(
                (one for one in _uses(steps) if one.is_sure and (one.reach.uniform or not barriers.offsets[one].terms)),
                None,
            )
            if use and not inits:
                message = f"nothing initializes the mbarrier at byte {place} of `{barriers.buffer.name}`; add an init"
                yield _at(NOT_INITIALIZED, use, message, barriers.buffer.note())
            elif (
                use
                and len(inits) <= _NEIGHBOURS
                and use.reach.threads
                and use.reach.conditions == use.visit.reach.conditions
                and all(flow.always_before(use, init) for init in inits)
            ):
                yield _at(
                    NOT_INITIALIZED,
                    use,
                    "this uses the mbarrier before its init; move the init up",
                    note(inits[0].op, "the init"),
                )


def _check_published(flow: Flow, buffers: list[Barriers]) -> Found:
    everything = sorted((step for barriers in buffers for step in barriers.offsets), key=in_order)
    inits, meetings = having(everything, Initializes), flow.steps(Barrier)
    if not inits or flow.block.size == 1:
        return
    # A wait on an mbarrier that is already in use publishes a new one as well.
    ends: list[Step[Any]] = [step for step in meetings if step.effect.scope != "warp"]
    pending = Pending(flow, inits, _uses(everything), ends + flow.steps(AwaitsPhase))
    for barriers in buffers:
        anywhere = {step: step.reach.threads for step in having(barriers.untraced, Initializes)}
        for steps in barriers.by_place.values():
            own, initializers = having(steps, Initializes), 0
            for threads in (*map(steps.__getitem__, own), *anywhere.values()):
                initializers |= threads
            if len(ends) < len(meetings):  # a warp's barrier is enough within a warp
                initializers = flow.block.whole_warps(initializers)
            things = pending.bits(own)
            for use in _uses(steps):
                strangers = steps[use] & ~initializers if use.reach.uniform else 0
                if strangers and (unseen := pending.at(use, things)):
                    message = (
                        f"thread {strangers.bit_length() - 1} can get here before another has initialized the "
                        "mbarrier; put a barrier after the init"
                    )
                    yield _at(NOT_PUBLISHED, use, message, note(unseen[-1].op, "the init"))
                    break


def _check_invalidated(flow: Flow, buffers: list[Barriers]) -> Found:
    everything = sorted((step for barriers in buffers for step in barriers.offsets), key=in_order)
    invals, inits = having(everything, Invalidates), flow.steps(Initializes)
    if not invals:
        return
    # Another thread may initialize it again, on a path of its own.
    is_renewed = inits and inits[-1].position > invals[0].position
    pending = Pending(flow, invals, _uses(everything), [*inits, *(flow.steps(Barrier) if is_renewed else ())])
    for steps in (steps for barriers in buffers for steps in barriers.by_place.values()):
        things = pending.bits(having(steps, Invalidates))
        for use in _uses(steps) if things else ():
            if earlier := pending.at(use, things):
                message = "this uses the mbarrier after its inval; move the inval down, or initialize it again"
                yield _at(NOT_INITIALIZED, use, message, note(earlier[-1].op, "the inval"))
                break
