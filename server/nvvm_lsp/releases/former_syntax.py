"""Hand-written syntax that MLIR 22 no longer has."""

from __future__ import annotations

from nvvm_lsp.ir.types import I1, I32, FloatType, Type, VectorType
from nvvm_lsp.syntax.language import OpSyntax
from nvvm_lsp.syntax.op_parser import OpParser
from nvvm_lsp.syntax.reader import Reader
from nvvm_lsp.syntax.tokens import WORD

# Outside nvvm and nvgpu, the ops whose older custom syntax is not a part of today's, with the last release to have it.
_OWN_FORMAT = {
    "gpu.printf": 19,
    **dict.fromkeys(["llvm.call_intrinsic", "llvm.mlir.global_ctors", "llvm.mlir.global_dtors"], 20),
    **dict.fromkeys(["gpu.rotate", "llvm.intr.lifetime.start", "llvm.intr.lifetime.end"], 21),
    "memref.assume_alignment": 21,
}


def own_scalars(release: int) -> dict[str, Type]:
    return {"tf32": FloatType("tf32", former_width=32)} if release <= 19 else {}


def has_own_format(op: str, release: int) -> bool:
    return release <= _OWN_FORMAT.get(op, 0)


def _read_ballot(p: OpParser) -> None:
    p.operand("mask")
    p.expect(",")
    p.operand("pred")
    p.attribute_dictionary()
    p.expect(":")
    p.type_for("res")
    p.add_types("mask", [I32])
    p.add_types("pred", [I1])


OPS: dict[str, OpSyntax] = {"nvvm.vote.ballot.sync": _read_ballot}


def read_llvm_vector(reader: Reader) -> Type:
    """`!llvm.vec<4 x ptr>`, from before a builtin vector could hold pointers."""
    reader.expect("<")
    scalable = reader.accept("?")
    if scalable:
        _skip_times(reader)
    count = reader.integer()
    _skip_times(reader)
    is_short = reader.kind == WORD and not reader.at_type
    element: Type = reader.body_of(f"!llvm.{reader.advance()}") if is_short else reader.type()
    reader.expect(">")
    return VectorType((count,), element, frozenset([0] if scalable else []))


def _skip_times(reader: Reader) -> None:
    if reader.kind == WORD and reader.token.startswith("x"):  # `4xptr` lexes as a number and one word
        reader.seek(reader.start + 1)
    else:
        reader.expect("x")
