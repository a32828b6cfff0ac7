"""Addresses that are certainly not aligned as their instruction needs."""

from __future__ import annotations

import math

from nvvm_lsp.checks.flow import Address, Flow, Step, is_uniform, lowest, members
from nvvm_lsp.dialects.limits import Access
from nvvm_lsp.ir.findings import Findings, Rule

_EXAMPLE = """
    %bar = llvm.getelementptr %pool[{}] : (!llvm.ptr<3>) -> !llvm.ptr<3>, i32
    nvvm.mbarrier.inval %bar : !llvm.ptr<3>"""
MISALIGNED = Rule(
    "ptx/misaligned",
    "An address is certainly not aligned as the instruction needs: it is a known distance from an aligned global, "
    "allocation or argument, or two threads' addresses are the wrong distance apart. The code compiles, and "
    "faults or reads other data when it runs. An alignment that is merely not promised is not reported.",
    severity="warning",
    given="%pool: !llvm.ptr<3> {llvm.align = 16}",
    wrong=_EXAMPLE.format(3),
    right=_EXAMPLE.format(4),
)


def check_alignment(flow: Flow, step: Step[Access], address: Address, threads: int) -> Findings:
    """`threads` are those whose addresses certainly count."""
    access, (buffer, offset) = step.effect, address
    wanted, span = access.alignment, step.op.statement.span_of(access.name)
    if wanted < 2:
        return
    needs, stride = (
        f"{access.subject} must be aligned to {wanted} bytes",
        math.gcd(*(factor for _, factor in offset.terms)),
    )
    aligned = buffer.note(f"`{buffer.name}` is aligned to {buffer.alignment} bytes")
    if offset.constant % math.gcd(wanted, buffer.alignment, stride):
        distance = f"{offset.constant} bytes" + f" plus a multiple of {stride}" * bool(offset.terms)
        yield MISALIGNED.at(span, f"{needs}, but this address is {distance} into `{buffer.name}`", related=[aligned])
    if not threads or stride % wanted == 0 or len(known := offset.known) == 1:
        return
    # Whatever the buffer's alignment is, two addresses that are an uneven distance apart cannot both be aligned.
    first, varying = lowest(threads), (f for symbol, f in offset.unknown if not is_uniform(flow.function, symbol.value))
    certain = math.gcd(wanted, *varying)
    if (other := next((one for one in members(threads) if (known[one] - known[first]) % certain), None)) is not None:
        apart = abs(known[other] - known[first])
        message = f"{needs}, but the addresses of threads {first} and {other} are {apart} bytes apart"
        advice = f"; pad the rows to a multiple of {wanted} bytes" * (access.by_whole_warp or bool(access.indices))
        yield MISALIGNED.at(span, message + advice, related=[buffer.note()])
    if not offset.unknown and known[first] % math.gcd(wanted, buffer.alignment):
        message = f"{needs}, but the address of thread {first} is {known[first]} bytes into `{buffer.name}`"
        yield MISALIGNED.at(span, message, related=[aligned])
