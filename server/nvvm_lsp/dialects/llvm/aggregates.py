"""The members of structs and arrays, and the lanes of vectors."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import member_count
from nvvm_lsp.dialects.emitter import Emitter, member_type
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.types import is_llvm_throughout
from nvvm_lsp.ir.attributes import DenseArrayAttr
from nvvm_lsp.ir.findings import Finding, Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_llvm_vector, is_vague, same_type
from nvvm_lsp.ir.types import UNKNOWN, ArrayType, StructType, Type, VectorType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.cursor import SyntaxFault
from nvvm_lsp.syntax.op_parser import OpParser, Typed

family = Family(effects=[effects.Computes()])

MEMBER_POSITION = Rule(
    "mlir/llvm-member-position",
    "Each number of a position picks a member of a struct or an array, counting from 0, and the value has the type of "
    "the member that they lead to. A vector's lanes are reached by `llvm.extractelement` and `llvm.insertelement`.",
    given="%pair: !llvm.struct<(i32, f32)>",
    wrong="%second = llvm.extractvalue %pair[2] : !llvm.struct<(i32, f32)>",
    right="%second = llvm.extractvalue %pair[1] : !llvm.struct<(i32, f32)>",
)
SHUFFLE = Rule(
    "mlir/llvm-shuffle",
    "`llvm.shufflevector` takes two vectors of one type. A scalable vector can only be "
    "filled with its first lane, so its mask holds nothing but zeros.",
    given="%v: vector<[4]xf32>",
    wrong="%all = llvm.shufflevector %v, %v [0, 1, 0, 1] : vector<[4]xf32>",
    right="%all = llvm.shufflevector %v, %v [0, 0, 0, 0] : vector<[4]xf32>",
)

extract = family.op("llvm.extractvalue", "The member of a struct or an array at a fixed position.")
insert = family.op("llvm.insertvalue", "A copy of a struct or an array, with the member at a fixed position replaced.")
by_lane = family.ops(
    {
        "llvm.extractelement": "One lane of a vector. A position beyond its end gives poison.",
        "llvm.insertelement": "A copy of a vector, with one lane replaced. A position beyond its end gives poison.",
    }
)


def _member_at(container: Type, position: Sequence[int], span: Span) -> Type | Finding:
    if not is_llvm_throughout(container):
        return MEMBER_POSITION.at(span, f"{container} is, or holds, a type that the llvm dialect does not have")
    for index in position:
        if not isinstance(container, StructType | ArrayType):
            if is_vague(container):
                return UNKNOWN
            hint = "; use `llvm.extractelement` or `llvm.insertelement`" if isinstance(container, VectorType) else ""
            return MEMBER_POSITION.at(span, f"the position steps into {container}, which is no struct or array{hint}")
        count = member_count(container) or 0
        if isinstance(container, StructType) and container.name is not None and not count and not container.opaque:
            return UNKNOWN  # a struct's mention of itself does not show its members
        if not 0 <= index < count:
            message = f"there is no member {index} in {container}, which has {counted(count, 'member')}"
            return MEMBER_POSITION.at(span, f"{message}, numbered from 0")
        container = member_type(container, [index])
    return container


@family.directive("InsertExtractValueElementType")
def _parse_insert_extract_value_element_type(p: OpParser, member: str, container: str, position: str) -> None:
    path, span = p.attributes[position], p.attribute_spans.get(position, p.name_span)
    found = _member_at(p.type_of(container), path.values, span) if isinstance(path, DenseArrayAttr) else UNKNOWN
    if isinstance(found, Finding):
        raise SyntaxFault(found)
    p.add_types(member, [found])


@(extract | insert).rule
def _check_member_position(op: Statement) -> Findings:
    name = "value" if op.name == "llvm.insertvalue" else "res"
    member = _member_at(op.type_of("container"), op.integers("position"), op.span_of("position"))
    if isinstance(member, Finding):
        yield member
    elif not same_type(member, op.type_of(name)):
        yield MEMBER_POSITION.at(op.span_of(name), f"the member at this position is {member}, not {op.type_of(name)}")


@extract.lowering
def _lower_extract(op: Statement, emit: Emitter) -> None:
    container, position = emit.operand("container"), op.integers("position")
    emit.define(emit.extract(container, *position) if position else container)


@insert.lowering
def _lower_insert(op: Statement, emit: Emitter) -> None:
    (container, member), position = emit.operands(), op.integers("position")
    emit.define(emit.insert(container, member, *position) if position else member)


@by_lane.lowering
def _lower_by_lane(op: Statement, emit: Emitter) -> None:
    operands = ", ".join(map(str, emit.operands()))
    emit.define(emit.instruction(emit.result_type, f"{op.name.removeprefix('llvm.')} {operands}"))


shuffle = family.op(
    "llvm.shufflevector",
    "A vector of the lanes that the mask picks. Those of `v2` are numbered on from those of `v1`, and -1 is poison.",
)

extract.effects(effects.Computes("extract"))
insert.effects(effects.Computes("insert"))


@family.directive("ShuffleType")
def _parse_shuffle_type(p: OpParser, source: str, result: str, mask: str) -> None:
    (vector, span), lanes = p.types[source][0], p.attributes[mask]
    if is_vague(vector) or not isinstance(lanes, DenseArrayAttr):
        p.add_types(result, [UNKNOWN])
    elif not isinstance(vector, VectorType) or not is_llvm_vector(vector):
        raise SyntaxFault(SHUFFLE.at(span or p.name_span, f"a shuffle takes vectors of one dimension, not {vector}"))
    else:
        p.add_types(result, [Typed(VectorType((len(lanes.values),), vector.element, vector.scalable), span)])


@shuffle.rule
def _check_shuffle(op: Statement) -> Findings:
    vector = op.type_of("v1")
    if isinstance(vector, VectorType) and vector.scalable and any(op.integers("mask")):
        yield SHUFFLE.at(op.span_of("mask"), "the mask of a scalable vector can hold only zeros")


@shuffle.lowering
def _lower_shuffle(op: Statement, emit: Emitter) -> None:
    (first, second), mask = emit.operands(), op.integers("mask")
    if not mask:
        raise CannotLowerError("the mask must pick at least one lane")
    count = 2 * (member_count(first.type) or 0)
    if any(lane >= count for lane in mask):
        raise CannotLowerError(f"the mask picks lane {max(mask)}, but the two vectors have only lanes 0 to {count - 1}")
    lanes = ", ".join("i32 poison" if lane < 0 else f"i32 {lane}" for lane in mask)
    emit.define(emit.instruction(emit.result_type, f"shufflevector {first}, {second}, <{len(mask)} x i32> <{lanes}>"))
