"""Rules that held only until some release. They see the op as that release has it, before any upgrade."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.checks.signature import OPERAND_TYPE
from nvvm_lsp.dialects.family import LocalRule
from nvvm_lsp.dialects.nvvm.cp_async import check_copy
from nvvm_lsp.dialects.nvvm.matrix.fragment_rules import FRAGMENT_OPERANDS
from nvvm_lsp.dialects.nvvm.warp_exchange import SHUFFLE_RESULT_TYPE
from nvvm_lsp.dialects.nvvm.wmma import WMMA_FORM
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F16, I1, I32, PointerType, StructType, VectorType

_RULES: dict[str, list[tuple[int, LocalRule]]] = {}


def former_findings(op: Statement, release: int) -> Findings:
    for last, rule in _RULES.get(op.name, ()):
        if release <= last:
            yield from rule(op)


def _until(last: int, *ops: str) -> Callable[[LocalRule], LocalRule]:
    def register(rule: LocalRule) -> LocalRule:
        for op in ops:
            _RULES.setdefault(op, []).append((last, rule))
        return rule

    return register


def has_only_former_rules(op: Statement, release: int) -> bool:
    """Whether the family's rules contradict this release's."""
    return release <= 19 and _multiplies_bf16(op)


@_until(21, "nvvm.ldmatrix")
def _check_ldmatrix_space(op: Statement) -> Findings:
    """Checks the address space, which from MLIR 22 on is a part of the signature."""
    pointer = op.operand("ptr")
    if pointer.type != PointerType(3):
        yield OPERAND_TYPE.at(pointer.type_span, f"ldmatrix reads shared memory, !llvm.ptr<3>, not {pointer.type}")


@_until(21, "nvvm.shfl.sync")
def _check_shuffle_result(op: Statement) -> Findings:
    result = op.result.type
    if op.flag("return_value_and_is_valid") and not (isinstance(result, StructType) and result.fields[1:] == (I1,)):
        message = f"with `return_value_and_is_valid`, a shuffle returns a struct of the value and an i1, not {result}"
        yield SHUFFLE_RESULT_TYPE.at(op.result.span, message)


@_until(21, "nvvm.wmma.load", "nvvm.wmma.store", "nvvm.wmma.mma")
def _check_wmma_element(op: Statement) -> Findings:
    name = "eltypeA" if op.name.endswith("mma.mma") else "eltype"
    if op.case(name) == "f64":
        yield WMMA_FORM.at(op.span_of(name), "wmma has no f64 before MLIR 22; use `nvvm.mma.sync`")


@_until(21, "nvvm.cp.async.shared.global")
def _check_copy_of_any_size_type(op: Statement) -> Findings:
    """From MLIR 22 on the source size must be an i32, and the family's rule does not run where it is not."""
    if op.types_of("cpSize") not in ((), (I32,)):
        yield from check_copy(op)


def _multiplies_bf16(op: Statement) -> bool:
    return op.name == "nvvm.mma.sync" and op.case("multiplicandAPtxType") == "bf16"


@_until(19, "nvvm.mma.sync")
def _check_mma_operands(op: Statement) -> Findings:
    for operand in op.group("operandA") + op.group("operandB") if _multiplies_bf16(op) else ():
        if operand.type != VectorType((2,), F16):
            message = f"MLIR 19 takes the registers of a bf16 matrix as vector<2xf16>, not {operand.type}"
            yield FRAGMENT_OPERANDS.at(operand.type_span, message)
