"""The instructions of the tensor memory accelerator (TMA), which nvvm and nvgpu ops both lower to.

Coordinates are i32, innermost dimension first. Offsets and multicast masks are i16, and a cache hint is i64.
"""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common.assembly_operands import AssemblyOperands
from nvvm_lsp.dialects.common.intrinsic_arguments import (
    CTA_GROUPS,
    cache_hint_arguments,
    generic_address,
    multicast_arguments,
)
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.ir.type_facts import SHARED_CLUSTER
from nvvm_lsp.ir.types import PointerType

# These modes take a column and four rows of a two-dimensional tensor.
FOUR_ROW_MODES = ("tile_gather4", "tile_scatter4")


def tensor_rank(mode: str, coordinates: Sequence[LlvmValue]) -> int:
    return 2 if mode in FOUR_ROW_MODES else len(coordinates)


def tensor_intrinsic(operation: str, mode: str, coordinates: Sequence[LlvmValue]) -> str:
    return f"llvm.nvvm.cp.async.bulk.tensor.{operation}.{mode.replace('_', '.')}.{tensor_rank(mode, coordinates)}d"


def tma_load(
    emit: Emitter,
    destination: LlvmValue,
    tensor_map: LlvmValue,
    barrier: LlvmValue,
    coordinates: Sequence[LlvmValue],
    *,
    mode: str = "tile",
    offsets: Sequence[LlvmValue] = (),
    multicast_mask: LlvmValue | None = None,
    cache_hint: LlvmValue | None = None,
    predicate: LlvmValue | None = None,
    cta_only: bool = False,
    group: str = "",
) -> None:
    """Global to shared memory. `destination` is in address space 3 or 7. A predicate needs mode tile or im2col."""
    tensor_map = generic_address(emit, tensor_map)
    if predicate:  # no intrinsic takes one
        operands = AssemblyOperands()
        text = f"[{operands(destination)}], [{operands(tensor_map)}, {{{operands(*coordinates)}}}], "
        text += f"[{operands(barrier)}]" + (f", {{{operands(*offsets)}}}" if offsets else "")
        text += "".join(f", {operands(value)}" for value in (multicast_mask, cache_hint) if value)
        opcode = f"cp.async.bulk.tensor.{len(coordinates)}d.shared::cluster.global"
        opcode += ".im2col" * (mode == "im2col") + ".mbarrier::complete_tx::bytes"
        opcode += ".multicast::cluster" * bool(multicast_mask) + ".cta_group::2" * (group == "cta_2")
        operands.emit_if(emit, predicate, f"{opcode}{'.L2::cache_hint' * bool(cache_hint)} {text};")
        return
    if cta_only:
        operation, options = "g2s.cta", cache_hint_arguments(cache_hint)
    else:
        operation, options = "g2s", [*multicast_arguments(multicast_mask, cache_hint), constant(CTA_GROUPS[group])]
        destination = emit.cast("addrspacecast", destination, PointerType(SHARED_CLUSTER))
    arguments = [destination, barrier, tensor_map, *coordinates, *offsets, *options]
    emit.intrinsic(tensor_intrinsic(operation, mode, coordinates), arguments)


def tma_store(
    emit: Emitter,
    tensor_map: LlvmValue,
    source: LlvmValue,
    coordinates: Sequence[LlvmValue],
    *,
    mode: str = "tile",
    cache_hint: LlvmValue | None = None,
    predicate: LlvmValue | None = None,
) -> None:
    """Shared to global memory. A predicate needs the tile mode and no cache hint."""
    tensor_map = generic_address(emit, tensor_map)
    if predicate:
        operands = AssemblyOperands()
        text = f"[{operands(tensor_map)}, {{{operands(*coordinates)}}}], [{operands(source)}]"
        opcode = f"cp.async.bulk.tensor.{len(coordinates)}d.global.shared::cta.bulk_group"
        operands.emit_if(emit, predicate, f"{opcode} {text};")
    else:
        arguments = [source, tensor_map, *coordinates, *cache_hint_arguments(cache_hint)]
        emit.intrinsic(tensor_intrinsic("s2g", mode, coordinates), arguments)
