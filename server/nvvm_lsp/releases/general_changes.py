"""The changes from MLIR 19 to 22 in the dialects that surround a kernel's nvvm and nvgpu ops."""

from __future__ import annotations

from nvvm_lsp.ir.attributes import ArrayAttr, DenseArrayAttr, DialectAttr, IntegerAttr
from nvvm_lsp.ir.statements import Result
from nvvm_lsp.ir.types import I32, I64
from nvvm_lsp.releases.changes import Changes, Draft

changes = Changes()

_INDEX_LISTS = {
    "vector.constant_mask": "mask_dim_sizes",
    "vector.multi_reduction": "reduction_dims",
    "vector.shuffle": "mask",
}

changes.renamed(20, "llvm.intr.experimental.stepvector", "llvm.intr.stepvector")


@changes.changed(20, "stores the list of numbers as an `array<i64>`", *_INDEX_LISTS)
def _upgrade_index_list(op: Draft) -> None:
    listed = op.attributes[_INDEX_LISTS[op.name]]
    assert isinstance(listed, ArrayAttr)
    numbers = tuple(item.value for item in listed.items if isinstance(item, IntegerAttr))
    op.attributes[_INDEX_LISTS[op.name]] = DenseArrayAttr(I64, numbers)


@changes.changed(20, "added operand bundles", "llvm.call", "llvm.call_intrinsic", "llvm.invoke", "llvm.intr.assume")
def _add_operand_bundles(op: Draft) -> None:
    op.attributes["op_bundle_sizes"] = DenseArrayAttr(I32, ())


changes.respelt(20, "put a comma between the format and the values", "gpu.printf")


@changes.changed(21, "added a list of `data`", "llvm.mlir.global_ctors", "llvm.mlir.global_dtors")
def _add_null_data(op: Draft) -> None:
    priorities = op.attributes["priorities"]
    assert isinstance(priorities, ArrayAttr)
    op.attributes["data"] = ArrayAttr((DialectAttr("llvm.zero"),) * len(priorities.items))


@changes.changed(21, "gave the op a result", "memref.assume_alignment")
def _add_aligned_result(op: Draft) -> None:
    memref = op.operands["memref"][0]
    op.results["result"] = (Result(memref.type, memref.type_span),)


@changes.changed(22, "dropped the size", "llvm.intr.lifetime.start", "llvm.intr.lifetime.end")
def _drop_lifetime_size(op: Draft) -> None:
    del op.attributes["size"]


changes.respelt(22, "replaced `vector.splat` by `vector.broadcast`", "vector.splat", to="vector.broadcast")
