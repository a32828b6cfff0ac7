"""Tries out a completion: would the op, written that way, be an error or miss the chip?"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from nvvm_lsp.checks.targets import check_requirement
from nvvm_lsp.ir.findings import Finding, log_failure
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.queries.partial_statement import PartialStatement
from nvvm_lsp.syntax.assembly import known_statement
from nvvm_lsp.syntax.cursor import CLOSERS, SyntaxFault
from nvvm_lsp.syntax.tokens import TOKEN

_LONGEST_TRIED = 4000


def whole_statement(so_far: PartialStatement, text: str) -> Statement | None:
    """The op that is exactly this text, with its findings; None where the text is not one."""
    items = so_far.parser(text).items(0)
    return items[0].statement if len(items) == 1 and items[0].statement.kind is Kind.KNOWN else None


def objections(so_far: PartialStatement, replaced: Span, choices: list[str]) -> dict[str, str]:
    """Says of each choice that is worse than the others at this place why it is."""
    op, text = so_far.statement, so_far.document.text
    if op is None or op.regions or op.length > _LONGEST_TRIED:
        return {}
    after = text[replaced.end : op.span.end]
    found = {choice: _objection(so_far, choice, after) for choice in choices}
    return {} if all(found.values()) else {choice: finding.message for choice, finding in found.items() if finding}


def _objection(so_far: PartialStatement, choice: str, after: str) -> Finding | None:
    if whole := whole_statement(so_far, so_far.text + choice + after):
        return next((f for f in whole.findings if f.severity == "error"), None) or _chip_objection(so_far, whole)
    written = so_far.text + choice
    parts, _ = so_far.parser(written + _closers(written)).read_up_to_limit()
    knowledge = so_far.document.toolchain.registry.op(parts.spec.name)
    parts.result_names.clear()
    # Rules expect a whole op. On this part of one, only what they say about the choice itself counts.
    with _on_part_of_an_op():
        partial = known_statement(parts, generic=False)
        for rule in knowledge.rules if knowledge else ():
            with _on_part_of_an_op():
                finding = next(iter(rule(partial)), None)
                if finding and finding.span.start < len(written) and finding.span.end > len(so_far.text):
                    return finding
        return _chip_objection(so_far, partial)
    return None


@contextmanager
def _on_part_of_an_op() -> Iterator[None]:
    """A rule that asks for what is not written yet has no opinion. Any other failure costs only that opinion too."""
    try:
        yield
    except (SyntaxFault, LookupError, AssertionError, ValueError):
        pass
    except Exception as error:
        log_failure(error)


def _chip_objection(so_far: PartialStatement, op: Statement) -> Finding | None:
    knowledge = so_far.document.toolchain.registry.op(op.name)
    needs = knowledge.requirement(op) if knowledge else None
    return next(check_requirement(op, needs, so_far.targets), None) if needs else None


def _closers(text: str) -> str:
    wanted: list[str] = []
    for token in (match[match.lastgroup or 0] for match in TOKEN.finditer(text)):
        if token in CLOSERS:
            wanted.append(CLOSERS[token])
        elif wanted and token == wanted[-1]:
            wanted.pop()
    return "".join(reversed(wanted))
