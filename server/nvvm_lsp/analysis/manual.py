"""Every rule, found where it is defined: beside the code that checks it."""

from __future__ import annotations

from functools import cache
from importlib import import_module

from nvvm_lsp.dialects.registry import modules_in
from nvvm_lsp.ir.findings import Rule

_PACKAGES = ("ir", "syntax", "dialects", "checks")
_MODULES = ("lowering.rules", "analysis.settings")


@cache
def all_rules() -> dict[str, Rule]:
    """By code, sorted."""
    modules = [module for package in _PACKAGES for module in modules_in(f"nvvm_lsp.{package}")]
    modules += [import_module(f"nvvm_lsp.{name}") for name in _MODULES]
    rules: dict[str, Rule] = {}
    for rule in (value for module in modules for value in vars(module).values() if isinstance(value, Rule)):
        if rules.setdefault(rule.code, rule) is not rule:
            raise ValueError(f"two rules have the code {rule.code}")
    return dict(sorted(rules.items()))


def rule_manual(rule: Rule, heading: str = "#") -> str:
    """In Markdown."""
    parts = [f"{heading} {rule.code}", f"Severity: {rule.severity}.", rule.manual]
    if rule.wrong:
        parts += [
            f"{title}:\n\n```mlir\n{rule.as_file(text)}```"
            for title, text in (("Wrong", rule.wrong), ("Right", rule.right))
        ]
    return "\n\n".join(parts) + "\n"
