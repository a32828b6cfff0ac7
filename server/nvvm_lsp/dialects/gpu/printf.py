"""`gpu.printf`, through the driver's `vprintf`."""

from __future__ import annotations

from collections.abc import Iterable

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import StringAttr, quoted
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F64, I32, POINTER, FloatType, IntegerType, StructType, Type

family = Family(effects=[])

printf = family.op(
    "gpu.printf",
    "Prints from each thread that reaches it, with C's format. The text appears when the host next synchronizes. An "
    "`index` has 64 bits, so print it with `%lld`.",
)


def _promoted(emit: Emitter, value: LlvmValue, source: Type) -> LlvmValue:
    """The value as C passes it to a variadic function, which is how `vprintf` reads it."""
    if isinstance(source, FloatType):
        if not isinstance(value.type, FloatType) or source.width > F64.width:
            raise CannotLowerError(f"`printf` has no format for {source}; convert it to f32 first")
        return emit.cast("fpext", value, F64)
    if isinstance(source, IntegerType) and source.width < I32.width:
        return emit.resize(value, I32, signed=source.width > 1 and source.sign != "u")
    return value


def print_formatted(emit: Emitter, format_: str, arguments: Iterable[tuple[LlvmValue, Type]]) -> None:
    """Each argument comes with its MLIR type."""
    text, name = StringAttr(format_), emit.fresh_name("printf_format")
    terminated = quoted(f"{text.value}\0")
    emit.top_level(f"{name} = internal constant [{len(text.data) + 1} x i8] c{terminated}")
    values = [_promoted(emit, value, source) for value, source in arguments]
    layout = StructType(tuple(value.type for value in values))
    packed = emit.stack_slot(layout, 8) if values else LlvmValue(POINTER, "null")
    for position, value in enumerate(values):
        emit.store(value, emit.element_address(packed, layout, constant(0), constant(position)))
    emit.call_external("vprintf", [LlvmValue(POINTER, name), packed], I32)


@printf.lowering
def _lower_printf(op: Statement, emit: Emitter) -> None:
    print_formatted(emit, op.string("format"), [(emit.value(operand), operand.type) for operand in op.operands])
