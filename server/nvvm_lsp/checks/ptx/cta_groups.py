"""tcgen05 ops of one function that disagree on whether blocks work alone or in pairs."""

from __future__ import annotations

from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.dialects.limits import CtaGroup
from nvvm_lsp.ir.findings import Rule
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


def check_cta_groups(function: Function) -> Found:
    firsts: dict[str, tuple[Operation, str]] = {}
    for op, limit in sorted(function.declaring(CtaGroup), key=lambda entry: entry[0].start):
        firsts.setdefault(op.statement.case(limit.name) or "cta_1", (op, limit.name))
    if len(firsts) > 1:
        (group, (first, stated)), (other_group, (other, name)) = firsts.items()
        message = f"this op has `{other_group}` and an earlier one `{group}`, but a kernel can use only one"
        related = [note(first, f"this has `{group}`", stated)]
        yield other, MIXED_CTA_GROUP.at(other.statement.span_of(name), message, related=related)
