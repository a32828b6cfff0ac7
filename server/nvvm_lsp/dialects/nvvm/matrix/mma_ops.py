"""What the four `mma` ops have in common beyond their syntax: rules, requirement and lowering."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, no_chip
from nvvm_lsp.dialects import limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.nvvm.matrix.fragment_rules import check_registers, check_result, describe_result
from nvvm_lsp.dialects.nvvm.matrix.fragments import INT4, INT8, NARROW_FLOATS, shape_of
from nvvm_lsp.dialects.nvvm.matrix.mma_instruction import Mma, emit_mma
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import MATRICES, MULTIPLICAND_TYPES, SCALES, SPARSITY, implied_ptx_type
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import Accepted, Scaling
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.wording import one_of

INTEGER_EXAMPLE_ARGUMENTS = "%a: i32, %b: i32, %c0: i32, %c1: i32"


def integer_example(element: str = "s8", k: int = 16, layout_b: str = "col", *, overflow: bool = True) -> str:
    """An `nvvm.mma.sync` for a rule's manual."""
    lines = [
        "%d = nvvm.mma.sync A[%a] B[%b] C[%c0, %c1]",
        f"  {{shape = #nvvm.shape<m = 8, n = 8, k = {k}>,",
        f"   multiplicandAPtxType = #nvvm.mma_type<{element}>, multiplicandBPtxType = #nvvm.mma_type<{element}>,",
        *["   intOverflowBehavior = #nvvm.mma_int_overflow<wrapped>,"] * overflow,
        f"   layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<{layout_b}>}}",
        "  : (i32, i32, i32) -> !llvm.struct<(i32, i32)>",
    ]
    return "\n".join(lines)


MMA_TYPE = Rule(
    "mlir/mma-type",
    "The op cannot multiply this element type. `multiplicandAPtxType` and `multiplicandBPtxType` give the types of A "
    "and B; they can be left out only where the registers tell, as `vector<2xf16>` and f64 do.",
    given=INTEGER_EXAMPLE_ARGUMENTS,
    wrong=integer_example("s32"),
    right=integer_example(),
)
MMA_SHAPE = Rule(
    "mlir/mma-shape",
    "An mma op is one instruction, and each element type has only a few shapes. A larger product takes several ops.",
    given=INTEGER_EXAMPLE_ARGUMENTS,
    wrong=integer_example(k=8),
    right=integer_example(),
)
MMA_MODIFIER = Rule(
    "mlir/mma-modifier",
    "An mma on 8-bit or 4-bit integers must say in `intOverflowBehavior` whether its sums wrap or saturate, and one "
    "on single bits must name its operation in `b1Op`. A sparse mma with block scaling must have `orderedMetadata`.",
    given=INTEGER_EXAMPLE_ARGUMENTS,
    wrong=integer_example(overflow=False),
    right=integer_example(),
)


def check_unscaled(op: Statement, accepted: Accepted) -> Findings:
    name, shape = MULTIPLICAND_TYPES["A"], shape_of(op)
    element = op.case(name)
    if element not in accepted:
        if name in op.attribute_spans:
            yield MMA_TYPE.at(op.span_of(name), f"`{op.name}` multiplies {one_of(accepted)}, not {element}")
        registers = op.group("operandA")
        span = registers[0].type_span if registers and not op.generic else op.name_span
        yield MMA_TYPE.at(span, f"say what A holds: `{name} = #nvvm.mma_type<...>` with {one_of(accepted)}")
    if shape not in accepted[element]:
        message = f"`{op.name}` on {element} has the shape {one_of(accepted[element])}, not {shape}"
        yield MMA_SHAPE.at(op.span_of("shape"), message)
    a, b, accumulators = accepted[element][shape]
    subject, sums = f"{shape} on {element}", list(accumulators.values())
    for (matrix, group), allowed in zip(MATRICES.items(), ([a], [b], sums), strict=True):
        yield from check_registers(op, op.group(group), allowed, f"{matrix} of {subject}")
    since = 0
    if shape.m == 16 and len(sums) > 1:  # only with m = 8 can the result's type differ from C's
        since = 22 if any(op.result.type == fragment.struct for fragment in sums) else 0
        sums = [fragment for fragment in sums if fragment.types == op.types_of("operandC")]
        subject += f" with {sums[0].register} in C"
    yield from check_result(op, [fragment.struct for fragment in sums], subject, since)
    if element in INT8 + INT4 and not op.has("intOverflowBehavior"):
        message = f"an mma on {element} needs `intOverflowBehavior = #nvvm.mma_int_overflow<wrapped>` or `<satfinite>`"
        yield MMA_MODIFIER.at(op.name_span, message)


def scaling_of(op: Statement) -> Scaling:
    return Scaling(op.case("kind"), op.case("scaleVecSize"), op.case("blockScaleFormat"))


def instruction_of(op: Statement) -> Mma:
    a, b = (
        op.case(name) or implied_ptx_type(op.type_of(MATRICES[matrix]), accumulator=False)
        for matrix, name in MULTIPLICAND_TYPES.items()
    )
    return Mma(
        shape_of(op),
        a,
        b,
        c=implied_ptx_type(op.type_of("operandC"), accumulator=True),
        d=implied_ptx_type(op.result.type, accumulator=True),
        layouts=(op.case("layoutA"), op.case("layoutB")) if op.name == "nvvm.mma.sync" else ("row", "col"),
        satfinite=op.name.endswith(".sync") and op.case("intOverflowBehavior") == "satfinite",
        b1_op=op.case("b1Op"),
        sparse=".sp." in op.name,
        ordered_metadata=".sp." in op.name and op.flag("orderedMetadata"),
        is_mixed=op.case("kind") == "f8f6f4" and a in NARROW_FLOATS,
        scaling=scaling_of(op) if op.name.endswith(".block_scale") else None,
    )


def mma_requirement(op: Statement) -> Requirement:
    if any(map(is_vague, op.operand_types + op.result_types)):
        return ANY_CHIP
    mma = instruction_of(op)
    if op.name == "nvvm.mma.sp.sync" and mma.a in NARROW_FLOATS and op.release < 23:
        return no_chip(f"a sparse mma on {mma.a} reads 4 registers each of A and B, but MLIR 22 allows only 2")
    return mma.requirement


def sparse_limits(op: Statement) -> Iterator[limits.Limit]:
    mma = instruction_of(op)
    if mma_requirement(op).chips:
        subject = f"the selector of a sparse {mma.shape} on {mma.a}"
        yield limits.Bounds("sparsitySelector", subject, 0, mma.selectors[-1], rejected=True)
        yield limits.SparsePositions("sparseMetadata", paired=mma.a == "tf32", ordered=mma.ordered_metadata)


def lower_mma(op: Statement, emit: Emitter) -> None:
    mma = instruction_of(op)
    sparsity = emit.operands(*SPARSITY) if mma.sparse else []
    scales = emit.operands(*SCALES["scaleA"], *SCALES["scaleB"]) if mma.scaling else []
    a, b, c = (emit.operands(group) for group in MATRICES.values())
    result = emit_mma(emit, mma, a, b, c, sparsity, scales)
    if result.type != emit.result_type:  # MLIR does not check the result of a block-scaled op
        wanted, found = describe_result(result.type), describe_result(op.result.type)
        raise CannotLowerError(f"the instruction returns {wanted}, not {found}")
    emit.define(result)
