"""Converts MLIR types to the llvm dialect's, with the same layouts as upstream's lowering."""

from __future__ import annotations

from nvvm_lsp.dialects.registry import Registry
from nvvm_lsp.ir import types as t
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.type_facts import address_space, is_llvm
from nvvm_lsp.lowering.advice import passes_for


class TypeConverter:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        self._converted: dict[t.Type, t.Type] = {}

    def __call__(self, type_: t.Type) -> t.Type:
        converted = self._converted.get(type_)
        if converted is None:
            converted = self._converted[type_] = self._convert(type_)
        return converted

    def _convert(self, type_: t.Type) -> t.Type:
        match type_:
            case t.KeywordType("index"):
                return t.I64
            case t.IntegerType(width):
                return t.IntegerType(width)
            case t.FloatType() if type_.width <= 8:  # LLVM has no type for these; they travel as their bits
                return t.IntegerType(type_.width)
            case t.ComplexType(element):
                return t.StructType((self(element),) * 2)
            case t.FunctionType():
                return t.POINTER
            case t.VectorType(shape, element):
                *outer, last = shape or (1,)
                converted: t.Type = replace(type_, shape=(last,), element=self(element))
                for size in reversed(outer):
                    converted = t.ArrayType(size, converted)
                return converted
            case t.MemRefType():
                return _descriptor(type_)
            case t.ArrayType(count, element):
                return t.ArrayType(count, self(element))
            case t.StructType(fields, packed):
                return t.StructType(tuple(map(self, fields)), packed)
            case t.DialectType(name) if convert := self._registry.declaring(name).type_conversions.get(name):
                return convert(type_, self)
        if not is_llvm(type_) or isinstance(type_, t.ForeignType):
            advice = passes_for("tensor") if isinstance(type_, t.TensorType) else ""
            raise CannotLowerError(f"NVPTX has no type for {type_}{advice}")
        return type_


def _descriptor(memref: t.MemRefType) -> t.Type:
    """The allocated and the aligned pointer, the offset, the sizes and the strides."""
    if memref.shape is None:
        return t.StructType((t.I64, t.POINTER))
    space = address_space(memref)
    if space is None:
        raise CannotLowerError(f"the memory space of {memref} is not one of NVPTX's")
    extents = [t.ArrayType(len(memref.shape), t.I64)] * 2 if memref.shape else []
    return t.StructType((t.PointerType(space), t.PointerType(space), t.I64, *extents))
