"""`nvvm.managed`: a global variable that the host can reach too."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, GLOBAL
from nvvm_lsp.ir.types import PointerType

family = Family()

_MANAGED, _FIRST_RELEASE = "nvvm.managed", 23

MANAGED_VARIABLE = Rule(
    "ptx/managed-variable",
    "Only a variable with `addr_space = 1` can be `nvvm.managed`. LLVM drops the mark from one in the generic address "
    "space, which gets a warning, and `ptxas` rejects it on any other.",
    wrong="llvm.mlir.global @count(0 : i32) {addr_space = 4 : i32, nvvm.managed} : i32",
    right="llvm.mlir.global @count(0 : i32) {addr_space = 1 : i32, nvvm.managed} : i32",
    release=_FIRST_RELEASE,
)

family.attribute_docs = {
    _MANAGED: "Puts this `llvm.mlir.global` in unified memory, where the host can read and write it too: CUDA's "
    "`__managed__`. It needs `addr_space = 1`, and MLIR 23 or later."
}
family.attribute_releases = {_MANAGED: _FIRST_RELEASE}


def _is_managed(variable: Statement) -> bool:
    return variable.has(_MANAGED) and variable.release >= _FIRST_RELEASE  # whatever its value is


def check_managed(variable: Statement) -> Findings:
    if _is_managed(variable) and (space := variable.integer("addr_space")) != GLOBAL:
        outcome = "LLVM drops the mark" if space == GENERIC else "`ptxas` rejects it"
        yield MANAGED_VARIABLE.at(
            variable.key_spans.get(_MANAGED, variable.name_span),
            f"a managed variable needs `addr_space = 1`; in address space {space}, {outcome}",
            severity="warning" if space == GENERIC else "error",
        )


def annotate_managed(variable: Statement, emit: Emitter) -> None:
    if _is_managed(variable) and variable.integer("addr_space") == GLOBAL:
        address = f"{type_text(PointerType(GLOBAL))} {emit.name_of(emit.operation)}"
        node = emit.metadata(f'!{{{address}, !"managed", i32 1}}')
        emit.top_level(f"!nvvm.annotations = !{{{node}}}")  # LLVM joins the lists of one name
