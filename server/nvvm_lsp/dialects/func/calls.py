"""Direct and indirect calls, and references to functions."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.calling import emit_call
from nvvm_lsp.dialects.common.functions import signature_of
from nvvm_lsp.dialects.common.symbols import defined_here, look_up
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.types import POINTER, FunctionType
from nvvm_lsp.ir.wording import counted

family = Family()

CALLEE_TYPE = Rule(
    "mlir/func-callee-type",
    "A call, or a reference to a function, states other argument or result types than the function has.",
    wrong="func.func private @step(i64)\nfunc.func @f(%x: i32) {\n  call @step(%x) : (i32) -> ()\n  return\n}",
    right="func.func private @step(i32)\nfunc.func @f(%x: i32) {\n  call @step(%x) : (i32) -> ()\n  return\n}",
)

call = family.op("func.call", "Calls a `func.func` of the nearest module. The types are exactly the callee's.")
call_indirect = family.op("func.call_indirect", "Calls a function value, such as one from `func.constant`.")
reference = family.op("func.constant", "A `func.func` as a value, which `func.call_indirect` can call.")

(call | call_indirect).effects(effects.Unknown())
reference.effects(effects.Computes())


@call.context_rule
def _check_call_in_context(op: Operation) -> Findings:
    callee = yield from look_up(op, "callee", "func.func")
    if callee is None:
        return
    statement, signature, related = op.statement, signature_of(callee.statement), [defined_here(callee)]
    name, span = statement.attributes["callee"], statement.span_of("callee")
    if len(signature.inputs) != len(statement.operands):
        message = f"`{name}` takes {counted(len(signature.inputs), 'argument')}, not {len(statement.operands)}"
        yield CALLEE_TYPE.at(span, message, related=related)
    for operand, wanted in zip(statement.operands, signature.inputs, strict=True):
        if not same_type(operand.type, wanted):
            yield CALLEE_TYPE.at(
                operand.type_span, f"`{name}` takes {wanted} here, not {operand.type}", related=related
            )
    if len(signature.results) != len(statement.results):
        message = f"`{name}` returns {counted(len(signature.results), 'value')}, not {len(statement.results)}"
        yield CALLEE_TYPE.at(span, message, related=related)
    for result, wanted in zip(statement.results, signature.results, strict=True):
        if not same_type(result.type, wanted):
            yield CALLEE_TYPE.at(result.span, f"`{name}` returns {wanted} here, not {result.type}", related=related)


@reference.context_rule
def _check_reference_in_context(op: Operation) -> Findings:
    function = yield from look_up(op, "value", "func.func")
    result = op.statement.result
    if function and not same_type(result.type, signature := signature_of(function.statement)):
        message = f"`{op.statement.attributes['value']}` has the type {signature}, not {result.type}"
        yield CALLEE_TYPE.at(result.span, message, related=[defined_here(function)])


def _address(op: Statement, emit: Emitter, attribute: str) -> LlvmValue:
    return LlvmValue(POINTER, emit.name_of(emit.referenced(op.attribute(attribute, SymbolRef))))


@call.lowering
def _lower_call(op: Statement, emit: Emitter) -> None:
    signature, callee = FunctionType(op.operand_types, op.result_types), _address(op, emit, "callee")
    emit.define(*emit_call(emit, callee.text, signature, emit.operands(), "noinline" * op.flag("no_inline")))


@call_indirect.lowering
def _lower_call_indirect(op: Statement, emit: Emitter) -> None:
    signature = FunctionType(op.types_of("callee_operands"), op.result_types)
    emit.define(*emit_call(emit, emit.operand("callee").text, signature, emit.operands("callee_operands")))


@reference.lowering
def _lower_reference(op: Statement, emit: Emitter) -> None:
    emit.define(_address(op, emit, "value"))
