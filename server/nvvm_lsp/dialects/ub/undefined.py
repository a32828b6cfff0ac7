"""Values and places that a correct program never uses."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement

family = Family()


@(
    family.op("ub.poison", "A value that must not affect the program, such as a lane that is never read.")
    .effects(effects.Computes())
    .lowering
)
def _lower_poison(op: Statement, emit: Emitter) -> None:
    emit.define(poison(emit.result_type))


@(
    family.op("ub.unreachable", "Ends a block that never runs. Reaching it is undefined behaviour, not a trap.")
    .effects(effects.Stops(fails=True))
    .lowering
)
def _lower_unreachable(op: Statement, emit: Emitter) -> None:
    emit.effect("unreachable")
