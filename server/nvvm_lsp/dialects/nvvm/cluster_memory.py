"""Addresses in the shared memory of a cluster's other blocks."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects, isa
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import SHARED, SHARED_CLUSTER
from nvvm_lsp.ir.types import POINTER, PointerType, Type

family = Family(isa=f"{isa.MOVEMENT}-mapa")

MAPPED_POINTERS: dict[Type, Type] = {POINTER: POINTER, PointerType(SHARED): PointerType(SHARED_CLUSTER)}

MAPA_RESULT_TYPE = Rule(
    "mlir/mapa-result-type",
    "`nvvm.mapa` maps a shared pointer to a cluster pointer, `!llvm.ptr<7>`, and a generic pointer to a generic one.",
    given="%mine: !llvm.ptr<3>, %rank: i32",
    wrong="%theirs = nvvm.mapa %mine, %rank : !llvm.ptr<3> -> !llvm.ptr",
    right="%theirs = nvvm.mapa %mine, %rank : !llvm.ptr<3> -> !llvm.ptr<7>",
)

map_address = family.op(
    "nvvm.mapa",
    "The address of the same shared variable as `a`, in the block whose rank in this cluster is `b`.\n\n"
    "That block must have started and not yet ended when the address is used, which takes a cluster barrier before "
    "and after.",
    requires=since(90, ptx=78),
)

map_address.effects(effects.Computes())


@map_address.rule
def _check_map_address(op: Statement) -> Findings:
    source, result = op.type_of("a"), op.result
    if result.type != (wanted := MAPPED_POINTERS[source]):
        yield MAPA_RESULT_TYPE.at(result.span, f"{source} maps to {wanted}, not {result.type}", fix=str(wanted))


@map_address.lowering
def _lower_map_address(op: Statement, emit: Emitter) -> None:
    name = "llvm.nvvm.mapa" if op.type_of("a") == POINTER else "llvm.nvvm.mapa.shared.cluster"
    emit.define(emit.intrinsic(name, emit.operands(), emit.result_type))
