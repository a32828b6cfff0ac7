"""The syntax of the llvm dialect's types. Inside one, another may drop its `!llvm.`."""

from __future__ import annotations

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import is_llvm, is_llvm_vector, is_vague
from nvvm_lsp.ir.types import (
    METADATA,
    TOKEN,
    VOID,
    ArrayType,
    DialectType,
    IntegerType,
    LlvmFunctionType,
    PointerType,
    StructType,
    Type,
    VectorType,
)
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.tokens import STRING, WORD

family = Family()

_KEYWORD_TYPES = ("void", "label", "metadata", "ppc_fp128", "x86_amx")
_MNEMONICS = ("ptr", "array", "struct", "func", "target", "token", *_KEYWORD_TYPES)
_LATER_MNEMONICS = {*_MNEMONICS, "byte"} - {"token"}  # MLIR 24 made `token` a builtin type
_UNSIZED = (VOID, TOKEN, DialectType("llvm.label"), METADATA)

for _keyword in _KEYWORD_TYPES:
    family.literal_syntax(f"!llvm.{_keyword}")(lambda _reader, name=f"llvm.{_keyword}": DialectType(name))


def is_llvm_throughout(type_: Type) -> bool:
    """Whether the llvm dialect takes this type and every type inside it. What we cannot see into passes."""
    match type_:
        case ArrayType(_, element):
            return is_llvm_throughout(element)
        case StructType():
            return all(map(is_llvm_throughout, type_.distinct_fields))
        case LlvmFunctionType(result, parameters):
            return all(map(is_llvm_throughout, (result, *parameters)))
        case VectorType():
            return is_llvm_vector(type_) or is_vague(type_)
    return is_llvm(type_) or is_vague(type_)


def is_storable(type_: Type) -> bool:
    """Whether a global can have this type."""
    return is_vague(type_) or (is_llvm(type_) and type_ not in _UNSIZED)


def _nested(reader: Reader) -> Type:
    if reader.kind == WORD and reader.token in (_MNEMONICS if reader.language.release < 24 else _LATER_MNEMONICS):
        found: Type = reader.body_of(f"!llvm.{reader.advance()}")
        return found
    return reader.type()


def _member(reader: Reader, container: str) -> Type:
    start, member = reader.start, _nested(reader)
    if member in _UNSIZED or isinstance(member, LlvmFunctionType):
        raise SyntaxFault(rules.INVALID_LITERAL.at(reader.since(start), f"{container} cannot hold {member}"))
    return member


@family.literal_syntax("!llvm.token")
def _read_token(reader: Reader) -> Type:
    if reader.language.release < 24:
        return TOKEN
    span = Span(reader.previous_start, reader.previous_end)
    fix = "token" if reader.text[slice(*span)] == str(TOKEN) else None
    raise SyntaxFault(rules.UNKNOWN_DEFINITION.at(span, "from MLIR 24 on, this is the builtin type `token`", fix=fix))


@family.literal_rule("!llvm.byte")
def _check_byte(type_: DialectType, span: Span) -> Findings:
    if not 0 < type_["bitWidth"] < 1 << 23:
        yield rules.INVALID_LITERAL.at(span, "a byte type has at least 1 bit, and fewer than 2^23")


@family.type_conversion("llvm.byte")
def _convert_byte(type_: DialectType, _convert: object) -> Type:
    """LLVM 22 holds raw memory in integers."""
    return IntegerType(type_["bitWidth"])


@family.literal_syntax("!llvm.ptr")
def _read_ptr(reader: Reader) -> Type:
    if not reader.accept("<"):
        return PointerType()
    space = reader.integer()
    reader.expect(">")
    return PointerType(space)


@family.literal_syntax("!llvm.array")
def _read_array(reader: Reader) -> Type:
    reader.expect("<")
    if (count := reader.integer()) < 0:
        reader.reject("an array's size cannot be negative", reader.since(reader.previous_start))
    if reader.kind == WORD and reader.token.startswith("x"):  # `4xi32` lexes as a number and one word
        reader.seek(reader.start + 1)
    else:
        reader.expect("x")
    element = _member(reader, "an array")
    reader.expect(">")
    return ArrayType(count, element)


@family.literal_syntax("!llvm.struct")
def _read_struct(reader: Reader) -> Type:
    reader.expect("<")
    name = reader.string() if reader.kind == STRING else None
    if name is not None and name in reader.open_structs and reader.accept(">"):
        return StructType((), name=name)
    if name is not None:
        reader.expect(",")
        if reader.accept("opaque"):
            reader.expect(">")
            return StructType((), name=name, opaque=True)
    packed = reader.accept("packed")
    reader.open_structs.append(name or "")
    try:
        fields = reader.enclosed("(", lambda: _member(reader, "a struct"))
    finally:
        reader.open_structs.pop()
    reader.expect(">")
    return StructType(tuple(fields), packed, name)


@family.literal_syntax("!llvm.func")
def _read_func(reader: Reader) -> Type:
    reader.expect("<")
    start, result = reader.start, _nested(reader)
    parameters = reader.enclosed("(", lambda: None if reader.accept("...") else _nested(reader))
    if None in parameters[:-1]:
        reader.reject("`...` must be the last of the parameters", reader.since(reader.previous_start))
    function = LlvmFunctionType(result, tuple(filter(None, parameters)), variadic=None in parameters)
    if fault := _function_type_fault(function):
        raise SyntaxFault(rules.INVALID_LITERAL.at(reader.since(start), fault))
    reader.expect(">")
    return function


def _function_type_fault(function: LlvmFunctionType) -> str | None:
    result = function.result
    if isinstance(result, LlvmFunctionType) or result in (DialectType("llvm.label"), DialectType("llvm.metadata")):
        return f"a function cannot return {result}"
    wrong = next((one for one in function.parameters if one == VOID or isinstance(one, LlvmFunctionType)), None)
    return f"a function cannot take {wrong}" if wrong else None


@family.literal_syntax("!llvm.target")
def _read_target(reader: Reader) -> Type:
    if not reader.at("<"):
        reader.fail()
    body = reader.bracketed_text()
    return DialectType("llvm.target", (("", "".join(body.split()).replace("!llvm.", "")),), body)
