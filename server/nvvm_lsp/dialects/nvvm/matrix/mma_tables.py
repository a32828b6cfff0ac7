"""The shapes and types of the four `mma` ops.

The first half is what PTX has an instruction for, and the second what `mlir-opt` accepts. Neither holds the other.
"""

from __future__ import annotations

from typing import NamedTuple

from nvvm_lsp.catalog.chips import Requirement, families, only, since
from nvvm_lsp.dialects.nvvm.matrix.fragments import (
    FLOAT8,
    INT4,
    INT8,
    NARROW_FLOATS,
    WARP_SIZE,
    Fragment,
    Shape,
    fragment,
)


class Form(NamedTuple):
    """A and B may each have any of the multiplicand types."""

    multiplicands: tuple[str, ...]
    shape: Shape
    accumulators: tuple[str, ...]
    requires: Requirement


class Fragments(NamedTuple):
    a: Fragment
    b: Fragment
    accumulators: dict[str, Fragment]  # for C and the result, by PTX type


class Scaling(NamedTuple):
    """The `kind`, `scaleVecSize` and `blockScaleFormat` of a block-scaled op."""

    kind: str
    vector_size: str
    format: str


M8N8K4 = Shape(8, 8, 4)
_HALF_OR_SINGLE, _SINGLE, _DOUBLE, _INTEGER = ("f16", "f32"), ("f32",), ("f64",), ("s32",)
_TURING, _AMPERE, _AMPERE_SPARSE = since(75, ptx=65), since(80, ptx=70), since(80, ptx=71)


def _forms(
    multiplicands: tuple[str, ...], m: int, depths: tuple[int, ...], accumulators: tuple[str, ...], needs: Requirement
) -> list[Form]:
    return [Form(multiplicands, Shape(m, 8, k), accumulators, needs) for k in depths]


DENSE_FORMS = (
    *_forms(("f16",), 8, (4,), _HALF_OR_SINGLE, since(70, ptx=64)),
    *_forms(("f16",), 16, (8,), _HALF_OR_SINGLE, _TURING),
    *_forms(("f16",), 16, (16,), _HALF_OR_SINGLE, _AMPERE),
    *_forms(("bf16",), 16, (8, 16), _SINGLE, _AMPERE),
    *_forms(("tf32",), 16, (4, 8), _SINGLE, _AMPERE),
    *_forms(("f64",), 8, (4,), _DOUBLE, _AMPERE),
    *_forms(("f64",), 16, (4, 8, 16), _DOUBLE, since(90, ptx=78)),
    *_forms(INT8, 8, (16,), _INTEGER, _TURING),
    *_forms(INT8, 16, (16, 32), _INTEGER, _AMPERE),
    *_forms(INT4, 8, (32,), _INTEGER, _TURING),
    *_forms(INT4, 16, (32, 64), _INTEGER, _AMPERE),
    *_forms(("b1",), 8, (128,), _INTEGER, since(75, ptx=70)),
    *_forms(("b1",), 16, (128, 256), _INTEGER, _AMPERE),
)
SPARSE_FORMS = (
    *_forms(("f16",), 16, (16, 32), _HALF_OR_SINGLE, _AMPERE_SPARSE),
    *_forms(("bf16",), 16, (16, 32), _SINGLE, _AMPERE_SPARSE),
    *_forms(("tf32",), 16, (8, 16), _SINGLE, _AMPERE_SPARSE),
    *_forms(INT8, 16, (32, 64), _INTEGER, _AMPERE_SPARSE),
    *_forms(INT4, 16, (64, 128), _INTEGER, _AMPERE_SPARSE),
)
# On 8-bit and narrower floats. MLIR takes the sparse ones from 23 on, and the dense ones from 24 on.
FLOAT8_FORMS = _forms(FLOAT8, 16, (16, 32), _HALF_OR_SINGLE, since(89, ptx=84))
FLOAT8_SHALLOW_OR_HALF = since(89, ptx=87)  # with k = 16, or with sums in f16
SPARSE_FLOAT8_FORM = Form(FLOAT8, Shape(16, 8, 64), _SINGLE, since(89, ptx=84))
SPARSE_MIXED_FORM = Form(NARROW_FLOATS, Shape(16, 8, 64), _HALF_OR_SINGLE, families(120, ptx=87))  # `kind = f8f6f4`
AND_POPC = since(80, ptx=71)
ORDERED_METADATA = since(80, ptx=85)

