"""Names for what a cursor picks to be lowered, so that a view can stay with it however the text changes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.lowering.device_code import holder_names, launched_or_itself
from nvvm_lsp.lowering.outlining import LAUNCH, kernel_names


class Selection(NamedTuple):
    """A function, a launch, a named module, or a whole section."""

    name: str  # such as `module::kernel`; `kernel#2` is the second of that name, and `#2` the second section
    span: Span  # of its own name in the text; empty for a section
    op: Operation | None


def selection_at(document: Document, offset: int) -> Selection:
    op, section = document.operation_at(offset), document.section_at(offset)
    op = op and launched_or_itself(op)
    by_op = {one.op or one.span.start: one for one in _selections(document)}
    around = (by_op[outer] for outer in ((op, *op.ancestors()) if op else ()) if outer in by_op)
    return next(around, by_op[section.start])


def selection_named(document: Document, name: str) -> Selection | None:
    """Failing the whole name, the only one that has its last part, as after a module has been renamed."""
    known = {one.name: one for one in _selections(document)}
    alike = [one for other, one in known.items() if other.rpartition("::")[2] == name.rpartition("::")[2]]
    return known.get(name) or (alike[0] if len(alike) == 1 else None)


def _selections(document: Document) -> Iterator[Selection]:
    counts: dict[str, int] = {}
    for number, section in enumerate(document.sections, 1):
        yield Selection(f"#{number}", Span(section.start, section.start), None)
        holders = list(_holders(section))
        launched = kernel_names(op for op in holders if op.name == LAUNCH)
        for op in holders:
            if (own := launched.get(op, op.statement.symbol_name)) is not None:
                name = "::".join([*reversed(holder_names(op)), own])
                counts[name] = count = counts.get(name, 0) + 1
                yield Selection(name + f"#{count}" * (count > 1), op.locate(op.statement.span_of("sym_name")), op)


def _holders(region: Region) -> Iterator[Operation]:
    for op in (op for op in region.items if op.regions):
        yield op
        for inner in op.regions:
            yield from _holders(inner)
