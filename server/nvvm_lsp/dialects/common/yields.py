"""Checks what goes into and comes out of the regions of structured ops."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Operand, Result, Statement
from nvvm_lsp.ir.type_facts import same_type, same_types
from nvvm_lsp.ir.types import Type, listed
from nvvm_lsp.ir.wording import counted

YIELD_TYPES = Rule(
    "mlir/yield-types",
    "A region ends by passing on other values than its op declares. A `yield` that is left out passes none.",
    given="%n: index, %zero: f32",
    wrong="%sum = scf.for %i = %n to %n step %n iter_args(%acc = %zero) -> f32 {\n  scf.yield\n}",
    right="%sum = scf.for %i = %n to %n step %n iter_args(%acc = %zero) -> f32 {\n  scf.yield %acc : f32\n}",
)
REGION_ARGUMENTS = Rule(
    "mlir/structured-region-arguments",
    "A region of a loop or a reduction starts with other arguments than its op passes in.",
    given="%go: i1, %x: i32",
    wrong="scf.while : () -> i32 {\n  scf.condition(%go) %x : i32\n} do {\n  scf.yield\n}",
    right="scf.while : () -> i32 {\n  scf.condition(%go) %x : i32\n} do {\n^body(%y: i32):\n  scf.yield\n}",
)
LOOP_CARRIED = Rule(
    "mlir/loop-carried-values",
    "A loop has one result for each value that it carries, of the type of that value's initial one.",
    given="%n: index, %zero: f32",
    wrong="scf.parallel (%i) = (%n) to (%n) step (%n) -> f32 {\n}",
    right="scf.parallel (%i) = (%n) to (%n) step (%n) {\n}",
)
MISSING_ELSE = Rule(
    "mlir/missing-else",
    "A conditional that has results needs an `else` region, which gives them where the condition is false.",
    given="%c: i1, %x: i32",
    wrong="%r = scf.if %c -> i32 {\n  scf.yield %x : i32\n}",
    right="%r = scf.if %c -> i32 {\n  scf.yield %x : i32\n} else {\n  scf.yield %x : i32\n}",
)


def opening_brace(region: Region) -> Span:
    return Span(region.hole.start, region.hole.start + 1)


def terminator_of(region: Region, name: str) -> Operation | None:
    """The valid op of that name that ends a region of one block."""
    ops = region.blocks[0].operations if region.closed and len(region.blocks) == 1 else []
    return ops[-1] if ops and ops[-1].name == name and ops[-1].statement.is_valid else None


def ends_implicitly(region: Region) -> bool:
    """Whether the region certainly leaves its terminator to its op's syntax, which adds one without operands."""
    assert region.owner is not None
    if region.owner.statement.generic or not region.closed or len(region.blocks) > 1:
        return False
    statements = [op.statement for op in region.operations]
    return not any("terminator" in one.traits or (one.kind is Kind.OPAQUE and one.findings) for one in statements)


def check_passed(op: Operation, end: Operation, passed: Sequence[Operand], wanted: Sequence[Result]) -> Findings:
    """Reports at `op`, as MLIR does, what the terminator `end` passes wrongly. `wanted` has the op's own spans."""
    if len(passed) != len(wanted):
        related = [Related(end, end.statement.name_span, "passed here")]
        needed = f"{len(wanted)} ({listed([one.type for one in wanted])})" if wanted else "none"
        message = f"`{end.name}` passes {counted(len(passed), 'value')}, but this `{op.name}` needs {needed}"
        yield YIELD_TYPES.at(op.statement.name_span, message, related=related)
    for operand, (type_, span) in zip(passed, wanted, strict=True):
        if not same_type(operand.type, type_):
            message = f"`{end.name}` passes {operand.type} where this `{op.name}` needs {type_}"
            yield YIELD_TYPES.at(span, message, related=[Related(end, operand.span, "passed here")])


def check_left_out(op: Operation, region: Region, terminator: str) -> Findings:
    if op.statement.results and ends_implicitly(region):
        message = f"this region must end with `{terminator}` of ({listed(op.statement.result_types)})"
        yield YIELD_TYPES.at(op.statement.name_span, message)


def check_arguments(op: Operation, region: Region, wanted: Sequence[Type]) -> Findings:
    entry = region.blocks[0] if region.blocks else None
    if entry is None or not region.closed or (entry.label and not entry.label.statement.is_valid):
        return
    if not same_types(list(wanted), entry.argument_types):
        found = f"({listed(entry.argument_types)})" if entry.arguments else "none"
        message = (
            f"a region of this `{op.name}` must start with the arguments ({listed(list(wanted))}), but has {found}"
        )
        related = [Related(entry.label, entry.label.statement.name_span, "its arguments")] if entry.label else []
        yield REGION_ARGUMENTS.at(op.statement.name_span, message, related=related)


def check_carried(op: Statement, group: str) -> Findings:
    initial = op.group(group)
    if len(initial) != len(op.results):
        message = f"the loop has {counted(len(op.results), 'result')} for {counted(len(initial), 'initial value')}"
        yield LOOP_CARRIED.at(op.span_of("results"), message)
    for operand, result in zip(initial, op.results, strict=True):
        if not same_type(operand.type, result.type):
            yield LOOP_CARRIED.at(result.span, f"this result is {result.type}, but its initial value is {operand.type}")


def check_else(op: Operation) -> Findings:
    written = [region for region in op.bodies("elseRegion") if region.blocks or not op.statement.generic]
    if op.statement.results and not written and all(region.closed for region in op.regions):
        yield MISSING_ELSE.at(op.statement.name_span, f"this `{op.name}` has results, so it needs an `else` region")


def check_ending(op: Operation, region: Region, terminator: str) -> Findings:
    """Checks the last op of a region whose terminator must be written, and is not in its op's signature."""
    ops = region.operations
    if region.closed and not region.blocks:
        yield YIELD_TYPES.at(opening_brace(region), f"this region cannot be empty; it must end with `{terminator}`")
    if region.closed and ops and "terminator" in ops[-1].statement.traits and ops[-1].name != terminator:
        related = [Related(ops[-1], ops[-1].statement.name_span, "it ends here")]
        message = f"a region of this `{op.name}` must end with `{terminator}`, not `{ops[-1].name}`"
        yield YIELD_TYPES.at(op.statement.name_span, message, related=related)
