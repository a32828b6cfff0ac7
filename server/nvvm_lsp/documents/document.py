"""A text with its tree and findings, kept up to date through edits."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from nvvm_lsp.checks.checker import UNKNOWN_DIALECT, SectionChecker
from nvvm_lsp.checks.misspelt_values import MOST_FINDINGS, with_suggestion
from nvvm_lsp.checks.ptx.spellings import UNKNOWN_ATTRIBUTE, UNKNOWN_OP
from nvvm_lsp.checks.targets import TargetChoice
from nvvm_lsp.checks.values import UNDEFINED_VALUE
from nvvm_lsp.config.comments import COMMENT_MARK, read_comments
from nvvm_lsp.config.settings import Settings, names_covering
from nvvm_lsp.documents.braces import SectionBraces
from nvvm_lsp.documents.diagnostics import Diagnostic, placed
from nvvm_lsp.documents.lines import LineTable
from nvvm_lsp.documents.locations import Locations
from nvvm_lsp.documents.release_choice import ReleaseChoice, counted_once
from nvvm_lsp.documents.toolchain import Toolchain
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.processes import interpreter
from nvvm_lsp.syntax.reparse import innermost_region, item_before, reparse, whole_lines
from nvvm_lsp.syntax.sections import SEPARATOR, parse_section

if TYPE_CHECKING:
    from nvvm_lsp.checks.analyses import FunctionChecker
    from nvvm_lsp.documents.other_releases import OtherReleases


class _Edits(NamedTuple):
    """All that has changed since the tree was last brought up to date, as one replacement."""

    analysed_text: str
    unchanged_head: int
    unchanged_tail: int


class Document:
    """Edits change the text at once. The tree follows when it is next asked for, so a burst of edits costs one."""

    def __init__(self, text: str, settings: Settings | None = None) -> None:
        self.text = text
        self.configure(settings or Settings())

    def configure(self, settings: Settings) -> None:
        self.settings = settings
        self._read_comments()
        self._choice = ReleaseChoice(self._chosen.release)
        self._checkers: list[SectionChecker] = []  # none until the first analysis
        self._function_checkers: list[FunctionChecker] = []  # none until they are asked for
        self._sections: list[Region] = []
        self._braces: list[SectionBraces] = []
        self._edits: _Edits | None = None
        self._other_releases: OtherReleases | None = None

    def _read_comments(self) -> None:
        self._comments = read_comments(self.text)
        self._chosen = self.settings.preferring(self._comments.choices)

    @property
    def toolchain(self) -> Toolchain:
        """That of the release that the text is read as."""
        self._refresh()
        return self._choice.toolchain

    @property
    def release_choice(self) -> ReleaseChoice:
        self._refresh()
        return self._choice

    @cached_property
    def lines(self) -> LineTable:
        return LineTable(self.text)

    def edit(self, span: Span, replacement: str) -> None:
        old = self.text
        self.text = old[: span.start] + replacement + old[span.end :]
        if "lines" in vars(self):
            self.lines.update(self.text, span)
        analysed, head, tail = self._edits or (old, len(old), len(old))
        self._edits = _Edits(analysed, min(head, span.start), min(tail, len(old) - span.end))

    @property
    def sections(self) -> list[Region]:
        self._refresh()
        return self._sections

    @property
    def targets(self) -> TargetChoice:
        self._refresh()
        return self._targets

    def _refresh(self) -> None:
        edits, self._edits = self._edits, None
        if edits is None and self._checkers:
            return
        checkers, self._checkers = self._checkers, []  # so that a failure leaves nothing stale behind
        self._other_releases = None
        self._choice.toolchain.language.trim_caches()
        if not (edits and checkers and self._update(checkers, edits)):
            checkers.clear()
            checkers = self._analyse()
        self._checkers = checkers
        self._ops_with_findings = sum(len(checker.findings) for checker in checkers)

    def _analyse(self) -> list[SectionChecker]:
        self._read_comments()
        self._choice = ReleaseChoice(self._chosen.release)
        checkers = self._build(self._choice.first_parse)
        if self._choice.reconsider(self.text, checkers, is_typing=False):
            checkers = self._build(self._choice.parse)
        return checkers

    def _build(self, parse: Callable[[str], list[Region]]) -> list[SectionChecker]:
        self._targets = TargetChoice(self._chosen.override, self._chosen.fallback)
        self._sections, self._function_checkers = [], []
        with interpreter.building(len(self.text)):
            self._sections = parse(self.text)
            self._braces = [SectionBraces() for _ in self._sections]
            checkers = list(map(self._checked, self._sections))
            for position in range(len(checkers)):
                self._pair_braces(checkers, position)
            return checkers

    def _checked(self, section: Region) -> SectionChecker:
        tools = self._choice.toolchain
        return SectionChecker(section, tools.tree_catalog, tools.registry, self._targets)

    def _pair_braces(self, checkers: list[SectionChecker], position: int) -> None:
        language = self._choice.toolchain.language
        if mended := self._braces[position].examine(language, self.text, checkers[position], self._checked):
            self._replace_section(checkers, position, mended)

    def _replace_section(self, checkers: list[SectionChecker], position: int, checker: SectionChecker) -> None:
        checkers[position], self._sections[position], self._function_checkers = checker, checker.section, []

    def _update(self, checkers: list[SectionChecker], edits: _Edits) -> bool:
        """Brings the tree up to date in place. Returns False if the edits touch what the whole file depends on."""
        old, growth = edits.analysed_text, len(self.text) - len(edits.analysed_text)
        lines = whole_lines(old, Span(edits.unchanged_head, len(old) - edits.unchanged_tail))
        removed, added = old[lines.start : lines.end], self.text[lines.start : lines.end + growth]
        touched = f"{removed}\n{added}"
        choices = self._comments.choices
        if COMMENT_MARK in touched or self._comments.has_offsets:
            self._read_comments()
        if self._comments.choices != choices or SEPARATOR.search(touched):
            return False
        position = _section_position(self._sections, lines.start)
        checker, language = checkers[position], self._choice.toolchain.language
        if self._braces[position].has_mended_tree:  # that is not the tree of its text, so no part of it can be kept
            start = checker.section.start
            section = parse_section(language, self.text, Span(start, start + checker.section.length + growth))
            self._replace_section(checkers, position, self._checked(section))
            self._braces[position] = SectionBraces()
        else:
            self._braces[position].follow_edit(removed, added)
            change = reparse(language, checker.section, self.text, lines, growth, checker.opaque)
            checker.update(change)
            for functions in self._function_checkers[position : position + 1]:
                functions.update(change)
        for later in self._sections[position + 1 :]:
            later.hole = later.hole.shifted(growth)
        self._pair_braces(checkers, position)
        if not self._choice.survives(old, self.text, lines, partial(_operation_at, self._sections)):
            return False
        if self._choice.reconsider(self.text, checkers, is_typing=True):
            checkers[:] = self._build(self._choice.parse)
        return True

    def has_guessed_structure(self, offset: int) -> bool:
        """Whether the braces of the section there do not pair, so that its ops may not stand where they seem to."""
        position = _section_position(self.sections, offset)
        return self._braces[position].in_doubt

    def brace_diagnostics(self) -> list[Diagnostic]:
        """For the braces that the indentation has placed."""
        pairs = zip(self.sections, self._braces, strict=True)
        return [found for section, braces in pairs for found in braces.placed(section)]

    def section_at(self, offset: int) -> Region:
        return self.sections[_section_position(self.sections, offset)]

    def region_at(self, offset: int) -> Region:
        return innermost_region(self.section_at(offset), Span(offset, offset))

    def operation_at(self, offset: int) -> Operation | None:
        """The innermost one whose text has the offset, or ends at it."""
        return _operation_at(self.sections, offset)

    def operations_in(self, span: Span) -> Iterator[Operation]:
        """The operations whose text meets the span, in order."""
        return (op for section in self.sections for op in _within(section, span))

    def lines_of_op(self, offset: int) -> set[int]:
        """The offset's own line and those of its op, without the ones inside the op's regions."""
        own, op = self.lines.line_of(offset), self.operation_at(offset)
        if op is None:
            return {own}
        end = op.regions[0].start if op.regions else op.span.end
        return {own, *range(self.lines.line_of(op.start), self.lines.line_of(end) + 1)}

    def analyse_function(self) -> bool:
        """Runs the analyses of whole functions on one function that needs it. False if none does."""
        self._refresh()
        if not self._function_checkers:
            from nvvm_lsp.checks.analyses import FunctionChecker  # the server leaves these to a child process

            registry = self.toolchain.registry
            self._function_checkers = [FunctionChecker(section, registry, self._targets) for section in self._sections]
        checker = next((checker for checker in self._sure_function_checkers() if checker.pending), None)
        if checker is not None:
            checker.analyse_next()
        return checker is not None

    def _sure_function_checkers(self) -> Iterator[FunctionChecker]:
        pairs = zip(self._function_checkers, self._braces, strict=True)
        return (checker for checker, braces in pairs if not braces.in_doubt)

    def function_diagnostics(self) -> list[Diagnostic]:
        """Runs the analyses of whole functions, and returns all they find, whether or not the user wants it."""
        self.analyse_function()
        found: list[Diagnostic] = []
        for checker in self._sure_function_checkers():
            while checker.pending:
                checker.analyse_next()
            found += (placed(*entry) for entries in checker.findings.values() for entry in entries)
        return list(dict.fromkeys(found))  # several functions may find the same fault in a global

    def findings(self) -> Iterator[tuple[Operation, Finding]]:
        """The findings that follow each edit at once. With `brace_diagnostics` they are every `mlir/` finding."""
        self._refresh()
        for checker, braces in zip(self._checkers, self._braces, strict=True):
            for op, findings in checker.findings.items():
                for finding in () if op in braces.reworded else findings:
                    yield op, finding

    def explained(self, op: Operation, finding: Finding) -> list[Diagnostic]:
        """One of `findings` as the user gets it: an error may turn out to be another release's spelling."""
        if finding.rule is UNDEFINED_VALUE and self._ops_with_findings <= MOST_FINDINGS:
            finding = with_suggestion(op, finding)
        if finding.severity != "error" and finding.rule not in (UNKNOWN_OP, UNKNOWN_ATTRIBUTE):
            return [placed(op, finding)]
        if self._other_releases is None:
            from nvvm_lsp.documents.other_releases import OtherReleases  # a clean file never needs it

            self._other_releases = OtherReleases(self.text, self._choice)
        return self._other_releases.diagnostics(op, finding)

    def release_hints(self) -> list[Diagnostic]:
        """The one that says that a release was detected, if one was and the user wants to see that."""
        choice = self.release_choice
        return list(self.wanted(list(choice.hints(self.lines.line_of)))) if choice.is_detected else []

    def diagnostics(self, of_functions: list[Diagnostic] | None = None) -> list[Diagnostic]:
        """All that the user wants to see, in order. `of_functions` replaces the slow `function_diagnostics`."""
        self._refresh()
        found = [placed(None, finding) for finding in self._comments.findings]
        found += self.release_hints() + self.brace_diagnostics()
        found += self.function_diagnostics() if of_functions is None else of_functions
        first_foreign: dict[str, tuple[int, Operation, Finding]] = {}
        tolerated: dict[str, list[Diagnostic]] = {}
        for op, finding in self.findings():
            if finding.rule is not UNKNOWN_DIALECT:
                for diagnostic in self.explained(op, finding):
                    subject = self._choice.tolerated_subject(op, finding, diagnostic)
                    (tolerated.setdefault(subject, []) if subject else found).append(diagnostic)
            elif (start := op.start) < first_foreign.get(dialect := op.name.partition(".")[0], (len(self.text),))[0]:
                first_foreign[dialect] = (start, op, finding)
        found += [placed(op, finding) for _, op, finding in first_foreign.values()]
        found = list(self.wanted(found))
        found += (counted_once(wanted) for group in tolerated.values() if (wanted := list(self.wanted(group))))
        return sorted(map(Locations(self).added_to, found), key=lambda diagnostic: diagnostic[:4])

    def wanted(self, found: list[Diagnostic]) -> Iterator[Diagnostic]:
        """The diagnostics that are selected, and that no comment silences."""
        by_line: dict[int, tuple[str, ...]] = {}
        for offset, names in self._comments.suppressions:
            line = self.lines.line_of(offset)
            by_line[line] = by_line.get(line, ()) + names
        selected = {code for code in {diagnostic.code for diagnostic in found} if self._chosen.reports(code)}
        for diagnostic in (diagnostic for diagnostic in found if diagnostic.code in selected):
            lines = self.lines_of_op(diagnostic.span.start) if by_line else ()
            silenced = {name for line in lines for name in by_line.get(line, ())}
            if silenced.union(self._comments.silenced_in_file).isdisjoint(names_covering(diagnostic.code)):
                yield diagnostic


def _section_position(sections: list[Region], offset: int) -> int:
    return bisect_right(sections, offset, key=lambda section: section.start) - 1


def _operation_at(sections: list[Region], offset: int) -> Operation | None:
    region = innermost_region(sections[_section_position(sections, offset)], Span(offset, offset))
    op = item_before(region, offset)
    return op if op and offset <= op.span.end else region.owner


def _within(region: Region, span: Span) -> Iterator[Operation]:
    base, items = region.start, region.items
    first = bisect_left(items, span.start - base, key=lambda op: op.offset + op.length)
    for op in items[first : bisect_right(items, span.end - base, key=lambda op: op.offset)]:
        yield op
        for inner in op.regions:
            yield from _within(inner, span)
