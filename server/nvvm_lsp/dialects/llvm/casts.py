"""Conversions between integers, floats and pointers."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.addresses import has_default_layout
from nvvm_lsp.dialects.llvm.atomics import CLUSTERS
from nvvm_lsp.dialects.llvm.flags import opcode_of
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import (
    SHARED_CLUSTER,
    address_space,
    bit_width,
    element_of,
    is_llvm_byte,
    is_vague,
    shape_of,
    with_element,
)
from nvvm_lsp.ir.types import DialectType, PointerType, Type, VectorType

family = Family(effects=[effects.Computes()])

CAST = Rule(
    "mlir/llvm-cast",
    "`llvm.zext` and `llvm.sext` go to a wider integer with the same number of lanes. `llvm.bitcast` cannot make a "
    "pointer of anything else, or the reverse, and cannot change a pointer's address space. "
    "`llvm.ptrtoaddr` gives an integer as wide as an address.",
    given="%p: !llvm.ptr<3>",
    wrong="%generic = llvm.bitcast %p : !llvm.ptr<3> to !llvm.ptr",
    right="%generic = llvm.addrspacecast %p : !llvm.ptr<3> to !llvm.ptr",
)

# Each cast that changes the width in one direction: whether it widens, and the cast that goes the other way.
_DIRECTIONS = {
    "llvm.trunc": (False, "`llvm.zext` or `llvm.sext`"),
    "llvm.fptrunc": (False, "`llvm.fpext`"),
    "llvm.fpext": (True, "`llvm.fptrunc`"),
}

extend = family.ops(
    {
        "llvm.zext": "Widens an integer with zeros. `nneg` promises that it is not negative.",
        "llvm.sext": "Widens an integer with copies of its sign bit, so an i1 that is true becomes -1.",
    }
)
bitcast = family.op("llvm.bitcast", "The same bits as another type of the same size.")
convert = family.ops(
    {
        "llvm.trunc": "Keeps the low bits of an integer.",
        "llvm.fptrunc": "Rounds to a narrower float: to nearest, ties to even.",
        "llvm.fpext": "The same number as a wider float.",
        "llvm.fptoui": "Rounds a float toward zero, to an unsigned integer. It is poison where that does not fit.",
        "llvm.fptosi": "Rounds a float toward zero, to a signed integer. It is poison where that does not fit.",
        "llvm.uitofp": "The nearest float to an unsigned integer.",
        "llvm.sitofp": "The nearest float to a signed integer.",
        "llvm.ptrtoint": "A pointer's address. For a shared pointer that is an offset, not a generic address.",
        "llvm.inttoptr": "The pointer with this address, in the result's address space.",
    }
)
change_space = family.op(
    "llvm.addrspacecast",
    "The same place as a generic pointer, or a generic pointer as one of the space that it points into: 1 global, "
    "3 shared, 4 constant, 5 local, 7 the cluster's shared memory. It is undefined where it points elsewhere.",
)

to_address = family.op(
    "llvm.ptrtoaddr",
    "A pointer's address. Unlike `llvm.ptrtoint`, it promises that no pointer is made from the result.",
)

(extend["llvm.sext"] | convert["llvm.trunc"]).effects(effects.Computes("sext"))  # a narrower result wraps around
extend["llvm.zext"].effects(effects.Computes("zext"))
(convert["llvm.ptrtoint"] | to_address).effects(effects.Computes("ptrtoint"))
(bitcast | change_space).effects(effects.Computes("copy"))


@change_space.requirement
def _change_space_requirement(op: Statement) -> Requirement:
    spaces = {address_space(element_of(type_)) for type_ in op.operand_types + op.result_types}
    return CLUSTERS if SHARED_CLUSTER in spaces else ANY_CHIP


def _width(type_: Type) -> int:
    element = element_of(type_)
    return (
        element["bitWidth"] if isinstance(element, DialectType) and is_llvm_byte(element) else bit_width(element) or 0
    )


@extend.rule
def _check_extend(op: Statement) -> Findings:
    source, (result, span) = op.type_of("arg"), op.result
    if with_element(source, element_of(result)) != result:
        yield CAST.at(span, f"`{op.name}` keeps the number of lanes, so it cannot make {result} of {source}")
    if _width(result) <= _width(source):
        advice = "use `llvm.trunc`" if _width(result) < _width(source) else "use the value as it is"
        yield CAST.at(span, f"`{op.name}` needs a result wider than {source}, not {result}; {advice}")


@bitcast.rule
def _check_bitcast(op: Statement) -> Findings:
    source, result = op.type_of("arg"), op.result.type
    had, gets = element_of(source), element_of(result)
    if is_llvm_byte(had) or is_llvm_byte(gets) or not (isinstance(had, PointerType) or isinstance(gets, PointerType)):
        return
    if not isinstance(had, PointerType) or not isinstance(gets, PointerType):
        other = "llvm.ptrtoint" if isinstance(had, PointerType) else "llvm.inttoptr"
        yield CAST.at(op.result.span, f"a bitcast cannot make {result} of {source}; for an integer use `{other}`")
    elif isinstance(source, VectorType) != isinstance(result, VectorType):
        yield CAST.at(op.result.span, "a bitcast cannot go between one pointer and a vector of pointers")
    elif had.space != gets.space:
        message = (
            f"a bitcast cannot change the address space from {had.space} to {gets.space}; use `llvm.addrspacecast`"
        )
        yield CAST.at(op.name_span, message, fix=None if op.generic else "llvm.addrspacecast", safe=False)


@to_address.context_rule
def _check_address_width(op: Operation) -> Findings:
    type_, span = op.statement.result
    if not is_vague(type_) and _width(type_) != 64 and has_default_layout(op):
        yield CAST.at(
            span, f"an address has 64 bits unless the module's `dlti.dl_spec` says otherwise, not {_width(type_)}"
        )


@to_address.lowering
def _lower_to_address(op: Statement, emit: Emitter) -> None:
    require_valid_cast(op)
    emit.define(emit.cast("ptrtoint", emit.operand("arg"), emit.result_type))


def require_valid_cast(op: Statement) -> None:
    """What LLVM demands of a cast, and MLIR leaves unchecked."""
    source, result = op.type_of("arg"), op.result.type
    if source == result:
        return
    if op.name == "llvm.bitcast":
        sizes = [_width(one) * (one.count if isinstance(one, VectorType) else 1) for one in (source, result)]
        if sizes[0] != sizes[1]:
            raise CannotLowerError(
                f"a bitcast keeps the size, but {source} has {sizes[0]} bits and {result} {sizes[1]}"
            )
    elif shape_of(source) != shape_of(result):
        raise CannotLowerError(f"`{op.name}` keeps the number of lanes, so it cannot make {result} of {source}")
    elif op.name in _DIRECTIONS:
        widens, opposite = _DIRECTIONS[op.name]
        if _width(result) == _width(source):
            raise CannotLowerError(f"{source} and {result} are equally wide; convert through f32")
        if widens != (_width(result) > _width(source)):
            raise CannotLowerError(f"`{op.name}` cannot make {result} of {source}; use {opposite}")


@(extend | bitcast | convert | change_space).lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    value = emit.operand("arg")
    from_pointer, to_pointer = (isinstance(element_of(one), PointerType) for one in (value.type, emit.result_type))
    if op.name == "llvm.bitcast" and from_pointer != to_pointer:  # the other is a byte type
        if shape_of(value.type) != shape_of(emit.result_type):
            raise CannotLowerError("nvvm-lsp casts between bytes and pointers only lane by lane")
        emit.define(emit.cast("ptrtoint" if from_pointer else "inttoptr", value, emit.result_type))
        return
    require_valid_cast(op)
    if op.name in ("llvm.trunc", "llvm.zext", "llvm.sext") and value.is_constant:
        emit.define(emit.resize(value, emit.result_type, signed=op.name == "llvm.sext"))
    else:
        emit.define(emit.cast(opcode_of(emit), value, emit.result_type))
