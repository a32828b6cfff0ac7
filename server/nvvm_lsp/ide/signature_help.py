"""The syntax of the op at the cursor, with the part that is being written marked."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.catalog.constraints import describe
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.wording import code_list
from nvvm_lsp.queries import op_forms as forms
from nvvm_lsp.queries.op_forms import Piece
from nvvm_lsp.queries.partial_statement import A_VALUE, OPERANDS, statement_up_to

_SHOWN = {
    forms.OPERAND: "%{}",
    forms.TYPE: "type({})",
    forms.DICTIONARY: "{{attributes}}",
    forms.REGION: "{{ {} }}",
    forms.SUCCESSOR: "^{}",
    forms.OPEN_OPTIONAL: "⟦",
    forms.CLOSE_OPTIONAL: "⟧",
}


class Signature(NamedTuple):
    label: str
    documentation: str
    parameters: list[tuple[Span, str]]  # each one's place in the label, and what it must be
    active: int | None


def signature_at(document: Document, offset: int) -> Signature | None:
    text, start = document.text, offset
    while start and (text[start - 1].isalnum() or text[start - 1] in "_.$%"):  # a half-typed word is not yet a part
        start -= 1
    so_far = statement_up_to(document, start)
    if so_far is None or so_far.parts is None or not so_far.parts.spec.name:
        return None
    parts, tools, spec = so_far.parts, document.toolchain, so_far.parts.spec
    wanted = so_far.wants(A_VALUE)
    current = wanted.part if wanted else parts.part
    if current == OPERANDS and spec.operands:
        current = list(spec.operands)[min(len(parts.names) - len(parts.result_names), len(spec.operands) - 1)]
    parameters: list[tuple[Span, str]] = []
    label, active = spec.name + " ", None
    for piece in forms.pieces_of(tools, spec):
        shown = _SHOWN.get(piece.kind, "{}").format(piece.text.lstrip("*"))
        shown = "<properties>" if piece == (forms.DICTIONARY, "keyed-prop-dict") else shown
        label += "" if label.endswith((" ", "⟦")) or shown == "⟧" else forms.gap(label, shown)
        if piece.kind in (forms.OPERAND, forms.ATTRIBUTE, forms.DICTIONARY):
            is_current = parts.open_keys is not None if piece.kind == forms.DICTIONARY else piece.text == current
            active = len(parameters) if is_current else active
            parameters.append((Span(len(label), len(label) + len(shown)), _meaning(spec, piece)))
        label += shown
    knowledge = tools.registry.op(spec.name)
    return Signature(label, knowledge.doc.partition("\n\n")[0] if knowledge else "", parameters, active)


def _meaning(spec: OpSpec, piece: Piece) -> str:
    if piece.kind == forms.DICTIONARY:
        takes_own = piece.text.endswith("prop-dict") or not spec.has_strict_dictionary
        return code_list(spec.attributes, "and") if spec.attributes and takes_own else ""
    if attribute := spec.attributes.get(piece.text):
        return code_list(attribute.enum.cases) if attribute.enum else describe(attribute.constraint, "#")
    return describe(spec.operands[piece.text].constraint) if piece.text in spec.operands else ""
