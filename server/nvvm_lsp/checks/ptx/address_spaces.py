"""Addresses that lie in another memory than the op, or a cast, needs."""

from __future__ import annotations

from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.flow import Step, flow_of, proven
from nvvm_lsp.checks.function import Found, Function
from nvvm_lsp.dialects.limits import IN_SHARED, Access
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.type_facts import CONSTANT, GENERIC, PARAMETER, SHARED_CLUSTER, SPACE_NAMES, address_space
from nvvm_lsp.ir.wording import one_of

_INVALIDATE = "%p = llvm.addrspacecast %{} to !llvm.ptr\nnvvm.mbarrier.inval %p : !llvm.ptr"
ADDRESS_SPACE = Rule(
    "ptx/address-space",
    "An address is traced to a memory in which the instruction does not work, or is cast to a memory in which it does "
    "not lie. A cast moves no data, and goes only to or from the generic space. The code compiles, and its effect is "
    "undefined.",
    severity="warning",
    given="%global: !llvm.ptr<1>, %shared: !llvm.ptr<3>",
    wrong=_INVALIDATE.format("global : !llvm.ptr<1>"),
    right=_INVALIDATE.format("shared : !llvm.ptr<3>"),
)
CONSTANT_WRITE = Rule(
    "ptx/constant-write",
    "The device can only read constant memory, address space 4. When LLVM optimizes, it drops a write to it "
    "without a word; when it does not, `ptxas` refuses the write.",
    severity="warning",
    given="%table: !llvm.ptr<4>, %out: !llvm.ptr<1>, %x: f32",
    target="sm_80",
    wrong="llvm.store %x, %table : f32, !llvm.ptr<4>",
    right="llvm.store %x, %out : f32, !llvm.ptr<1>",
)
_NAMES = {space: name for space, name in SPACE_NAMES.items() if space != GENERIC}
_NAMES |= {SHARED_CLUSTER: "the cluster's shared", PARAMETER: "parameter"}
_CASTS = ("llvm.addrspacecast", "memref.memory_space_cast")


def check_space(op: Operation, access: Access, buffer: Buffer) -> Findings:
    operand = op.statement.operand(access.name)
    written = address_space(operand.type)
    space = written or buffer.space  # where the two differ, the cast between them has the finding
    notes = [] if written else [buffer.note()]
    if access.writes and space == CONSTANT and not access.spaces:
        message = "this writes to constant memory, which the device can only read; keep the data in global memory"
        yield CONSTANT_WRITE.at(operand.span, message, related=notes)
    elif access.spaces and space in _NAMES and space not in access.spaces:
        allowed = one_of(_NAMES[one] for one in access.spaces if one != SHARED_CLUSTER)
        message = f"{access.subject} must lie in {allowed} memory, but `{buffer.name}` is in {_NAMES[space]} memory"
        yield ADDRESS_SPACE.at(operand.span, message, related=notes)


def check_casts(function: Function) -> Found:
    def check(step: Step[None]) -> Findings:
        source, result = step.op.statement.operands[0], step.op.statement.result
        written, wanted = address_space(source.type), address_space(result.type)
        address = flow_of(function).addresses.of(step.op.value(source), step.visit.pass_)
        space = written or (address.buffer.space if address and written is not None else GENERIC)
        if wanted and space in _NAMES and space != wanted and not {space, wanted} <= set(IN_SHARED):
            message = f"this address is in {_NAMES[space]} memory, and a cast cannot move it to {_NAMES[wanted]} memory"
            notes = [address.buffer.note()] if address and not written else []
            yield ADDRESS_SPACE.at(result.span, f"{message}; use the generic space, or copy the data", related=notes)

    casts = [
        op for op in function.named(*_CASTS) if address_space(op.statement.result.type) in _NAMES.keys() - {PARAMETER}
    ]
    if casts and is_device_code(function):
        yield from proven(flow_of(function).steps_of((op, None) for op in casts), check)
