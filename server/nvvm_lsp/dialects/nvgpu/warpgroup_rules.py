"""The shapes and types that MLIR allows a warpgroup's matrix multiplication and its accumulator."""

from __future__ import annotations

from nvvm_lsp.dialects.nvgpu.memory import dimensions, memref_of
from nvvm_lsp.dialects.nvgpu.tensor_maps import TensorMap, check_map, example_map
from nvvm_lsp.dialects.nvvm.matrix.wgmma_tables import FLOAT_WIDTHS, INTEGER_WIDTHS, ROWS
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32, DialectType, IntegerType, MemRefType, Type, VectorType
from nvvm_lsp.ir.wording import one_of

_FP8 = ("f8E4M3FN", "f8E5M2")
_FLOATS = ("f16", "bf16", "f32", "tf32", *_FP8)

# The accumulators that MLIR allows for each pair of elements of A and B.
ACCUMULATORS = {
    ("f16", "f16"): ("f32", "f16"),
    ("bf16", "bf16"): ("f32", "f16"),
    ("tf32", "tf32"): ("f32",),
    **{(a, b): ("f32",) for a in _FP8 for b in _FP8},
}


def _example_mma(a: str = "64x64xf16", b: str = "64x128xf16", flags: str = "transposeB") -> str:
    return (
        f"!a = !nvgpu.warpgroup.descriptor<tensor = memref<{a}, 3>>\n"
        f"!b = !nvgpu.warpgroup.descriptor<tensor = memref<{b}, 3>>\n"
        "!sum = !nvgpu.warpgroup.accumulator<fragmented = vector<64x128xf32>>\n"
        "func.func @example(%a: !a, %b: !b, %c: !sum) {\n"
        f"  %d = nvgpu.warpgroup.mma %a, %b, %c {{{flags}}} : !a, !b, !sum -> !sum\n"
        "  return\n}"
    )


def _example_descriptor(swizzle: str) -> str:
    return (
        "!tile = memref<64x64xf16, 3>\n"
        f"!map = {example_map('!tile', swizzle)}\n"
        "func.func @example(%tile: !tile, %map: !map) {\n"
        "  %d = nvgpu.warpgroup.generate.descriptor %tile, %map\n"
        "      : !tile, !map -> !nvgpu.warpgroup.descriptor<tensor = !tile>\n"
        "  return\n}"
    )


WARPGROUP_SWIZZLE = Rule(
    "mlir/warpgroup-swizzle",
    "nvgpu builds matrix descriptors only for tiles that a tensor map with `swizzle_128b` has laid out.",
    wrong=_example_descriptor("none"),
    right=_example_descriptor("swizzle_128b"),
)
WARPGROUP_TRANSPOSE = Rule(
    "mlir/warpgroup-transpose",
    "nvgpu takes `transposeA` only together with `transposeB`.",
    wrong=_example_mma(flags="transposeA"),
    right=_example_mma(flags="transposeA, transposeB"),
)
WARPGROUP_SHAPE = Rule(
    "mlir/warpgroup-shape",
    "A warpgroup multiplies an m x k matrix by a k x n one into an m x n accumulator, and stores that to an m x n "
    "memref. m is a multiple of 64, and n a multiple of 8 up to 256. The transpose flags do not change these shapes.",
    wrong=_example_mma(b="128x64xf16"),
    right=_example_mma(),
)
WARPGROUP_ELEMENT = Rule(
    "mlir/warpgroup-element-type",
    "A and B are both f16, both bf16, both tf32, or both 8-bit floats, and the accumulator is f32; for 16-bit "
    "operands it may be f16. Only an f32 accumulator can be stored. Integers need `nvvm.wgmma.mma_async`.",
    wrong=_example_mma(a="64x64xbf16"),
    right=_example_mma(),
)


def matrix_of(descriptor: Type) -> MemRefType:
    assert isinstance(descriptor, DialectType)
    matrix: MemRefType = descriptor["tensor"]
    return matrix


def fragmented(accumulator: Type) -> VectorType:
    assert isinstance(accumulator, DialectType)
    matrix: VectorType = accumulator["fragmented"]
    return matrix


def _size(size: int | None) -> str:
    return "`?`" if size is None else str(size)


def check_descriptor(op: Statement) -> Findings:
    tensor_map, span = TensorMap.of(op.type_of("tensorMap")), op.operand("tensorMap").type_span
    yield from check_map(tensor_map, span)
    if tensor_map.swizzle != "swizzle_128b":
        message = f"a matrix descriptor needs a tensor map with `swizzle = swizzle_128b`, not `{tensor_map.swizzle}`"
        yield WARPGROUP_SWIZZLE.at(span, message)


