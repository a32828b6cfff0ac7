"""A text with its tree and findings, kept up to date through edits."""

from __future__ import annotations

import gc
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

from nvvm_lsp.analysis.diagnostics import Diagnostic, placed
from nvvm_lsp.analysis.lines import LineTable
from nvvm_lsp.analysis.settings import COMMENT_MARK, Settings, commented_target
from nvvm_lsp.analysis.toolchain import toolchain
from nvvm_lsp.checks.checker import UNKNOWN_DIALECT, SectionChecker
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.reparse import innermost_region, item_before, reparse, whole_lines
from nvvm_lsp.syntax.sections import SEPARATOR, parse_sections


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A large tree is all new objects and no garbage; looking for some would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Document:
    def __init__(self, text: str, settings: Settings | None = None) -> None:
        self.text = text
        self.configure(settings or Settings())

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self.toolchain = toolchain(settings.release)
        self._analyse_all()

    def _analyse_all(self) -> None:
        tools = self.toolchain
        commented, self._comment_findings = commented_target(self.text)
        self.targets = TargetChoice(self.settings.override, commented.otherwise(self.settings.fallback))
        tools.language.trim_caches()
        with _collector_paused():
            self.sections = parse_sections(tools.language, self.text)
            self._checkers = [SectionChecker(s, tools.catalog, tools.registry, self.targets) for s in self.sections]

    @cached_property
    def lines(self) -> LineTable:
        return LineTable(self.text)

    def edit(self, span: Span, replacement: str) -> None:
        old, growth = self.text, len(replacement) - (span.end - span.start)
        self.text = old[: span.start] + replacement + old[span.end :]
        if "lines" in vars(self):
            self.lines.update(self.text, span)
        lines = whole_lines(old, span)
        touched = f"{old[lines.start : lines.end]}\n{self.text[lines.start : lines.end + growth]}"
        if COMMENT_MARK in touched or SEPARATOR.search(touched) or self._comment_findings:
            self._analyse_all()
            return
        position = self._section_position(span.start)
        checker = self._checkers[position]
        with _collector_paused():
            checker.update(reparse(self.toolchain.language, checker.section, self.text, lines, growth, checker.opaque))
        for later in self.sections[position + 1 :]:
            later.hole = later.hole.shifted(growth)

    def _section_position(self, offset: int) -> int:
        return bisect_right(self.sections, offset, key=lambda section: section.start) - 1

    def section_at(self, offset: int) -> Region:
        return self.sections[self._section_position(offset)]

    def region_at(self, offset: int) -> Region:
        return innermost_region(self.section_at(offset), Span(offset, offset))

    def operation_at(self, offset: int) -> Operation | None:
        """The innermost one whose text has the offset, or ends at it."""
        region = self.region_at(offset)
        op = item_before(region, offset)
        return op if op and offset <= op.span.end else region.owner

    def findings(self) -> Iterator[tuple[Operation, Finding]]:
        for checker in self._checkers:
            for op, findings in checker.findings.items():
                for finding in findings:
                    yield op, finding

    def diagnostics(self) -> list[Diagnostic]:
        """In the order of the text."""
        found = [placed(None, finding) for finding in self._comment_findings]
        first_foreign: dict[str, tuple[int, Operation, Finding]] = {}
        for op, finding in self.findings():
            if finding.rule is not UNKNOWN_DIALECT:
                found.append(placed(op, finding))
            elif (start := op.start) < first_foreign.get(finding.message, (len(self.text),))[0]:
                first_foreign[finding.message] = (start, op, finding)
        found += [placed(op, finding) for _, op, finding in first_foreign.values()]
        return sorted(found, key=lambda diagnostic: diagnostic[:4])
