"""Whether the braces of a section pair, kept up to date through edits."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nvvm_lsp.checks.checker import SectionChecker
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.sections import has_unpaired_region
from nvvm_lsp.syntax.tokens import surplus_of_openers


class SectionBraces:
    def __init__(self) -> None:
        self.in_doubt = False
        self.reworded: set[Operation] = set()  # broken ops whose finding one of ours replaces
        self.diagnostics: list[Diagnostic] = []  # with offsets from the section's start, which edits above it move
        self._surplus: int | None = None  # of `{` over `}`; they are not counted until the section has an error

    @property
    def has_mended_tree(self) -> bool:
        return bool(self.diagnostics) and not self.reworded

    def follow_edit(self, removed_lines: str, added_lines: str) -> None:
        if self._surplus is not None:
            self._surplus += surplus_of_openers(added_lines) - surplus_of_openers(removed_lines)

    def examine(
        self, language: Language, text: str, checker: SectionChecker, check: Callable[[Region], SectionChecker]
    ) -> SectionChecker | None:
        """Returns the checker of a better tree, where the indentation gives one."""
        section, self.reworded, self.diagnostics = checker.section, set(), []
        self.in_doubt = has_unpaired_region(section, checker.opaque, text)
        if not (self.in_doubt or any(op.statement.findings for op in checker.opaque)):
            return None
        if self._surplus is None:
            self._surplus = surplus_of_openers(text[section.start : section.start + section.length])
        if not self._surplus:
            return None
        from nvvm_lsp.documents import brace_guesses  # a clean file never needs it

        # While someone types a dictionary, the tree is right as it is, and a new one for each key would be slow.
        broken = (op for op in checker.opaque if op.statement.findings and not op.regions)
        unclosed = [op for op in broken if surplus_of_openers(text[slice(*op.span)]) == 1]
        if len(unclosed) == self._surplus and not self.in_doubt:
            by_op = {op: one for op in unclosed if (one := brace_guesses.unclosed_dictionary(language, text, op))}
            better, found, self.reworded = None, list(by_op.values()), set(by_op)
        else:
            better, found = brace_guesses.mended(language, text, section, self._surplus, check) or (None, [])
        self.in_doubt = True
        self.diagnostics = [_shifted(one, -section.start) for one in found]
        return better

    def placed(self, section: Region) -> Iterator[Diagnostic]:
        return (_shifted(one, section.start) for one in self.diagnostics)


def _shifted(found: Diagnostic, distance: int) -> Diagnostic:
    related = tuple((span.shifted(distance), note) for span, note in found.related)
    return found._replace(span=found.span.shifted(distance), related=related)
