"""The syntax of the llvm dialect's types. Inside one, another may drop its `!llvm.`."""

from __future__ import annotations

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import VOID, ArrayType, DialectType, LlvmFunctionType, PointerType, StructType, Type, VectorType
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.tokens import STRING, WORD

family = Family()

_KEYWORD_TYPES = ("void", "token", "label", "metadata", "ppc_fp128", "x86_amx")
_MNEMONICS = ("ptr", "array", "struct", "func", "target", *_KEYWORD_TYPES)
_UNSIZED = (VOID, DialectType("llvm.token"), DialectType("llvm.label"), DialectType("llvm.metadata"))

for _keyword in _KEYWORD_TYPES:
    family.literal_syntax(f"!llvm.{_keyword}")(lambda _reader, name=f"llvm.{_keyword}": DialectType(name))


def _nested(reader: Reader) -> Type:
    if reader.kind == WORD and reader.token in _MNEMONICS:
        found: Type = reader.body_of(f"!llvm.{reader.advance()}")
        return found
    return reader.type()


def _member(reader: Reader, container: str, *, may_scale: bool = True) -> Type:
    start, member = reader.start, _nested(reader)
    scalable = isinstance(member, VectorType) and member.scalable
    if (member in _UNSIZED or isinstance(member, LlvmFunctionType) or (scalable and not may_scale)) and not is_vague(
        member
    ):
        raise SyntaxFault(rules.INVALID_LITERAL.at(reader.since(start), f"{container} cannot hold {member}"))
    return member


@family.literal_syntax("!llvm.ptr")
def _(reader: Reader) -> Type:
    if not reader.accept("<"):
        return PointerType()
    space = reader.integer()
    reader.expect(">")
    return PointerType(space)


@family.literal_syntax("!llvm.array")
def _(reader: Reader) -> Type:
    reader.expect("<")
    count = reader.integer()
    if reader.kind == WORD and reader.token.startswith("x"):  # `4xi32` lexes as a number and one word
        reader.seek(reader.start + 1)
    else:
        reader.expect("x")
    element = _member(reader, "an array")
    reader.expect(">")
    return ArrayType(count, element)


@family.literal_syntax("!llvm.struct")
def _(reader: Reader) -> Type:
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
def _(reader: Reader) -> Type:
    reader.expect("<")
    result = _nested(reader)
    parameters = reader.enclosed("(", lambda: None if reader.accept("...") else _nested(reader))
    if None in parameters[:-1]:
        reader.reject("`...` must be the last of the parameters", reader.since(reader.previous_start))
    reader.expect(">")
    return LlvmFunctionType(result, tuple(filter(None, parameters)), variadic=None in parameters)


@family.literal_syntax("!llvm.target")
def _(reader: Reader) -> Type:
    if not reader.at("<"):
        reader.fail()
    body = reader.bracketed_text()
    return DialectType("llvm.target", (("", "".join(body.split()).replace("!llvm.", "")),), body)
