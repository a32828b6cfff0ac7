"""`nvvm.setmaxregister` in a kernel whose number of registers is unknown, or on the wrong side of that number."""

from __future__ import annotations

from nvvm_lsp.checks.flow import flow_of
from nvvm_lsp.checks.function import Found, Function, is_entry
from nvvm_lsp.dialects.effects import Unknown
from nvvm_lsp.dialects.gpu.ids import WARP_SIZE
from nvvm_lsp.ir.attributes import IntegerAttr
from nvvm_lsp.ir.findings import Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.sizes import rounded_up

_EXAMPLE = """
    llvm.func @step() attributes {{nvvm.kernel, nvvm.maxnreg = 96 : i32}} {{
      nvvm.setmaxregister {} 160
      llvm.return
    }}"""
REGISTER_BUDGET = Rule(
    "ptx/register-budget",
    "`nvvm.setmaxregister` changes the number of registers that a thread starts with, which the kernel states with "
    "`nvvm.maxnreg`, or with a block size and `nvvm.minctasm`. Without that, `ptxas` ignores the op: a warning. A "
    "`decrease` to more than a thread ever has is an error. An `increase` to fewer than it starts with, in a kernel "
    "that never decreases, is undefined: a warning.",
    wrong=_EXAMPLE.format("decrease"),
    right=_EXAMPLE.format("increase"),
)
_REGISTER_FILE, _MOST_REGISTERS, _GRANULE = 65536, 255, 8


def check_register_budget(function: Function) -> Found:
    changes = sorted(function.named("nvvm.setmaxregister"), key=lambda op: op.start)
    kernel = function.op
    if not changes or not is_entry(kernel):
        return
    start = _registers_at_entry(kernel, flow_of(function).block.limit)
    if start is None:
        message = (
            "`ptxas` ignores this, since it cannot tell how many registers the kernel starts with; give the kernel "
            "`nvvm.maxnreg`, or a block size and `nvvm.minctasm`"
        )
        yield changes[0], REGISTER_BUDGET.at(changes[0].statement.name_span, message, severity="warning")
        return
    if function.has(Unknown):
        return  # the count may change there
    raised = [op.statement.integer("regCount") for op in changes if op.statement.case("action") == "increase"]
    most = max([rounded_up(start, _GRANULE), *raised])
    bound = next(filter(kernel.statement.has, ("nvvm.maxnreg", "nvvm.minctasm")))
    notes = [Related(kernel, kernel.statement.span_of(bound), f"a thread starts with {start} registers")]
    for op in changes:
        count, span = op.statement.integer("regCount"), op.statement.span_of("action")
        if op.statement.case("action") == "decrease" and count > most:
            message = f"a thread never has more than {most} registers, so it cannot decrease to {count}; use `increase`"
            yield op, REGISTER_BUDGET.at(span, message, related=notes)
        elif len(raised) == len(changes) and count < start - start % _GRANULE:
            message = f"a thread starts with {start} registers, so it cannot increase to {count}; use `decrease`"
            yield op, REGISTER_BUDGET.at(span, message, related=notes, severity="warning")


def _registers_at_entry(kernel: Operation, threads: int | None) -> int | None:
    stated, blocks = (kernel.statement.find(name, IntegerAttr) for name in ("nvvm.maxnreg", "nvvm.minctasm"))
    if stated:
        return stated.value
    if not (threads and blocks and blocks.value > 0):
        return None
    share = _REGISTER_FILE // (blocks.value * rounded_up(threads, WARP_SIZE))
    return min(share - share % _GRANULE, _MOST_REGISTERS)
