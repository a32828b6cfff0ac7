"""The load from tensor memory that also gives the least or the greatest of the values that it loads."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, no_chip, only
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.intrinsic_arguments import immediate, require_flat_vectors
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.tcgen05_moves import SPLIT_SHAPE, missing_offset, needless_offset
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32, StructType, VectorType
from nvvm_lsp.ir.wording import code_list

family = Family(isa="tcgen05-instructions-tcgen05-ld")

_REDUCTIONS = ("min", "max")
_SHAPES = ("shape_32x32b", SPLIT_SHAPE)
_FLOAT_FLAGS = {"abs": ".abs", "nan": ".NaN"}

TCGEN05_REDUCTION = Rule(
    "mlir/tcgen05-reduction",
    "`nvvm.tcgen05.ld.red` reduces with `min` or `max`, and its second result has the type of the loaded elements. "
    "Only f32 has `abs` and `nan`.",
    given="%at: !llvm.ptr<6>",
    wrong="%v, %most = nvvm.tcgen05.ld.red max %at shape = shape_32x32b abs : vector<4xi32>, i32",
    right="%v, %most = nvvm.tcgen05.ld.red max %at shape = shape_32x32b abs : vector<4xf32>, f32",
    release=24,
)

load = family.op(
    "nvvm.tcgen05.ld.red",
    "Starts a load from tensor memory into registers, and also gives each thread the `min` or `max` of the values "
    "that it loads. `nvvm.tcgen05.wait` waits for both.\n\nA whole warp runs it with the same address, as it does "
    f"`nvvm.tcgen05.ld`. The shape is {code_list(_SHAPES)}, and the second needs a constant `offset`. Integers are "
    "compared as unsigned. With `abs`, floats are compared without their signs; with `nan`, one NaN among them makes "
    "the result NaN.",
    requires=only("sm_103a", "sm_103f", "sm_107a", "sm_107f", ptx=88) | families(110, ptx=88),
)

load.effects(effects.JoinsLanes())


@load.rule
def _check_load(op: Statement) -> Findings:
    data, reduced = op.results
    assert isinstance(data.type, VectorType)
    if op.case("op") not in _REDUCTIONS:
        message = f"this load reduces with {code_list(_REDUCTIONS)}, not `{op.case('op')}`"
        yield TCGEN05_REDUCTION.at(op.span_of("op"), message)
    if reduced.type != data.type.element:
        message = f"the reduction of {data.type} is an {data.type.element}, not an {reduced.type}"
        yield TCGEN05_REDUCTION.at(reduced.span, message)
    for flag in _FLOAT_FLAGS:
        if op.flag(flag) and reduced.type != F32:
            yield TCGEN05_REDUCTION.at(op.span_of(flag), f"`{flag}` applies only to f32, not to {reduced.type}")


@load.requirement
def _shape_requirement(op: Statement) -> Requirement:
    """MLIR checks neither the shape nor its offset."""
    if op.case("shape") not in _SHAPES:
        return no_chip(f"a load that reduces has the shape {code_list(_SHAPES)}, not `{op.case('shape')}`")
    return no_chip(reason) if (reason := missing_offset(op) or needless_offset(op)) else ANY_CHIP


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    require_flat_vectors(op)
    data, element = op.result_types
    assert isinstance(data, VectorType)
    count, is_float = data.count, element == F32
    opcode = f"tcgen05.ld.red.sync.aligned.{op.case('shape').removeprefix('shape_')}.x{count}.{op.case('op')}"
    opcode += "".join(word for flag, word in _FLOAT_FLAGS.items() if op.flag(flag)) + (".f32" if is_float else ".u32")
    offsets = [immediate(offset, "the offset") for offset in emit.operands("offset")]
    text = f"{{{', '.join(f'${number}' for number in range(count))}}}, ${count}, [${count + 1}]"
    text += f", ${count + 2}" * len(offsets)
    constraints = ["=f" if is_float else "=r"] * (count + 1) + ["r"] + ["n"] * len(offsets) + ["~{memory}"]
    registers = StructType((element,) * (count + 1))
    loaded = emit.inline_ptx(f"{opcode} {text};", ",".join(constraints), [emit.operand("addr"), *offsets], registers)
    *values, reduced = emit.unpack(loaded)
    emit.define(emit.pack(data, values), reduced)
