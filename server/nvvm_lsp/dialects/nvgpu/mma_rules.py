"""The shapes and types that MLIR allows the dense and the sparse warp-level matrix multiplication."""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.dialects.nvgpu.memory import element_bits
from nvvm_lsp.dialects.nvvm.matrix.fragments import WARP_SIZE
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32, F64, IntegerType, Type, VectorType
from nvvm_lsp.ir.wording import one_of

FLOAT8_NAMES = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2"}  # in MLIR and in PTX
_TILE = 8  # the m and n of the tile that all shapes are built from
_OPERANDS = {"A": "matrixA", "B": "matrixB", "C": "matrixC"}

_GIVEN = "%a: vector<4x2xf16>, %b: vector<2x2xf16>, %c: vector<2x2xf32>"
_TYPES = ": (vector<4x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>"
_RIGHT = f"%d = nvgpu.mma.sync(%a, %b, %c) {{mmaShape = [16, 8, 16]}} {_TYPES}"

MMA_ELEMENT = Rule(
    "mlir/nvgpu-mma-element-type",
    "A and B hold i4, i8, f16, bf16, f32 or f64, and the sparse form has no f64. `tf32Enabled` goes with f32 only. "
    "From MLIR 24 on, they can also hold f8E4M3FN or f8E5M2.",
    given=_GIVEN,
    wrong=f"%d = nvgpu.mma.sync(%a, %b, %c) {{mmaShape = [16, 8, 16], tf32Enabled}} {_TYPES}",
    right=_RIGHT,
)
MMA_SHAPE = Rule(
    "mlir/nvgpu-mma-shape",
    "`mmaShape` is `[m, n, k]`, for an m x k matrix A and a k x n matrix B. `mlir-opt` reads past the end of a "
    "shorter list, and may crash.",
    given=_GIVEN,
    wrong=f"%d = nvgpu.mma.sync(%a, %b, %c) {{mmaShape = [16, 8]}} {_TYPES}",
    right=_RIGHT,
)
MMA_FRAGMENT = Rule(
    "mlir/nvgpu-mma-fragment",
    "Each of a warp's 32 threads holds an equal share of A, B and C, as a 2-D vector. A row of A or B is one "
    "register: 32 bits, or one f64. A row of C is two elements. A sparse A has half the elements of a dense one.",
    given=_GIVEN,
    wrong=f"%d = nvgpu.mma.sync(%a, %b, %c) {{mmaShape = [16, 8, 8]}} {_TYPES}",
    right=_RIGHT,
)
_SPARSE = (
    "%d = nvgpu.mma.sp.sync(%b, %b, %c) metadata(%kept) {{mmaShape = [16, 8, 16], sparsitySelector = {} : i32}} "
    ": (vector<2x2xf16>, vector<2x2xf16>, vector<2x2xf32>) -> vector<2x2xf32>"
)
MMA_SELECTOR = Rule(
    "mlir/nvgpu-mma-selector",
    "`sparsitySelector` says which threads of each group of four supply the metadata. nvgpu takes only 0 and 1, "
    "even for the shapes where PTX has 2 and 3.",
    given="%b: vector<2x2xf16>, %c: vector<2x2xf32>, %kept: vector<2xi16>",
    wrong=_SPARSE.format(2),
    right=_SPARSE.format(1),
)


class Fragment(NamedTuple):
    """How one matrix is spread over the warp."""

    elements: int  # in the whole warp
    shape: tuple[int, int]  # of one thread's vector


def vector_of(op: Statement, name: str) -> VectorType:
    vector = op.type_of(name)
    assert isinstance(vector, VectorType)
    return vector


def is_sparse(op: Statement) -> bool:
    return "sparseMetadata" in op.operand_groups


def _quotient(dividend: int, divisor: int) -> int:
    """Rounded toward zero, as MLIR does."""
    return abs(dividend) // divisor * (1 if dividend >= 0 else -1)


def fragments(element: Type, m: int, n: int, k: int, *, sparse: bool) -> dict[str, Fragment]:
    per_register = max(1, 32 // element_bits(element))
    tiles_m, tiles_n, tiles_k = _quotient(m, _TILE), _quotient(n, _TILE), _quotient(k, 4 * per_register)
    thinning = 2 if sparse else 1
    return {
        "A": Fragment(_quotient(m * k, thinning), (_quotient(tiles_m * tiles_k, thinning), per_register)),
        "B": Fragment(k * n, (tiles_k * tiles_n, per_register)),
        "C": Fragment(m * n, (tiles_m * tiles_n, 2)),
    }


def check_selector(op: Statement) -> Findings:
    if (selector := op.integer("sparsitySelector")) not in (0, 1):
        yield MMA_SELECTOR.at(op.span_of("sparsitySelector"), f"the sparsity selector must be 0 or 1, not {selector}")


def check_element(op: Statement) -> Findings:
    element, span = vector_of(op, "matrixA").element, op.operand("matrixA").type_span
    if element == F64 and is_sparse(op):
        yield MMA_ELEMENT.at(span, "there is no sparse mma for f64; use the dense `nvgpu.mma.sync`")
    floats = [*(FLOAT8_NAMES if op.release >= 24 else ()), "f16", "bf16", "f32", *["f64"] * (not is_sparse(op))]
    if str(element) not in floats and not (isinstance(element, IntegerType) and element.width in (4, 8)):
        allowed = one_of(["i4", "i8", *floats])
        way_out = "; for tf32, pass f32 and add `tf32Enabled`" if str(element) == "tf32" else ""
        yield MMA_ELEMENT.at(span, f"A and B must hold {allowed}, not {element}{way_out}")
    if op.flag("tf32Enabled") and element != F32:
        span = op.key_spans.get("tf32Enabled", op.span_of("tf32Enabled"))
        yield MMA_ELEMENT.at(span, f"`tf32Enabled` is for f32 operands, and these are {element}; remove it")


def check_fragments(op: Statement) -> Findings:
    sizes = op.integers("mmaShape")
    if len(sizes) < 3:  # MLIR ignores any beyond the third
        message = f"`mmaShape` needs three sizes, `[m, n, k]`, but has {len(sizes)}"
        yield MMA_SHAPE.at(op.span_of("mmaShape"), message)
    m, n, k = sizes[:3]
    expected = fragments(vector_of(op, "matrixA").element, m, n, k, sparse=is_sparse(op))
    for matrix, name in _OPERANDS.items():
        vector, (elements, shape) = vector_of(op, name), expected[matrix]
        if vector.shape == shape and vector.count * WARP_SIZE == elements:
            continue
        subject = f"{'a sparse ' * is_sparse(op)}m{m}n{n}k{k}"
        if min(shape) < 1 or shape[0] * shape[1] * WARP_SIZE != elements:
            message = f"{subject} cannot spread the {elements} elements of {matrix} over a warp in whole registers"
            yield MMA_FRAGMENT.at(op.span_of("mmaShape"), message)
        wanted = VectorType(shape, vector.element)
        if vector.count * WARP_SIZE == elements:
            message = f"{subject} needs each thread's part of {matrix} shaped as {wanted}, not {vector}"
        else:
            message = (
                f"{subject} has {elements} elements of {matrix} across the warp, so each thread holds {wanted}, "
                f"but {vector} makes {vector.count * WARP_SIZE}"
            )
        yield MMA_FRAGMENT.at(op.operand(name).type_span, message)
