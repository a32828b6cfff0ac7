"""Conversions between integers, floats and pointers."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.flags import opcode_of
from nvvm_lsp.ir.statements import Statement

family = Family()

resize = family.ops(["llvm.trunc", "llvm.zext", "llvm.sext"])
bitcast = family.op("llvm.bitcast")
_OTHERS = ("fptrunc", "fpext", "fptoui", "fptosi", "uitofp", "sitofp", "ptrtoint", "inttoptr", "addrspacecast")
convert = family.ops([f"llvm.{name}" for name in _OTHERS])


@(resize | bitcast | convert).lowering
def _(op: Statement, emit: Emitter) -> None:
    value = emit.operand("arg")
    if op.name in ("llvm.trunc", "llvm.zext", "llvm.sext") and value.is_constant:
        emit.define(emit.resize(value, emit.result_type, signed=op.name == "llvm.sext"))
    else:
        emit.define(emit.cast(opcode_of(emit), value, emit.result_type))
