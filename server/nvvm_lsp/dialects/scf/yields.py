"""`scf.yield`, whose mistakes MLIR reports at the op around it."""

from __future__ import annotations

from nvvm_lsp.dialects.common.yields import check_left_out, check_passed, terminator_of
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation

family = Family(effects=[])

family.op("scf.yield", "Ends a region of an scf op, and passes values to its next iteration or to its results.")


def check_yields(op: Operation) -> Findings:
    """Checks that each of the op's regions yields the op's results."""
    for region in op.regions:
        if end := terminator_of(region, "scf.yield"):
            yield from check_passed(op, end, end.statement.operands, op.statement.results)
        yield from check_left_out(op, region, "scf.yield")
