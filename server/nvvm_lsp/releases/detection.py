"""Chooses the release of a file that sets none, from its spellings, and keeps that choice steady through edits.

An op is strange to a release that does not know how it is written. The release with the fewest strange ops wins.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count
from typing import NamedTuple

from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.releases import op_text
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.parser import ParseStoppedError
from nvvm_lsp.syntax.recovery import line_end, line_start
from nvvm_lsp.syntax.sections import parse_sections

# Text that is in most dumps of the latest release. It only saves time: the line with it is the first op to be tried.
_LIKELY_WITNESSES = ("<alignment = ", 'convergent "', "#gpu.dim<")


class Witness(NamedTuple):
    """The op whose spelling decided."""

    offset: int
    name: str
    statement: Statement | None = None  # once it has been seen in the tree of the chosen release


class Detector:
    def __init__(self, candidates: Sequence[str], language: Callable[[str], Language], *, by_rules: bool) -> None:
        """Of two candidates that fit a file equally well, the first is chosen. `by_rules` makes any error strange."""
        self._by_rules = by_rules
        self.release = candidates[0]
        self.witness: Witness | None = None  # the first candidate needs none
        self._candidates, self._language = candidates, language
        self._rivals: dict[Statement, dict[str, Statement]] = {}  # of each strange op, as `_rivals_reading` has them

    def parse(self, text: str) -> list[Region]:
        """Starts again as a later release as soon as an op calls for one, so a dump is parsed about once."""

        def watch(op: Operation, aliases: Aliases) -> None:
            if self._is_strange(op.statement, self.release):
                rivals = self._rivals[op.statement] = self._rivals_reading(text, op, op.offset, aliases)
                if later := [release for release in rivals if release > self.release]:
                    self._choose(later[0], Witness(op.offset, op.name))
                    raise ParseStoppedError

        self._try_likely_witnesses(text)
        while True:
            try:
                return parse_sections(self._language(self.release), text, watch)
            except ParseStoppedError:
                continue

    def reconsider(self, text: str, sections: list[Region], suspects: Iterable[Operation], *, is_typing: bool) -> bool:
        """Whether another release fits better, which is then the choice. While someone types, a tie changes nothing."""
        misfits = self._misfits(text, suspects, is_typing=is_typing)
        if not misfits:
            return False
        order, winner = self._candidates.index, self.release
        best = (self._strange_in(sections, self.release), -1 if is_typing else order(self.release))
        for rival in sorted(misfits, key=order):
            if (score := (self._strange_as(rival, text, most=best[0]), order(rival))) < best:
                best, winner = score, rival
        if winner == self.release:
            return False
        self._choose(winner, Witness(misfits[winner].start, misfits[winner].name))
        return True

    def survives(self, old: str, text: str, lines: Span, op_at: Callable[[int], Operation | None]) -> bool:
        """Follows an edit within these lines of the old text. False if the witness is gone, and with it the choice."""
        if self.witness is None:
            return True
        offset, growth = self.witness.offset, len(text) - len(old)
        if lines.start <= offset <= lines.end:
            edited = text[lines.start : lines.end + growth]
            offset = lines.start + len(edited) - len(edited.lstrip())
            if "\n" not in edited + old[slice(*lines)]:  # someone is still typing on its line
                self.witness = Witness(offset, self.witness.name)
                return True
        elif offset > lines.end:
            offset += growth
        op, before = op_at(offset), self.witness.statement
        if op is None or (op.start, op.name) != (offset, self.witness.name):
            return False
        self.witness = Witness(offset, op.name, op.statement)
        if op.statement is before or self._is_strange(op.statement, self.release):
            return True
        return len(self._rivals_reading(text, op, offset, op_text.aliases_of(op.section))) < len(self._candidates) - 1

    def _is_strange(self, statement: Statement, release: str) -> bool:
        is_rejected = self._by_rules and statement.kind is Kind.KNOWN and not op_text.is_accepted(statement)
        return is_rejected or op_text.is_strange(statement, self._language(release))

    def _try_likely_witnesses(self, text: str) -> None:
        *others, latest = self._candidates
        for found in (found for found in map(text.find, _LIKELY_WITNESSES) if found >= 0):
            line = text[line_start(text, found) : (end := line_end(text, found))].lstrip()
            statement = op_text.understood(self._language(latest), line, {})
            if statement and not any(op_text.understood(self._language(other), line, {}) for other in others):
                self._choose(latest, Witness(end - len(line), statement.name))
                return

    def _choose(self, release: str, witness: Witness) -> None:
        self.release, self.witness = release, None if release == self._candidates[0] else witness
        self._rivals = {}

    def _misfits(self, text: str, suspects: Iterable[Operation], *, is_typing: bool) -> dict[str, Operation]:
        """For each rival that knows some of the strange ops, the first of them."""
        aliases_of = cache(op_text.aliases_of)
        known, self._rivals = self._rivals, {}
        misfits: dict[str, Operation] = {}
        for op in (op for op in suspects if self._is_strange(op.statement, self.release)):
            if op.statement not in known:
                known[op.statement] = self._rivals_reading(text, op, op.start, aliases_of(op.section))
            self._rivals[op.statement] = known[op.statement]
            for rival, statement in known[op.statement].items():
                # The start of a later spelling may be an earlier one that lacks a part.
                if op_text.is_accepted(statement) or rival > self.release or not is_typing:
                    misfits[rival] = min(misfits.get(rival, op), op, key=lambda op: op.start)
        return misfits

    def _rivals_reading(self, text: str, op: Operation, start: int, aliases: Aliases) -> dict[str, Statement]:
        """The op, checked, by each other candidate that knows how it is written."""
        own = op_text.own_text(text, op, start)

        def read(release: str) -> Statement | None:
            statement = op_text.understood(self._language(release), own, aliases)
            return None if statement is None or self._is_strange(statement, release) else statement

        found = {rival: statement for rival in self._candidates if rival != self.release and (statement := read(rival))}
        if found and op.statement.kind is not Kind.KNOWN and read(self.release):
            return {}  # its mistake lies in its place, or in what was taken for a region
        if found and self.release == min(self._candidates):
            from nvvm_lsp.releases.table import CHANGES  # a clean file never needs it

            # A spelling from before every candidate is no sign of a later release that has gone back to it.
            earlier = (str(change.release - 1) for change in CHANGES.get(op.name, ()))
            if any(read(release) for release in earlier if release < self.release):
                return {}
        return found

    def _strange_in(self, sections: list[Region], release: str) -> int:
        return sum(self._is_strange(op.statement, release) for section in sections for op in section.walk())

    def _strange_as(self, release: str, text: str, *, most: int) -> int:
        """The number of ops that are strange to that release. It may stop counting beyond `most`."""
        language, broken = self._language(release), count(1)

        def watch(op: Operation, aliases: Aliases) -> None:
            if self._is_strange(op.statement, release) and next(broken) > most:
                raise ParseStoppedError

        try:
            return self._strange_in(parse_sections(language, text, watch), release)
        except ParseStoppedError:
            return most + 1
