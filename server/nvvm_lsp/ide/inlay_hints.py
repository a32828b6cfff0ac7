"""Hints for what an op's syntax hides: result types, which operand is which, and what a wait completes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Result, Statement
from nvvm_lsp.ir.types import UNKNOWN, listed
from nvvm_lsp.ir.wording import one_of
from nvvm_lsp.queries.wait_groups import Wait

_NAMED_OPERANDS = ("nvvm.", "nvgpu.")
_LONGEST_TYPE = 48


class Hint(NamedTuple):
    offset: int
    text: str
    is_type: bool
    is_remark: bool = False  # it follows a whole op


def inlay_hints(document: Document, span: Span) -> Iterator[Hint]:
    for op in document.operations_in(span):
        hints = (*_result_types(op), *_operand_names(document.text, op)) if op.statement.kind is Kind.KNOWN else ()
        yield from (hint for hint in hints if span.start <= hint.offset <= span.end)


def wait_hint(wait: Wait) -> Hint:
    def lines(numbers: list[int], conjunction: str) -> str:
        return f"line {one_of([number + 1 for number in numbers], conjunction)}"

    complete = f"groups up to {lines(wait.newest_complete, 'or')}" if wait.newest_complete else "no group"
    text = f"complete: {complete}" + (f"; in flight: {lines(wait.in_flight, 'and')}" if wait.in_flight else "")
    return Hint(wait.end, text, is_type=False, is_remark=True)


def _is_written(op: Statement, result: Result) -> bool:
    """An inferred result has the span of the op's name, or of the type that it was derived from."""
    sources = [operand.type for operand in op.operands if operand.type_span == result.span]
    return result.span != op.name_span and (not sources or result.type in sources)


def _result_types(op: Operation) -> Iterator[Hint]:
    statement = op.statement
    for binding in statement.bindings:
        results = statement.results[binding.first : binding.first + len(binding.types)]
        if UNKNOWN not in binding.types and not all(_is_written(statement, result) for result in results):
            text = listed(binding.types)
            shown = text if len(text) <= _LONGEST_TYPE else f"{text[:_LONGEST_TYPE]}…"
            yield Hint(op.locate(binding.span).end, f": {shown}", is_type=True)


def _operand_names(text: str, op: Operation) -> Iterator[Hint]:
    groups = {name: group[0] for name, group in op.statement.operand_groups.items() if group}
    for name, operand in groups.items() if op.name.startswith(_NAMED_OPERANDS) and len(groups) > 1 else ():
        start = op.locate(operand.span).start
        before = text[op.locate(op.statement.name_span).end : start].rstrip()
        has_keyword = before.endswith("=") or (before.endswith(("[", "(")) and len(before) > 1)
        if not has_keyword and op.names[operand.hole][1:].lower() != name.lower():
            yield Hint(start, f"{name}:", is_type=False)
