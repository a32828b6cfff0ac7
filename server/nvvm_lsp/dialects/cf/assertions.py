"""`cf.assert`."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import StringAttr, quoted
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64, POINTER

family = Family(effects=[])

assertion = family.op(
    "cf.assert",
    "Where the condition is false, prints the message and stops the kernel. The launch then fails with "
    "`cudaErrorAssert`, and the CUDA context cannot be used again.",
)


def _c_string(emit: Emitter, stem: str, text: str) -> LlvmValue:
    name, terminated = emit.fresh_name(stem), StringAttr(f"{text}\0")
    emit.top_level(f"{name} = internal constant [{len(terminated.data)} x i8] c{quoted(terminated.value)}")
    return LlvmValue(POINTER, name)


@assertion.lowering
def _lower_assertion(op: Statement, emit: Emitter) -> None:
    failed, passed = emit.new_block("assertion_failed"), emit.new_block("assertion_passed")
    emit.effect(f"br {emit.operand('arg')}, {emit.edge(passed)}, {emit.edge(failed)}")
    emit.enter(failed)
    functions = (outer.statement.symbol_name for outer in emit.operation.ancestors())
    message = _c_string(emit, "assert_message", op.string("msg"))
    file = _c_string(emit, "assert_file", "(unknown)")
    function = _c_string(emit, "assert_function", next(filter(None, functions), "(unknown)"))
    line, character_size = constant(0), constant(1, I64)
    emit.call_external("__assertfail", [message, file, line, function, character_size])
    emit.branch(passed)
    emit.enter(passed)
