"""Any tcgen05 mma as inline PTX, for the forms that came with sm_107 and have no intrinsic in LLVM 22."""

from __future__ import annotations

from nvvm_lsp.dialects.common.assembly_operands import AssemblyOperands
from nvvm_lsp.dialects.common.intrinsic_arguments import CTA_GROUPS, require_flat_vectors
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import PointerType, VectorType

# In the instruction's order, which is not the op's.
_OPERANDS = (
    *("matrixD", "matrixA", "matrixB", "sparseMetadata", "decompressBMetadata", "idesc", "disableOutputLane"),
    *("scaleA", "scaleB", "enableInputD", "scaleInputD", "zeroColMask"),
)


def emit_inline_mma(op: Statement, emit: Emitter, kind: str, collectors: dict[str, str]) -> None:
    """`collectors` has the use of each buffer, such as `{"a": "fill"}`. A scale must be a constant."""
    require_flat_vectors(op)
    operands, texts = AssemblyOperands(), []
    for name in filter(op.operand_groups.get, _OPERANDS):
        value = emit.operand(name)
        if isinstance(value.type, PointerType):
            texts.append(f"[{operands(value)}]")
        elif isinstance(value.type, VectorType):
            texts.append(operands.vector(emit.unpack(value)))
        else:
            texts.append(operands.immediate(value) if name == "scaleInputD" else operands(value))
    operands.emit(emit, f"{_opcode(op, kind, collectors)} {', '.join(texts)};")


def _opcode(op: Statement, kind: str, collectors: dict[str, str]) -> str:
    form = op.name.removeprefix("nvvm.").removesuffix(".decompress_b").removesuffix(".block_scale")
    group = 1 if "zeroColMask" in op.operand_groups else CTA_GROUPS[op.case("ctaGroup")]
    scaled = "scaleA" in op.operand_groups
    words = [form, f"cta_group::{group}", f"kind::{kind}"]
    words += ["block_scale"] * scaled + ["decompress::lut::b"] * ("decompressBMetadata" in op.operand_groups)
    words += [op.case("blockScale")] * (scaled and op.case("blockScale") != "default")
    words += [f"collector::{buffer}::{use}" for buffer, use in collectors.items()]
    words += ["ashift"] * ("scaleInputD" in op.operand_groups and op.flag("aShift"))
    return ".".join(words)
