"""`llvm.getelementptr`."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import DenseArrayAttr, DialectAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_vague
from nvvm_lsp.ir.types import I32, ArrayType, StructType, Type, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

# How `rawConstantIndices` marks the entries that an operand gives.
FROM_OPERAND = -(1 << 31)
GEP_INDEX = Rule(
    "mlir/llvm-gep-index",
    "The first index of `llvm.getelementptr` steps over whole elements. Each further one steps into a struct, an array "
    "or a vector; into a struct it must be a number, and name one of its members.",
    given="%p: !llvm.ptr, %i: i32",
    wrong="%q = llvm.getelementptr %p[0, %i] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, f32)>",
    right="%q = llvm.getelementptr %p[%i, 1] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.struct<(i32, f32)>",
)

gep = family.op(
    "llvm.getelementptr",
    "Computes an address, and reads no memory. The first index steps over whole elements of the type at the end; each "
    "further one steps into that type. Indices are signed. With `inbounds`, leaving the object is poison.",
)

gep.effects(effects.Computes("getelementptr"))


@family.directive("GEPIndices")
def _parse_gepindices(p: OpParser, operands: str, constants: str) -> None:
    reader, start = p.reader, p.reader.start
    indices: list[int] = []

    def index() -> None:
        begin = reader.start
        if p.at_value:
            p.operand(operands)
            indices.append(FROM_OPERAND)
        else:
            indices.append(reader.integer())
            if not FROM_OPERAND <= indices[-1] < -FROM_OPERAND:
                reader.reject("a constant index must fit in i32; pass a larger one as a value", reader.since(begin))
        p.attribute_spans[f"{constants}.{len(indices) - 1}"] = reader.since(begin)

    reader.separated(index)
    p.set(constants, DenseArrayAttr(I32, tuple(indices)), reader.since(start))


@gep.rule
def _check_gep(op: Statement) -> Findings:
    indices, given = op.integers("rawConstantIndices"), len(op.group("dynamicIndices"))
    if indices.count(FROM_OPERAND) != given:
        message = f"this leaves {counted(indices.count(FROM_OPERAND), 'index', 'indices')} to operands, but has {given}"
        yield GEP_INDEX.at(op.span_of("rawConstantIndices"), message)
    if set(op.cases("noWrapFlags")) - {"none"} == {"inbounds_flag"}:
        yield GEP_INDEX.at(
            op.span_of("noWrapFlags"), "`inbounds_flag` is only a part of `inbounds`", fix="inbounds", safe=False
        )
    inner = op.type_attribute("elem_type")
    for position, index in enumerate(indices[1:], 1):
        span = op.attribute_spans.get(f"rawConstantIndices.{position}") or op.span_of("rawConstantIndices")
        if isinstance(inner, ArrayType | VectorType):
            inner = inner.element
        elif not isinstance(inner, StructType):
            if not is_vague(inner):
                yield GEP_INDEX.at(span, f"this index steps into {inner}, which has no members")
            return
        elif index == FROM_OPERAND:
            yield GEP_INDEX.at(span, f"an index into {inner} must be a number, not a value")
        elif inner.name is not None and not inner.fields and not inner.opaque:
            return  # a struct's mention of itself does not show its members
        elif not 0 <= index < len(inner.fields):
            members = counted(len(inner.fields), "member")
            yield GEP_INDEX.at(span, f"there is no member {index} in {inner}, which has {members}, numbered from 0")
        else:
            inner = inner.fields[index]


def has_default_layout(op: Operation) -> bool:
    """Whether it is certain that no op around it states a data layout, so that an address has 64 bits."""
    values = (value for outer in op.ancestors() for value in outer.statement.attributes.values())
    return not op.in_unknown_surroundings and not any(map(is_vague, values))


@gep.context_rule
def _check_range(op: Operation) -> Findings:
    """`inrange` is a promise that only helps to split globals, so lowering has no use for it."""
    bounds = op.statement.find("inrange", DialectAttr) if op.statement.release >= 24 else None
    if bounds is None:
        return
    span = op.statement.span_of("inrange")
    if bounds["width"] != 64 and has_default_layout(op):
        yield GEP_INDEX.at(span, f"`inrange` is over offsets of 64 bits, not {bounds['width']}")
    elif bounds["lower"] >= bounds["upper"]:
        yield GEP_INDEX.at(span, "`inrange` must end after it starts")


def address_parts(op: Statement, element: Type, operands: Sequence[LlvmValue]) -> tuple[str, str]:
    """The opcode with its flags, and what follows it. An instruction and a constant expression share both."""
    base, dynamic = operands[0], iter(operands[1:])
    indices = [next(dynamic) if n == FROM_OPERAND else constant(n) for n in op.integers("rawConstantIndices")]
    flags = [flag.removesuffix("_flag") for flag in dict.fromkeys(op.cases("noWrapFlags")) if flag != "none"]
    return " ".join(["getelementptr", *flags]), ", ".join([type_text(element), *map(str, [base, *indices])])


@gep.lowering
def _lower_gep(op: Statement, emit: Emitter) -> None:
    parts = address_parts(op, emit.convert(op.type_attribute("elem_type")), emit.operands())
    lanes = next((one.shape for one in op.operand_types if isinstance(one, VectorType)), None)
    base = element_of(op.type_of("base"))
    if op.result.type != (wanted := VectorType(lanes, base) if lanes else base):
        raise CannotLowerError(f"from these operands the address is {wanted}, not {op.result.type}")
    emit.define(emit.instruction(emit.result_type, " ".join(parts)))
