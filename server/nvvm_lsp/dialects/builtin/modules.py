"""`builtin.module`."""

from __future__ import annotations

from nvvm_lsp.dialects.common.visibility import check_symbol_place, check_visibility
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement

family = Family(effects=[])

MODULE_ATTRIBUTE = Rule(
    "mlir/module-attribute",
    "Each attribute of a module belongs to a dialect, and has that dialect's name as a prefix.",
    wrong="module attributes {container_module} {\n}",
    right="module attributes {gpu.container_module} {\n}",
)

module = family.op(
    "builtin.module", "Holds functions, globals and other modules, and is the scope in which their names are found."
)
module.rule(check_visibility)
module.context_rule(check_symbol_place)


@module.rule
def _check_module(op: Statement) -> Findings:
    for name in op.attributes:
        if "." not in name and name not in ("sym_name", "sym_visibility", *["dlti"] * (op.release >= 24)):
            message = f"the module attribute `{name}` needs a dialect's prefix, as `gpu.container_module` has"
            yield MODULE_ATTRIBUTE.at(op.key_spans.get(name, op.name_span), message)
