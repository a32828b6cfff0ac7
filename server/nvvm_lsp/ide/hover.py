"""Hover text for ops."""

from __future__ import annotations

from nvvm_lsp.analysis.document import Document
from nvvm_lsp.analysis.toolchain import Toolchain
from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, ptx_text
from nvvm_lsp.catalog.constraints import describe
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Statement


def hover(document: Document, offset: int) -> tuple[Span, str] | None:
    """Markdown for the op whose name is at the offset."""
    op = document.operation_at(offset)
    if op is None:
        return None
    span = op.locate(op.statement.name_span)
    text = op_manual(document.toolchain, op.name, op.statement) if span.start <= offset <= span.end else None
    return (span, text) if text else None


def op_manual(tools: Toolchain, name: str, use: Statement | None = None) -> str | None:
    """With a sound `use`, the chips are those for that variant."""
    spec, knowledge = tools.catalog.op(name), tools.registry.op(name)
    if spec is None:
        return None
    parts = [f"### {name}", knowledge.doc if knowledge else "", _signature(tools, spec)]
    if knowledge and use and use.sound:
        parts.append(_needs(knowledge.requirement(use)))
    elif knowledge:
        parts.append(_needs(knowledge.requires) + " Some variants need more." * bool(knowledge.variant_requires))
    return "\n\n".join(part.strip() for part in parts if part)


def _needs(requirement: Requirement | None) -> str:
    if requirement is None:
        return ""
    chips = "any chip" if requirement.chips == ANY_CHIP.chips else requirement.describe_chips()
    late = "".join(f" ({ptx_text(version)} on {chip})" for chip, version in sorted(requirement.latecomers))
    return f"Needs {chips}" + (f", and PTX {ptx_text(requirement.ptx)}{late}." if requirement.ptx else ".")


def _signature(tools: Toolchain, spec: OpSpec) -> str:
    rows = []
    for noun, values in (("operand", spec.operands), ("result", spec.results)):
        for value in values.values():
            arity = "" if value.arity == "single" else f"{value.arity} "
            rows.append(f"- {arity}{noun} `{value.name}`: {describe(value.constraint)}")
    for attribute in spec.attributes.values():
        row = f"- {'optional ' * attribute.optional}attribute `{attribute.name}`"
        if attribute.enum is None:
            rows.append(f"{row}: {describe(attribute.constraint, '#')}")
            continue
        meanings = tools.case_meanings(attribute.enum)
        rows += [row, *(f"  - `{case}` {meanings.get(case, '')}".rstrip() for case in attribute.enum.cases if case)]
    return "\n".join(rows)
