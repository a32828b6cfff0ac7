"""`arith.constant`."""

from __future__ import annotations

from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement

family = Family()

constant = family.op(
    "arith.constant", "A number, or with `dense<...>` a vector or tensor of them. A float needs its decimal point."
)


@constant.lowering
def _(op: Statement, emit: Emitter) -> None:
    emit.define(constant_value(op.attributes["value"], emit.result_type))
