"""Atomic updates and fences."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.flags import alignment_suffix
from nvvm_lsp.ir.attributes import StringAttr, quoted
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED_CLUSTER, bit_width, element_of, is_llvm_float, is_llvm_vector
from nvvm_lsp.ir.types import I8, I16, I32, I64, IntegerType, PointerType, Type
from nvvm_lsp.ir.wording import code_list

family = Family()

ACQUIRING = ("acquire", "acq_rel", "seq_cst")  # the orderings that acquire

ATOMIC_TYPE = Rule(
    "mlir/llvm-atomic-type",
    "An atomic access moves an integer, a float or a pointer whose size is a power of two, of at least 8 bits. The "
    "updates whose names start with `f` take floats, or vectors of them; `xchg` takes any such scalar; the others take "
    "i8, i16, i32 or i64.",
    given="%p: !llvm.ptr, %x: f32",
    wrong="%old = llvm.atomicrmw add %p, %x monotonic : !llvm.ptr, f32",
    right="%old = llvm.atomicrmw fadd %p, %x monotonic : !llvm.ptr, f32",
)
ATOMIC_ORDERING = Rule(
    "mlir/llvm-atomic-ordering",
    "Each kind of access has its own orderings: a load cannot release, a store cannot acquire, an update is at least "
    "`monotonic`, and a fence is stronger than that. An atomic load or store also needs an alignment, and only an "
    "atomic one can have a scope.",
    given="%p: !llvm.ptr",
    wrong="%flag = llvm.load %p atomic release {alignment = 4} : !llvm.ptr -> i32",
    right="%flag = llvm.load %p atomic acquire {alignment = 4} : !llvm.ptr -> i32",
)

family.cases(
    "AtomicOrdering",
    {
        "not_atomic": "A plain access. A race on it is undefined.",
        "unordered": "Never torn, but ordered with nothing, not even with other accesses to this address.",
        "monotonic": "All threads agree on the order of the accesses to this one address. PTX calls it `.relaxed`.",
        "acquire": "Later accesses of this thread stay after it, and see what came before the release that it reads.",
        "release": "Earlier accesses of this thread are visible to whoever acquires what it writes.",
        "acq_rel": "Both `acquire` and `release`.",
        "seq_cst": "As `acq_rel`, and all threads agree on one order of all such operations.",
    },
)

CLUSTERS = since(90, ptx=78)
_SYSTEM = StringAttr("")
_FOR_UPDATES = ("monotonic", "acquire", "release", "acq_rel", "seq_cst")
_ATOMIC = ("unordered", *_FOR_UPDATES)
# By op and attribute.
_ORDERINGS: dict[str, dict[str, tuple[str, ...]]] = {
    "llvm.load": {"ordering": ("unordered", "monotonic", "acquire", "seq_cst")},
    "llvm.store": {"ordering": ("unordered", "monotonic", "release", "seq_cst")},
    "llvm.atomicrmw": {"ordering": _FOR_UPDATES},
    "llvm.cmpxchg": {"success_ordering": _FOR_UPDATES, "failure_ordering": ("monotonic", "acquire", "seq_cst")},
    "llvm.fence": {"ordering": _FOR_UPDATES[1:]},
}

# These become PTX's `max` and `min`, which ignore any NaN and put -0 below +0, as the later updates require.
_IN_LLVM_22 = {"fmaximumnum": "fmax", "fminimumnum": "fmin"}

_SCOPES = (
    '`syncscope` names the threads that it is ordered with: "block", "cluster", "device" or "singlethread". '
    "Without one it is the whole system, host included, which is the slowest."
)

update = family.op(
    "llvm.atomicrmw",
    f"Combines `val` with the value at `ptr` in one indivisible step, and returns the old value.\n\n{_SCOPES}",
)
exchange = family.op(
    "llvm.cmpxchg",
    "Stores `val` at `ptr` if it finds `cmp` there, in one indivisible step. Returns the old value, and whether it "
    f"stored. A `weak` one may fail though the values are equal.\n\n{_SCOPES}",
)
fence = family.op(
    "llvm.fence",
    f"Orders this thread's memory accesses before it with those after it. It waits for no thread.\n\n{_SCOPES}",
)

(update | exchange).limits(limits.Access("ptr", "this atomic", size=1, writes=True))

fence.effects(effects.Fence("memory"))


@(update | exchange | fence).requirement
def access_requirement(op: Statement) -> Requirement:
    """What an atomic op, a load or a store needs of the chip."""
    pointer = next((op.type_of(name) for name in ("addr", "ptr") if name in op.operand_groups), None)
    needs = CLUSTERS if pointer == PointerType(SHARED_CLUSTER) else ANY_CHIP
    if op.attributes.get("syncscope") == StringAttr("cluster"):
        needs &= CLUSTERS
    if op.name != "llvm.fence" and op.case("success_ordering" if op.name == "llvm.cmpxchg" else "ordering") in _ATOMIC:
        moved = op.type_of("val" if "val" in op.operand_groups else "res" if op.results else "value")
        if bit_width(moved) == 128:  # the system's scope came one version later
            needs &= since(90, ptx=83 if op.attributes.get("syncscope", _SYSTEM) != _SYSTEM else 84)
    return needs


@(update | exchange | fence).rule
def check_orderings(op: Statement) -> Findings:
    for name, allowed in _ORDERINGS[op.name].items():
        if op.case(name) not in allowed:
            message = f"the {name.replace('_', ' ')} of `{op.name}` is {code_list(allowed)}, not `{op.case(name)}`"
            yield ATOMIC_ORDERING.at(op.span_of(name), message)


def check_atomic_type(type_: Type, span: Span) -> Findings:
    width = bit_width(type_) if isinstance(type_, IntegerType) or is_llvm_float(type_) else 0
    if not isinstance(type_, PointerType) and width is not None and (width < 8 or width.bit_count() != 1):
        message = f"an atomic access moves a pointer, or an integer or a float of 8, 16, 32... bits, not {type_}"
        yield ATOMIC_TYPE.at(span, message)


@(update | exchange).rule
def _check_update_or_exchange(op: Statement) -> Findings:
    value, kind = op.operand("val"), op.case("bin_op") if op.name == "llvm.atomicrmw" else "xchg"
    floats = is_llvm_float(element_of(value.type) if is_llvm_vector(value.type) else value.type)
    if kind == "xchg":
        yield from check_atomic_type(value.type, value.type_span)
    elif kind.startswith("f"):
        if not floats:
            yield ATOMIC_TYPE.at(value.type_span, f"`{kind}` updates a float or a vector of floats, not {value.type}")
    elif floats and kind in ("add", "sub", "max", "min"):
        message = f"`{kind}` updates an integer; for {value.type} it is `f{kind}`"
        yield ATOMIC_TYPE.at(op.span_of("bin_op"), message, fix=None if op.generic else f"f{kind}", safe=False)
    elif value.type not in (I8, I16, I32, I64):
        yield ATOMIC_TYPE.at(value.type_span, f"`{kind}` updates an i8, i16, i32 or i64, not {value.type}")


@update.rule
def _check_denormal_mode(op: Statement) -> Findings:
    """It allows an instruction that flushes denormals, which LLVM 22 picks in any case."""
    if op.release >= 24 and op.has("ignore_denormal_mode") and not op.case("bin_op").startswith("f"):
        message = f"`ignore_denormal_mode` is for an update of floats, not for `{op.case('bin_op')}`"
        yield ATOMIC_TYPE.at(op.span_of("ignore_denormal_mode"), message)


def ordering_suffix(op: Statement, *orderings: str) -> str:
    """The scope, and the orderings in these attributes."""
    scope = op.string("syncscope") if op.has("syncscope") else ""
    return f" syncscope({quoted(scope)})" * bool(scope) + "".join(f" {op.case(name)}" for name in orderings)


@update.lowering
def _lower_update(op: Statement, emit: Emitter) -> None:
    address, value = emit.operands()
    kind = _IN_LLVM_22.get(op.case("bin_op"), op.case("bin_op").lstrip("_"))
    head = f"atomicrmw{' volatile' * op.has('volatile_')} {kind}"
    tail = ordering_suffix(op, "ordering") + alignment_suffix(op)
    emit.define(emit.instruction(value.type, f"{head} {address}, {value}{tail}"))


@exchange.lowering
def _lower_exchange(op: Statement, emit: Emitter) -> None:
    address, expected, value = emit.operands()
    head = f"cmpxchg{' weak' * op.has('weak')}{' volatile' * op.has('volatile_')}"
    tail = ordering_suffix(op, "success_ordering", "failure_ordering") + alignment_suffix(op)
    emit.define(emit.instruction(emit.result_type, f"{head} {address}, {expected}, {value}{tail}"))


@fence.lowering
def _lower_fence(op: Statement, emit: Emitter) -> None:
    emit.effect(f"fence{ordering_suffix(op, 'ordering')}")


@(update | exchange).variant_effects
def _atomic_effects(op: Statement) -> Iterator[effects.Effect]:
    acquires = (op.case("ordering") or op.case("success_ordering")) in ACQUIRING or op.flag("volatile_")
    yield effects.Reads("ptr", route="atomic", acquires=acquires)
    yield effects.Writes("ptr", route="atomic")
