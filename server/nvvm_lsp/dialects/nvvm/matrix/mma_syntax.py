"""The custom syntax of the four `mma` ops: `A[...] B[...] C[...] {...} : (a, b, c) -> result`."""

from __future__ import annotations

from functools import partial

from nvvm_lsp.dialects.family import Ops
from nvvm_lsp.ir.attributes import UNIT, UNKNOWN_ATTRIBUTE, EnumAttr
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import F16, F32, F64, UNKNOWN, IntegerType, StructType, Type, VectorType
from nvvm_lsp.syntax import rules
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import OpParser, Typed, Use

MATRICES = {"A": "operandA", "B": "operandB", "C": "operandC"}
MULTIPLICAND_TYPES = {"A": "multiplicandAPtxType", "B": "multiplicandBPtxType"}
SPARSITY = ("sparseMetadata", "sparsitySelector")
SCALES = {"scaleA": ("scaleAData", "byteIdA", "threadIdA"), "scaleB": ("scaleBData", "byteIdB", "threadIdB")}


def implied_ptx_type(register: Type, *, accumulator: bool) -> str:
    """It is empty where the register's type does not tell, as for the i32 that most multiplicands are packed into."""
    if isinstance(register, StructType):
        return implied_ptx_type(register.fields[0], accumulator=accumulator) if register.fields else ""
    if register in (F16, VectorType((2,), F16)):
        return "f16"
    if register == F32:
        return "f32" if accumulator else "tf32"
    if isinstance(register, IntegerType):
        return "s32" if accumulator else ""
    return "f64" if register == F64 else ""


def declare_syntax(op: Ops, *, sparse: bool = False, scaled: bool = False) -> None:
    lists = [(keyword, f"${group}") for keyword, group in MATRICES.items()]
    lists += [("sparseMetadata", "$sparseMetadata"), ("selector", "$sparsitySelector")] * sparse
    lists += [(keyword, " `,` ".join(f"${group}" for group in groups)) for keyword, groups in SCALES.items()] * scaled
    operands = " ".join(f"`{keyword}` `[` {values} `]`" for keyword, values in lists)
    types = " `,` ".join(f"type(${group})" for group in MATRICES.values())
    op.form(f"{operands} attr-dict `:` `(` {types} `)` `->` type($res)")
    op.syntax(partial(_read_mma, sparse=sparse, scaled=scaled))


def _read_mma(p: OpParser, *, sparse: bool, scaled: bool) -> None:
    for keyword, group in MATRICES.items():
        p.add_uses(group, _registers(p, keyword))
    if sparse:
        _read_sparsity(p)
    for keyword, groups in SCALES.items() if scaled else ():
        start = p.reader.start
        uses = _registers(p, keyword)
        _distribute(p, uses, groups, start, f"`{keyword}` takes the scale factors, a byte index and a thread index")
    p.attribute_dictionary()
    if "operandSegmentSizes" in p.key_spans:
        p.reader.reject("the brackets give `operandSegmentSizes`; leave it out", p.key_spans["operandSegmentSizes"])
    _read_types(p)
    p.expect("->")
    p.add_types("res", p.result_types() if scaled else [p.type()])
    imply_attributes(p, sparse=sparse, scaled=scaled)


def imply_attributes(p: OpParser, *, sparse: bool, scaled: bool) -> None:
    """Sets the attributes that the syntax may leave out, once the types are read."""
    for matrix, name in MULTIPLICAND_TYPES.items():
        typed = next(iter(p.types[MATRICES[matrix]]), Typed(UNKNOWN))
        # The dense op reads A's and B's registers as if they were accumulators, so i32 implies s32 there.
        implied = implied_ptx_type(typed.type, accumulator=not (sparse or scaled))
        if name in p.attributes:
            continue
        if is_vague(typed.type):
            p.set(name, UNKNOWN_ATTRIBUTE)
        elif implied:
            p.set(name, EnumAttr((implied,), "nvvm.mma_type"))
        elif not scaled:
            entry = f"{name} = #nvvm.mma_type<...>"
            entry = f"multiplicand_{matrix.lower()}_ptx_type = ..." if p.spec.format else entry
            message = f"{typed.type} does not tell the PTX type of {matrix}; add `{entry}`"
            p.reader.reject(message, typed.span or p.name_span)
    if sparse and scaled:
        p.attributes.setdefault("orderedMetadata", UNIT)


def _registers(p: OpParser, keyword: str) -> list[Use]:
    p.expect(keyword)
    return p.reader.enclosed("[", p.use) if p.at("[") else []


def _read_sparsity(p: OpParser) -> None:
    start = p.reader.start
    uses = _registers(p, "sparseMetadata") + _registers(p, "selector")  # MLIR counts only their sum
    _distribute(p, uses, SPARSITY, start, "`sparseMetadata` and `selector` take one value each")


def _distribute(p: OpParser, uses: list[Use], groups: tuple[str, ...], start: int, expected: str) -> None:
    if len(uses) != len(groups):
        raise SyntaxFault(rules.COUNT.at(p.reader.since(start), f"{expected}: {len(groups)} in all, not {len(uses)}"))
    for group, use in zip(groups, uses, strict=True):
        p.add_uses(group, [use])


def _read_types(p: OpParser) -> None:
    p.expect(":")
    start = p.reader.start
    types = p.reader.enclosed("(", p.type)
    if len(types) != len(MATRICES):
        message = f"give 3 types, one for the registers of each of A, B and C, not {len(types)}"
        raise SyntaxFault(rules.TYPE_COUNT.at(Span(start, p.reader.previous_end), message))
    for group, typed in zip(MATRICES.values(), types, strict=True):
        p.add_types(group, [typed] * len(p.uses[group]))
