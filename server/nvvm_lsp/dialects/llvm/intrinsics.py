"""The `llvm.intr.*` ops. The catalog says which intrinsic each one calls, and which attributes are its arguments."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.catalog import INTERNAL_RELEASE, catalog_of
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.constants import constant_value
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.call_rules import check_bundles
from nvvm_lsp.dialects.llvm.calls import emit_call
from nvvm_lsp.dialects.llvm.library_math import REPLACEMENTS, library_limits
from nvvm_lsp.dialects.llvm.memory import MOVING_STACK
from nvvm_lsp.ir.attributes import FloatAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import global_name
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, with_element
from nvvm_lsp.ir.types import I1, PointerType, StructType

family = Family()

_PREFIX = "llvm.intr."
# These describe source variables and aliasing, and compute nothing. The only debug information that we emit is the map
# back to the MLIR.
_DROPPED = ("dbg.declare", "dbg.value", "dbg.label", "experimental.noalias.scope.decl")
# Where the pointer stands, which carries the op's `alignment`.
_MASKED = {"masked.load": 0, "masked.gather": 0, "masked.store": 1, "masked.scatter": 1}
# The attributes that follow the operands, in order.
_MATRIX = {
    "matrix.column.major.load": ("isVolatile", "rows", "columns"),
    "matrix.column.major.store": ("isVolatile", "rows", "columns"),
    "matrix.multiply": ("lhs_rows", "lhs_columns", "rhs_columns"),
    "matrix.transpose": ("rows", "columns"),
}
_REQUIREMENTS = dict.fromkeys(["llvm.intr.stacksave", "llvm.intr.stackrestore"], MOVING_STACK)
_HINTS = (*_DROPPED, "assume", "lifetime.start", "lifetime.end", "invariant.start", "invariant.end", "prefetch")
_TRAPS = ("trap", "ubsantrap")

# The constrained ones, and those from after the internal release, have families of their own.
ops = {
    name.removeprefix(_PREFIX): family.op(name, requires=_REQUIREMENTS.get(name))
    for name in catalog_of(INTERNAL_RELEASE).op_names("llvm")
    if name.startswith(_PREFIX) and ".constrained." not in name
}

INTRINSIC_TYPES = Rule(
    "mlir/llvm-intrinsic-types",
    "An intrinsic's types do not fit each other: `sincos` and `modf` give a struct of two values of the operand's "
    "type, and a gather or scatter has one pointer for each lane.",
    given="%x: f32",
    wrong="%both = llvm.intr.sincos(%x) : (f32) -> !llvm.struct<(f32, f64)>",
    right="%both = llvm.intr.sincos(%x) : (f32) -> !llvm.struct<(f32, f32)>",
)

ops["assume"].rule(check_bundles)


@ops["sincos"].rule
def check_pair_result(op: Statement) -> Findings:
    wanted, found = StructType((op.type_of("val"),) * 2), op.result.type
    if not isinstance(found, StructType) or found.fields != wanted.fields:
        yield INTRINSIC_TYPES.at(op.result.span, f"the result must be {wanted}, not {found}", fix=str(wanted))


@(ops["masked.gather"] | ops["masked.scatter"]).rule
def _check_intrinsic_types(op: Statement) -> Findings:
    pointers, data = op.operand("ptrs"), op.type_of("res" if op.results else "value")
    if with_element(pointers.type, I1) != with_element(data, I1):
        yield INTRINSIC_TYPES.at(pointers.type_span, f"{data} needs one pointer for each lane, not {pointers.type}")


@ops["ldexp"].rule
def _check_exponents(op: Statement) -> Findings:
    value, power = op.type_of("val"), op.operand("power")
    if op.release >= 24 and with_element(value, I1) != with_element(power.type, I1):
        yield INTRINSIC_TYPES.at(power.type_span, f"{value} needs one exponent for each lane, not {power.type}")


def _immediate(emit: Emitter, name: str) -> LlvmValue:
    value = emit.operation.statement.attributes[name]
    assert isinstance(value, IntegerAttr | FloatAttr)
    return constant_value(value, emit.convert(value.type))


def _call(op: Statement, emit: Emitter) -> None:
    arguments = emit.operands(*(name for name in op.operand_groups if name != "op_bundle_operands"))
    for position, name in sorted(emit.spec.immediates):
        arguments.insert(position, _immediate(emit, name))
    arguments += [_immediate(emit, name) for name in _MATRIX.get(op.name.removeprefix(_PREFIX), ())]
    emit_call(emit, global_name(emit.spec.intrinsic), arguments)


def _drop(op: Statement, emit: Emitter) -> None:
    pass


def _copy(op: Statement, emit: Emitter) -> None:
    emit.define(*emit.operands())


def _masked(op: Statement, emit: Emitter) -> None:
    arguments, position = emit.operands(), _MASKED[op.name.removeprefix(_PREFIX)]
    if op.results and not op.has("pass_thru"):
        arguments.append(poison(emit.result_type))
    if op.flag("alignment"):
        pointer = arguments[position]
        arguments[position] = pointer._replace(text=f"align {op.integer('alignment')} {pointer.text}")
    emit_call(emit, global_name(emit.spec.intrinsic), arguments)


def _effects(op: Statement) -> Iterator[effects.Effect]:
    name = op.name.removeprefix(_PREFIX)
    if name in _TRAPS:
        yield effects.Stops(fails=True)
    elif op.results and op.operands and not any(isinstance(element_of(one), PointerType) for one in op.operand_types):
        yield effects.Computes(name)
    elif name not in _HINTS:
        yield effects.Unknown()


_SPECIAL = {
    **dict.fromkeys(_DROPPED, _drop),
    **dict.fromkeys(_MASKED, _masked),
    "ssa.copy": _copy,
}
for _name, _op in ops.items():
    _op.lowering(_SPECIAL.get(_name, _call))
    _op.variant_effects(_effects)
    if _name in REPLACEMENTS:
        _op.variant_limits(lambda op: library_limits(op, op.name.removeprefix(_PREFIX)))
