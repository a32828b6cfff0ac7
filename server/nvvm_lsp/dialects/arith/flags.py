"""The flags that relax an op's semantics, as LLVM IR spells them."""

from __future__ import annotations

from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement

family = Family()

family.cases(
    "FastMathFlags",
    {
        "none": "Exact IEEE 754 behaviour.",
        "reassoc": "Operations may be regrouped, which changes how they round.",
        "nnan": "No operand or result is a NaN; one that is gives poison.",
        "ninf": "No operand or result is infinite; one that is gives poison.",
        "nsz": "The sign of a zero does not matter.",
        "arcp": "A division may become a multiplication by the reciprocal.",
        "contract": "Operations may fuse, as a multiply and an add do into an `fma`.",
        "afn": "A function such as `sin` or `exp` may be the hardware's approximation.",
        "fast": "All of the other relaxations.",
    },
)
family.cases(
    "IntegerOverflowFlags",
    {
        "none": "The result wraps around.",
        "nsw": "The result is poison if it overflows as a signed number.",
        "nuw": "The result is poison if it overflows as an unsigned number.",
    },
)


def flagged(opcode: str, op: Statement) -> str:
    """Such as `add nsw`, `sdiv exact` or `fmul contract`."""
    flags = [flag for name in ("overflowFlags", "fastmath") for flag in op.cases(name) if flag != "none"]
    is_not_negative = op.release >= 23 and opcode in ("zext", "uitofp") and op.flag("nonNeg")
    return " ".join([opcode, *flags, *["exact"] * op.flag("isExact"), *["nneg"] * is_not_negative])
