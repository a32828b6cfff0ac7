"""What stands directly in a module and cannot work there: instructions, initial values, a PTX version."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import CHIPS, ptx_text
from nvvm_lsp.checks.facts.device_code import is_for_nvptx
from nvvm_lsp.checks.function import is_entry
from nvvm_lsp.checks.targets import PTX_VERSION, TargetChoice
from nvvm_lsp.ir.attributes import ElementsAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.type_facts import SHARED, address_space

OUTSIDE_FUNCTION = Rule(
    "ptx/outside-function",
    "An nvvm or nvgpu op is an instruction, so it must stand in a function. MLIR accepts it in a module, and then "
    "crashes when it translates that.",
    wrong="gpu.module @kernels {\n  nvvm.fence.sc.cluster\n}",
    right="gpu.module @kernels {\n  gpu.func @step() kernel {\n    nvvm.fence.sc.cluster\n    gpu.return\n  }\n}",
)
SHARED_INITIALIZER = Rule(
    "ptx/shared-initializer",
    "Shared memory holds garbage when a block starts. LLVM drops a global's initial value without a word, so the "
    "kernel must store it, and then pass a barrier.",
    severity="warning",
    wrong="llvm.mlir.global internal @count(0 : i32) {addr_space = 3 : i32} : i32",
    right="llvm.mlir.global internal @count() {addr_space = 3 : i32} : i32",
)
_GARBAGE = ("llvm.mlir.undef", "llvm.mlir.poison", "llvm.return")


def is_module_body(region: Region) -> bool:
    return region.owner is None or region.owner.name in ("builtin.module", "module", "gpu.module")


def check_module_member(op: Operation, choice: TargetChoice) -> Findings:
    """Checks a valid op that stands directly in a module."""
    statement, module = op.statement, op.parent
    in_gpu_module = module is not None and module.name == "gpu.module"
    if op.name.startswith(("nvvm.", "nvgpu.")) and in_gpu_module and not op.in_unknown_surroundings:
        yield OUTSIDE_FUNCTION.at(statement.name_span, f"`{op.name}` is an instruction; move it into a function")
    if op.name == "gpu.module" or (is_entry(op) and not in_gpu_module):
        for chip, ptx in choice.at(op):
            if chip and ptx and ptx < CHIPS[chip]:
                message = f"{chip} needs PTX {ptx_text(CHIPS[chip])} or later, but the version is {ptx_text(ptx)}"
                yield PTX_VERSION.at(statement.span_of("targets"), message)
    if module and in_gpu_module and not is_for_nvptx(module):
        return
    if name := _shared_initial_value(op):
        message = "shared memory cannot have an initial value, so this is dropped; store it in the kernel"
        yield SHARED_INITIALIZER.at(statement.span_of(name), message)


def _shared_initial_value(op: Operation) -> str:
    """The attribute at which to report it."""
    statement = op.statement
    if op.name == "memref.global" and address_space(statement.type_attribute("type")) == SHARED:
        return "initial_value" * bool(statement.find("initial_value", ElementsAttr))
    if op.name != "llvm.mlir.global" or statement.integer("addr_space") != SHARED:
        return ""
    if statement.has("value"):
        return "value" * (str(statement.attributes["value"]) not in ("#llvm.undef", "#llvm.poison"))
    return "sym_name" * any(inner.name not in _GARBAGE for region in op.regions for inner in region.operations)
