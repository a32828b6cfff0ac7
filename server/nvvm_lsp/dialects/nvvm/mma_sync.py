"""The dense matrix product of one warp."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.matrix import mma_ops, mma_tables
from nvvm_lsp.dialects.nvvm.matrix.fragments import shape_of
from nvvm_lsp.dialects.nvvm.matrix.lanes import describe_mma
from nvvm_lsp.dialects.nvvm.matrix.mma_syntax import declare_syntax, imply_attributes
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import ACCEPTED_DENSE, M8N8K4
from nvvm_lsp.dialects.nvvm.matrix.suggestions import mma_shapes
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(isa=f"{isa.WARP_MATRIX}-mma")

MMA_LAYOUT = Rule(
    "mlir/mma-layout",
    "`nvvm.mma.sync` takes A by rows and B by columns. Only m8n8k4 on f16 has the other layouts. To transpose a "
    "tile, load it with `nvvm.ldmatrix` and the `col` layout.",
    given=mma_ops.INTEGER_EXAMPLE_ARGUMENTS,
    wrong=mma_ops.integer_example(layout_b="row"),
    right=mma_ops.integer_example(),
    since=22,
)

family.cases(
    "MMATypes",
    {
        "f16": "Half precision, two to a `vector<2xf16>`.",
        "f32": "Single precision, for accumulators only. Multiplicands use `tf32`.",
        "tf32": "The range of f32 with 10 bits of mantissa, one to an i32.",
        "bf16": "The range of f32 with 7 bits of mantissa, two to an i32.",
        "s8": "Signed 8-bit integers, four to an i32.",
        "u8": "Unsigned 8-bit integers, four to an i32.",
        "s32": "Signed 32-bit integers, for accumulators only.",
        "s4": "Signed 4-bit integers, eight to an i32.",
        "u4": "Unsigned 4-bit integers, eight to an i32.",
        "b1": "Single bits, 32 to an i32. `b1Op` stands in for the multiplication.",
        "f64": "Double precision.",
        "e4m3": "8-bit floats with 4 bits of exponent and 3 of mantissa, four to an i32.",
        "e5m2": "8-bit floats with 5 bits of exponent and 2 of mantissa, four to an i32.",
        "e3m2": "6-bit floats with 3 bits of exponent and 2 of mantissa, each padded to a byte.",
        "e2m3": "6-bit floats with 2 bits of exponent and 3 of mantissa, each padded to a byte.",
        "e2m1": "4-bit floats: eight to an i32 for the kinds `mxf4` and `mxf4nvf4`, else each padded to a byte.",
    },
)
family.cases(
    "MMALayout",
    {
        "row": "Row-major: the elements of a row are adjacent. `ldmatrix` and `stmatrix` move the tile as it is.",
        "col": "Column-major: the elements of a column are adjacent. `ldmatrix` and `stmatrix` transpose the tile.",
    },
)
family.cases(
    "MMAIntOverflow",
    {"satfinite": "A sum beyond the range of i32 is clamped to it.", "wrapped": "A sum that overflows wraps around."},
)
family.cases(
    "MMAB1Op",
    {
        "none": "No operation on bits. With b1 multiplicands there is no such instruction.",
        "xor_popc": "Counts the positions in which a row of A and a column of B differ.",
        "and_popc": "Counts the positions in which a row of A and a column of B are both set. From sm_80 on.",
    },
)

mma = family.op(
    "nvvm.mma.sync",
    "Computes `A * B + C` on the tensor cores, with the matrices spread over the registers of one warp. A is m by "
    "k, B is k by n, and C and the result are m by n.\n\n"
    "`A[...]`, `B[...]` and `C[...]` list this thread's registers, and the signature has one type for each list. "
    "Where that is i32, `multiplicandAPtxType` and `multiplicandBPtxType` say what is packed into it. PTX fixes "
    "which elements each lane holds; `nvvm.ldmatrix` loads them in that arrangement.\n\n"
    "8-bit floats need MLIR 24. All 32 lanes must execute the same op together.",
    requires=since(70, ptx=64),
)

mma.effects(effects.JoinsLanes())
declare_syntax(mma)
mma.suggestions(mma_shapes(mma_tables.DENSE_FORMS))
mma.details(lambda op: describe_mma(mma_ops.instruction_of(op)))
mma.requirement(mma_ops.mma_requirement)
mma.lowering(mma_ops.lower_mma)


@mma.rule
def _check_mma(op: Statement) -> Findings:
    yield from mma_ops.check_unscaled(op, mma_tables.ACCEPTED_DENSE_FROM_24 if op.release >= 24 else ACCEPTED_DENSE)
    element, shape = op.case("multiplicandAPtxType"), shape_of(op)
    if element == "b1" and not op.has("b1Op"):
        message = "an mma on b1 needs `b1Op = #nvvm.mma_b1op<xor_popc>` or `<and_popc>`"
        yield mma_ops.MMA_MODIFIER.at(op.name_span, message)
    for name, wanted in (("layoutA", "row"), ("layoutB", "col")):
        if op.case(name) != wanted and (element, shape) != ("f16", M8N8K4):
            message = f"`{name}` of {shape} on {element} must be `{wanted}`; only {M8N8K4} on f16 has a choice"
            yield MMA_LAYOUT.at(op.span_of(name), message, fix=f"#nvvm.mma_layout<{wanted}>", safe=False)


@family.directive("ImpliedMmaAttributes")
def _imply_attributes(p: OpParser, variant: str) -> None:
    imply_attributes(p, sparse="sparse" in variant, scaled="scaled" in variant)
