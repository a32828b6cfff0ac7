"""Whether the braces of a section pair, kept up to date through edits."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nvvm_lsp.checks.checker import SectionChecker
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.ir.operations import Region
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.sections import has_unpaired_region
from nvvm_lsp.syntax.tokens import surplus_of_openers


class SectionBraces:
    def __init__(self) -> None:
        self.in_doubt = False
        self.diagnostics: list[Diagnostic] = []  # with offsets from the section's start, which edits above it move
        self._surplus: int | None = None  # of `{` over `}`; they are not counted until the section has an error

    def follow_edit(self, removed_lines: str, added_lines: str) -> None:
        if self._surplus is not None:
            self._surplus += surplus_of_openers(added_lines) - surplus_of_openers(removed_lines)

    def examine(
        self, language: Language, text: str, checker: SectionChecker, check: Callable[[Region], SectionChecker]
    ) -> SectionChecker | None:
        """Returns the checker of a better tree, where the indentation gives one."""
        section = checker.section
        self.in_doubt = has_unpaired_region(section, checker.opaque, text)
        if not (self.in_doubt or any(op.statement.findings for op in checker.opaque)):
            return None
        if self._surplus is None:
            self._surplus = surplus_of_openers(text[section.start : section.start + section.length])
        if not self._surplus:
            return None
        from nvvm_lsp.documents.brace_guesses import mended  # a clean file never needs it

        self.in_doubt = True
        better, found = mended(language, text, section, self._surplus, check) or (None, [])
        self.diagnostics = [_shifted(one, -section.start) for one in found]
        return better

    def placed(self, section: Region) -> Iterator[Diagnostic]:
        return (_shifted(one, section.start) for one in self.diagnostics)


def _shifted(found: Diagnostic, distance: int) -> Diagnostic:
    related = tuple((span.shifted(distance), note) for span, note in found.related)
    return found._replace(span=found.span.shifted(distance), related=related)
