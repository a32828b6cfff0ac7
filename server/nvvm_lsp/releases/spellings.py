"""Explains an op's error by another release: an older spelling gets a fix, and a newer one names the setting."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import takewhile

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, later_catalogs
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import Type
from nvvm_lsp.releases import op_text
from nvvm_lsp.releases.changes import Change
from nvvm_lsp.releases.early_forms import modernised
from nvvm_lsp.releases.early_text import Surroundings
from nvvm_lsp.releases.rules import OLDER_SPELLING
from nvvm_lsp.releases.table import changes_of
from nvvm_lsp.releases.upgrades import Upgrader, dotted
from nvvm_lsp.syntax.language import Language
from nvvm_lsp.syntax.statements import DEFAULT_DIALECTS

_WORDS = re.compile(r"\s+|\S+")
_DROPPED = "gpu.module_end"


class Spellings:
    """Finds other releases' spellings in one version of a document. Its spans are in the document."""

    def __init__(self, text: str, release: str, language: Callable[[str], Language]) -> None:
        self._text, self._release, self._language = text, release, language
        self._catalog = language(release).catalog
        self._upgrader = Upgrader(text, release, language)
        self.later_readings = cache(self._read_as_later)
        self._aliases = cache(op_text.aliases_of)
        self._alias_texts = cache(self._read_alias_texts)

    def older(self, op: Operation, *, release_is_known: bool) -> list[Finding]:
        """Where the release is only a guess, or may be a fork that lacks a recent change, so is the fix."""
        if op.name == _DROPPED and self._catalog.op(op.name) is None:
            message = f"MLIR 20 dropped `{_DROPPED}`; for an older file, set `mlir-version` to 19"
            return [OLDER_SPELLING.at(op.span, message, fix="", safe=release_is_known)]
        # The earliest forms are known by their looks alone, which a later spelling may share.
        early = [] if self.later_readings(op) else list(self._early_forms(op))
        return early or [replace(found, fix_is_safe=release_is_known) for found in self._changed_op(op)]

    def _read_as_later(self, op: Operation) -> dict[str, Statement]:
        """The op, checked, by each later release that knows how it is written."""
        text = op_text.own_text(self._text, op, op.start)
        releases = (catalog.release for catalog in later_catalogs(self._release))
        found = {release: self._understood(release, op, text) for release in releases}
        if any(found.values()) and op.statement.kind is not Kind.KNOWN and self._understood(self._release, op, text):
            return {}  # its mistake lies in its place, or in what was taken for a region
        return {release: statement for release, statement in found.items() if statement}

    def _understood(self, release: str, op: Operation, text: str) -> Statement | None:
        return op_text.understood(self._language(release), text, self._aliases(op.section))

    def _read_alias_texts(self, section: Region) -> dict[str, str]:
        aliases = (item for item in section.items if item.statement.kind is Kind.ALIAS)
        return {item.name: re.sub(r"^[^=]*=\s*(type\s+)?", "", self._text[slice(*item.span)]) for item in aliases}

    def _early_forms(self, op: Operation) -> Iterator[Finding]:
        # They are rewritten as the last release without overlays has them, and further fixes go on from there.
        catalog = self._language(min(self._release, INTERNAL_RELEASE)).catalog

        def spelt_case(name: str, case: str) -> str:
            definition = catalog.attribute(name)
            assert definition is not None
            return definition.spelling(case)

        def alias(name: str) -> str:
            return self._alias_texts(op.section).get(name, "")

        def type_of(value: str) -> Type | None:
            definition = op.region.lookup(value)
            return definition[1].types[0] if definition else None

        around = Surroundings(op.name, catalog.op(op.name), spelt_case, alias, type_of)
        for start, end in op.own_spans(op.start):
            old = self._text[start:end]
            new, note = modernised(old, around) if len(old) <= op_text.LONGEST_OP else (old, "")
            if note:
                yield _replacing(start, old, new, note)

    def _changed_op(self, op: Operation) -> list[Finding]:
        text = op_text.own_text(self._text, op, op.start)
        at_name = _name_span(self._text, op)
        name, respelt = self._text[slice(*at_name)], dotted(text, self._catalog)
        name = next(filter(self._catalog.op, (f"{dialect}.{name}" for dialect in DEFAULT_DIALECTS)), name)
        is_gone = self._catalog.op(name) is None
        if respelt != text and self._understood(self._release, op, respelt):
            return self._dotted_attributes(op)
        for change in reversed(changes_of(name, int(self._release))):
            if change.edit is None:
                return [OLDER_SPELLING.at(at_name, _explained(change), fix=change.name)]
            new = self._upgrader.upgraded(op, str(change.release - 1), self._aliases(op.section))
            if new and (is_gone or self._is_cure(op, new.op)):
                return self._rewriting(op, new.texts, _explained(change))
            if is_gone:
                return [OLDER_SPELLING.at(at_name, _explained(change))]
        return self._dotted_attributes(op)

    def _is_cure(self, op: Operation, text: str) -> bool:
        """An op that is also wrong in another way still has its older spelling to fix first."""
        new = self._understood(self._release, op, text)
        was_strange = op_text.is_strange(op.statement, self._language(self._release))
        return op_text.is_accepted(new) or (new is not None and was_strange)

    def _dotted_attributes(self, op: Operation) -> list[Finding]:
        texts = (dotted(self._text[slice(*span)], self._catalog) for span in op.own_spans(op.start))
        message = "MLIR 24 puts an attribute's name before the brackets; for an older file, set `mlir-version` to 23"
        return self._rewriting(op, texts, message)

    def _rewriting(self, op: Operation, texts: Iterable[str], message: str) -> list[Finding]:
        pairs = zip(op.own_spans(op.start), texts, strict=True)
        olds = ((span.start, self._text[slice(*span)], new) for span, new in pairs)
        return [_replacing(start, old, new, message) for start, old, new in olds if new.split() != old.split()]


def _explained(change: Change) -> str:
    return f"MLIR {change.release} {change.note}; for an older file, set `mlir-version` to {change.release - 1}"


def _name_span(text: str, op: Operation) -> Span:
    """Without its quotes. The statement's own name may have been upgraded."""
    start, end = op.locate(op.statement.name_span)
    return Span(start + 1, end - 1) if text.startswith('"', start) else Span(start, end)


def _replacing(start: int, old: str, new: str, message: str) -> Finding:
    """Covers only the words that differ, and at least one."""
    before, after = _WORDS.findall(old), _WORDS.findall(new)
    head = _alike(before[:-1], after)
    tail = _alike(before[len(head) + 1 :][::-1], after[len(head) :][::-1])
    skipped, kept = len("".join(head)), len("".join(tail))
    return OLDER_SPELLING.at(
        Span(start + skipped, start + len(old) - kept), message, fix=new[skipped : len(new) - kept]
    )


def _alike(one: list[str], other: list[str]) -> list[str]:
    return [word for word, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))]
