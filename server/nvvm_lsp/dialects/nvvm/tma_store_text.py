"""Any TMA store or reduction as inline PTX, for the forms that came with sm_107 and have no intrinsic in LLVM 22."""

from __future__ import annotations

from nvvm_lsp.dialects.common.assembly_operands import AssemblyOperands
from nvvm_lsp.dialects.common.intrinsic_arguments import generic_address
from nvvm_lsp.dialects.common.tensor_copies import tensor_rank
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.statements import Statement

_MODES = {
    "tile": "tile",
    "im2col": "im2col_no_offs",
    "im2col_w": "im2col_no_offs::w",
    "tile_scatter4": "tile::scatter4",
}


def emit_inline_store(op: Statement, emit: Emitter, reduction: str = "") -> None:
    """The op has no predicate."""
    operands, mode, coordinates = AssemblyOperands(), op.case("mode"), emit.operands("coordinates")
    opcode = f"cp{'.reduce' * bool(reduction)}.async.bulk.tensor.{tensor_rank(mode, coordinates)}d.global.shared::cta"
    opcode += f"{reduction and f'.{reduction}'}.{_MODES[mode]}.bulk_group"
    place = [operands(generic_address(emit, emit.operand("tmaDescriptor")))]
    if "overrideAddr" in op.operand_groups:
        opcode += ".override::global_address"
        place.append(operands(emit.operand("overrideAddr")))
        if op.has("tensorSize"):
            opcode += ".override::global_dim" + "_stride" * op.has("lowerStride")
            place.append(operands.vector(emit.operands("tensorSize")))
        if op.has("lowerStride"):
            place += [operands.vector(emit.operands("lowerStride")), operands(emit.operand("upperStride"))]
    text = f"[{', '.join(place)}, {operands.vector(coordinates)}], [{operands(emit.operand('srcMem'))}]"
    if hint := emit.optional("l2CacheHint"):
        opcode, text = f"{opcode}.L2::cache_hint", f"{text}, {operands(hint)}"
    operands.emit(emit, f"{opcode} {text};")
