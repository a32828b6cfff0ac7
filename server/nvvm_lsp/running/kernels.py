"""A kernel as its file writes it: its arguments, and what the file says of its launch."""

from __future__ import annotations

from typing import Literal, NamedTuple

from nvvm_lsp.checks.function import is_entry
from nvvm_lsp.dialects.common.constants import known_integer
from nvvm_lsp.dialects.common.functions import attributes_of, signature_of
from nvvm_lsp.documents.document import Document
from nvvm_lsp.ir.attributes import DenseArrayAttr, SymbolRef
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.types import Type
from nvvm_lsp.lowering import device_code
from nvvm_lsp.lowering.outlining import LAUNCH, uses_of
from nvvm_lsp.running.options import Options
from nvvm_lsp.simulator.ptx.tree import Function

_STATED_SIZES = {
    "grid": ("known_grid_size", "gpu.known_grid_size"),
    "block": ("nvvm.reqntid", "known_block_size", "gpu.known_block_size"),
    "cluster": ("nvvm.cluster_dim", "known_cluster_size", "gpu.known_cluster_size"),
}


class Argument(NamedTuple):
    name: str
    type: Type | str  # a string is a type of PTX
    is_by_value: bool = False  # the kernel gets the bytes of a buffer, and not its address
    passed: Value | None = None  # what the host's launch passes


class Kernel(NamedTuple):
    name: str
    span: Span  # of all its text
    name_span: Span
    arguments: list[Argument]
    stated: Options
    holders: tuple[str, ...] = ()  # the names of the modules and functions around it

    def is_called(self, name: str) -> bool:
        """As `kernel` or as `module::kernel`; a module or a host function stands for the kernels in it."""
        *module, own = name.replace("@", "").split("::")
        return (own == self.name and module in ([], list(self.holders[:1]))) or (not module and own in self.holders)


def _sizes_of_launch(launch: Operation, name: Literal["grid", "block", "cluster"]) -> tuple[int, ...] | None:
    operands = [launch.statement.optional(f"{name}Size{axis}") for axis in "XYZ"]
    sizes = [known_integer(launch, operand) if operand else None for operand in operands]
    return None if None in sizes else tuple(size for size in sizes if size is not None)


def _options_of_launch(launch: Operation) -> Options:
    size = launch.statement.optional("dynamicSharedMemorySize")
    sizes = _sizes_of_launch(launch, "grid"), _sizes_of_launch(launch, "block"), _sizes_of_launch(launch, "cluster")
    return Options(None, *sizes, known_integer(launch, size) if size else None)


def _stated_sizes(function: Operation, name: str) -> tuple[int, ...] | None:
    stated = (function.statement.find(attribute, DenseArrayAttr) for attribute in _STATED_SIZES[name])
    return next((tuple(map(int, sizes.values)) for sizes in stated if sizes), None)


def _launches(document: Document) -> dict[Operation | None, Operation]:
    """The first `gpu.launch_func` of each kernel."""
    ops = (op for section in document.sections for op in section.walk()) if "gpu.launch_func" in document.text else ()
    launches = [op for op in ops if op.name == "gpu.launch_func" and op.statement.is_valid]
    return {op.resolve(op.statement.attribute("kernel", SymbolRef)): op for op in reversed(launches)}


def _function_arguments(function: Operation, launch: Operation | None) -> list[Argument]:
    if not (function.statement.is_valid and function.regions[0].blocks):
        return []
    values = function.regions[0].blocks[0].arguments[: len(signature_of(function.statement).inputs)]
    passed = dict(enumerate(map(launch.value, launch.statement.group("kernelOperands")))) if launch else {}
    return [
        Argument(value.name, value.type, bool(attributes_of(function.statement, at).get("llvm.byval")), passed.get(at))
        for at, value in enumerate(values)
    ]


def _kernel(op: Operation, name: str, launch: Operation | None) -> Kernel:
    stated = _options_of_launch(launch) if launch else Options()
    if op.name == LAUNCH:
        arguments = [Argument(value.name, type_, passed=value) for value, type_ in uses_of(op).parameters.items()]
    else:
        arguments = _function_arguments(op, launch)
        stated = stated.otherwise(Options(None, *(_stated_sizes(op, sizes) for sizes in _STATED_SIZES)))  # type: ignore[arg-type]
    holders = tuple(filter(None, (outer.statement.symbol_name for outer in op.ancestors())))
    return Kernel(name, op.span, op.locate(op.statement.name_span), arguments, stated, holders)


def kernels_in(document: Document) -> list[Kernel]:
    launches, kernels = _launches(document), []
    for section in document.sections:
        for op, name in device_code.symbol_names(device_code.device_symbols(section)).items():
            if is_entry(op) and op.regions[0].blocks:
                kernels.append(
                    _kernel(op, name, op if op.name == LAUNCH and op.statement.is_valid else launches.get(op))
                )
    return kernels


def ptx_kernel(function: Function, line: Span) -> Kernel:
    arguments = [
        Argument(one.name, f".b8[{one.size}]", True)
        if one.type == "b8" and one.size > 1
        else Argument(one.name, f".{one.type}")
        for one in function.parameters
    ]
    return Kernel(function.name, line, line, arguments, Options(block=function.bounds.get("reqntid")))
