"""Folds the region that initializes a global into one constant, since LLVM runs no code for it."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Region
from nvvm_lsp.ir.types import Type


def address_of(emit: Emitter, reference: SymbolRef, type_: Type) -> LlvmValue:
    return LlvmValue(type_, emit.name_of(emit.referenced(reference)))


def evaluate(region: Region, emit: Emitter) -> LlvmValue:
    raise CannotLowerError("nvvm-lsp cannot fold this initializer")
