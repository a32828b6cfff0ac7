"""Ops that pause, end or observe a thread, and that let one kernel overlap the next."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I16

family = Family(isa="miscellaneous-instructions-nanosleep")

_EVENTS = range(16)
_INTRINSICS = {
    "nvvm.nanosleep": "llvm.nvvm.nanosleep",
    "nvvm.exit": "llvm.nvvm.exit",
    "nvvm.breakpoint": "llvm.debugtrap",
}

PERFORMANCE_EVENT = Rule(
    "mlir/performance-event",
    "`nvvm.pmevent` names its events in one of two ways: by an `id` from 0 to 15, or by a `mask` with a bit for each.",
    given="",
    wrong="nvvm.pmevent id = 16",
    right="nvvm.pmevent mask = 16",
)

family.cases(
    "GridDepActionKind",
    {
        "wait": "Wait until the grids that this one depends on have ended, and their writes are visible.",
        "launch_dependents": "Let dependent grids start, once every block has said so or has ended.",
    },
)

sleep = family.op(
    "nvvm.nanosleep",
    "Suspends this thread for about `duration` nanoseconds: anywhere from none to twice that, and a millisecond at "
    "most. It suits backing off in a spin loop, and synchronizes nothing.",
    requires=since(70, ptx=63),
)
stops = family.ops(
    {
        "nvvm.exit": "Ends this thread, however deep in calls it is. Barriers that wait for the whole block stop "
        "counting it.\n\nIt is no terminator in MLIR, so its block still needs one.",
        "nvvm.breakpoint": "Stops this thread for a debugger, such as `cuda-gdb`.",
    },
    requires=ANY_CHIP,
)
event = family.op(
    "nvvm.pmevent",
    "Triggers events that a profiler can count: the one numbered `id`, from 0 to 15, or each whose bit is in `mask`.",
    requires=ANY_CHIP,
)
dependency = family.op(
    "nvvm.griddepcontrol",
    "Lets a kernel overlap the next in its stream, where that was launched as a programmatic dependent.\n\n"
    "`launch_dependents` publishes no writes: the later kernel must `wait` before it reads the earlier one's output.",
    requires=since(90, ptx=78),
)

stops["nvvm.exit"].isa("control-flow-instructions-exit")
stops["nvvm.breakpoint"].isa("miscellaneous-instructions-brkpt")
event.isa("miscellaneous-instructions-pmevent")
dependency.isa(f"{isa.SYNCHRONIZATION}-griddepcontrol")

sleep.limits(
    limits.Bounds(
        "duration", "a sleep, in nanoseconds,", 0, 1_000_000, advice="a longer one is cut short, so sleep in a loop"
    )
)

stops["nvvm.exit"].effects(effects.Stops())
(sleep | stops["nvvm.breakpoint"] | event | dependency).effects()


@(sleep | stops).lowering
def _lower_sleep_or_stops(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(_INTRINSICS[op.name], emit.operands())


@event.rule
def _check_event(op: Statement) -> Findings:
    if not op.has("eventId") and not op.has("maskedEventId"):
        yield PERFORMANCE_EVENT.at(op.name_span, "`nvvm.pmevent` needs `id = <0 to 15>` or `mask = <16 bits>`")
    if op.has("eventId") and op.has("maskedEventId"):
        yield PERFORMANCE_EVENT.at(op.span_of("maskedEventId"), "`nvvm.pmevent` takes an `id` or a `mask`, not both")
    if op.has("eventId") and op.integer("eventId") not in _EVENTS:
        yield PERFORMANCE_EVENT.at(
            op.span_of("eventId"), f"an event's `id` is from 0 to 15, not {op.integer('eventId')}"
        )


@event.lowering
def _lower_event(op: Statement, emit: Emitter) -> None:
    mask = 1 << op.integer("eventId") if op.has("eventId") else op.integer("maskedEventId") & 0xFFFF
    if mask & 0x8000:  # LLVM prints the intrinsic's mask as a negative number then, which `ptxas` rejects
        emit.inline_ptx(f"pmevent.mask {mask:#x};", "")
    else:
        emit.intrinsic("llvm.nvvm.pm.event.mask", [constant(mask, I16)])


@dependency.lowering
def _lower_dependency(op: Statement, emit: Emitter) -> None:
    emit.intrinsic(f"llvm.nvvm.griddepcontrol.{op.case('kind').replace('_', '.')}")
