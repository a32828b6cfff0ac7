"""Changing a tensor map on the device."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, no_chip, only
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, I64
from nvvm_lsp.ir.wording import code_list

family = Family(isa=f"{isa.MOVEMENT}-tensormap-replace")

_OPERAND_TYPES = {
    **{"global_address": I64, "rank": I32},
    **{"box_dim": I32, "global_dim": I32, "global_stride": I64, "element_stride": I32},
}
_PER_DIMENSION = ("box_dim", "global_dim", "global_stride", "element_stride")
_LAST_DIMENSION = 4
# The other fields take an attribute. PTX numbers the cases of each in this order.
_ELEMENT_TYPES = {
    "u8": "Unsigned 8-bit integers.",
    "u16": "Unsigned 16-bit integers.",
    "u32": "Unsigned 32-bit integers.",
    "s32": "Signed 32-bit integers.",
    "u64": "Unsigned 64-bit integers.",
    "s64": "Signed 64-bit integers.",
    "f16": "Half-precision floats.",
    "f32": "Single-precision floats.",
    "f32.ftz": "Single-precision floats, whose subnormals are flushed to zero.",
    "f64": "Double-precision floats.",
    "bf16": "16-bit floats with the range of f32.",
    "tf32": "32-bit floats with the precision of f16.",
    "tf32.ftz": "Like `tf32`, with subnormals flushed to zero.",
    "b4x16": "Groups of sixteen 4-bit elements, with no gaps.",
    "b4x16_p64": "Groups of sixteen 4-bit elements, each followed by 64 bits of padding in shared memory.",
    "b6x16_p32": "Groups of sixteen 6-bit elements, each padded to 16 bytes in shared memory.",
}
_INTERLEAVE_LAYOUTS = {
    "no_interleave": "Channels are not interleaved.",
    "b16": "Channels are interleaved in slices of 16 bytes.",
    "b32": "Channels are interleaved in slices of 32 bytes.",
}
_SWIZZLES = {"no_swizzling": "Rows lie in shared memory in their plain order."} | {
    f"b{span}": f"The pieces of each row are permuted within {span} bytes of shared memory."
    for span in (32, 64, 128, 96)
}
_SWIZZLE_ATOMS = {
    "b16": "A swizzle moves pieces of 16 bytes.",
    "b32": "A swizzle moves pieces of 32 bytes.",
    "b32_flip_b8": "Like `b32`, but in every other row the two halves of each 16 bytes change places.",
    "b64": "A swizzle moves pieces of 64 bytes.",
}
_FILLS = {
    "zero": "Elements outside the tensor are loaded as zero.",
    "oob_nan": "Elements outside the tensor are loaded as a special NaN, which an `oob` fma turns into zero.",
}
_CASES = {
    "elemtype": _ELEMENT_TYPES,
    "interleave_layout": _INTERLEAVE_LAYOUTS,
    "swizzle_mode": _SWIZZLES,
    "swizzle_atomicity": _SWIZZLE_ATOMS,
    "fill_mode": _FILLS,
}
_PACKED_TYPES = ("b4x16", "b4x16_p64", "b6x16_p32")

TENSORMAP_FIELD = Rule(
    "mlir/tensormap-field",
    "The field of a `nvvm.tensormap.replace` decides its new value: an i64 for `global_address` and `global_stride`, "
    "an i32 for `rank` and the other sizes, and the field's own attribute for the rest. `box_dim`, `global_dim`, "
    "`global_stride` and `element_stride` name a dimension, and no other field does.",
    given="%map: !llvm.ptr<1>, %rows: i32",
    wrong="nvvm.tensormap.replace field = global_dim, new_value = %rows in %map : !llvm.ptr<1>, i32",
    right="nvvm.tensormap.replace field = global_dim[1], new_value = %rows in %map : !llvm.ptr<1>, i32",
    release=24,
)

family.cases(
    "TensormapField",
    {
        "global_address": "Where the tensor starts in global memory, as an i64.",
        "rank": "The number of dimensions less one, as an i32.",
        "box_dim": "The size of the box in one dimension, in elements, as an i32.",
        "global_dim": "The size of the tensor in one dimension, in elements, as an i32.",
        "global_stride": "The tensor's stride in bytes, as an i64. Number 0 is that of the second dimension.",
        "element_stride": "The step between the elements that are copied in one dimension, as an i32.",
        "elemtype": "The type of the elements, as a `#nvvm.tensormap_elemtype`.",
        "interleave_layout": "How channels are interleaved, as a `#nvvm.tensormap_interleave_layout`.",
        "swizzle_mode": "How a box is laid out in shared memory, as a `#nvvm.tensormap_swizzle_mode`.",
        "swizzle_atomicity": "The size of the pieces that a swizzle moves, as a `#nvvm.tensormap_swizzle_atomicity`.",
        "fill_mode": "What a load gives outside the tensor, as a `#nvvm.tensormap_fill_mode`.",
    },
)
family.cases("TensormapElemtype", _ELEMENT_TYPES)
family.cases("TensormapInterleaveLayout", _INTERLEAVE_LAYOUTS)
family.cases("TensormapSwizzleMode", _SWIZZLES)
family.cases("TensormapSwizzleAtomicity", _SWIZZLE_ATOMS)
family.cases("TensormapFillMode", _FILLS)

replace = family.op(
    "nvvm.tensormap.replace",
    "Sets one field of the tiled tensor map at `addr`, in global or shared memory.\n\nA field that exists once for "
    "each dimension takes that dimension's number in brackets, from 0 for the innermost; MLIR 23 wrongly refuses "
    "0. The op counts as an ordinary write of the whole map, so a TMA copy sees the change only after "
    "`nvvm.fence.proxy.release` and `nvvm.fence.proxy.acquire`.",
    requires=only("sm_90a", ptx=83) | families(100, 110, 120, ptx=86),
)

replace.limits(limits.Access("addr", "a tensor map", 64, size=128, writes=True))
replace.effects(effects.Writes("addr", width=0))  # where a field lies in the map is not documented


@replace.variant_limits
def _rank_limits(op: Statement) -> Iterator[limits.Limit]:
    if op.case("field") == "rank":
        advice = "it is the number of dimensions less one"
        yield limits.Bounds("new_value", "the `rank` field", 0, _LAST_DIMENSION, advice=advice)


@replace.rule
def _check_dimension(op: Statement) -> Findings:
    field = op.case("field")
    if field in _PER_DIMENSION and not op.has("ord"):
        way = "`ord = 1 : i32`" if op.generic else f"`{field}[1]`"
        yield TENSORMAP_FIELD.at(op.span_of("field"), f"`{field}` needs the number of a dimension, as in {way}")
    if field not in _PER_DIMENSION and op.has("ord"):
        message = f"`{field}` is not set for each dimension; only {code_list(_PER_DIMENSION, 'and')} are"
        yield TENSORMAP_FIELD.at(op.span_of("ord"), message)


@replace.rule
def _check_new_value(op: Statement) -> Findings:
    field, operand, attribute = op.case("field"), op.optional("new_value"), op.find("new_value_attr", EnumAttr)
    if field in _OPERAND_TYPES and not (operand and operand.type == _OPERAND_TYPES[field]):
        message = f"the new value of `{field}` is an {_OPERAND_TYPES[field]} operand"
        span = operand.type_span if operand else op.span_of("new_value_attr")
        yield TENSORMAP_FIELD.at(span, message + (f", not an {operand.type}" if operand else ""))
    if field in _CASES and not (attribute and attribute.definition == f"nvvm.tensormap_{field}"):
        example = f"#nvvm.tensormap_{field}<{next(iter(_CASES[field]))}>"
        span = op.span_of("new_value_attr" if attribute else "new_value")
        yield TENSORMAP_FIELD.at(span, f"the new value of `{field}` is an attribute such as `{example}`")


@replace.requirement
def _value_requirement(op: Statement) -> Requirement:
    field, case = op.case("field"), op.case("new_value_attr")
    if case and op.has("new_value"):
        return no_chip("a field gets one new value, not both an operand and an attribute")
    if op.has("ord") and op.integer("ord") > _LAST_DIMENSION:  # MLIR 23 takes one more
        return no_chip(f"dimensions are numbered from 0 to {_LAST_DIMENSION}, not {op.integer('ord')}")
    if field == "swizzle_mode" and case == "b96":
        return only("sm_103a", "sm_107a")
    return families(100, 110, 120, ptx=87) if case in _PACKED_TYPES or field == "swizzle_atomicity" else ANY_CHIP


@replace.lowering
def _lower_replace(op: Statement, emit: Emitter) -> None:
    field = op.case("field")
    dimension = [constant(op.integer("ord"))] if field in _PER_DIMENSION else []
    value = emit.optional("new_value") or constant(list(_CASES[field]).index(op.case("new_value_attr")))
    emit.intrinsic(f"llvm.nvvm.tensormap.replace.{field.replace('_', '.')}", [emit.operand("addr"), *dimension, value])
