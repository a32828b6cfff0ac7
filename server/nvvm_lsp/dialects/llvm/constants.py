"""`llvm.mlir.constant` and the other ops that stand for a constant."""

from __future__ import annotations

from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement

family = Family()
_KEYWORDS = {"llvm.mlir.undef": "undef", "llvm.mlir.poison": "poison", "llvm.mlir.zero": "zeroinitializer"}

constant = family.op("llvm.mlir.constant")


@constant.lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(constant_value(op.attributes["value"], emit.result_type))


@family.ops(list(_KEYWORDS)).lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(LlvmValue(emit.result_type, _KEYWORDS[op.name]))
