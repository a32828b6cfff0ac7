"""The changes after MLIR 22 in the nvvm and nvgpu dialects."""

from __future__ import annotations

from nvvm_lsp.ir.attributes import EnumAttr, IntegerAttr
from nvvm_lsp.ir.statements import Result
from nvvm_lsp.ir.types import I1, I32, VectorType
from nvvm_lsp.releases.changes import Changes, Draft

changes = Changes()

# MLIR 23


changes.respelt(23, "dropped `nvvm.barrier0`, which a bare `nvvm.barrier` equals", "nvvm.barrier0", to="nvvm.barrier")


@changes.changed(23, "renamed `#nvvm<redux_kind ...>` to `reduction_kind`", "nvvm.redux.sync")
def _upgrade_reduction_kind(op: Draft) -> None:
    op.attributes["kind"] = EnumAttr((op.take_case("kind"),), "nvvm.reduction_kind")


@changes.changed(
    23,
    "takes the `kind` as a `#nvvm.tcgen05_mma_kind`",
    "nvvm.tcgen05.mma.block_scale",
    "nvvm.tcgen05.mma.sp.block_scale",
)
def _upgrade_block_scale_kind(op: Draft) -> None:
    op.attributes["kind"] = EnumAttr((op.take_case("kind"),), "nvvm.tcgen05_mma_kind")


# MLIR 24


@changes.changed(24, "moved the reduction of `nvvm.barrier` to `nvvm.barrier.reduction`", "nvvm.barrier")
def _upgrade_barrier(op: Draft) -> None:
    if "reductionOp" in op.attributes:
        op.name = "nvvm.barrier.reduction"
        predicate = op.operands["reductionPredicate"]
        op.results["res"] = op.results["res"] or tuple(Result(I32, operand.span) for operand in predicate)


@changes.changed(
    24, "writes the shape as a keyword, and one register as a vector<1xi32>", "nvvm.tcgen05.ld", "nvvm.tcgen05.st"
)
def _upgrade_single_register(op: Draft) -> None:
    name, (registers,) = ("res", op.results["res"]) if op.results else ("val", op.operands["val"])
    if registers.type == I32:
        op.casts[name] = VectorType((1,), I32)


@changes.changed(24, "made `approx` and `ftz` booleans beside the rounding mode", "nvgpu.rcp")
def _upgrade_reciprocal(op: Draft) -> None:
    rounding = op.take_case("rounding")
    op.attributes["rounding"] = EnumAttr(("none" if rounding == "approx" else rounding,), "nvvm.fp_rnd_mode")
    op.attributes["approx"] = IntegerAttr(rounding == "approx", I1)
    op.attributes["ftz"] = IntegerAttr("ftz" in op.attributes, I1)
