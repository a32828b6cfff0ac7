"""Ops that compute indices: `affine.apply`, `min` and `max`, and the two that convert to and from a linear index."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.affine import maps
from nvvm_lsp.dialects.affine.inputs import check_no_induction_variables
from nvvm_lsp.dialects.common import division, index_lists, indexing
from nvvm_lsp.dialects.common.elementwise import by_lanes
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import INDEX, Type
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

apply = family.op(
    "affine.apply", "The one result of an affine map. `floordiv` rounds down and `mod` is never negative."
)
extreme = family.ops(
    {"affine.min": "The smallest of an affine map's results.", "affine.max": "The largest of an affine map's results."}
)
delinearize = family.op(
    "affine.delinearize_index",
    "Splits a linear index into row-major coordinates. The outermost size of the basis may be left out.",
)
linearize = family.op(
    "affine.linearize_index",
    "The linear index of row-major coordinates. The outermost size of the basis may be left out.",
)

apply.effects(effects.Computes("affine"))


(apply | extreme).form("$map `(` operands `)` attr-dict")


@(apply | extreme).syntax
def _parse_apply_or_extreme(p: OpParser) -> None:
    p.attribute("map")
    maps.read_inputs(p, "map", next(iter(p.spec.operands)), exact=p.spec.name == "affine.apply")
    p.attribute_dictionary()


@(apply | extreme).rule
def _check_apply_or_extreme(op: Statement) -> Findings:
    map_, span = op.attribute("map", AffineMap), op.span_of("map")
    yield from maps.check_input_count(map_, op.operands, span)
    if not map_.results or (op.name == "affine.apply" and len(map_.results) > 1):
        wanted = "one result" if op.name == "affine.apply" else "at least one result"
        yield maps.MAP_SHAPE.at(span, f"`{op.name}` needs a map with {wanted}, and this has {len(map_.results)}")


@apply.context_rule
def _check_apply_in_context(op: Operation) -> Findings:
    dimensions = op.statement.attribute("map", AffineMap).dimensions
    yield from check_no_induction_variables(op, op.statement.operands[dimensions:])


@apply.lowering
def _lower_apply(op: Statement, emit: Emitter) -> None:
    emit.define(*maps.results_of(emit, "map", emit.operands()))


@extreme.lowering
def _lower_extreme(op: Statement, emit: Emitter) -> None:
    emit.define(maps.extreme(emit, op.name.removeprefix("affine."), maps.results_of(emit, "map", emit.operands())))


@family.directive("DynamicIndexList")
def _parse_dynamic_index_list(p: OpParser, operands: str, numbers: str, *_delimiters: str) -> None:
    index_lists.read_index_list(p, operands, numbers, "(")


@(delinearize | linearize).rule
def _check_delinearize_or_linearize(op: Statement) -> Findings:
    basis, coordinates = index_lists.static_entries(op, "static_basis"), len(op.types_of("multi_index"))
    if coordinates - len(basis) not in (0, 1):
        sizes = f"a basis of {counted(len(basis), 'size')} is for {len(basis)} or {len(basis) + 1} coordinates"
        yield index_lists.INDEX_LIST.at(op.span_of("static_basis"), f"{sizes}, not {coordinates}")
    yield from index_lists.check_index_list(op, "dynamic_basis", "static_basis")


@linearize.rule
def _check_linearize(op: Statement) -> Findings:
    if not op.has("multi_index") and op.result.type != INDEX:
        yield index_lists.INDEX_LIST.at(op.result.span, f"without coordinates this gives index, not {op.result.type}")


@delinearize.rule
def _check_delinearize(op: Statement) -> Findings:
    for position, size in enumerate(index_lists.static_entries(op, "static_basis")):
        if size is not None and size <= 0:
            span = op.span_of_entry("static_basis", position)
            yield index_lists.INDEX_LIST.at(span, f"a size in the basis must be positive, not {size}")


def _inner_sizes(op: Statement, emit: Emitter) -> list[LlvmValue]:
    """The sizes of every coordinate but the outermost."""
    basis = index_lists.index_values(emit, "dynamic_basis", "static_basis")
    return basis[len(basis) - len(op.types_of("multi_index")) + 1 :]


@delinearize.lowering
def _lower_delinearize(op: Statement, emit: Emitter) -> None:
    sizes = _inner_sizes(op, emit)

    def coordinates(lanes: Sequence[LlvmValue], _: Sequence[Type]) -> list[LlvmValue]:
        outer, inner = lanes[0], []
        for size in reversed(sizes):
            inner.append(maps.remainder(emit, outer, size))
            outer = division.floor_signed(emit, outer, size)
        return [outer, *reversed(inner)]

    if op.results:
        emit.define(*by_lanes(emit, emit.operands("linear_index"), [emit.result_type] * len(op.results), coordinates))


@linearize.lowering
def _lower_linearize(op: Statement, emit: Emitter) -> None:
    sizes = _inner_sizes(op, emit)

    def linear(lanes: Sequence[LlvmValue], _: Sequence[Type]) -> list[LlvmValue]:
        total, *inner = lanes or [indexing.index(0)]
        for coordinate, size in zip(inner, sizes, strict=True):
            total = indexing.plus(emit, indexing.times(emit, total, size), coordinate)
        return [total]

    emit.define(*by_lanes(emit, emit.operands("multi_index"), [emit.result_type], linear))
