"""Explains an op's error by another release: an older spelling gets a fix, and a newer one names the setting."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple

from nvvm_lsp.catalog.catalog import numbered_releases
from nvvm_lsp.checks.signature import check_signature
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import Type
from nvvm_lsp.releases.changes import Draft
from nvvm_lsp.releases.early_forms import modernised
from nvvm_lsp.releases.early_text import STRING_OR_COMMENT, Surroundings, without_comments
from nvvm_lsp.releases.printing import Printer, UnprintableError
from nvvm_lsp.releases.rules import OLDER_SPELLING
from nvvm_lsp.releases.table import CHANGES, upgrade
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.parser import define_alias
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.statements import read_statement
from nvvm_lsp.syntax.tokens import END, VALUE_NAME

_WORDS = re.compile(r"\s+|\S+")
_MARGIN = re.compile(r"^[ \t]*", re.MULTILINE)
_DROPPED = "gpu.module_end"
_LONGEST_OP = 100_000  # a longer one is a table of constants, whose spelling has not changed


class _Aliases(NamedTuple):
    values: Aliases
    texts: dict[str, str]


class Spellings:
    """Finds other releases' spellings in one version of a document. Its spans are in the document."""

    def __init__(self, text: str, release: str, language: Callable[[str], Language]) -> None:
        self._text, self._release, self._language = text, release, language
        self._catalog = language(release).catalog
        self._aliases: dict[Region, _Aliases] = {}

    def older(self, op: Operation, *, release_is_known: bool) -> list[Finding]:
        """A later release may take a recent change back, and a fork may lack it. For those its fix is a guess."""
        if op.name == _DROPPED and self._catalog.op(op.name) is None:
            message = f"MLIR 20 dropped `{_DROPPED}`; for an older file, set `mlir-version` to 19"
            return [OLDER_SPELLING.at(op.span, message, fix="", safe=release_is_known)]
        changed = (replace(found, fix_is_safe=release_is_known) for found in self._changed_op(op))
        return list(self._early_forms(op)) or list(changed)

    def later_release(self, op: Operation) -> str | None:
        """The first one after the chosen release that accepts the op."""
        later = (release for release in numbered_releases() if release > self._release)
        return next((release for release in later if self._accepts(release, op, self._source(op))), None)

    def _source(self, op: Operation) -> str:
        return self._text[slice(*op.span)]

    def _aliases_at(self, op: Operation) -> _Aliases:
        section = op.section
        if section not in self._aliases:
            found = self._aliases[section] = _Aliases({}, {})
            for item in (item for item in section.items if item.statement.kind is Kind.ALIAS):
                define_alias(found.values, item.statement)
                found.texts[item.name] = re.sub(r"^[^=]*=\s*(type\s+)?", "", self._source(item))
        return self._aliases[section]

    def _read(self, release: str, op: Operation, text: str) -> Statement | None:
        if op.regions or len(text) > _LONGEST_OP:
            return None
        reader = Reader(self._language(release), text, 0, len(text), self._aliases_at(op).values)
        try:
            statement = read_statement(OpParser(reader, lambda: reader.fail()), top_level=False)
        except SyntaxFault:
            return None
        return statement if statement and statement.kind is Kind.KNOWN and reader.kind == END else None

    def _accepts(self, release: str, op: Operation, text: str) -> bool:
        statement = self._read(release, op, text)
        if statement:
            self._language(release).verify(statement)
        return statement is not None and not any(
            found.severity == "error" and not found.rule.code.startswith("ptx/") for found in statement.findings
        )

    def _early_forms(self, op: Operation) -> Iterator[Finding]:
        def spelt_case(name: str, case: str) -> str:
            definition = self._catalog.attribute(name)
            assert definition is not None
            return definition.spelling(case)

        def alias(name: str) -> str:
            return self._aliases_at(op).texts.get(name, "")

        def type_of(value: str) -> Type | None:
            definition = op.region.lookup(value)
            return definition[1].types[0] if definition else None

        around = Surroundings(op.name, self._catalog.op(op.name), spelt_case, alias, type_of)
        edges = [op.start, *(edge for r in op.regions for edge in (r.start, r.start + r.length)), op.span.end]
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            old = self._text[start:end]
            new, note = modernised(old, around) if len(old) <= _LONGEST_OP else (old, "")
            if note:
                yield _replacing(start, old, new, note)

    def _changed_op(self, op: Operation) -> Iterator[Finding]:
        text, chosen = self._source(op), int(self._release)
        name = _written_name(text, op)
        changes = [change for change in CHANGES.get(name, ()) if change.release <= chosen]
        is_gone = self._catalog.op(name) is None
        for change in reversed(changes):
            earlier = str(change.release - 1)
            message = f"MLIR {change.release} {change.note}; for an older file, set `mlir-version` to {earlier}"
            start = op.start + text.find(name)
            at_name = Span(start, start + len(name))
            if change.edit is None:
                yield OLDER_SPELLING.at(at_name, message, fix=change.name)
                return
            new = self._upgraded(op, text, earlier)
            if new and (is_gone or self._accepts(self._release, op, new.op)):
                yield _replacing(op.start, text, new.text, message)
                return
            if is_gone:
                yield OLDER_SPELLING.at(at_name, message)

    def _upgraded(self, op: Operation, text: str, earlier: str) -> _Upgraded | None:
        written, catalog = self._read(earlier, op, text), self._language(earlier).catalog
        spec = written and (catalog.op if written.generic else catalog.custom_op)(written.name)
        if not written or not spec or spec is not catalog.op(spec.name) or next(check_signature(written, spec), None):
            return None
        draft = Draft.of(written)
        applied, later = upgrade(draft, int(earlier), int(self._release)), self._catalog.op(draft.name)
        if not applied or not later or (later.attributes.keys() - spec.attributes.keys()) & written.attributes.keys():
            return None
        draft.conform(later)
        try:
            return self._rewritten(op, text, written, draft)
        except UnprintableError:
            return None

    def _rewritten(self, op: Operation, text: str, written: Statement, draft: Draft) -> _Upgraded:
        """The op's new text, with the casts that it now needs, and above them the comments from inside it."""
        head, values, before, after = text[: written.name_span.start], {}, [], []
        for group, pointer in draft.casts.items():
            if group in draft.operands:
                operand = draft.operands[group][0]
                source = text[slice(*operand.span)]
                values[group] = self._fresh_name(op, group)
                before.append(f"{values[group]} = llvm.addrspacecast {source} : {operand.type} to {pointer}")
            elif written.bindings:
                name = self._fresh_name(op, group)
                after.append(f"{head}llvm.addrspacecast {name} : {pointer} to {written.result.type}")
                head = f"{name} = "
        location = re.search(r"\sloc\s*\(.*", without_comments(text, strings=False), re.DOTALL)
        end = location.start() if location else len(text)
        printed = head + Printer(text, written, draft, self._catalog, values).op() + text[end:]
        masked = without_comments(text)
        found = STRING_OR_COMMENT.finditer(text[:end])
        comments = [c[0] for c in found if masked[c.start()] == " " and c.start() > written.name_span.start]
        separator = self._line_end + self._line_of(op)[1][0]
        return _Upgraded(printed, separator.join([*comments, *before, printed, *after]))

    def _fresh_name(self, op: Operation, stem: str) -> str:
        """The line number keeps apart the fixes that are applied together."""
        line, margin = self._line_of(op)
        column = f"_{op.start - margin.start()}" if margin.end() < op.start else ""
        name = f"%{stem}_{line}{column}"
        while name in self._value_names:
            name += "_"
        return name

    def _line_of(self, op: Operation) -> tuple[int, re.Match[str]]:
        """The number of the op's line, from 1, and its indentation."""
        number = bisect_right(self._margins, op.start, key=re.Match.start)
        return number, self._margins[number - 1]

    @cached_property
    def _margins(self) -> list[re.Match[str]]:
        return list(_MARGIN.finditer(self._text))

    @cached_property
    def _line_end(self) -> str:
        return "\r\n" if self._text.startswith("\r", self._text.find("\n") - 1) else "\n"

    @cached_property
    def _value_names(self) -> set[str]:
        return set(VALUE_NAME.findall(self._text))


class _Upgraded(NamedTuple):
    op: str
    text: str


def _written_name(text: str, op: Operation) -> str:
    """The statement's own name may have been upgraded."""
    span = op.locate(op.statement.name_span).shifted(-op.start)
    return text[span.start : span.end].strip('"')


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
