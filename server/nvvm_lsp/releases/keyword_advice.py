"""Rules speak of an attribute as a dictionary has it. This rewords them for an op whose format has keywords instead."""

from __future__ import annotations

import re

from nvvm_lsp.catalog.specs import OpSpec
from nvvm_lsp.ir.findings import Finding
from nvvm_lsp.ir.records import replace
from nvvm_lsp.ir.statements import Statement


def in_keywords(finding: Finding, op: Statement, spec: OpSpec) -> Finding:
    if not spec.has_strict_dictionary:
        return finding
    keywords = {name: keyword for keyword, name in re.findall(r"`(\w+)` (?:`=` )?(?:enum\()?\$(\w+)", spec.format)}
    in_braces = {*op.key_spans, *op.property_keys}

    def reworded(quoted: re.Match[str]) -> str:
        name, equals, value = quoted[1].partition(" = ")
        if name not in spec.attributes or name not in keywords or name in in_braces:
            return quoted[0]
        return f"`{keywords[name]}{equals}{_placed(value, name, spec)}`"

    fix = finding.fix
    for name, span in op.attribute_spans.items():
        if fix and span == finding.span and name in spec.attributes and name not in in_braces:
            fix = _placed(fix, name, spec)
    return replace(finding, message=re.sub(r"`([^`]*)`", reworded, finding.message), fix=fix)


def _placed(value: str, name: str, spec: OpSpec) -> str:
    """A dictionary's value as the format has it: without the attribute's name, or the number's type."""
    attribute = spec.attributes[name]
    if attribute.type:
        return value.removesuffix(f" : {attribute.type}")
    if not attribute.definition or f"qualified(${name})" in spec.format:
        return value
    body = value.removeprefix(f"#{attribute.definition}")
    return body.removeprefix("<").removesuffix(">") if f"enum(${name})" in spec.format else body
