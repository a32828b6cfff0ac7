"""Stack slots, loads and stores."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.common.memrefs import natural_alignment
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.atomics import (
    ACQUIRING,
    ATOMIC_ORDERING,
    access_requirement,
    check_atomic_type,
    check_orderings,
    ordering_suffix,
)
from nvvm_lsp.dialects.llvm.flags import alignment_suffix
from nvvm_lsp.ir.attributes import DialectAttr, IntegerAttr, TypeAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import address_space, element_of
from nvvm_lsp.ir.types import IntegerType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()


# The metadata that each unit attribute of a load or store becomes.
_HINTS = {
    "nontemporal": "!nontemporal !{i32 1}",
    "invariant": "!invariant.load !{}",
    "invariantGroup": "!invariant.group !{}",
    "noundef": "!noundef !{}",
}

LOAD_RANGE = Rule(
    "mlir/llvm-load-range",
    "A load's `range` promises that the value is at least the first number and less than the second. It is over the "
    "integer type that is loaded, and its two numbers differ.",
    release=24,
    given="%p: !llvm.ptr",
    wrong="%lane = llvm.load %p range<i64, 0, 32> : !llvm.ptr -> i32",
    right="%lane = llvm.load %p range<i32, 0, 32> : !llvm.ptr -> i32",
)

MOVING_STACK = since(52, ptx=73)

alloca = family.op(
    "llvm.alloca",
    "Reserves room for `arraySize` elements in the thread's local memory, until the function returns.\n\n"
    "With a constant size, in the function's first block, and reached only at constant offsets, it becomes registers.",
)


def stack_requirement(function: Operation) -> Requirement:
    """What its slots need: all but those of a fixed size in its first block move the stack as it runs."""
    for op in function.walk():
        if op.name == "llvm.alloca" and op.statement.is_valid:
            at_start = op.parent is function and op.block is op.region.blocks[0]
            if not at_start or known_integer(op, op.statement.operand("arraySize")) is None:
                return MOVING_STACK
    return ANY_CHIP


alloca.form("$arraySize `x` $elem_type attr-dict `:` functional-type($arraySize, results)")


@alloca.syntax
def _parse_alloca(p: OpParser) -> None:
    p.flag("inalloca")
    p.operand("arraySize")
    p.expect("x")
    element = p.type()
    p.attribute_dictionary()
    p.set("elem_type", TypeAttr(element.type), element.span)
    if isinstance(alignment := p.attributes.get("alignment"), IntegerAttr) and not alignment.value:
        del p.attributes["alignment"]  # whatever its type, a zero asks for nothing
    p.expect(":")
    inputs, results = p.function_type()
    p.add_types("arraySize", inputs)
    p.add_types("res", results)


@alloca.lowering
def _lower_alloca(op: Statement, emit: Emitter) -> None:
    element, space = type_text(emit.convert(op.type_attribute("elem_type"))), address_space(op.result.type)
    text = f"alloca {'inalloca ' * op.has('inalloca')}{element}, {emit.operand('arraySize')}{alignment_suffix(op)}"
    emit.define(emit.instruction(emit.result_type, f"{text}, addrspace({space})" if space else text))


load = family.op(
    "llvm.load",
    "Reads a value at `addr`. The address must be a multiple of `alignment`, by default the type's own; a vector is "
    "read by one instruction only where that is its whole size. `invariant` promises that the memory never changes.",
)
store = family.op(
    "llvm.store",
    "Writes `value` at `addr`. The address must be a multiple of `alignment`, by default the type's own; a vector is "
    "written by one instruction only where that is its whole size.",
)

alloca.effects()
(load | store).requirement(access_requirement)


def _is_atomic(op: Statement) -> bool:
    return op.case("ordering") not in ("", "not_atomic")


@(load | store).rule
def _check_atomic_ordering(op: Statement) -> Findings:
    if _is_atomic(op):
        moved = (op.result.type, op.result.span) if op.results else (op.type_of("value"), op.operand("value").type_span)
        yield from check_atomic_type(*moved)
        yield from check_orderings(op)
        if not op.has("alignment"):
            spelling = "<alignment = ...>" if op.release >= 24 else "{alignment = ...}"
            yield ATOMIC_ORDERING.at(op.span_of("ordering"), f"an atomic access needs an `{spelling}`")
    elif op.has("syncscope"):
        yield ATOMIC_ORDERING.at(op.span_of("syncscope"), "only an atomic access has a scope; give this an ordering")


def _range_of(op: Statement) -> DialectAttr | None:
    return op.find("range", DialectAttr) if op.results and op.release >= 24 else None


@load.rule
def _check_range(op: Statement) -> Findings:
    if bounds := _range_of(op):
        element = element_of(op.result.type)
        if not isinstance(element, IntegerType) or element.width != bounds["width"]:
            yield LOAD_RANGE.at(
                op.span_of("range"), f"this range is over i{bounds['width']}, but the load gives {element}"
            )
        elif bounds["lower"] == bounds["upper"]:
            yield LOAD_RANGE.at(op.span_of("range"), "a range's two numbers must differ")


def _access(emit: Emitter, opcode: str, subject: str) -> str:
    op = emit.operation.statement
    ordering = ordering_suffix(op, "ordering") if _is_atomic(op) else ""
    head = f"{opcode}{' atomic' * bool(ordering)}{' volatile' * op.has('volatile_')}"
    hints = "".join(f", {hint}" for name, hint in _HINTS.items() if op.has(name) and name in emit.spec.attributes)
    if bounds := _range_of(op):
        hints += f", !range !{{i{bounds['width']} {bounds['lower']}, i{bounds['width']} {bounds['upper']}}}"
    return f"{head} {subject}, {emit.operand('addr')}{ordering}{alignment_suffix(op)}{hints}"


@load.lowering
def _lower_load(op: Statement, emit: Emitter) -> None:
    emit.define(emit.instruction(emit.result_type, _access(emit, "load", type_text(emit.result_type))))


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    emit.effect(_access(emit, "store", str(emit.operand("value"))))


@family.op("llvm.va_arg").effects(effects.Unknown()).lowering
def _lower_va_arg(op: Statement, emit: Emitter) -> None:
    emit.define(emit.instruction(emit.result_type, f"va_arg {emit.operand('arg')}, {type_text(emit.result_type)}"))


@(load | store).variant_limits
def _load_or_store_limits(op: Statement) -> Iterator[limits.Limit]:
    # Without a stated alignment, LLVM assumes the type's own.
    moved = op.result.type if op.results else op.type_of("value")
    alignment = op.integer("alignment") if op.flag("alignment") else natural_alignment(moved)
    yield limits.Access(
        "addr", f"this access to {moved}", min(alignment, limits.WIDEST_ACCESS), size=1, writes=not op.results
    )


@(load | store).variant_effects
def _access_effects(op: Statement) -> Iterator[effects.Effect]:
    # A volatile access is how older kernels signal to each other, so it counts as an atomic one.
    is_volatile, ordering = op.flag("volatile_"), op.case("ordering")
    route: effects.Route = "atomic" if is_volatile or ordering not in ("", "not_atomic") else "plain"
    if op.results:
        width = effects.bytes_in_a_row(op.result.type)
        yield effects.Reads("addr", "", width, route, acquires=is_volatile or ordering in ACQUIRING)
    else:
        yield effects.Writes("addr", "", effects.bytes_in_a_row(op.type_of("value")), route, value="value")
