"""Snippets, in LSP's syntax, for ops and for the dialects' attributes and types."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable
from functools import cache

from nvvm_lsp.catalog.specs import AttributeSpec, DefinitionSpec, OpSpec
from nvvm_lsp.documents.toolchain import Toolchain
from nvvm_lsp.queries import op_forms as forms
from nvvm_lsp.queries.op_forms import Piece
from nvvm_lsp.queries.partial_statement import OPERANDS, RESULTS

_QUOTED_ENUMS = ("ICmpPredicate", "FCmpPredicate")
_FIELD = re.compile(r"\$\{\d+(?::((?:[^}\\]|\\.)*)|\|([^,|]*)[^}]*)\}|\$\d+")


def escaped(text: str) -> str:
    return re.sub(r"[$}\\]", r"\\\g<0>", text)


def as_plain_text(snippet: str) -> str:
    """Turns each field of a snippet into its default, for a client without snippets."""
    return re.sub(r"\\(.)", r"\1", _FIELD.sub(lambda field: field[1] or field[2] or "", snippet))


class Fields:
    def __init__(self) -> None:
        self._numbers = itertools.count(1)

    def text(self, default: str) -> str:
        return f"${{{next(self._numbers)}:{escaped(default)}}}"

    def choice(self, options: Iterable[str]) -> str:
        return f"${{{next(self._numbers)}|{','.join(filter(None, options))}|}}"


def literal_snippet(sigil: str, definition: DefinitionSpec, fields: Fields) -> str:
    if definition.enum:
        return definition.spelling(fields.choice(definition.enum.cases))
    wanted = [spec for spec in definition.parameters.values() if not spec.optional]
    if not wanted:
        return f"{sigil}{definition.name}"
    values = [fields.choice(spec.enum.cases) if spec.enum else fields.text(spec.name) for spec in wanted]
    if "struct(" in definition.format:
        values = [f"{spec.name} = {value}" for spec, value in zip(wanted, values, strict=True)]
    return f"{sigil}{definition.name}<{', '.join(values)}>"


def value_snippet(tools: Toolchain, spec: AttributeSpec, fields: Fields, *, in_dictionary: bool) -> str:
    definition = tools.catalog.attribute(spec.definition) if spec.definition else None
    if spec.enum and spec.enum.name in _QUOTED_ENUMS and not in_dictionary:
        return f'"{fields.choice(spec.enum.cases)}"'
    if spec.enum and not in_dictionary and not (definition and definition.format.startswith("`<`")):
        return fields.choice(spec.enum.cases)
    if definition:
        return literal_snippet("#", definition, fields)
    if spec.type == "i1":
        return fields.choice(["true", "false"])
    if spec.type:
        return fields.text("0") + f" : {spec.type}" * in_dictionary
    if spec.name == "sym_name" or "symbol" in str(spec.constraint):
        return f"@{fields.text('name')}"
    if spec.constraint[0] == "dense-array" and not in_dictionary:
        return f"[{fields.text('0')}]"
    return f'"{fields.text(spec.name)}"' if spec.constraint == ["kind", "string"] else fields.text(spec.name)


def entry_snippet(tools: Toolchain, spec: AttributeSpec, fields: Fields) -> str:
    return spec.name if spec.is_unit else f"{spec.name} = {value_snippet(tools, spec, fields, in_dictionary=True)}"


@cache
def op_snippet(tools: Toolchain, spec: OpSpec, *, names_results: bool) -> str:
    """The op's shortest form. Unless the user has named its results, the snippet does."""
    fields, generic = Fields(), forms.is_generic_only(tools, spec)
    pieces = forms.without_optional(forms.pieces_of(tools, spec))
    head = "" if names_results else _result_names(spec, fields)
    name = f'"{spec.name}"' if generic else spec.name
    body = forms.joined([_piece(tools, spec, piece, pieces, fields) for piece in pieces])
    return f"{head}{name}{'' if body[:1] in ('', '(') else ' '}{body}"


