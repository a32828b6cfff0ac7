"""`builtin.unrealized_conversion_cast`, which a half-finished conversion leaves between two type systems."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import listed
from nvvm_lsp.syntax.rules import COUNT

family = Family(effects=[effects.Computes()])

cast = family.op(
    "builtin.unrealized_conversion_cast",
    "Stands in for a conversion that no pass has made yet. It lowers to nothing where both sides are the same type "
    "in LLVM IR, such as `index` and `i64`, or a memref and its descriptor.",
)

cast.variant_effects(lambda op: [effects.Computes("copy" * (len(op.operands) == len(op.results) == 1))])


@cast.rule
def _check_cast(op: Statement) -> Findings:
    if not op.results:
        yield COUNT.at(op.name_span, "a cast needs at least one result")


@cast.lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    values = emit.operands()
    if [value.type for value in values] != list(map(emit.convert, op.result_types)):
        sides = f"({listed(op.operand_types)}) and ({listed(op.result_types)})"
        raise CannotLowerError(f"{sides} are different types in LLVM IR; convert the value with a real op")
    emit.define(*values)
