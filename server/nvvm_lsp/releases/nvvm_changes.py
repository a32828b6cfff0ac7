"""Every nvvm and nvgpu op that was renamed, merged or changed its form from MLIR 19 to 22.

An op that only gained optional parts needs no entry, unless its generic form lists `operandSegmentSizes`.
"""

from __future__ import annotations

from nvvm_lsp.ir.attributes import UNIT, DialectAttr, EnumAttr, IntegerAttr, TypeAttr
from nvvm_lsp.ir.types import I64, PointerType
from nvvm_lsp.releases.changes import Changes, Draft
from nvvm_lsp.syntax.builtin_literals import scalar_type

changes = Changes()

_SHARED, _CLUSTER = PointerType(3), PointerType(7)
_NARROW_FLOATS = {"e2m3": "f6E2M3FN", "e3m2": "f6E3M2FN", "e4m3": "f8E4M3FN", "e5m2": "f8E5M2", "ue8m0": "f8E8M0FNU"}

# MLIR 20


@changes.changed(20, "made the group count an i64", "nvvm.wgmma.wait.group.sync.aligned", "nvgpu.warpgroup.mma")
def _widen_group_count(op: Draft) -> None:
    name = "waitGroup" if op.name.startswith("nvgpu") else "group"
    if isinstance(count := op.attributes.get(name), IntegerAttr):
        op.attributes[name] = IntegerAttr(count.value, I64)


# MLIR 21

changes.renamed(21, "nvvm.cvt.float.to.tf32", "nvvm.convert.float.to.tf32")


@changes.changed(
    21, "replaced `nvvm.vote.ballot.sync` by `nvvm.vote.sync ballot`", "nvvm.vote.ballot.sync", to="nvvm.vote.sync"
)
def _upgrade_ballot(op: Draft) -> None:
    op.attributes["kind"] = EnumAttr(("ballot",), "nvvm.vote_sync_kind")


@changes.changed(
    21,
    "moved the destination to the cluster's address space, 7",
    "nvvm.cp.async.bulk.shared.cluster.global",
    "nvvm.cp.async.bulk.shared.cluster.shared.cta",
)
def _upgrade_bulk_destination(op: Draft) -> None:
    op.casts["dstMem"] = _CLUSTER


changes.respelt(21, "added an operand, which `operandSegmentSizes` must list", "nvvm.cp.async.bulk.global.shared.cta")
changes.respelt(22, "added an operand, which `operandSegmentSizes` must list", "nvvm.barrier")


# MLIR 22

for _twin in (
    "cp.async.mbarrier.arrive",
    "mbarrier.arrive",
    "mbarrier.arrive.expect_tx",
    "mbarrier.arrive.nocomplete",
    "mbarrier.init",
    "mbarrier.inval",
    "mbarrier.test.wait",
    "mbarrier.try_wait.parity",
):
    changes.renamed(22, f"nvvm.{_twin}.shared", f"nvvm.{_twin}", f"merged `nvvm.{_twin}.shared` into `nvvm.{_twin}`")


@changes.changed(
    22,
    "merged the two ops into `nvvm.griddepcontrol`, followed by `wait` or `launch_dependents`",
    "nvvm.griddepcontrol.wait",
    "nvvm.griddepcontrol.launch.dependents",
    to="nvvm.griddepcontrol",
)
def _upgrade_grid_dependency(op: Draft) -> None:
    action = "wait" if op.name.endswith("wait") else "launch_dependents"
    op.attributes["kind"] = EnumAttr((action,), "nvvm.grid_dep_action")


@changes.changed(
    22,
    "names the narrow format by a type after the result's",
    "nvvm.convert.bf16x2.to.f8x2",
    "nvvm.convert.f16x2.to.f8x2",
    "nvvm.convert.f32x2.to.f6x2",
    "nvvm.convert.f32x2.to.f8x2",
)
def _upgrade_narrow_conversion(op: Draft) -> None:
    narrow = scalar_type(_NARROW_FLOATS[op.take_case("type")])
    assert narrow is not None
    op.attributes["dstTy"] = TypeAttr(narrow)


@changes.changed(
    22,
    "renamed `#nvvm.tcgen05_group` to `#nvvm.cta_group`",
    *(f"nvvm.tcgen05.{op}" for op in ("alloc", "commit", "cp", "dealloc", "relinquish_alloc_permit", "shift")),
)
def _upgrade_cta_group(op: Draft) -> None:
    op.attributes["group"] = EnumAttr((op.take_case("group"),), "nvvm.cta_group")


@changes.changed(22, "requires a `shape` and an `eltType`", "nvvm.ldmatrix", "nvvm.stmatrix")
def _add_matrix_shape(op: Draft) -> None:
    op.attributes["shape"] = DialectAttr("nvvm.ld_st_matrix_shape", (("m", 8), ("n", 8)), "<m = 8, n = 8>")
    op.attributes["eltType"] = EnumAttr(("b16",), "nvvm.ld_st_matrix_elt_type")


changes.respelt(22, "lists the operands with their types in `ro(...)`", "nvvm.inline_ptx")
changes.respelt(
    22, "takes the pointer's type only in full", "nvvm.mbarrier.arrive", "nvvm.cp.async.bulk.shared.cluster.global"
)
changes.respelt(22, "puts `evict_priority` before the address", "nvvm.prefetch")


@changes.changed(
    22, "replaced `nvvm.prefetch.tensormap` by `nvvm.prefetch tensormap`", "nvvm.prefetch.tensormap", to="nvvm.prefetch"
)
def _upgrade_tensor_map_prefetch(op: Draft) -> None:
    op.operands["addr"] = op.operands.pop("tmaDescriptor")
    op.attributes["tensormap"] = UNIT
    _make_generic(op, "addr", PointerType(4))


@changes.changed(22, "made the result a pointer into the cluster's address space, 7", "nvvm.mapa")
def _upgrade_mapped_address(op: Draft) -> None:
    if op.results["res"][0].type == _SHARED:
        op.casts["res"] = _CLUSTER


@changes.changed(
    22,
    "takes the destination in the cluster's address space, 7, a generic descriptor, and a `mode` for im2col",
    "nvvm.cp.async.bulk.tensor.shared.cluster.global",
)
def _upgrade_tma_load(op: Draft) -> None:
    op.casts["dstMem"] = _CLUSTER
    _tensor_load(op)


@changes.changed(22, "takes a generic descriptor, and a `mode` for im2col", "nvvm.cp.async.bulk.tensor.prefetch")
def _tensor_load(op: Draft) -> None:
    if op.operands["im2colOffsets"]:
        op.attributes["mode"] = EnumAttr(("im2col",), "nvvm.tma_load_mode")
    _make_generic(op, "tmaDescriptor")


@changes.changed(
    22,
    "takes a generic descriptor and a cache hint, and lists only the two pointers' types",
    "nvvm.cp.async.bulk.tensor.global.shared.cta",
)
def _upgrade_tma_store(op: Draft) -> None:
    _make_generic(op, "tmaDescriptor")


def _make_generic(op: Draft, operand: str, *still_allowed: PointerType) -> None:
    if op.operands[operand][0].type not in (PointerType(), *still_allowed):
        op.casts[operand] = PointerType()
