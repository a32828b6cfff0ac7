"""Hints for what an op's syntax hides: result types, which operand is which, and what a wait completes."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.checks.functions import is_function, survey
from nvvm_lsp.checks.sync.vocabulary import COPY_WAITS
from nvvm_lsp.checks.sync.wait_groups import Waited, waited_groups
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Result, Statement
from nvvm_lsp.ir.types import UNKNOWN, listed
from nvvm_lsp.ir.wording import one_of

_NAMED_OPERANDS = ("nvvm.", "nvgpu.")
_LONGEST_TYPE = 48


class Hint(NamedTuple):
    offset: int
    text: str
    is_type: bool
    is_remark: bool = False  # it follows a whole op


def inlay_hints(document: Document, span: Span) -> Iterator[Hint]:
    for section in document.sections:
        for op in _within(section, span):
            hints = (*_result_types(op), *_operand_names(document.text, op)) if op.statement.kind is Kind.KNOWN else ()
            yield from (hint for hint in hints if span.start <= hint.offset <= span.end)


def wait_hints(document: Document, span: Span) -> Iterator[Hint | None]:
    """These need whole functions, so None comes about once a millisecond. After an edit, drop the iterator."""
    waits: dict[Operation | None, list[Operation]] = {}
    for op in (op for section in document.sections for op in _within(section, span) if op.name in COPY_WAITS):
        waits.setdefault(next(filter(is_function, op.ancestors()), None), []).append(op)
    for owner, ops in waits.items():
        if owner is None or not owner.statement.is_valid:
            continue
        function = yield from survey(owner, document.targets, document.toolchain.registry)
        known = yield from waited_groups(function)
        for op in ops:
            if op in known and (end := op.span.end) <= span.end:
                yield Hint(end, _completion(document, known[op]), is_type=False, is_remark=True)
            yield None


def _completion(document: Document, waited: Waited) -> str:
    def lines(commits: list[Operation], conjunction: str) -> str:
        numbers = sorted({document.lines.line_of(op.start) + 1 for op in commits})
        return f"line {one_of(numbers, conjunction)}"

    complete = f"groups up to {lines(waited.newest_complete, 'or')}" if waited.newest_complete else "no group"
    return f"complete: {complete}" + (f"; in flight: {lines(waited.in_flight, 'and')}" if waited.in_flight else "")


def _within(region: Region, span: Span) -> Iterator[Operation]:
    base, items = region.start, region.items
    first = bisect_left(items, span.start - base, key=lambda op: op.offset + op.length)
    for op in items[first : bisect_right(items, span.end - base, key=lambda op: op.offset)]:
        yield op
        for inner in op.regions:
            yield from _within(inner, span)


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
