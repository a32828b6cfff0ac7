"""What the `switch` ops of the llvm and cf dialects have alike, which is all but their syntax."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate, pairwise

from nvvm_lsp.dialects.common.branch_hints import branch_hints
from nvvm_lsp.dialects.common.branches import check_edge
from nvvm_lsp.dialects.common.constants import wrapped
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.ir.attributes import DenseArrayAttr, ElementsAttr
from nvvm_lsp.ir.elements import decode
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import bit_width
from nvvm_lsp.ir.types import I32, I64, IntegerType, Type, VectorType
from nvvm_lsp.syntax.op_parser import OpParser


def read_case(p: OpParser) -> tuple[int, int]:
    """`4: ^block(%a : i32)`. Returns the value, and the number of operands."""
    start, value = p.reader.start, p.reader.integer()
    if value != wrapped(value, 64):
        p.reader.reject("a case must fit in a signed 64-bit number", p.reader.since(start))
    p.expect(":")
    p.successor("caseDestinations")
    return value, p.successor_operands("caseOperands")


def set_cases(p: OpParser, flag: Type, cases: list[tuple[int, int]], span: Span) -> None:
    """`cases` come from `read_case`."""
    type_ = flag if isinstance(flag, IntegerType) else I64
    if values := [wrapped(value, type_.width) for value, _ in cases]:
        p.set("case_values", ElementsAttr("dense", str(values), VectorType((len(values),), type_)), span)
    p.set("case_operand_segments", DenseArrayAttr(I32, tuple(size for _, size in cases)))


def segments(op: Statement, group: str, sizes: str) -> list[tuple[Operand, ...]]:
    """A group of operands, shared out by the attribute `sizes`."""
    return [op.group(group)[start:end] for start, end in pairwise(accumulate(op.integers(sizes), initial=0))]


def _edges(op: Statement) -> list[tuple[Operand, ...]]:
    """What each successor is passed, starting with the default."""
    edges = [op.group("defaultOperands"), *segments(op, "caseOperands", "case_operand_segments")]
    return edges[: len(op.successors)]


def check_switch_edges(op: Operation) -> Findings:
    for position, passed in enumerate(_edges(op.statement)):
        yield from check_edge(op, position, passed)


def lower_switch(op: Statement, emit: Emitter) -> None:
    flag, literal = emit.value(op.operands[0]), op.find("case_values", ElementsAttr)
    default, *targets = (
        emit.edge(emit.successor(position), [emit.value(operand) for operand in passed])
        for position, passed in enumerate(_edges(op))
    )
    numbers = [wrapped(int(n), bit_width(flag.type) or 0) for n in decode(literal).expanded()] if literal else []
    if len(set(numbers)) != len(targets):
        raise CannotLowerError(f"the case {Counter(numbers).most_common(1)[0][0]} is there more than once")
    cases = [f"{constant(number, flag.type)}, {target}" for number, target in zip(numbers, targets, strict=True)]
    emit.effect(f"switch {flag}, {default} [ {' '.join(cases)} ]{branch_hints(emit)}")
