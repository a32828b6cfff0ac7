"""Reads one statement: exactly, or where that fails, as an opaque one."""

from __future__ import annotations

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.attributes import UNKNOWN_ATTRIBUTE, TypeAttr
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Binding, Kind, Statement
from nvvm_lsp.ir.types import UNKNOWN
from nvvm_lsp.ir.wording import did_you_mean, nearest
from nvvm_lsp.syntax import assembly, rules
from nvvm_lsp.syntax.aliases import MOST_INHERITED_PARTS
from nvvm_lsp.syntax.cursor import A_VALUE, AN_OP, SyntaxFault, Wanted
from nvvm_lsp.syntax.generic_form import read_generic
from nvvm_lsp.syntax.language import Language, OpSyntax
from nvvm_lsp.syntax.op_formats import compile_format
from nvvm_lsp.syntax.op_parser import Argument, OpParser
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.recovery import header_text, skim
from nvvm_lsp.syntax.tokens import BANG, END, HASH, LABEL, STRING, VALUE, WORD

_MAX_RESULTS = 1 << 16
# These let any op name through in generic form.
_OPEN_DIALECTS = ("llvm", "nvvm")
# The dialects that a name can leave out, each with the op in whose regions it can.
DEFAULT_DIALECTS = {"builtin": "builtin.module", "func": "func.func"}


def read_statement(p: OpParser, *, top_level: bool) -> Statement | None:
    """Returns None for an op whose custom syntax we do not know. Raises `SyntaxFault` for a mistake."""
    reader = p.reader
    if reader.kind == LABEL and not top_level:
        return _read_label(p)
    if reader.kind in (HASH, BANG) and top_level:
        return _read_alias(p)
    if reader.token == "{-#" and top_level:
        return _read_metadata(p)
    if reader.kind == VALUE:
        reader.separated(lambda: _read_result_name(p))
        p.expect("=")
    p.name_span = reader.span
    if reader.kind not in (WORD, STRING):
        reader.expected.append(Wanted(AN_OP))
        reader.fail()
    return _read_generic_op(p) if reader.kind == STRING else _read_custom_op(p)


def skim_statement(p: OpParser, *, top_level: bool) -> Statement:
    """Reads what can be told of a statement without knowing its syntax."""
    reader = p.reader
    if reader.kind == LABEL and not top_level:
        name = reader.advance()
        skim(p, may_have_regions=False)
        return _label(p, name, [Argument(hole, span) for hole, span in enumerate(p.holes)])
    if reader.kind in (HASH, BANG) and top_level:
        name = reader.advance()
        skim(p, may_have_regions=False)
        value = TypeAttr(UNKNOWN) if name[0] == "!" else UNKNOWN_ATTRIBUTE
        holes = tuple(hole.shifted(-p.origin) for hole in p.holes)
        return Statement(Kind.ALIAS, name, Span(0, len(name)), attributes={"value": value}, holes=holes)
    while reader.kind == VALUE and not (p.result_names and reader.starts_line):
        try:
            _read_result_name(p)
        except SyntaxFault:
            p.result_names.append((Argument(len(p.holes) - 1, p.holes[-1]), 1))
        reader.accept(",")
    if p.result_names:
        reader.accept("=")
    named = reader.kind in (WORD, STRING) and (reader.start == p.origin or not reader.starts_line)
    name = reader.token.strip('"') if named else ""
    p.name_span = reader.span if named else Span(p.origin, p.origin)
    spec = _spec(reader.language, name)
    skim(p, may_have_regions=spec is None or bool(spec.regions), is_foreign=spec is None)
    if p.result_names or (spec and not spec.traits & {"symbol", "function"}):
        p.attributes.clear()  # the symbol that `skim` saw is a reference
    statement = assembly.opaque_statement(p, name)
    statement.header = header_text(p) if spec is None and p.attributes else ""
    return statement


def relative(finding: Finding, origin: int) -> Finding:
    return replace(finding, span=finding.span.shifted(-origin))


def _spec(language: Language, name: str) -> OpSpec | None:
    names = [name] if "." in name else [f"{dialect}.{name}" for dialect in DEFAULT_DIALECTS]
    return next(filter(None, map(language.catalog.custom_op, names)), None)


def _read_result_name(p: OpParser) -> None:
    name, count = p.name(), 1
    if p.reader.token == ":":
        p.reader.advance()
        start, count = p.reader.start, p.reader.integer()
        if not 1 <= count <= _MAX_RESULTS:
            p.reader.reject(f"a name stands for 1 to {_MAX_RESULTS} results", p.reader.since(start))
    p.result_names.append((name, count))


def _read_generic_op(p: OpParser) -> Statement:
    language, name = p.reader.language, p.reader.string()
    spec = language.catalog.op(name)
    if spec is None and name.partition(".")[0] not in _OPEN_DIALECTS:
        _require_foreign(language, name, Span(p.name_span.start + 1, p.name_span.end - 1))
    p.spec = spec or p.spec
    read_generic(p)
    p.final_location()
    return assembly.known_statement(p, generic=True) if spec else assembly.foreign_statement(p, name)


