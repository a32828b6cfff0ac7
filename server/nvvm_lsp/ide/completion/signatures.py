"""Completes an op's trailing types from its operands. Each candidate is parsed and checked before it is offered."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.ide.completion.items import BEST, Completion, Place
from nvvm_lsp.ide.snippets import escaped, usual_result
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of
from nvvm_lsp.ir.types import F32, I1, I32, I64, UNKNOWN, StructType, Type, listed
from nvvm_lsp.queries import op_forms as forms
from nvvm_lsp.queries.op_forms import Piece
from nvvm_lsp.queries.partial_statement import A_TYPE, OPERANDS, OpParser, PartialStatement
from nvvm_lsp.queries.trials import whole_statement

_OPENERS = (":", "->")
_SLOT = "\0"  # a type that the operands do not give


def type_signature(place: Place) -> Iterator[Completion]:
    so_far, parts = place.so_far, place.so_far.parts
    if parts is None or not parts.spec.name or parts.types or parts.open_keys is not None or so_far.starts_op:
        return
    if place.has_rest:
        return
    typed = next((opener for opener in _OPENERS if so_far.text.rstrip().endswith(opener)), "")
    expects_opener = any(opener in so_far.expected for opener in _OPENERS)
    types = so_far.operand_types()
    if not ((so_far.wants(A_TYPE) or "(" in so_far.expected) if typed else expects_opener) or UNKNOWN in types:
        return
    # Some syntaxes give one type for a whole list of operands.
    templates = [_template(so_far, parts, most) for most in (None, 1)]
    template = next((one for one in templates if _reads(so_far, one.removeprefix(typed))), templates[0])
    if not template.startswith(typed or _OPENERS):
        return
    space = "" if so_far.text[-1:].isspace() else " "
    template = space + template.removeprefix(typed).lstrip()
    fitting = list(_fillings(so_far, template, types)) if _SLOT in template else []
    if len(fitting) == 1 or _SLOT not in template:
        text = fitting[0] if fitting else template
        yield Completion(text.strip(), "signature", escaped(text), "from the operands", rank=BEST)
        return
    first, *others = map(escaped, template.split(_SLOT))
    snippet = first + "".join(f"${{{number}:type}}{text}" for number, text in enumerate(others, 1))
    yield Completion(template.replace(_SLOT, "…").strip(), "signature", snippet, "from the operands", rank=BEST)


def _reads(so_far: PartialStatement, template: str) -> bool:
    return whole_statement(so_far, f"{so_far.text} {template.replace(_SLOT, 'i32')}") is not None


def _template(so_far: PartialStatement, parts: OpParser, most: int | None) -> str:
    spec = parts.spec
    if so_far.document.text[parts.name_span.start] == '"':
        return f": ({listed(so_far.operand_types())}) -> {_result(so_far, parts) if parts.result_names else '()'}"

    def is_there(group: list[Piece]) -> bool:
        has_result = any(kind == forms.TYPE and name in spec.results for kind, name in group)
        return bool(parts.result_names) if has_result else any(parts.uses.get(name) for _, name in group)

    pieces = forms.without_optional(forms.pieces_of(so_far.document.toolchain, spec), is_there)
    last_value = max((at for at, piece in enumerate(pieces) if piece.kind == forms.OPERAND), default=-1)
    start = next((at for at, (_, text) in enumerate(pieces) if at > last_value and text in _OPENERS), len(pieces))
    return forms.joined([_text(so_far, parts, piece, most) for piece in pieces[start:]])


def _text(so_far: PartialStatement, parts: OpParser, piece: Piece, most: int | None) -> str:
    kind, name = piece
    if kind != forms.TYPE:
        return {forms.LITERAL: name, forms.DICTIONARY: ""}.get(kind, _SLOT)
    if name == OPERANDS:
        return _spelt(so_far, so_far.operand_types())
    if name not in parts.spec.operands:
        has_result = parts.result_names or any(result.arity == "single" for result in parts.spec.results.values())
        return _result(so_far, parts) if has_result else "()"
    if OPERANDS in parts.uses:
        position = list(parts.spec.operands).index(name)
        return _spelt(so_far, so_far.operand_types()[position : position + 1])
    return _spelt(so_far, so_far.operand_types(name)[:most])


def _result(so_far: PartialStatement, parts: OpParser) -> str:
    return usual_result(so_far.document.toolchain, parts.spec) or _SLOT


def _spelt(so_far: PartialStatement, types: tuple[Type, ...]) -> str:
    """Spells types by their aliases, where the file has some."""
    aliases = {value: name for name, value in so_far.aliases.items() if name.startswith("!")}
    return ", ".join(aliases.get(type_) or str(type_) for type_ in types)


def _fillings(so_far: PartialStatement, template: str, types: tuple[Type, ...]) -> Iterator[str]:
    """The template with each type that makes the op valid. A rule's fix names a type that no operand suggests."""
    groups = map(so_far.operand_types, so_far.parts.uses if so_far.parts else ())
    structs = [StructType(group) for group in groups if len(group) > 1]
    candidates = [_spelt(so_far, (one,)) for one in (*types, *map(element_of, types), *structs, I1, I32, I64, F32)]
    tried: set[str] = set()
    while candidates:
        if (candidate := candidates.pop(0)) in tried:
            continue
        tried.add(candidate)
        text = template.replace(_SLOT, candidate)
        op = whole_statement(so_far, so_far.text + text)
        if op and not op.findings and _in_text_order(op) == types:
            yield text
        elif op and op.findings and op.findings[0].fix and op.findings[0].span in [r.span for r in op.results]:
            candidates.append(op.findings[0].fix)


def _in_text_order(op: Statement) -> tuple[Type, ...]:
    return tuple(operand.type for operand in sorted(op.operands, key=lambda operand: operand.hole))
