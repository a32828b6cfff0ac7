"""Rewords an error where the op is right for another MLIR release than the chosen one."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.catalog import DEFAULT_RELEASE, NEWER
from nvvm_lsp.checks.ptx.spellings import UNKNOWN_OP
from nvvm_lsp.documents.diagnostics import Diagnostic, placed
from nvvm_lsp.documents.toolchain import toolchain
from nvvm_lsp.ir.findings import Finding, internal_failure
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.releases import newer
from nvvm_lsp.releases.spellings import Spellings
from nvvm_lsp.releases.table import CHANGES
from nvvm_lsp.syntax import rules

_PERHAPS_NEWER = (rules.UNKNOWN_OP, rules.UNKNOWN_DEFINITION)


class OtherReleases:
    def __init__(self, text: str, release: str) -> None:
        self._text, self._release = text, release
        self._spellings = Spellings(text, toolchain(release).catalog.release, lambda other: toolchain(other).language)

    def diagnostics(self, op: Operation, finding: Finding) -> list[Diagnostic]:
        try:
            return list(self._reworded(op, finding))
        except Exception as error:
            return [placed(op, finding), placed(op, internal_failure(op.statement.name_span, error))]

    def _reworded(self, op: Operation, finding: Finding) -> Iterator[Diagnostic]:
        is_own = finding in op.statement.findings and finding.rule.code.startswith("mlir/")
        is_own |= finding.rule is UNKNOWN_OP
        if is_own and (older := self._spellings.older(op, release_is_known=self._release != NEWER)):
            severity = "warning" if self._release == NEWER else finding.severity
            yield from (placed(None, replace(found, severity=severity)) for found in older)
        elif self._release == NEWER:
            yield placed(op, softened := newer.softened(op, finding, self._text))
            if is_own and softened is not finding:
                yield from (placed(op, undefined) for undefined in newer.undefined_operands(op))
        else:
            yield placed(
                op, replace(finding, message=finding.message + self._advice(op, finding)) if is_own else finding
            )

    def _advice(self, op: Operation, finding: Finding) -> str:
        if self._release != DEFAULT_RELEASE and (later := self._spellings.later_release(op)):
            return f" (MLIR {later} accepts this: for a file from it, set `mlir-version` to {later})"
        # Later releases print a GPU op's attributes in angle brackets, as earlier ones did for some that changed since.
        at_bracket = finding.rule is rules.SYNTAX and self._text.startswith(" <", op.locate(finding.span).start - 1)
        has_properties = at_bracket and op.name.startswith(("nvvm.", "nvgpu.")) and op.name not in CHANGES
        if (finding.rule in _PERHAPS_NEWER or has_properties) and finding.fix is None and "." in op.name:
            return " (for a file from after MLIR 22, set `mlir-version` to `newer`)"
        return ""