# Block scaling, by kind.
BLOCK_SCALED = families(120, ptx=87)
BLOCK_SCALED_FORMS = {
    "mxf8f6f4": Form(NARROW_FLOATS, Shape(16, 8, 32), _SINGLE, BLOCK_SCALED),
    "mxf4": Form(("e2m1",), Shape(16, 8, 64), _SINGLE, BLOCK_SCALED),
    "mxf4nvf4": Form(("e2m1",), Shape(16, 8, 64), _SINGLE, BLOCK_SCALED),
}
_SPARSE_PACKED = only("sm_120a", "sm_121a", ptx=87)  # LLVM also selects these for the `f` targets, but ptxas refuses
SPARSE_BLOCK_SCALED_FORMS = {
    "mxf8f6f4": Form(NARROW_FLOATS, Shape(16, 8, 64), _SINGLE, BLOCK_SCALED),
    "mxf4": Form(("e2m1",), Shape(16, 8, 128), _SINGLE, _SPARSE_PACKED),
    "mxf4nvf4": Form(("e2m1",), Shape(16, 8, 128), _SINGLE, _SPARSE_PACKED),
}
SCALINGS = (
    Scaling("mxf8f6f4", "x1", "ue8m0"),
    Scaling("mxf4", "x2", "ue8m0"),
    Scaling("mxf4nvf4", "x2", "ue8m0"),
    Scaling("mxf4nvf4", "x4", "ue4m3"),
)
LATER_SCALING = Scaling("mxf4nvf4", "x4", "ue8m0")  # from MLIR 23 and PTX 9.1 on; LLVM 22 has no intrinsic for it


def fragments_of(form: Form, *, sparse: bool = False) -> Fragments:
    (m, n, k), element = form.shape, form.multiplicands[0]
    # With f16, m8n8k4 is four separate products, each by eight threads.
    threads = 8 if (element, form.shape) == ("f16", M8N8K4) else WARP_SIZE
    if form.multiplicands == ("e2m1",):  # not padded where no wider type can take its place
        element = "u4"
    return Fragments(
        fragment(element, m * k // threads // (2 if sparse else 1)),
        fragment(element, k * n // threads),
        {name: fragment(name, m * n // threads) for name in form.accumulators},
    )


# What `mlir-opt` accepts: by A's type, then by shape. It does not look at B's type.
Accepted = dict[str, dict[Shape, Fragments]]


def _by_type(rows: list[tuple[Form, Fragments]]) -> Accepted:
    table: Accepted = {}
    for form, fragments in rows:
        for element in form.multiplicands:
            table.setdefault(element, {})[form.shape] = fragments
    return table


ACCEPTED_DENSE = _by_type(
    [(form, fragments_of(form)) for form in DENSE_FORMS if form.multiplicands != ("f64",) or form.shape.m == 8]
)
ACCEPTED_DENSE_FROM_24 = ACCEPTED_DENSE | _by_type([(form, fragments_of(form)) for form in FLOAT8_FORMS])
ACCEPTED_SPARSE = _by_type(
    [
        *[(form, fragments_of(form, sparse=True)) for form in SPARSE_FORMS],
        # MLIR 22 counts these as 4-bit values, so it takes half the registers that the instruction reads.
        (SPARSE_MIXED_FORM, fragments_of(SPARSE_MIXED_FORM._replace(multiplicands=INT4), sparse=True)),
        # It also lets the dense m8 forms through, which have no sparse instruction.
        *[(form, fragments_of(form)) for form in DENSE_FORMS if form.shape.m == 8 and form.multiplicands != ("b1",)],
    ]
)
ACCEPTED_SPARSE_FROM_23 = ACCEPTED_SPARSE | _by_type(
    [(SPARSE_MIXED_FORM, fragments_of(SPARSE_MIXED_FORM, sparse=True))]
)
