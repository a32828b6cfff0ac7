"""`gpu.launch_func`, checked against the kernel that it names."""

from __future__ import annotations

from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.common.functions import signature_of
from nvvm_lsp.dialects.common.symbols import UNDEFINED_SYMBOL, defined_here, undefined_part
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.functions import is_kernel
from nvvm_lsp.dialects.gpu.host import check_async_model, refuse_host_code
from nvvm_lsp.dialects.gpu.modules import CONTAINER, CONTAINER_MODULE
from nvvm_lsp.ir.attributes import UNIT, SymbolRef
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation, Region
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import same_type
from nvvm_lsp.ir.types import INDEX
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser, Typed

family = Family()

_EXAMPLE = """
    module attributes {gpu.container_module} {
      gpu.module @kernels {
        gpu.func @fill(%value: f32) kernel {
          gpu.return
        }
      }
      func.func @main(%n: index, %value: f32) {
        gpu.launch_func @kernels::@fill blocks in (%n, %n, %n) threads in (%n, %n, %n) ARGUMENTS
        return
      }
    }"""
LAUNCHED_KERNEL = Rule(
    "mlir/gpu-launched-kernel",
    "`gpu.launch_func` names a function that is marked as a kernel, and passes the arguments of its signature. The "
    "three sizes of a cluster have one type.",
    wrong=_EXAMPLE.replace("ARGUMENTS", "args(%n : index)"),
    right=_EXAMPLE.replace("ARGUMENTS", "args(%value : f32)"),
)

launch_func = family.op(
    "gpu.launch_func", "Runs a kernel of a `gpu.module` or a `gpu.binary`, named `@module::@kernel`."
)

launch_func.effects(effects.Unknown()).limits(limits.Launch("kernel"))
launch_func.rule(check_async_model)
launch_func.lowering(refuse_host_code)


@family.directive("LaunchDimType")
def _parse_launch_dim_type(p: OpParser, grid: str, has_cluster: str, *cluster: str) -> None:
    typed = p.type() if p.accept(":") else Typed(INDEX)
    for group in (grid, *cluster) if p.uses.get(has_cluster) else (grid,):
        p.add_types(group, [typed])
    for group in () if p.uses.get(has_cluster) else cluster:
        p.add_types(group, [])


@family.directive("LaunchFuncOperands")
def _parse_launch_func_operands(p: OpParser, group: str, _types: str) -> None:
    def argument() -> None:
        p.operand(group)
        p.expect(":")
        p.type_for(group)

    if p.accept("args"):
        p.reader.enclosed("(", argument)


@launch_func.rule
def _check_launch_func(op: Statement) -> Findings:
    if len({type_ for axis in "XYZ" for type_ in op.types_of(f"clusterSize{axis}")}) > 1:
        yield LAUNCHED_KERNEL.at(op.span_of("clusterSizeX"), "the three sizes of a cluster must have one type")


@launch_func.context_rule
def _check_launch_func_in_context(op: Operation) -> Findings:
    if op.in_unknown_surroundings:
        return
    module = next((outer for outer in op.ancestors() if outer.name == "builtin.module"), None)
    if module is None or module.statement.attributes.get(CONTAINER) != UNIT:
        message = f"`gpu.launch_func` must stand in a `module attributes {{{CONTAINER}}}`"
        yield CONTAINER_MODULE.at(op.statement.name_span, message)
    elif op.parent and op.parent.parent is module:  # MLIR does not look up the kernel of a launch that is nested deeper
        yield from _check_kernel(op, module.regions[0])


def _check_kernel(op: Operation, symbols: Region) -> Findings:
    reference, span = op.statement.find("kernel", SymbolRef), op.statement.span_of("kernel")
    if reference is None:
        return
    module_name, *inner = reference.path
    holder = symbols.symbols.get(module_name)
    if holder is None:
        if all(other.statement.kind is Kind.KNOWN for other in symbols.operations):
            message = f"this module has no `gpu.module` named `@{module_name}`"
            yield undefined_part(reference, 0, symbols.symbols, span, message)
        return
    if holder.statement.kind is not Kind.KNOWN or holder.name == "gpu.binary":
        return
    if holder.name != "gpu.module" or not inner:
        message = f"a kernel is named with its `gpu.module`, as in `@kernels::@step`, not `{reference}`"
        yield UNDEFINED_SYMBOL.at(span, message, related=[defined_here(holder)])
        return
    kernel, members = op.resolve(reference), holder.regions[0]
    if kernel is None and all(other.statement.kind is Kind.KNOWN for other in members.operations):
        message = f"`@{module_name}` has no kernel `@{inner[-1]}`"
        yield undefined_part(reference, len(inner), members.symbols, span, message)
    if kernel is not None and kernel.statement.is_valid:
        yield from _check_arguments(op.statement, kernel)


def _check_arguments(op: Statement, kernel: Operation) -> Findings:
    span, related = op.span_of("kernel"), [defined_here(kernel)]
    if "function" not in kernel.statement.traits:
        yield LAUNCHED_KERNEL.at(span, f"this names a `{kernel.name}`, not a function", related=related)
    if not is_kernel(kernel.statement):
        mark = "the keyword `kernel`" if kernel.name == "gpu.func" else "the attribute `gpu.kernel`"
        yield LAUNCHED_KERNEL.at(span, f"this function is not a kernel; give it {mark}", related=related)
    if kernel.name != "gpu.func":  # a function of another dialect may have had its types converted
        return
    wanted, given = signature_of(kernel.statement).inputs, op.group("kernelOperands")
    if len(wanted) != len(given):
        message = f"the kernel takes {counted(len(wanted), 'argument')}, but this passes {len(given)}"
        yield LAUNCHED_KERNEL.at(op.span_of("kernelOperands") if given else span, message, related=related)
    for operand, type_ in zip(given, wanted, strict=True):
        if not same_type(operand.type, type_):
            message = f"this passes {operand.type}, but the kernel takes {type_} here"
            yield LAUNCHED_KERNEL.at(operand.type_span, message, related=related)
