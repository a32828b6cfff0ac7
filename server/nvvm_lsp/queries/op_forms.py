"""An op's syntax spelt out, as snippets, signature help and filled-in types need it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.documents.toolchain import Toolchain
from nvvm_lsp.syntax.cursor import Style
from nvvm_lsp.syntax.formats import (
    Clauses,
    Custom,
    Directive,
    Element,
    Group,
    Literal,
    Variable,
    parse_format,
    variables_in,
)
from nvvm_lsp.syntax.op_parser import OPERANDS, RESULTS

LITERAL, OPERAND, ATTRIBUTE, TYPE, DICTIONARY, REGION, SUCCESSOR = range(7)
OPEN_OPTIONAL, CLOSE_OPTIONAL = 7, 8
_GENERIC = "`(` operands `)` prop-dict `:` functional-type(operands, results)"
# What the custom directives read. A digit stands for that variable, and a dialect's own entry comes first.
_DIRECTIVES = {
    "CmpPredicate": "{0}",
    "affine.DynamicIndexList": "`(` {0} `)`",
    "cf.SwitchOpCases": "`default:` {0}",
    "AllReduceOperation": "{0}",
    "IndirectBrOpSucessors": "`[` {0} `]`",
    "DynamicIndexList": "`[` {0} `]`",
    "GEPIndices": "{0}",
    "GlobalMemrefOpTypeAndInitialValue": "{0}",
    "LaunchFuncOperands": "(`args` `(` {0}^ `:` type({0}) `)`)?",
    "SwitchOpCases": "`[` `]`",
}
_SPACED_KEYWORDS = ("in", "into", "to", "by", "step", "output_shape")
_NO_SPACE_BEFORE, _NO_SPACE_AFTER = (",", ")", "]", ">"), ("(", "[", "<")


class Piece(NamedTuple):
    kind: int
    text: str  # the literal, or the name of the operand, attribute and so on


def is_generic_only(tools: Toolchain, spec: OpSpec) -> bool:
    return _format_of(tools, spec) is _GENERIC


def _format_of(tools: Toolchain, spec: OpSpec) -> str:
    knowledge = tools.registry.op(spec.name)
    return spec.format or (knowledge.form if knowledge else "") or _GENERIC


def pieces_of(tools: Toolchain, spec: OpSpec) -> list[Piece]:
    return list(_pieces(spec, parse_format(_format_of(tools, spec))))


def _pieces(spec: OpSpec, elements: tuple[Element, ...]) -> Iterator[Piece]:
    for element in elements:
        match element:
            case Literal(text):
                yield Piece(LITERAL, text)
            case Variable(name):
                yield from _variable(spec, name)
            case Group(present, absent) if any(variables_in(absent)):  # one of the two must be there
                yield from _pieces(spec, present)
            case Group(present):
                yield from _optional(_pieces(spec, present))
            case Clauses():
                yield from _clauses(spec, element)
            case Custom(name, arguments) if name in _DIRECTIVES:
                names = (f"${argument.name}" for argument in arguments if isinstance(argument, Variable))
                form = _DIRECTIVES.get(f"{spec.name.partition('.')[0]}.{name}", _DIRECTIVES[name])
                yield from _pieces(spec, parse_format(form.format(*names)))
            case Directive("attr-dict" | "attr-dict-with-keyword" | "prop-dict" | "keyed-prop-dict" as which):
                yield Piece(DICTIONARY, which)
            case Directive("operands"):
                for position, name in enumerate(spec.operands):
                    yield from (*[Piece(LITERAL, ",")][:position], Piece(OPERAND, name))
            case Directive("type" | "shared-type", (subject,)):
                yield Piece(TYPE, _group(subject))
            case Directive("functional-type", (inputs, outputs)):
                yield from (Piece(LITERAL, "("), Piece(TYPE, _group(inputs)), Piece(LITERAL, ")"), Piece(LITERAL, "->"))
                yield from [Piece(TYPE, _group(outputs))] if spec.results else [Piece(LITERAL, "()")]


def _optional(pieces: Iterable[Piece]) -> list[Piece]:
    return [Piece(OPEN_OPTIONAL, ""), *pieces, Piece(CLOSE_OPTIONAL, "")]


def _clauses(spec: OpSpec, element: Clauses) -> Iterator[Piece]:
    """Those that the op needs come first."""

    def is_optional(clause: tuple[Element, ...]) -> bool:
        return all(spec.attributes[name].optional for name in variables_in(clause) if name in spec.attributes)

    for position, clause in enumerate(sorted(element.clauses, key=is_optional)):
        pieces = [Piece(LITERAL, element.separator)] if element.separator and position else []
        pieces += _pieces(spec, clause)
        yield from _optional(pieces) if is_optional(clause) else pieces


def attribute_style(spec: OpSpec, name: str) -> Style:
    """How the op's custom syntax usually writes a dialect's attribute that has a place in it."""
    if f"enum(${name})" in spec.format:
        return "bare"
    return "body" if spec.has_strict_dictionary and f"qualified(${name})" not in spec.format else "full"


def _variable(spec: OpSpec, name: str) -> Iterator[Piece]:
    if name in spec.attributes:
        if not spec.attributes[name].is_unit:
            yield Piece(ATTRIBUTE, name)
    else:
        yield Piece(REGION if name in spec.regions else SUCCESSOR if name in spec.successors else OPERAND, name)


def _group(subject: Element) -> str:
    if isinstance(subject, Variable):
        return subject.name
    return OPERANDS if subject == Directive("operands") else RESULTS


def without_optional(pieces: list[Piece], keep: Callable[[list[Piece]], bool] = lambda _: False) -> list[Piece]:
    """Drops each optional group, unless `keep` says otherwise of its pieces."""
    stack: list[list[Piece]] = [[]]
    for piece in pieces:
        if piece.kind == OPEN_OPTIONAL:
            stack.append([])
        elif piece.kind == CLOSE_OPTIONAL:
            group = stack.pop()
            stack[-1] += group if keep(group) else []
        else:
            stack[-1].append(piece)
    return stack[0]


def gap(before: str, after: str) -> str:
    """The space between two pieces of text, as MLIR prints them."""
    after_keyword = before.rpartition(" ")[2] in _SPACED_KEYWORDS
    hugs = (
        not after_keyword and after[:1] in ("(", "[", "<") and (before[-1:].isalnum() or before[-1:] in ("}", '"', "]"))
    )
    return "" if hugs or not before or after.startswith(_NO_SPACE_BEFORE) or before.endswith(_NO_SPACE_AFTER) else " "


def joined(texts: list[str]) -> str:
    line = ""
    for text in filter(None, texts):
        line += gap(line, text) + text
    return line
