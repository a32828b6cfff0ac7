"""Rules, and what they find."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple, Protocol

from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import shortened

Severity = Literal["error", "warning", "info", "hint"]


class Placed(Protocol):
    """An operation, as far as a finding needs one."""

    def locate(self, span: Span) -> Span: ...


class Related(NamedTuple):
    """Another place that explains a finding. The span is one of that operation's."""

    operation: Placed
    span: Span
    message: str


class Rule(Record):
    """A kind of mistake, with its manual. The examples run as tests.

    With `given`, the examples are the body of a function with those arguments; without, they are whole files.
    """

    code: str
    manual: str
    wrong: str = ""
    right: str = ""
    given: str | None = None
    target: str | None = None  # the chip that the examples are checked for
    release: int = 0  # the MLIR release that the examples are written for, if not the default
    severity: Severity = "error"
    since: int = 0  # the first MLIR release that has the rule, if that is later than 19

    def at(
        self,
        span: Span,
        message: str,
        *,
        fix: str | None = None,
        safe: bool = True,
        related: Iterable[Related] = (),
        severity: Severity | None = None,
        since: int = 0,
    ) -> Finding:
        """`fix` replaces the span. Only a `safe` one is applied unasked: it must be the one thing that can have been
        meant, and leave what the code computes as it is. A close spelling or another option is not safe.
        """
        severity, since = severity or self.severity, since or self.since
        return Finding(self, span, shortened(message), severity, fix, tuple(related), since, safe)

    def as_file(self, example: str) -> str:
        text = textwrap.dedent(example).strip("\n").rstrip() + "\n"
        if self.given is not None:
            text = f"func.func @example({self.given}) {{\n{textwrap.indent(text, '  ')}  return\n}}\n"
        text = f"// nvvm-lsp: mlir-version={self.release}\n{text}" if self.release else text
        return f"// nvvm-lsp: target={self.target}\n{text}" if self.target else text


class Finding(Record):
    """What a rule found. Its span is relative to the statement that it was found in."""

    rule: Rule
    span: Span
    message: str
    severity: Severity
    fix: str | None = None
    related: tuple[Related, ...] = ()
    since: int = 0  # the first MLIR release that rejects this
    fix_is_safe: bool = True


Findings = Iterator[Finding]

INTERNAL = Rule(
    "internal",
    "nvvm-lsp itself failed on this op. The rest of the file is still analysed. Please report it, with the op.",
)


def log_failure(error: Exception) -> None:
    import logging  # slow to import, and most runs never need it

    logging.getLogger(__name__).info("a failure was contained", exc_info=error)  # the server's log shows it


def internal_failure(span: Span, error: Exception) -> Finding:
    log_failure(error)
    return INTERNAL.at(span, f"nvvm-lsp failed on this op: {type(error).__name__}: {error}")
