"""Which values may stand for an affine dimension or symbol.

A symbol is fixed throughout its affine scope, which is the nearest function or launch. A dimension may also follow
the induction variables of affine loops. We look only as far as a value's own definition, and stay quiet beyond.
"""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation, Region, Value
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.types import INDEX

AFFINE_INPUT = Rule(
    "mlir/affine-input",
    "An affine op takes as a symbol only a value that is fixed throughout its function. As a dimension it also takes "
    "the induction variable of an affine loop, and what `affine.apply` makes of those.",
    given="%m: memref<8xf32>",
    wrong="affine.for %i = 0 to 4 {\n  %j = arith.addi %i, %i : index\n  %x = affine.load %m[%j] : memref<8xf32>\n}",
    right="affine.for %i = 0 to 4 {\n  %x = affine.load %m[%i * 2] : memref<8xf32>\n}",
)

_KEEP_DIMENSIONS = ("affine.apply", "affine.delinearize_index", "affine.linearize_index")
_SIZE_QUERIES = ("memref.dim",)


def _regions_inside_scope(op: Operation) -> list[Region]:
    """The regions around the op whose values can change within its affine scope; none where that is in doubt."""
    regions: list[Region] = []
    for inner in (op, *op.ancestors()):
        owner = inner.parent
        if inner.region.lenient:
            break
        if owner is None or "affine-scope" in owner.statement.traits:
            return regions
        regions.append(inner.region)
    return []


def _is_inner_argument(value: Value | None, regions: list[Region]) -> bool:
    return value is not None and value.block is not None and value.block.region in regions


def _is_induction_variable(value: Value) -> bool:
    owner = value.block.region.owner if value.block else None
    return owner is not None and (owner.name == "affine.parallel" or (owner.name, value.position) == ("affine.for", 0))


def _is_no_symbol(value: Value, regions: list[Region]) -> bool:
    source = value.defined_by
    if source is None or source.region not in regions or source.name in _SIZE_QUERIES:
        return _is_inner_argument(value, regions)
    operands = source.statement.operands
    return any(not same_type(one.type, INDEX) or _is_inner_argument(source.value(one), regions) for one in operands)


def _is_no_dimension(value: Value, regions: list[Region]) -> bool:
    source = value.defined_by
    if source is None or source.name not in _KEEP_DIMENSIONS:
        return _is_no_symbol(value, regions) and not _is_induction_variable(value)
    inputs = filter(None, map(source.value, source.statement.operands))
    return any(_is_inner_argument(one, regions) and not _is_induction_variable(one) for one in inputs)


def _finding(op: Operation, operand: Operand, value: Value, role: str, way_out: str) -> Findings:
    related = [Related(value.owner, value.binding.span, "defined here")]
    yield AFFINE_INPUT.at(operand.span, f"`{value.name}` cannot be an affine {role}: {way_out}", related=related)


def check_inputs(op: Operation, operands: Sequence[Operand], dimensions: int, *, inline: bool = False) -> Findings:
    """The first `dimensions` of the operands are dimensions, and the others symbols.

    In an `inline` map MLIR takes all mentions of one value as a single input, so `%i + symbol(%i)` has no symbol.
    """
    regions, values = _regions_inside_scope(op), [op.value(operand) for operand in operands]
    for position, (operand, value) in enumerate(zip(operands, values, strict=True)):
        if value is None:
            continue
        if position < dimensions or (inline and value in values[:dimensions]):
            if _is_no_dimension(value, regions):
                way_out = (
                    "it is neither fixed nor an affine function of affine induction variables; use scf and memref ops"
                )
                yield from _finding(op, operand, value, "dimension", way_out)
        elif _is_no_symbol(value, regions):
            yield from _finding(op, operand, value, "symbol", "it is not fixed throughout the function")


def check_no_induction_variables(op: Operation, symbols: Sequence[Operand]) -> Findings:
    """Checks the symbols of an `affine.apply`, which may be any index but a dimension."""
    regions = _regions_inside_scope(op)
    for operand in symbols:
        value = op.value(operand)
        if value and _is_inner_argument(value, regions) and _is_induction_variable(value):
            yield from _finding(op, operand, value, "symbol", "an induction variable is a dimension; move it to `( )`")
