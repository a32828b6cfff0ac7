"""How functions and globals are linked and called."""

from __future__ import annotations

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.syntax.op_parser import OpParser

_LOCAL = ("private", "internal")


def read_linkage(p: OpParser, name: str = "linkage") -> None:
    if not p.optional_case(name):
        p.set(name, EnumAttr(("external",), "llvm.linkage"))


def linkage_keywords(symbol: Statement) -> list[str]:
    """The linkage, unless it is the default, and what goes with it."""
    linkage = symbol.case("linkage")
    if linkage in _LOCAL:  # LLVM allows these no visibility
        return [linkage]
    words = [
        "" if linkage == "external" else linkage,
        "dso_local" * symbol.has("dso_local"),
        symbol.case("visibility_"),
    ]
    return list(filter(None, words))


def calling_convention(emit: Emitter) -> list[str]:
    """Of the current function or call; nothing for the default."""
    convention, known = emit.operation.statement.case("CConv"), emit.spec.attributes["CConv"].enum
    assert known is not None
    if convention == "ptx_kernelcc":
        return ["ptx_kernel"]
    return [] if convention == "ccc" else [f"cc {known.cases[convention]}"]
