"""What a branch tells LLVM's optimizer: how likely each target is, and how to transform the loop that it closes."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.ir.attributes import DenseArrayAttr, DialectAttr, IntegerAttr

# By the annotation's part and field: the hint's name after `llvm.loop.`, and what it takes. A "flag" is there or
# not, a "number" and a "switch" pass their value on, and an "inverse" passes the opposite.
_LOOP_HINTS = {
    ("", "disableNonforced"): ("disable_nonforced", "flag"),
    ("", "mustProgress"): ("mustprogress", "flag"),
    ("", "isVectorized"): ("isvectorized", "number"),
    ("unroll", "disable"): ("unroll.disable", "flag"),
    ("unroll", "count"): ("unroll.count", "number"),
    ("unroll", "runtimeDisable"): ("unroll.runtime.disable", "flag"),
    ("unroll", "full"): ("unroll.full", "flag"),
    ("unrollAndJam", "disable"): ("unroll_and_jam.disable", "flag"),
    ("unrollAndJam", "count"): ("unroll_and_jam.count", "number"),
    ("vectorize", "disable"): ("vectorize.enable", "inverse"),
    ("vectorize", "predicateEnable"): ("vectorize.predicate.enable", "switch"),
    ("vectorize", "width"): ("vectorize.width", "number"),
    ("interleave", "count"): ("interleave.count", "number"),
    ("licm", "disable"): ("licm.disable", "flag"),
    ("licm", "versioningDisable"): ("licm_versioning.disable", "flag"),
    ("distribute", "disable"): ("distribute.enable", "inverse"),
    ("pipeline", "disable"): ("pipeline.disable", "switch"),
    ("pipeline", "initiationinterval"): ("pipeline.initiationinterval", "number"),
    ("peeled", "count"): ("peeled.count", "number"),
    ("unswitch", "partialDisable"): ("unswitch.partial.disable", "flag"),
}


def branch_hints(emit: Emitter) -> str:
    """What to append to the branch that the current op ends in: empty, or such as `, !llvm.loop !7`."""
    op, suffix = emit.operation.statement, ""
    weights = op.find("branch_weights", DenseArrayAttr)
    if weights and len(weights.values) == len(op.successors) > 1:
        suffix += f', !prof !{{!"branch_weights", {", ".join(f"i32 {weight}" for weight in weights.values)}}}'
    annotation = op.find("loop_annotation", DialectAttr) or op.find("llvm.loop_annotation", DialectAttr)
    if annotation and (hints := list(_loop_hints(annotation))):
        suffix += f", !llvm.loop {emit.metadata(f'distinct !{{!self, {_listed(hints)}}}')}"
    return suffix


def _listed(hints: list[str]) -> str:
    return ", ".join(f"!{{{hint}}}" for hint in hints)


def _loop_hints(annotation: DialectAttr) -> Iterator[str]:
    for (part, field), (name, takes) in _LOOP_HINTS.items():
        holder = annotation[part] if part else annotation
        value = holder[field] if isinstance(holder, DialectAttr) else None
        if not isinstance(value, IntegerAttr):
            continue
        name = "llvm.licm.disable" if name == "licm.disable" else f"llvm.loop.{name}"
        if takes == "number":
            yield f'!"{name}", i32 {value.value}'
        elif takes != "flag":
            yield f'!"{name}", i1 {int(bool(value.value) != (takes == "inverse"))}'
        elif value.value:
            yield f'!"{name}"'
        elif part.startswith("unroll") and field == "disable":  # `disable = false` asks for it
            yield f'!"{name.removesuffix("disable")}enable"'