def check_product(op: Statement) -> Findings:
    if op.flag("transposeA") and not op.flag("transposeB"):
        span = op.key_spans.get("transposeA", op.span_of("transposeA"))
        yield WARPGROUP_TRANSPOSE.at(span, "nvgpu takes `transposeA` only together with `transposeB`")
    span_a, span_b, span_c = (operand.type_span for operand in op.operands)
    a, b = matrix_of(op.type_of("descriptorA")), matrix_of(op.type_of("descriptorB"))
    c, d = fragmented(op.type_of("matrixC")), fragmented(op.result.type)
    if c != d:
        message = f"the result must have the type of the accumulator, with {c}, not {d}"
        yield WARPGROUP_SHAPE.at(op.result.span, message)
    yield from _check_two_dimensions("A", a, span_a)
    yield from _check_two_dimensions("B", b, span_b)
    yield from _check_two_dimensions("the accumulator", c, span_c)
    (m, k), (rows_of_b, n) = dimensions(a), dimensions(b)
    if rows_of_b != k:
        yield WARPGROUP_SHAPE.at(span_b, f"A has {_size(k)} columns, so B needs as many rows, not {_size(rows_of_b)}")
    if c.shape != (m, n):
        message = f"A times B is {_size(m)} x {_size(n)}, but the accumulator is {c.shape[0]} x {c.shape[1]}"
        yield WARPGROUP_SHAPE.at(span_c, message)
    allowed = ACCUMULATORS.get((str(a.element), str(b.element)))
    if allowed is None:
        message = f"A and B must both be f16, bf16, tf32 or 8-bit floats, not {a.element} and {b.element}"
        yield WARPGROUP_ELEMENT.at(span_b if (str(a.element),) * 2 in ACCUMULATORS else span_a, message)
    elif str(c.element) not in allowed:
        yield WARPGROUP_ELEMENT.at(span_c, f"products of {a.element} add up in {one_of(allowed)}, not {c.element}")
    yield from _check_columns(c.shape[1], a.element, span_b)


def check_new_accumulator(op: Statement) -> Findings:
    matrix, span = fragmented(op.result.type), op.result.span
    if len(matrix.shape) < 2:  # MLIR ignores any dimension beyond the second
        yield from _check_two_dimensions("an accumulator", matrix, span)
    element = matrix.element
    if str(element) not in _FLOATS and not (isinstance(element, IntegerType) and element.width in (1, 8)):
        yield WARPGROUP_ELEMENT.at(span, f"nvgpu cannot make an accumulator of {element}; use f32 or f16")
    if matrix.shape[0] % ROWS:
        message = f"an accumulator has a multiple of {ROWS} rows, not {matrix.shape[0]}"
        yield WARPGROUP_SHAPE.at(span, message)
    yield from _check_columns(matrix.shape[1], element, span)


def check_store(op: Statement) -> Findings:
    matrix, memref = fragmented(op.type_of("matrixD")), memref_of(op, "dstMemref")
    matrix_span, memref_span = (operand.type_span for operand in op.operands)
    if matrix.element != F32:
        yield WARPGROUP_ELEMENT.at(matrix_span, f"nvgpu can only store an accumulator of f32, not {matrix.element}")
    if len(matrix.shape) < 2:
        yield from _check_two_dimensions("an accumulator", matrix, matrix_span)
    if dimensions(memref)[:2] != matrix.shape[:2]:
        message = f"the destination must be {matrix.shape[0]} x {matrix.shape[1]}, like the accumulator, not {memref}"
        yield WARPGROUP_SHAPE.at(memref_span, message)


def _check_two_dimensions(role: str, matrix: MemRefType | VectorType, span: Span) -> Findings:
    if len(matrix.shape or ()) != 2:
        yield WARPGROUP_SHAPE.at(span, f"{role} must have two dimensions, and {matrix} has {len(matrix.shape or ())}")


def _check_columns(columns: int, element: Type, span: Span) -> Findings:
    integers = isinstance(element, IntegerType)
    if columns not in (INTEGER_WIDTHS if integers else FLOAT_WIDTHS):
        allowed = "8, 24 or a multiple of 16" if integers else "a multiple of 8"
        yield WARPGROUP_SHAPE.at(span, f"the number of columns, n, must be {allowed} up to 256, not {columns}")
