"""Addresses that lie in another memory than the op, or a cast, needs."""

from __future__ import annotations

from nvvm_lsp.checks.facts.addresses import addresses_of
from nvvm_lsp.checks.facts.buffers import Buffer
from nvvm_lsp.checks.facts.execution import is_device_code, may_be_dead
from nvvm_lsp.checks.functions import Function, Steps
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


def analyse(function: Function) -> Steps:
    casts = (op for name in _CASTS for op in function.ops.get(name, ()) if op.statement.is_valid)
    for count, op in enumerate(casts):
        if count % 50 == 0:
            yield None
        source, result = op.statement.operands[0], op.statement.result
        written, wanted = address_space(source.type), address_space(result.type)
        if wanted not in _NAMES or wanted == PARAMETER or written is None or not is_device_code(function):
            continue
        address = addresses_of(function).address(op, source)
        space = written or (address.buffer.space if address else GENERIC)
        if space not in _NAMES or space == wanted or {space, wanted} <= set(IN_SHARED) or may_be_dead(function, op):
            continue
        message = f"this address is in {_NAMES[space]} memory, and a cast cannot move it to {_NAMES[wanted]} memory"
        notes = [address.buffer.note()] if address and not written else []
        yield op, ADDRESS_SPACE.at(result.span, f"{message}; use the generic space, or copy the data", related=notes)
