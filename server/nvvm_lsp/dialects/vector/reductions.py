"""Reductions and scans within one thread's vector."""

from __future__ import annotations

from functools import reduce

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.widths import check_has_bits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.combining import (
    Combiner,
    check_kind,
    combined,
    combiner,
    folded,
    neutral_value,
    own_combiner,
)
from nvvm_lsp.dialects.vector.masking import define_through_mask, enclosing_mask
from nvvm_lsp.dialects.vector.rules import POSITION, SHAPE, check_result, extents, type_span, vector_or_scalar
from nvvm_lsp.dialects.vector.values import Position, elements_at, from_elements, vector_type
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement

family = Family(effects=[effects.Computes()])

reduction = family.op(
    "vector.reduction",
    "Combines the elements of a 1-D vector, and the accumulator if there is one. It stays within one thread: "
    "`gpu.subgroup_reduce` is what crosses a warp.",
)
multi_reduction = family.op("vector.multi_reduction", "Combines the listed dimensions away, into the accumulator.")
scan = family.op(
    "vector.scan",
    "The running combination along one dimension, and its last values. Only an exclusive scan uses the initial value.",
)

(reduction | multi_reduction | scan).rule(check_has_bits)


@reduction.rule
def _check_reduction(op: Statement) -> Findings:
    if len(vector_type(op, "vector").shape) > 1:
        message = f"this reduces a 1-D vector; for {op.type_of('vector')}, use `vector.multi_reduction`"
        yield SHAPE.at(type_span(op, "vector"), message)
    yield from check_kind(op)


def _reduced_lane_by_lane(
    emit: Emitter, how: Combiner, row: LlvmValue, mask: LlvmValue | None, start: LlvmValue | None
) -> LlvmValue:
    if mask:  # the neutral value is a NaN, which `nnan` would make poison
        how, row = replace(how, flags=()), emit.select(mask, row, neutral_value(how, row.type))
    return reduce(lambda total, lane: combined(emit, how, total, lane), filter(None, [*emit.unpack(row), start]))


@reduction.lowering
def _lower_reduction(op: Statement, emit: Emitter) -> None:
    how, row, start = combiner(op.case("kind"), op.result.type), emit.operand("vector"), emit.optional("acc")
    mask = enclosing_mask(emit)
    if not how.reduction:
        define_through_mask(emit, _reduced_lane_by_lane(emit, own_combiner(emit, op.case("kind")), row, mask, start))
        return
    if mask:
        row = emit.select(mask, row, neutral_value(how, row.type))
    scalar, arguments = emit.result_type, str(row)
    if how.reduction in ("fadd", "fmul"):  # these keep their order, so they take the start themselves
        arguments, start = f"{start or neutral_value(how, scalar)}, {row}", None
    flags = [flag for flag in op.cases("fastmath") if flag != "none" and how.reduction.startswith("f")]
    call = " ".join(["call", *flags, type_text(scalar), f"@llvm.vector.reduce.{how.reduction}({arguments})"])
    total = emit.instruction(scalar, call)
    define_through_mask(emit, combined(emit, how, total, start) if start else total)


@multi_reduction.rule
def _check_multi_reduction(op: Statement) -> Findings:
    source, reduced = vector_type(op, "source"), op.integers("reduction_dims")
    for position, dimension in enumerate(reduced if op.release >= 24 else ()):
        if not 0 <= dimension < len(source.shape):
            yield POSITION.at(op.span_of("reduction_dims"), f"{source} has no dimension {dimension}")
        if dimension in reduced[:position]:
            yield POSITION.at(op.span_of("reduction_dims"), f"dimension {dimension} is listed twice")
    kept = [extent for dimension, extent in enumerate(extents(source)) if dimension not in reduced]
    yield from check_result(op, vector_or_scalar(kept, source.element))


@multi_reduction.lowering
def _lower_multi_reduction(op: Statement, emit: Emitter) -> None:
    how, shape = own_combiner(emit, op.case("kind")), vector_type(op, "source").shape
    kept = [dimension for dimension in range(len(shape)) if dimension not in op.integers("reduction_dims")]
    totals = elements_at(emit, emit.operand("acc"), [shape[dimension] for dimension in kept])
    mask = enclosing_mask(emit)
    enabled = elements_at(emit, mask, shape) if mask else {}
    for position, element in elements_at(emit, emit.operand("source"), shape).items():
        place = tuple(position[dimension] for dimension in kept)
        totals[place] = folded(emit, how, totals[place], element, enabled.get(position))
    define_through_mask(emit, from_elements(emit, emit.result_type, list(totals.values())))


def _without(position: Position, dimension: int) -> Position:
    return position[:dimension] + position[dimension + 1 :]


@scan.rule
def _check_scan(op: Statement) -> Findings:
    source, along = vector_type(op, "source"), op.integer("reduction_dim")
    if along >= len(source.shape):
        yield POSITION.at(op.span_of("reduction_dim"), f"{source} has no dimension {along}")
    if along >= 0 and vector_type(op, "initial_value").shape != _without(source.shape, along):
        message = f"the initial value has the shape of {source} without dimension {along}"
        yield SHAPE.at(type_span(op, "initial_value"), message)
    yield from check_kind(op)


@scan.lowering
def _lower_scan(op: Statement, emit: Emitter) -> None:
    how, shape = combiner(op.case("kind"), op.result.type), vector_type(op, "source").shape
    along, initial = op.integer("reduction_dim"), emit.operand("initial_value")
    if along < 0 or vector_type(op, "initial_value").element != vector_type(op).element:
        raise CannotLowerError("a scan needs a dimension of its source, and an initial value of the same elements")
    elements = elements_at(emit, emit.operand("source"), shape)
    running = elements_at(emit, initial, _without(shape, along))
    scanned: list[LlvmValue] = []
    for position in elements:
        line, at = _without(position, along), position[along]
        if not op.flag("inclusive"):
            previous = (*position[:along], at - 1, *position[along + 1 :])
            running[line] = combined(emit, how, running[line], elements[previous]) if at else running[line]
        else:
            running[line] = combined(emit, how, running[line], elements[position]) if at else elements[position]
        scanned.append(running[line])
    emit.define(from_elements(emit, emit.result_type, scanned), from_elements(emit, initial.type, [*running.values()]))
