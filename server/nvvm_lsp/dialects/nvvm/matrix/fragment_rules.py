"""The rules on how many registers a matrix takes, and of which type."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.nvvm.matrix.fragments import Fragment, describe_registers
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.types import StructType, Type
from nvvm_lsp.ir.wording import one_of

_STORE = """
    nvvm.wmma.store %p, %stride, {registers}
      {{m = 8 : i32, n = 8 : i32, k = 4 : i32, eltype = #nvvm.mma_type<f64>, layout = #nvvm.mma_layout<row>}}
      : !llvm.ptr<3>, {types}
"""
_LOAD = """
    %tiles = nvvm.ldmatrix %p {{num = 2 : i32, layout = #nvvm.mma_layout<row>,
      shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>, eltType = #nvvm.ld_st_matrix_elt_type<b16>}}
      : (!llvm.ptr<3>) -> {}
"""

FRAGMENT_OPERANDS = Rule(
    "mlir/matrix-operands",
    "Each thread passes its share of a matrix, a fragment, as a fixed number of registers. The number follows from "
    "the shape and the element type. f16 comes in pairs, as `vector<2xf16>`; f32 and f64 are themselves; tf32, bf16, "
    "integers and narrow floats are packed into i32.",
    given="%p: !llvm.ptr<3>, %stride: i32, %x: f64, %y: f64",
    wrong=_STORE.format(registers="%x", types="f64"),
    right=_STORE.format(registers="%x, %y", types="f64, f64"),
)
FRAGMENT_RESULT = Rule(
    "mlir/matrix-result",
    "A matrix op returns this thread's fragment as an unnamed struct with one member for each register. Only "
    "`nvvm.ldmatrix` of one register, and `nvvm.wmma.load` of one f64, return it without a struct.",
    given="%p: !llvm.ptr<3>",
    wrong=_LOAD.format("i32"),
    right=_LOAD.format("!llvm.struct<(i32, i32)>"),
)


def check_registers(op: Statement, operands: Sequence[Operand], allowed: Sequence[Fragment], subject: str) -> Findings:
    """`subject` is such as "A of m16n8k8 on f16"."""
    types = tuple(operand.type for operand in operands)
    if any(types == fragment.types for fragment in allowed):
        return
    registers = {fragment.register for fragment in allowed}
    span = operands[0].span.through(operands[-1].span) if operands else op.name_span
    span = next((operand.type_span for operand in operands if operand.type not in registers), span)
    yield FRAGMENT_OPERANDS.at(span, f"{subject} takes {one_of(allowed)}, not {describe_registers(types)}")


def check_result(op: Statement, allowed: Sequence[Type], subject: str, since: int = 0) -> Findings:
    if op.result.type not in allowed:
        message = f"{subject} returns {one_of(map(describe_result, allowed))}, not {describe_result(op.result.type)}"
        yield FRAGMENT_RESULT.at(
            op.result.span, message, fix=str(allowed[0]) if len(allowed) == 1 else None, since=since
        )


def describe_result(type_: Type) -> str:
    """Counts the members of a long struct, so that the reader need not."""
    if isinstance(type_, StructType) and len(set(type_.fields)) == 1 and type_ == StructType(type_.fields):
        return f"a struct of {describe_registers(type_.fields)}"
    return str(type_)
