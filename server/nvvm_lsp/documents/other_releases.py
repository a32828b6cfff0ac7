"""Rewords an error where the op is right for another MLIR release than the chosen one."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.catalog import NEWER, later_catalogs, numbered_releases
from nvvm_lsp.checks.ptx.spellings import UNKNOWN_ATTRIBUTE, UNKNOWN_OP
from nvvm_lsp.documents.diagnostics import Diagnostic, placed
from nvvm_lsp.documents.release_choice import ReleaseChoice
from nvvm_lsp.documents.toolchain import language_of
from nvvm_lsp.ir.findings import Finding, internal_failure
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.records import replace
from nvvm_lsp.releases import newer
from nvvm_lsp.releases.op_text import is_accepted, is_strange
from nvvm_lsp.releases.spellings import Spellings
from nvvm_lsp.syntax import rules

_PERHAPS_NEWER = (rules.UNKNOWN_OP, rules.UNKNOWN_DEFINITION)
_IGNORED_NAMES = (UNKNOWN_OP, UNKNOWN_ATTRIBUTE)


class OtherReleases:
    def __init__(self, text: str, choice: ReleaseChoice) -> None:
        self._text, self._release = text, choice.release
        self._is_guess, self._is_tolerant = choice.is_detected, choice.is_tolerant
        self._spellings = Spellings(text, choice.release, language_of)

    def diagnostics(self, op: Operation, finding: Finding) -> list[Diagnostic]:
        try:
            return list(self._reworded(op, finding))
        except Exception as error:
            return [placed(op, finding), placed(op, internal_failure(op.statement.name_span, error))]

    def _reworded(self, op: Operation, finding: Finding) -> Iterator[Diagnostic]:
        is_own = finding in op.statement.findings and finding.rule.code.startswith("mlir/")
        is_own |= finding.rule in _IGNORED_NAMES
        is_known = not (self._is_guess or self._is_tolerant)
        if is_own and (older := self._spellings.older(op, release_is_known=is_known)):
            severity = "warning" if self._is_tolerant else finding.severity
            yield from (placed(None, replace(found, severity=severity)) for found in older)
        elif self._is_tolerant:
            yield placed(op, softened := newer.softened(op, finding, self._text, self._release))
            if is_own and softened is not finding:
                yield from (placed(op, undefined) for undefined in newer.undefined_operands(op))
        else:
            yield placed(op, self._advised(op, finding) if is_own else finding)

    def _advised(self, op: Operation, finding: Finding) -> Finding:
        """What a later release reads gets no fix, since that would lead back to an older spelling."""
        is_unknown = is_strange(op.statement, language_of(self._release))
        readings = self._spellings.later_readings(op)
        accepting = [release for release, statement in readings.items() if is_accepted(statement)]
        if later := accepting or (is_unknown and list(readings)):
            verdict = "accepts this" if accepting else "has this spelling"
            advice = f"MLIR {later[0]} {verdict}: for a file from it, set `mlir-version` to {later[0]}"
            return replace(finding, message=f"{finding.message} ({advice})", fix=None)
        if finding.rule in (rules.UNKNOWN_OP, UNKNOWN_OP):
            for catalog in (catalog for catalog in later_catalogs(self._release) if catalog.op(op.name)):
                return replace(finding, message=f"{finding.message} (MLIR {catalog.release} has it)", fix=None)
        if finding.rule in _PERHAPS_NEWER and finding.fix is None and "." in op.name:
            advice = f"for a fork, or a release after MLIR {numbered_releases()[-1]}, set `mlir-version` to `{NEWER}`"
            return replace(finding, message=f"{finding.message} ({advice})")
        return finding