def _read_custom_op(p: OpParser) -> Statement | None:
    language, name = p.reader.language, p.reader.token
    spec = _spec(language, name)
    if spec is None or name == "func":  # only a function's body has func as its default dialect
        if "." not in name:
            _reject_name(name, ["module", "return", "call"], p.name_span, f"`{name}` is not an op: it has no dialect")
        _require_foreign(language, name, p.name_span)
        return None
    syntax = _syntax(language, spec)
    if not syntax:
        if spec.format or spec.hand_written:
            return None
        message = f'`{name}` has no custom syntax; write it as `"{name}"(...) : (...) -> ...`'
        raise SyntaxFault(rules.GENERIC_FORM_ONLY.at(p.name_span, message))
    p.spec = spec
    p.reader.advance()
    syntax(p)
    p.final_location()
    _require_end(p.reader)
    statement = assembly.known_statement(p, generic=False)
    statement.awaits_operand = any(isinstance(one, Wanted) and one.description == A_VALUE for one in p.reader.expected)
    return statement


def _syntax(language: Language, spec: OpSpec) -> OpSyntax | None:
    """A format comes first, since a later release can give one to an op that had hand-written syntax."""
    return compile_format(spec, language.families) if spec.format else language.families.op_syntax(spec.name)


def _require_end(reader: Reader) -> None:
    """Text that is left over belongs to this op's mistake, unless it can start another statement."""
    can_start = reader.kind in (VALUE, STRING, LABEL, HASH, BANG, END) or reader.token in ("}", "{-#")
    if reader.kind == VALUE and not reader.starts_line:
        can_start = reader.at_result_list
    elif reader.kind == WORD:
        can_start = reader.starts_line or "." in reader.token or _spec(reader.language, reader.token) is not None
    if not can_start:
        reader.expected.append(Wanted("the end of the op"))
        reader.fail()


def _require_foreign(language: Language, name: str, span: Span) -> None:
    dialect = name.partition(".")[0]
    if dialect in language.catalog.dialect_names and "." in name and not language.families.lacks_signature(name):
        message = f"the {dialect} dialect has no op `{name}` in MLIR {language.catalog.release}"
        _reject_name(name, language.catalog.op_names(dialect), span, message)


def _reject_name(name: str, candidates: list[str], span: Span, message: str) -> None:
    meant = nearest(name, candidates)
    raise SyntaxFault(
        rules.UNKNOWN_OP.at(span, message + did_you_mean(meant.word), fix=meant.fix, safe=meant.is_certain)
    )


def _read_label(p: OpParser) -> Statement:
    name = p.reader.advance()
    arguments = p.reader.enclosed("(", p.argument) if p.at("(") else []
    p.expect(":")
    statement = _label(p, name, arguments)
    statement.is_valid = True
    return statement


def _label(p: OpParser, name: str, arguments: list[Argument]) -> Statement:
    bindings = [Binding(a.hole, a.span.shifted(-p.origin), (a.type,), at) for at, a in enumerate(arguments)]
    holes = tuple(hole.shifted(-p.origin) for hole in p.holes)
    statement = Statement(Kind.LABEL, name, Span(0, len(name)), holes=holes, bindings=tuple(bindings))
    statement.location_aliases = assembly.location_aliases(p)
    return statement


def _read_alias(p: OpParser) -> Statement:
    reader, span = p.reader, p.reader.span
    name = reader.advance()
    if "." in name:
        reader.reject("an alias cannot have a `.` in its name: that marks a dialect's", span)
    if name in reader.aliases:
        raise SyntaxFault(rules.REDEFINED_ALIAS.at(span, f"the alias `{name}` is already defined"))
    p.expect("=")
    reader.parts_left = MOST_INHERITED_PARTS
    try:
        value = TypeAttr(reader.type()) if name[0] == "!" else reader.attribute()
        is_cut = reader.parts_left < 0
    finally:
        reader.parts_left = None
    _require_end(reader)
    statement = Statement(Kind.ALIAS, name, Span(0, len(name)), attributes={"value": value})
    if is_cut and name[0] == "!":  # attributes that large are debug information, which no rule reads
        message = f"written out, `{name}` has over {MOST_INHERITED_PARTS} parts; the ones past that are not checked"
        statement.findings = (rules.NESTING_LIMIT.at(statement.name_span, message, severity="hint"),)
    return statement


def _read_metadata(p: OpParser) -> Statement:
    reader = p.reader
    end = reader.text.find("#-}", reader.end, reader.limit)
    if end < 0:
        reader.reach = reader.limit
        reader.reject("this `{-#` is never closed by `#-}`", reader.span)
    reader.seek(end + len("#-}"))
    return Statement(Kind.METADATA, "", Span(0, len("{-#")))
