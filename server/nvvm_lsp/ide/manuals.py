"""An op's manual in Markdown, for hover, completion and `explain`."""

from __future__ import annotations

from functools import cache

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, ptx_text
from nvvm_lsp.catalog.constraints import describe
from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.documents.toolchain import Toolchain
from nvvm_lsp.ide.markdown import code_block
from nvvm_lsp.ir.statements import Statement

_MOST_INSTRUCTIONS = 12


def op_manual(
    tools: Toolchain, name: str, use: Statement | None = None, instructions: tuple[str, list[str]] | None = None
) -> str | None:
    """The manual, of just the variant if there is a valid `use`. `instructions` are a chip and its PTX."""
    spec, knowledge = tools.catalog.op(name), tools.registry.op(name)
    if spec is None:
        return None
    parts = [f"### {name}", knowledge.doc if knowledge else ""]
    if instructions and instructions[1]:
        chip, lines = instructions
        more = [f"// and {len(lines) - _MOST_INSTRUCTIONS} more"] * (len(lines) > _MOST_INSTRUCTIONS)
        parts += [f"On {chip} this op becomes:", code_block("\n".join(lines[:_MOST_INSTRUCTIONS] + more), "ptx")]
    if knowledge and use and use.is_valid and not use.vague:
        parts += [needs_sentence(knowledge.requirement(use)), knowledge.details(use) if knowledge.details else ""]
    elif knowledge:
        parts.append(
            needs_sentence(knowledge.requires) + " Some variants need more." * bool(knowledge.variant_requires)
        )
    link = knowledge and knowledge.isa_link
    parts += [_signature(tools, spec), f"[PTX ISA]({link})" if link else ""]
    return "\n\n".join(part.strip() for part in parts if part)


def needs_sentence(requirement: Requirement | None) -> str:
    if requirement is None:
        return ""
    chips = "any chip" if requirement.chips == ANY_CHIP.chips else requirement.describe_chips()
    late = "".join(f" ({ptx_text(version)} on {chip})" for chip, version in sorted(requirement.latecomers))
    return f"Needs {chips}" + (f", and PTX {ptx_text(requirement.ptx)}{late}." if requirement.ptx else ".")


@cache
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
        elif meanings := tools.case_meanings(attribute.enum):
            rows += [row, *(f"  - `{case}`: {text}" for case, text in meanings.items() if case in attribute.enum.cases)]
        else:
            rows.append(f"{row}: {', '.join(f'`{case}`' for case in attribute.enum.cases if case)}")
    return "\n".join(rows)
