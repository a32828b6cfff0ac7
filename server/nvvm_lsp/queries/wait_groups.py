"""Which commit groups the waits for async copies complete. The answer needs whole functions, so it is slow."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.checks.function import Function, is_function
from nvvm_lsp.dialects.effects import Awaits
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span


class Wait(NamedTuple):
    """Each list has the lines of commits, of which the path decides which ones ran. Lines count from 0."""

    end: int  # the offset
    newest_complete: list[int]  # all groups before it are complete too
    in_flight: list[int]


def wait_ops(document: Document, span: Span) -> list[Operation]:
    """This part is quick."""
    registry = document.toolchain.registry
    known = ((op, registry.op(op.name)) for op in document.operations_in(span) if op.span.end <= span.end)
    return [
        op for op, about in known if about and any(isinstance(one, Awaits) for one in about.effects_of(op.statement))
    ]


def waits_in(span: Span, document: Document) -> list[Wait]:
    from nvvm_lsp.checks.sync.wait_groups import waited_groups  # the server leaves this to a child process

    found, functions = [], dict[Operation, Function]()
    for op in wait_ops(document, span):
        owner = next(filter(is_function, op.ancestors()), None)
        if owner and owner.statement.is_valid and not document.has_guessed_structure(op.start):
            if owner not in functions:
                functions[owner] = Function(owner, document.targets, document.toolchain.registry, {})
            if groups := waited_groups(functions[owner]).get(op):
                lines = (sorted({document.lines.line_of(commit.start) for commit in commits}) for commits in groups)
                found.append(Wait(op.span.end, *lines))
    return found
