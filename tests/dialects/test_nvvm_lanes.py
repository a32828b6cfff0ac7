"""The tables of which lane holds which element."""

import itertools

import pytest

from nvvm_lsp.dialects.nvvm.matrix.lanes import mma_lanes
from nvvm_lsp.dialects.nvvm.matrix.mma_instruction import Mma
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import DENSE_FORMS, M8N8K4, fragments_of

FORMS = [(form, c) for form in DENSE_FORMS for c in form.accumulators]


@pytest.mark.parametrize(
    ("form", "c"),
    FORMS,
    ids=lambda value: value if isinstance(value, str) else f"{value.shape}-{value.multiplicands[0]}",
)
def test_the_lanes_hold_each_element_once(form, c):
    (m, n, k), a, fragments = form.shape, form.multiplicands[0], fragments_of(form)
    by_quad_pairs = (a, form.shape) == ("f16", M8N8K4)
    lanes = [0, 1, 2, 3, 16, 17, 18, 19] if by_quad_pairs else range(32)
    for layouts in itertools.product(["row", "col"], repeat=2) if by_quad_pairs else [("row", "col")]:
        held = mma_lanes(Mma(form.shape, a, a, c, c, layouts))
        for matrix, rows, columns, fragment in (
            ("A", m, k, fragments.a),
            ("B", k, n, fragments.b),
            ("C", m, n, fragments.accumulators[c]),
        ):
            registers = [register for register in held if register.name.startswith(matrix)]
            assert len(registers) == fragment.size
            assert sorted(cell for r in registers for lane in lanes for cell in r.cells(lane)) == list(
                itertools.product(range(rows), range(columns))
            )
