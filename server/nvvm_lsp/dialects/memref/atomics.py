"""Atomic updates of one element."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.indexing import check_index_count
from nvvm_lsp.dialects.common.memrefs import Descriptor, memref_type
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import CONSTANT, address_space, bit_width, same_type, same_types
from nvvm_lsp.ir.types import I1, FloatType, IntegerType, StructType, listed
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

ATOMIC = Rule(
    "mlir/memref-atomic",
    "The kind of an atomic update does not fit the element type. Or the region of a generic one does not map the old "
    "element to a new one of the same type.",
    given="%sums: memref<8xf32>, %at: index, %x: f32",
    wrong="%old = memref.atomic_rmw addi %x, %sums[%at] : (f32, memref<8xf32>) -> f32",
    right="%old = memref.atomic_rmw addf %x, %sums[%at] : (f32, memref<8xf32>) -> f32",
)
# Each kind's operation in LLVM's `atomicrmw`, and its meaning.
_KINDS = {
    "addf": ("fadd", "Adds a float."),
    "addi": ("add", "Adds an integer."),
    "andi": ("and", "Bitwise and."),
    "assign": ("xchg", "Replaces the element."),
    "maximumf": ("fmaximum", "The larger float; NaN if either is."),
    "maxnumf": ("fmax", "The larger float; a NaN counts as missing."),
    "maxs": ("max", "The larger signed integer."),
    "maxu": ("umax", "The larger unsigned integer."),
    "minimumf": ("fminimum", "The smaller float; NaN if either is."),
    "minnumf": ("fmin", "The smaller float; a NaN counts as missing."),
    "mins": ("min", "The smaller signed integer."),
    "minu": ("umin", "The smaller unsigned integer."),
    "mulf": (None, "Multiplies by a float, in a compare-and-swap loop."),
    "muli": (None, "Multiplies by an integer, in a compare-and-swap loop."),
    "ori": ("or", "Bitwise or."),
    "xori": ("xor", "Bitwise exclusive or."),
}
_UNCHECKED = ("assign", "maxnumf", "minnumf")  # MLIR takes these on any element type
_COUNTERPARTS = {"addf": "addi", "addi": "addf", "mulf": "muli", "muli": "mulf"}
family.cases("AtomicRMWKind", {kind: meaning for kind, (_, meaning) in _KINDS.items()})

simple = family.op(
    "memref.atomic_rmw",
    "Combines a value with one element in one step, with acquire and release ordering. It returns the old one.",
)
generic = family.op(
    "memref.generic_atomic_rmw",
    "Replaces one element with what the region makes of it, and returns the old element. The region runs again for "
    "as long as other threads get in between.",
)
yield_ = family.op("memref.atomic_yield", "Gives the new element of a `memref.generic_atomic_rmw`.")

(simple | generic).limits(limits.element("memref", writes=True))

(simple | generic).effects(
    effects.Reads("memref", "indices", route="atomic", acquires=True),
    effects.Writes("memref", "indices", route="atomic"),
)
yield_.effects()


@simple.rule
def _check_simple(op: Statement) -> Findings:
    yield from check_index_count(op, "memref", "indices")
    kind, type_ = op.case("kind"), op.type_of("value")
    if kind not in _UNCHECKED and kind.endswith("f") != isinstance(type_, FloatType):
        message = f"`{kind}` works on {'floats' if kind.endswith('f') else 'integers'}, not on {type_}"
        yield ATOMIC.at(op.span_of("kind"), message, fix=None if op.generic else _COUNTERPARTS.get(kind), safe=False)


def _address(op: Statement, emit: Emitter) -> LlvmValue:
    memref = memref_type(op, "memref")
    if bit_width(memref.element) not in (8, 16, 32, 64, 128) or address_space(memref) == CONSTANT:
        raise CannotLowerError(f"NVPTX cannot update an element of {memref} atomically")
    return Descriptor.of(emit, "memref").address(emit.operands("indices"))


def _swap_until_unchanged(emit: Emitter, address: LlvmValue, update: Callable[[LlvmValue], LlvmValue]) -> None:
    element = emit.result_type
    bits = IntegerType(bit_width(element) or 0)  # `cmpxchg` takes no floats
    attempt, done = emit.new_block("attempt", [bits]), emit.new_block("swapped")
    emit.branch(attempt, [emit.load(bits, address)])
    emit.enter(attempt)
    (expected,) = attempt.arguments
    old = emit.cast("bitcast", expected, element)
    new = emit.cast("bitcast", update(old), bits)
    outcome = emit.instruction(StructType((bits, I1)), f"cmpxchg {address}, {expected}, {new} acq_rel monotonic")
    seen, swapped = emit.unpack(outcome)
    emit.effect(f"br {swapped}, {emit.edge(done)}, {emit.edge(attempt, [seen])}")
    emit.enter(done)
    emit.define(old)


@simple.lowering
def _lower_simple(op: Statement, emit: Emitter) -> None:
    kind, value, address = op.case("kind"), emit.operand("value"), _address(op, emit)
    if kind.endswith("f") and not isinstance(value.type, FloatType):
        raise CannotLowerError(f"NVPTX has no `{kind}` for {op.type_of('value')}")
    if operation := _KINDS[kind][0]:
        emit.define(emit.instruction(value.type, f"atomicrmw {operation} {address}, {value} acq_rel"))
    else:
        _swap_until_unchanged(emit, address, lambda old: emit.binary("fmul" if kind == "mulf" else "mul", old, value))


generic.form("$memref `[` $indices `]` `:` type($memref) $atomic_body")


@generic.syntax
def _parse_generic(p: OpParser) -> None:
    p.operand("memref")
    p.operands("indices", "[")
    p.expect(":")
    p.type_for("memref")
    p.region("atomic_body")
    p.attribute_dictionary()


@generic.context_rule
def _check_generic_in_context(op: Operation) -> Findings:
    blocks, element = op.regions[0].blocks, op.statement.result.type
    if blocks and blocks[0].label and not blocks[0].label.statement.is_valid:
        return
    arguments = blocks[0].argument_types if blocks else ()
    if not same_types(arguments, [element]):
        message = f"the region takes the old element, one {element}, not ({listed(arguments)})"
        yield ATOMIC.at(op.statement.name_span, message)


@yield_.context_rule
def _check_yield_in_context(op: Operation) -> Findings:
    parent, new = op.parent, op.statement.operands[0]
    if parent is None or parent.name != "memref.generic_atomic_rmw" or not parent.statement.is_valid:
        return
    if not same_type(new.type, element := parent.statement.result.type):
        yield ATOMIC.at(new.type_span, f"the new element must be {element}, not {new.type}")


@generic.lowering
def _lower_generic(op: Statement, emit: Emitter) -> None:
    body = emit.operation.regions[0]
    if len(op.group("indices")) != len(memref_type(op, "memref").shape or ()):  # MLIR does not count them here
        raise CannotLowerError(f"{op.type_of('memref')} takes one index for each dimension")
    if body.operations[-1].name != "memref.atomic_yield":
        raise CannotLowerError("the region must end with `memref.atomic_yield`")
    _swap_until_unchanged(emit, _address(op, emit), lambda old: emit.inline(body, [old])[0])
