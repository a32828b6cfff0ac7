"""tcgen05 ops of one function that disagree on whether blocks work alone or in pairs."""

from __future__ import annotations

from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.ir.findings import Related, Rule
from nvvm_lsp.ir.operations import Operation

_EXAMPLE = (
    "nvvm.tcgen05.shift %t {{group = #nvvm.cta_group<cta_2>}} : !llvm.ptr<6>\nnvvm.tcgen05.relinquish_alloc_permit{}"
)
MIXED_CTA_GROUP = Rule(
    "ptx/mixed-cta-group",
    "All tcgen05 ops of a kernel must have the same `cta_group`. One that names none has `cta_1`.",
    given="%t: !llvm.ptr<6>",
    wrong=_EXAMPLE.format(""),
    right=_EXAMPLE.format(" {group = #nvvm.cta_group<cta_2>}"),
)


def analyse(function: Function) -> Steps:
    by_group: dict[str, list[Operation]] = {}
    for name, ops in function.ops.items():
        for op in ops if name.startswith("nvvm.tcgen05.") else ():
            if op.statement.is_valid and (group := _group_of(op)):
                by_group.setdefault(group, []).append(op)
    if len(by_group) < 2:
        return
    first, other = sorted((min(ops, key=lambda op: op.start) for ops in by_group.values()), key=lambda op: op.start)
    message = f"this op has `{_group_of(other)}` and an earlier one `{_group_of(first)}`, but a kernel can use only one"
    note = Related(first, first.statement.span_of(_attribute(first)), f"this has `{_group_of(first)}`")
    yield other, MIXED_CTA_GROUP.at(other.statement.span_of(_attribute(other)), message, related=[note])


def _attribute(op: Operation) -> str:
    return "ctaGroup" if op.name.startswith("nvvm.tcgen05.mma") else "group"


def _group_of(op: Operation) -> str:
    if op.name.startswith("nvvm.tcgen05.mma.ws"):  # it has no form for a pair
        return "cta_1"
    group = op.statement.case(_attribute(op))
    return group if group in ("cta_1", "cta_2") else ""
