"""`gpu.module`, `gpu.binary`, and the mark on the module that holds them."""

from __future__ import annotations

from nvvm_lsp.dialects.common.visibility import check_visibility_from_24
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import UNIT, ArrayAttr, DialectAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[])

CONTAINER_MODULE = Rule(
    "mlir/gpu-container-module",
    "A `gpu.launch_func` stands in a `module` that has the attribute `gpu.container_module`, and no other op has that "
    "attribute.",
    wrong="func.func private @main() attributes {gpu.container_module}",
    right="module attributes {gpu.container_module} {\n  func.func private @main()\n}",
)
MODULE_TARGET = Rule(
    "mlir/gpu-module-target",
    "Each entry in the list after a `gpu.module`'s name is a target attribute, such as `#nvvm.target`.",
    wrong='gpu.module @kernels ["sm_90"] {\n}',
    right='gpu.module @kernels [#nvvm.target<chip = "sm_90">] {\n}',
)
CONTAINER = "gpu.container_module"

module = family.op("gpu.module", "Device code that is compiled together, for the targets in its list.")
binary = family.op("gpu.binary", "Device code that is compiled already, as one object for each target.")


(module | binary).rule(check_visibility_from_24)


@module.rule
def _check_module(op: Statement) -> Findings:
    targets = op.find("targets", ArrayAttr)
    for target in targets.items if targets else ():
        if not (isinstance(target, DialectAttr) and target.name == "nvvm.target") and not is_vague(target):
            message = f'a target is such as `#nvvm.target<chip = "sm_90">`, not `{target}`'
            yield MODULE_TARGET.at(op.span_of("targets"), message)


@family.attribute_rule(CONTAINER)
def _check_container(op: Statement, name: str) -> Findings:
    if op.attributes[name] == UNIT and op.name != "builtin.module":
        yield CONTAINER_MODULE.at(op.span_of(name), f"`{name}` belongs on a `module`, not on `{op.name}`")


@family.directive("OffloadingHandler")
def _parse_offloading_handler(p: OpParser, handler: str) -> None:
    if p.accept("<"):
        p.attribute(handler)
        p.expect(">")
