"""How functions and globals are linked and called."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common.symbols import look_up
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import code_list
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

LINKAGE = Rule(
    "mlir/llvm-linkage",
    "A symbol's linkage does not suit it. A function without a body is `external` or `extern_weak`. `common` is for a "
    "global that starts as zero, and `appending` for a global array.",
    wrong="llvm.func internal @helper(i32)",
    right="llvm.func @helper(i32)",
)

family.cases(
    "Linkage",
    {
        "external": "Other modules can refer to it. Without a body or a value, another module defines it.",
        "available_externally": "A copy for the optimizer to read; the definition that counts is in another module.",
        "linkonce": "Merged with others of its name, which may differ, and dropped if unused.",
        "linkonce_odr": "Merged with others of its name, which are all equivalent, and dropped if unused.",
        "weak": "Merged with others of its name, which may differ, and kept even if unused.",
        "weak_odr": "Merged with others of its name, which are all equivalent, and kept even if unused.",
        "appending": "For an array: the linker joins all arrays of this name.",
        "internal": "Visible only in this module, so the optimizer may change or drop it.",
        "private": "As `internal`, and left out of the symbol table too.",
        "extern_weak": "Defined elsewhere, or else its address is null.",
        "common": "A global that starts as zero, merged with others of its name.",
    },
)

_LOCAL = ("private", "internal")
DECLARED = ("external", "extern_weak")
DEFINED = ("external", *_LOCAL, "weak", "weak_odr", "linkonce", "linkonce_odr")


def check_linkage(symbol: Statement, noun: str, allowed: Sequence[str]) -> Findings:
    if symbol.case("linkage") not in allowed:
        message = f"the linkage of {noun} is {code_list(allowed)}, not `{symbol.case('linkage')}`"
        yield LINKAGE.at(symbol.span_of("linkage"), message)


def check_comdat(symbol: Operation) -> Findings:
    yield from look_up(symbol, "comdat", "llvm.comdat_selector")


@family.directive("LLVMLinkage")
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
    """The calling convention of the current function or call; empty for the default."""
    convention, known = emit.operation.statement.case("CConv"), emit.spec.attributes["CConv"].enum
    assert known is not None
    if convention == "ptx_kernelcc":
        return ["ptx_kernel"]
    return [] if convention == "ccc" else [f"cc {known.cases[convention]}"]
