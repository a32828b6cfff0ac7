"""What starts with `#` or `!`: aliases, and the attributes and types of dialects."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nvvm_lsp.catalog.specs import DefinitionSpec
from nvvm_lsp.ir.attributes import DialectAttr, EnumAttr, ForeignAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import DialectType, ForeignType
from nvvm_lsp.ir.wording import did_you_mean, nearest
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.definition_formats import read_parameters
from nvvm_lsp.syntax.tokens import WORD

if TYPE_CHECKING:
    from nvvm_lsp.syntax.reader import Reader


def read(reader: Reader) -> Any:
    """Reads both `#dialect.mnemonic<body>` and `#dialect<mnemonic body>`, and the same with `!`."""
    literal, span, has_body = reader.token, reader.span, reader.followed_by("<")
    dialect, dot, _ = literal[1:].partition(".")
    if not dot and not has_body:
        return reader.alias()
    reader.advance()
    if dialect not in reader.language.catalog.dialect_names or dialect == "builtin":
        foreign = ForeignType if literal[0] == "!" else ForeignAttr
        found = foreign(literal[1:], reader.bracketed_text() if has_body else "")
    elif not dot:
        reader.expect("<")
        span = reader.span
        found = read_body(reader, f"{literal}.{reader.take(WORD, 'a name')}", span)
        reader.expect(">")
    elif has_body:
        _require_dotted_form(reader, literal, span)
        found = read_body(reader, literal, span)
    else:
        found = _read_without_body(reader, literal, span)
    if literal[0] == "#" and isinstance(found, ForeignAttr) and reader.token == ":":
        reader.advance()
        reader.type()
    return found


def read_body(reader: Reader, literal: str, span: Span) -> Any:
    """What follows the name of `literal`, which is written at `span` or implied there."""
    families, start = reader.language.families, reader.start
    with reader.nested():
        if syntax := families.literal_syntax(literal):
            value = syntax(reader)
        else:
            definition = _definition(reader, literal, span)
            parameters = read_parameters(reader, definition)
            if definition.enum and literal[0] == "#":
                return EnumAttr(next(iter(parameters.values())).cases, definition.name)
            for spec in definition.parameters.values() if literal[0] == "!" else ():
                parameters.setdefault(spec.name, spec.default)  # so that two spellings of one type are equal
            kind = DialectType if literal[0] == "!" else DialectAttr
            value = kind(definition.name, tuple(sorted(parameters.items())), reader.text[slice(*reader.since(start))])
    if finding := families.literal_finding(literal, value, reader.since(span.start)):
        raise SyntaxFault(finding)
    return value


def _read_without_body(reader: Reader, literal: str, span: Span) -> Any:
    """A body must touch the name, so whatever follows is hidden while the definition is read."""
    try:
        with reader.limited(span.end):
            reader.seek(span.end, span.start)
            return read_body(reader, literal, span)
    finally:
        reader.seek(span.end, span.start)


def _require_dotted_form(reader: Reader, literal: str, span: Span) -> None:
    definition = reader.language.catalog.attribute(literal[1:]) if literal[0] == "#" else None
    if definition and definition.enum and not definition.format.startswith("`<`"):
        reader.advance()
        case = reader.enum_cases(definition.enum)[0]
        reader.expect(">")
        # This has no fix, since it is how a later release writes the attribute.
        message = f"this attribute has its name inside the brackets: write `{definition.spelling(case)}`"
        reader.reject(message, reader.since(span.start))


def _definition(reader: Reader, literal: str, span: Span) -> DefinitionSpec:
    prefix, _, mnemonic = literal.partition(".")
    dialect = reader.language.catalog.dialect(prefix[1:])
    assert dialect is not None
    noun, definitions = ("type", dialect.types) if literal[0] == "!" else ("attribute", dialect.attributes)
    if mnemonic in definitions:
        return definitions[mnemonic]
    meant = nearest(mnemonic, definitions)
    if meant.word and reader.text[span.start] == literal[0]:
        meant = meant._replace(word=f"{prefix}.{meant.word}")
    message = f"the {dialect.name} dialect has no {noun} `{mnemonic}`{did_you_mean(meant.word)}"
    raise SyntaxFault(rules.UNKNOWN_DEFINITION.at(span, message, fix=meant.fix, safe=meant.is_certain))
