"""Which MLIR release a document is read as: the one that is set, or else the one that its spellings call for."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nvvm_lsp.catalog.catalog import DEFAULT_RELEASE, NEWER, numbered_releases
from nvvm_lsp.checks.checker import SectionChecker
from nvvm_lsp.checks.ptx.spellings import UNKNOWN_ATTRIBUTE, UNKNOWN_OP
from nvvm_lsp.config.comments import COMMENT_MARK
from nvvm_lsp.documents.diagnostics import Diagnostic, placed
from nvvm_lsp.documents.toolchain import Toolchain, language_of, toolchain
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.releases.detection import Detector
from nvvm_lsp.releases.rules import DETECTED_RELEASE
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.sections import parse_sections


class ReleaseChoice:
    def __init__(self, setting: str | None) -> None:
        """`newer` starts from the latest release, and like no setting it yields to one that fits the file better."""
        self.setting, self.is_tolerant = setting, setting == NEWER
        candidates = [release for release in numbered_releases() if release >= DEFAULT_RELEASE]
        candidates = candidates[::-1] if self.is_tolerant else candidates
        self._detector = Detector(candidates, language_of, by_rules=self.is_tolerant)
        self._exact = None if self.is_tolerant else setting

    @property
    def release(self) -> str:
        return self._exact or self._detector.release

    @property
    def is_detected(self) -> bool:
        """Whether nothing is set, and the file's spellings have overruled the default."""
        return self.setting is None and self.release != DEFAULT_RELEASE

    @property
    def toolchain(self) -> Toolchain:
        return toolchain(self.release)

    def parse(self, text: str) -> list[Region]:
        return parse_sections(self.toolchain.language, text)

    def first_parse(self, text: str) -> list[Region]:
        """It may move on to a later release."""
        return self.parse(text) if self.setting else self._detector.parse(text)

    def reconsider(self, text: str, checkers: list[SectionChecker], *, is_typing: bool) -> bool:
        """Whether the release has changed, so that the text must be parsed again."""
        sections, suspects = [one.section for one in checkers], (op for one in checkers for op in one.findings)
        return not self._exact and self._detector.reconsider(text, sections, suspects, is_typing=is_typing)

    def survives(self, old: str, text: str, lines: Span, op_at: Callable[[int], Operation | None]) -> bool:
        return self._detector.survives(old, text, lines, op_at)

    def hints(self, line_of: Callable[[int], int]) -> Iterator[Diagnostic]:
        """It stands at the start of the file, where its fix writes the setting."""
        if self.is_detected and (witness := self._detector.witness):
            message = (
                f"this file is read as MLIR {self.release}, for the way `{witness.name}` is written in line "
                f"{line_of(witness.offset) + 1}; set `mlir-version` to make that certain"
            )
            pin = f"// {COMMENT_MARK} mlir-version={self.release}\n"
            hint = placed(None, DETECTED_RELEASE.at(Span(0, 0), message, fix=pin, safe=False))
            yield hint._replace(related=((Span(witness.offset, witness.offset), f"MLIR {self.release}'s spelling"),))

    def tolerated_subject(self, op: Operation, finding: Finding, diagnostic: Diagnostic) -> str:
        """The unknown op or attribute that `newer` reports once a file; empty for any other diagnostic."""
        is_unknown = finding.severity == "error" or finding.rule in (UNKNOWN_OP, UNKNOWN_ATTRIBUTE)
        if not (self.is_tolerant and is_unknown and diagnostic.severity == "warning"):
            return ""
        return finding.message if finding.rule in (rules.UNKNOWN_DEFINITION, UNKNOWN_ATTRIBUTE) else op.name


def counted_once(group: list[Diagnostic]) -> Diagnostic:
    """The first of some diagnostics, with their number."""
    first = min(group, key=lambda diagnostic: diagnostic.span)
    return first._replace(message=f"{first.message} ({len(group)} times in this file)") if group[1:] else first
