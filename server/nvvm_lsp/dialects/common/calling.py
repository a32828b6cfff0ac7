"""The calling convention of `func.func` and `gpu.func`, which is upstream's.

A memref argument expands into its descriptor's fields, or with `bare` into its aligned pointer alone. Several
results come back as one struct.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from nvvm_lsp.dialects.common.functions import body_of, signature_of
from nvvm_lsp.dialects.common.memrefs import field_paths, from_fields, from_pointer
from nvvm_lsp.dialects.emitter import Emitter, FunctionHeader, LlvmValue, Parameter, convergence, member_type
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.types import VOID, FunctionType, MemRefType, StructType, Type

_ALIGNED_POINTER = (1,)


def parameters_for(emit: Emitter, type_: Type, name: str = "", *, bare: bool = False) -> list[Parameter]:
    """The LLVM parameters that one argument becomes."""
    converted = emit.convert(type_)
    if not isinstance(type_, MemRefType):
        return [Parameter(converted, name=name)]
    if bare and type_.shape is None:
        raise CannotLowerError(f"a pointer alone cannot stand for {type_}, which has no rank")
    if bare:
        return [Parameter(member_type(converted, _ALIGNED_POINTER), name=name)]
    paths = zip(field_paths(type_), _field_names(type_), strict=True)
    return [Parameter(member_type(converted, path), name=name and f"{name}_{field}") for path, field in paths]


def _field_names(memref: MemRefType) -> list[str]:
    if memref.shape is None:
        return ["rank", "descriptor"]
    extents = [f"{field}{dimension}" for field in ("size", "stride") for dimension in range(len(memref.shape))]
    return ["allocated", "aligned", "offset", *extents]


def packed_type(emit: Emitter, results: Sequence[Type]) -> Type:
    """What a function with these results returns in LLVM IR."""
    if any(isinstance(type_, MemRefType) and type_.shape is None for type_ in results):
        raise CannotLowerError("an unranked memref cannot be returned: its descriptor lives on the callee's stack")
    converted = tuple(map(emit.convert, results))
    return StructType(converted) if len(converted) > 1 else converted[0] if converted else VOID


def expanded_arguments(emit: Emitter, function: Operation, *, bare: bool = False) -> list[list[Parameter]]:
    """The parameters of each argument in a function's signature, named after it."""
    inputs, body = signature_of(function.statement).inputs, body_of(function)
    names = [argument.name for argument in body.blocks[0].arguments] if body else [""] * len(inputs)
    return [parameters_for(emit, type_, name, bare=bare) for type_, name in zip(inputs, names, strict=False)]


def header_for(emit: Emitter, function: Operation, arguments: Sequence[Sequence[Parameter]]) -> FunctionHeader:
    """`arguments` come from `expanded_arguments`, perhaps with attributes added."""
    result = packed_type(emit, signature_of(function.statement).results)
    return FunctionHeader(emit.name_of(function), result, [parameter for group in arguments for parameter in group])


def gather_arguments(
    emit: Emitter, types: Sequence[Type], parameters: Sequence[LlvmValue], *, bare: bool = False
) -> list[LlvmValue]:
    """Inside a function: one value for each of its arguments, put together from its LLVM parameters."""
    remaining = iter(parameters)
    return [_gathered(emit, type_, remaining, bare) for type_ in types]


def _gathered(emit: Emitter, type_: Type, remaining: Iterator[LlvmValue], bare: bool) -> LlvmValue:
    if not isinstance(type_, MemRefType):
        return next(remaining)
    if bare:
        return from_pointer(emit, type_, next(remaining))
    return from_fields(emit, type_, [next(remaining) for _ in field_paths(type_)])


def emit_return(emit: Emitter, values: Sequence[LlvmValue]) -> None:
    if len(values) > 1:
        values = [emit.pack(StructType(tuple(value.type for value in values)), values)]
    emit.effect(f"ret {values[0] if values else 'void'}")


def emit_call(
    emit: Emitter, callee: str, signature: FunctionType, arguments: Sequence[LlvmValue], attributes: str = ""
) -> list[LlvmValue]:
    """`callee` is an `@name` or a pointer's `%name`. Returns one value for each of the signature's results."""
    passed: list[LlvmValue] = []
    for type_, value in zip(signature.inputs, arguments, strict=True):
        if isinstance(type_, MemRefType):
            passed += [emit.extract(value, *path) for path in field_paths(type_)]
        else:
            passed.append(value)
    result = packed_type(emit, signature.results)
    call = f"call {type_text(result)} {callee}({', '.join(map(str, passed))}) {convergence(callee)} {attributes}"
    returned = emit.instruction(result, call.rstrip())
    return emit.unpack(returned) if len(signature.results) > 1 else [returned] * len(signature.results)
