"""Decides where a section whose braces do not pair lacks one or has one too many, and words that."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from itertools import groupby, islice, product

from nvvm_lsp.checks.checker import SectionChecker
from nvvm_lsp.checks.structure import UNCLOSED_REGION
from nvvm_lsp.documents.diagnostics import Diagnostic
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.syntax.indentation import Mend, Scan, Suspect
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.mending import fit_to_text, parse_mended, readable_mends
from nvvm_lsp.syntax.recovery import line_end, line_start
from nvvm_lsp.syntax.rules import SYNTAX

_Guess = list[tuple[Mend, Suspect]]
_MOST_GUESSES = 6  # each costs a parse and a check of the section
_MOST_MISSING = 20
_BLANK_LINE = re.compile(r"(?:\r\n?|\n)([ \t]*)(?=[\r\n]|\Z)")
_INDENTATION = re.compile(r"[ \t]*")


def mended(
    language: Language, text: str, section: Region, surplus: int, check: Callable[[Region], SectionChecker]
) -> tuple[SectionChecker, list[Diagnostic]] | None:
    """The section as its indentation has it, with a diagnostic for each brace. None where that tells nothing.

    `surplus` is how many more `{` than `}` it has.
    """
    span = Span(section.start, section.start + section.length)
    suspects = Scan(text, span).suspects + (_ops_without_region(text, section) if surplus == -1 else [])
    guesses = list(islice(_guesses(language, text, section, suspects, surplus), _MOST_GUESSES))
    best: tuple[int, Region, _Guess] | None = None
    for guess in guesses:
        tree = parse_mended(language, text, span, [mend for mend, _ in guess])
        if tree is None:
            continue
        errors = _errors(check(tree)) if guesses[1:] else 0
        best = best if best and best[0] <= errors else (errors, tree, guess)
        if not errors:
            break
    if best is None:
        return None
    _, tree, guess = best
    guess = sorted(guess, key=lambda pair: (pair[0], -pair[1].offset))
    are_regions = fit_to_text(tree, [mend for mend, _ in guess])
    found = [_diagnostic(text, *pair, is_region) for pair, is_region in zip(guess, are_regions, strict=True)]
    return check(tree), list(_merged(found))


def unclosed_dictionary(language: Language, text: str, op: Operation) -> Diagnostic | None:
    """For an op without regions that has a `{` too many. None where it has some other mistake as well."""
    for suspect in Scan(text, Span(line_start(text, op.start), op.span.end)).suspects:
        own = suspect._replace(statement=op.start, is_nested=op.parent is not None)
        if own.offset >= op.start and (
            mend := next(readable_mends(language, text, op.section, own, op.span.end), None)
        ):
            return _diagnostic(text, mend, own, is_region=False)
    return None


def _ops_without_region(text: str, section: Region) -> list[Suspect]:
    """A module's body is often not indented, so only the module's own error shows that its `{` is missing."""
    stray = next((op.start for op in reversed(section.items) if text.startswith("}", op.start)), None)
    modules = (op for op in section.items if op.name.endswith("module") and op.statement.findings and not op.regions)
    return [Suspect(stray, op.start, False, False, [Mend(op.span.end, "{")]) for op in modules if stray is not None]


def _errors(checker: SectionChecker) -> int:
    return sum(finding.severity == "error" for findings in checker.findings.values() for finding in findings)


def _guesses(language: Language, text: str, section: Region, suspects: list[Suspect], surplus: int) -> Iterator[_Guess]:
    suspects = [suspect for suspect in suspects if text[suspect.offset] == ("{" if surplus > 0 else "}")]

    def options(suspect: Suspect) -> _Guess:
        mends = readable_mends(language, text, section, suspect, section.start + section.length)
        return [(mend, suspect) for mend in islice(mends, _MOST_GUESSES)]

    if abs(surplus) == 1:  # uneven indentation can bring more suspects
        yield from ([option] for suspect in suspects[:_MOST_GUESSES] for option in options(suspect))
    elif len(suspects) == abs(surplus) <= _MOST_MISSING:
        yield from map(list, product(*map(options, suspects)))


def _diagnostic(text: str, mend: Mend, suspect: Suspect, is_region: bool) -> Diagnostic:
    offset, partner = mend.offset, Span(suspect.offset, suspect.offset + 1)
    if mend.is_surplus:
        return Diagnostic(partner, "error", SYNTAX.code, f"this `{mend.brace}` has no partner", "", (), False)
    rule, fix = SYNTAX, mend.brace
    if not is_region:
        message = f"a `{fix}` is missing here, to {'open' if fix == '{' else 'close'} the attributes"
    elif fix == "{":
        message = "a `{` is missing here, where a region starts"
        if not suspect.is_inline:
            offset, fix = (offset + 1, fix) if text.startswith(" ", offset) else (offset, " {")
    else:
        rule, message = UNCLOSED_REGION, "a `}` is missing here, where a region ends"
        offset, fix = _closing_line(text, offset, suspect)
    note = "this `{` is never closed" if mend.brace == "}" else "this `}` closes nothing"
    return Diagnostic(Span(offset, offset), "error", rule.code, message, fix, ((partner, note),), False)


def _closing_line(text: str, offset: int, suspect: Suspect) -> tuple[int, str]:
    """Where a region's `}` goes, and its text with the layout that it needs."""
    if not text[line_start(text, offset) : offset].strip():
        return offset, "}" if text.startswith((" ", "\t", ")", ","), offset) else "} "
    if suspect.is_inline:
        return offset, " }"
    indentation = _INDENTATION.match(text, line_start(text, suspect.statement))
    assert indentation is not None
    end = line_end(text, offset)
    blank = _BLANK_LINE.match(text, end)
    if blank and blank[1] == indentation[0] and (blank.end() < len(text) or blank[1]):  # the `}` was deleted from it
        return blank.end(), "}"
    return end, f"\n{indentation[0]}}}"


def _merged(found: list[Diagnostic]) -> Iterator[Diagnostic]:
    """Regions that end in one place, as they do in a file that is cut off, are one mistake."""
    for _, alike in groupby(found, key=lambda one: (one.span, one.message)):
        first, *others = group = list(alike)
        if others:
            fix, related = "".join(one.fix or "" for one in group), tuple(one.related[0] for one in group)
            message = f"{len(group)} braces are missing here, where as many regions end"
            first = first._replace(message=message, fix=fix, related=related)
        yield first
