"""Rewrites one op from an earlier release's spelling to the chosen one's."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from nvvm_lsp.catalog.catalog import Catalog
from nvvm_lsp.checks.signature import check_signature
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import PointerType
from nvvm_lsp.releases import op_text
from nvvm_lsp.releases.changes import Draft, NoCounterpartError
from nvvm_lsp.releases.early_text import STRING_OR_COMMENT, without_comments
from nvvm_lsp.releases.op_text import EMPTY_REGION, Reading
from nvvm_lsp.releases.printing import REGION, Printer
from nvvm_lsp.releases.table import upgrade
from nvvm_lsp.syntax.language import Aliases, Language
from nvvm_lsp.syntax.tokens import VALUE_NAME

_MARGIN = re.compile(r"^[ \t]*", re.MULTILINE)
_NAME_INSIDE = re.compile(r"#(\w+)<\s*(\w+)\s+([\w.]+)\s*>")


class Upgraded(NamedTuple):
    op: str  # with its regions emptied
    texts: list[str]  # all that replaces the op's text before, between and after its regions


def dotted(text: str, catalog: Catalog) -> str:
    """The text with each `#dialect<name case>` that this release writes as `#dialect.name<case>` written so."""
    for found in reversed(list(_NAME_INSIDE.finditer(without_comments(text, strings=False)))):
        definition = catalog.attribute(f"{found[1]}.{found[2]}")
        if definition and definition.enum and definition.format.startswith("`<`"):
            text = text[: found.start()] + definition.spelling(found[3]) + text[found.end() :]
    return text


class Upgrader:
    """For the ops of one version of a document."""

    def __init__(self, text: str, release: str, language: Callable[[str], Language]) -> None:
        self._text, self._release, self._language = text, release, language
        self._catalog = language(release).catalog

    def upgraded(self, op: Operation, earlier: str, aliases: Aliases) -> Upgraded | None:
        """None where the earlier release does not read the op, or the chosen one cannot say the same."""
        language = self._language(earlier)
        reading = op_text.read(language, op_text.own_text(self._text, op, op.start), aliases)
        if reading is None or (written := reading.statement).kind is not Kind.KNOWN:
            return None
        spec = (language.catalog.op if written.generic else language.catalog.custom_op)(written.name)
        if not spec or spec is not language.catalog.op(spec.name) or next(check_signature(written, spec), None):
            return None
        try:
            draft = Draft.of(written)
            strays = draft.attributes.keys() - spec.attributes.keys()
            upgrade(draft, int(earlier), int(self._release))
            later = self._catalog.op(draft.name)
            # An attribute that the earlier release ignored would take effect.
            if not later or any(key in later.attributes for key in _ignored(written, strays) & draft.attributes.keys()):
                return None
            draft.conform(later)
            new = self._rewritten(op, reading, draft)
        except NoCounterpartError:
            return None
        again = op_text.read(self._language(self._release), new.op, aliases)
        return new if again and _says(again.statement, draft) and len(new.texts) == len(op.regions) + 1 else None

    def _rewritten(self, op: Operation, reading: Reading, draft: Draft) -> Upgraded:
        """The op's new text, with the casts that it now needs, and above them the comments from inside it."""
        written, text = reading.statement, reading.parts.reader.text
        head, values, before, after = text[: written.name_span.start], {}, [], []
        for group, type_ in draft.casts.items():
            cast = "llvm.addrspacecast" if isinstance(type_, PointerType) else "llvm.bitcast"
            if group in draft.operands:
                operand = draft.operands[group][0]
                source = text[slice(*operand.span)]
                values[group] = self._fresh_name(op, group)
                before.append(f"{values[group]} = {cast} {source} : {operand.type} to {type_}")
            elif written.bindings:
                name = self._fresh_name(op, group)
                after.append(f"{head}{cast} {name} : {type_} to {written.result.type}")
                head = f"{name} = "
        end = reading.parts.end_before_location
        printed = head + dotted(Printer(reading, draft, self._catalog, values).op(), self._catalog) + text[end:]
        masked = without_comments(text)
        found = STRING_OR_COMMENT.finditer(text, written.name_span.start, end)
        comments = [comment[0] for comment in found if masked[comment.start()] == " " and comment[0] not in printed]
        separator = self._line_end + self._line_of(op)[1][0]
        whole = separator.join([*comments, *before, printed, *after])
        # In a broken op, an empty region has passed for a dictionary.
        texts = whole.split(REGION) if op.regions else [whole.replace(REGION, EMPTY_REGION)]
        return Upgraded(printed.replace(REGION, EMPTY_REGION), texts)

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


def _ignored(written: Statement, undeclared: set[str]) -> set[str]:
    """An op with regions reads some attributes that it does not declare, such as a function's name."""
    return set() if written.region_groups else undeclared - {"sym_visibility"}


def _says(statement: Statement, draft: Draft) -> bool:
    """Whether the printed op was read back with all that it should have."""
    sizes = [len(group) for group in (*statement.operand_groups.values(), *statement.result_groups.values())]
    wanted = [len(group) for group in (*draft.operands.values(), *draft.results.values())]
    return statement.name == draft.name and sizes == wanted and Draft.of(statement).attributes == draft.attributes