@cache
def generic_snippet(tools: Toolchain, spec: OpSpec, *, names_results: bool) -> str:
    """The same in generic form."""
    fields = Fields()
    head = "" if names_results else _result_names(spec, fields)
    operands, results = (
        [name for name, value in values.items() if value.arity == "single"] for values in (spec.operands, spec.results)
    )
    uses = ", ".join(f"%{fields.text(name)}" for name in operands)
    entries = [
        entry_snippet(tools, attribute, fields) for attribute in spec.attributes.values() if not attribute.optional
    ]
    if "operand-segments" in spec.traits:
        sizes = ", ".join(str(int(name in operands)) for name in spec.operands)
        entries.append(f"operandSegmentSizes = array<i32: {sizes}>")
    properties = f" <{{{', '.join(entries)}\\}}>" if entries else ""
    regions = ", ".join(f"{{\n\t{fields.text('')}\n\\}}" for _ in spec.regions)
    inputs, outputs = (_types(tools, spec, groups, fields) for groups in (operands, results))
    outputs = outputs if len(results) == 1 else f"({outputs})"
    return f'{head}"{spec.name}"({uses}){properties}{regions and f" ({regions})"} : ({inputs}) -> {outputs}'


def _result_names(spec: OpSpec, fields: Fields) -> str:
    results = sum(result.arity == "single" for result in spec.results.values())
    return f"%{fields.text('result')}{f':{results}' * (results > 1)} = " if results else ""


def _piece(tools: Toolchain, spec: OpSpec, piece: Piece, pieces: list[Piece], fields: Fields) -> str:
    kind, name = piece
    if kind == forms.OPERAND:
        return f"%{fields.text(name)}"
    if kind == forms.ATTRIBUTE:
        return _placed_value(tools, spec.attributes[name], fields, forms.attribute_style(spec, name))
    if kind == forms.TYPE:
        written = [one.text for one in pieces if one.kind == forms.OPERAND]
        groups = {OPERANDS: written, RESULTS: list(spec.results)}.get(name, [name])
        return _types(tools, spec, groups, fields)
    if kind == forms.DICTIONARY:
        return _dictionary(tools, spec, name, pieces, fields)
    if kind == forms.REGION:
        return f"{{\n\t{fields.text('')}\n\\}}"
    return f"^{fields.text(name)}" if kind == forms.SUCCESSOR else escaped(name)


def _types(tools: Toolchain, spec: OpSpec, groups: Iterable[str], fields: Fields) -> str:
    fixed = {name: value.type.removesuffix("<0>") for name, value in (spec.operands | spec.results).items()}
    usual = dict.fromkeys(spec.results, usual_result(tools, spec))
    return ", ".join(fixed.get(group) or usual.get(group) or fields.text("type") for group in groups)


def usual_result(tools: Toolchain, spec: OpSpec) -> str:
    knowledge = tools.registry.op(spec.name)
    return str(knowledge.usual_result) if knowledge and knowledge.usual_result else ""


def _placed_value(tools: Toolchain, spec: AttributeSpec, fields: Fields, style: str) -> str:
    if spec.enum and style == "bare":
        return fields.choice(spec.enum.cases)
    value = value_snippet(tools, spec, fields, in_dictionary=False)
    return value if style == "full" or not spec.definition else value.removeprefix(f"#{spec.definition}")


def _dictionary(tools: Toolchain, spec: OpSpec, directive: str, pieces: list[Piece], fields: Fields) -> str:
    """The attributes that the op needs and that its syntax has no other place for."""
    implied = (spec.hand_written and not spec.name.startswith("nvvm.")) or "custom<" in spec.format
    wanted = [a for a in spec.attributes.values() if not a.optional and Piece(forms.ATTRIBUTE, a.name) not in pieces]
    if wanted and directive == "keyed-prop-dict":
        return f"<{', '.join(f'{one.name} = ' + _placed_value(tools, one, fields, 'bare') for one in wanted)}>"
    if not wanted or implied or (spec.has_strict_dictionary and directive != "prop-dict"):
        return ""
    text = f"{{{', '.join(entry_snippet(tools, attribute, fields) for attribute in wanted)}\\}}"
    return {"prop-dict": f"<{text}>", "attr-dict-with-keyword": f"attributes {text}"}.get(directive, text)
