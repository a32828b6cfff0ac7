"""Makes a kernel of the body of a `gpu.launch`. The values that it takes from the host become its parameters."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from nvvm_lsp.dialects.builtin.casts import is_used_by_address, undoes
from nvvm_lsp.dialects.common import calling
from nvvm_lsp.dialects.emitter import Emitter, FunctionHeader, Parameter, poison
from nvvm_lsp.dialects.gpu.attributions import lower_attributions
from nvvm_lsp.dialects.gpu.ids import as_index, read_id
from nvvm_lsp.dialects.gpu.launch import configuration
from nvvm_lsp.dialects.nvvm.kernels import make_kernel
from nvvm_lsp.ir.attributes import SymbolRef
from nvvm_lsp.ir.llvm_text import type_text
from nvvm_lsp.ir.operations import Operation, Region, Value
from nvvm_lsp.ir.type_facts import CONSTANT, SHARED, address_space
from nvvm_lsp.ir.types import I64, POINTER, UNKNOWN, VOID, Type

LAUNCH = "gpu.launch"
_TENSOR_MAP_ALIGNMENT = 64


class Uses(NamedTuple):
    """The values that the body of a launch uses."""

    parameters: dict[Value, Type]  # in the order in which upstream's outlining passes them
    sunk: dict[Operation, None]  # ops outside it that the kernel repeats
    own: set[Value]


def kernel_names(launches: Iterable[Operation]) -> dict[Operation, str]:
    """Each is the same whichever kernels are lowered with it."""
    names: dict[Operation, str] = {}
    positions: dict[Operation, int] = {}  # among the launches of its host function
    for launch in launches:
        host = next((outer for outer in launch.ancestors() if outer.statement.symbol_name is not None), None)
        if stated := launch.statement.find("function", SymbolRef):
            names[launch] = stated.path[0]
        elif host is None:
            names[launch] = "kernel"
        else:
            if launch not in positions:
                positions |= {op: at for at, op in enumerate(op for op in host.walk() if op.name == LAUNCH)}
            stem = re.sub(r"[^\w$]|^\d", "_", host.statement.symbol_name or "", flags=re.ASCII)  # all that PTX allows
            names[launch] = f"{stem}_kernel{f'_{positions[launch]}' * bool(positions[launch])}"
    return names


def _inner_first(region: Region) -> Iterator[Operation]:
    for op in region.operations:
        for inner in op.regions:
            yield from _inner_first(inner)
        yield op


def _can_sink(op: Operation) -> bool:
    """Constants, and the addresses of globals that only the device has."""
    if op.name == "memref.get_global":
        return address_space(op.statement.result.type) in (SHARED, CONSTANT)
    return "constant" in op.statement.traits


def uses_of(launch: Operation) -> Uses:
    uses, inside = Uses({}, {}, set()), set(launch.walk())

    def take_operands(op: Operation) -> None:
        for operand in op.statement.operands:
            if (value := op.value(operand)) is None:
                continue
            source = value.defined_by
            if value.owner in inside:
                uses.own.add(value)
            elif source and op in inside and undoes(op, source):  # the type between the casts may have no lowering
                take_operands(source)
                uses.sunk[source] = None
            elif source is None or not _can_sink(source):
                # Where the host's op is one that we do not understand, the use still states the type.
                uses.parameters.setdefault(value, operand.type if value.type == UNKNOWN else value.type)
            else:
                uses.sunk[source] = None

    for op in (op for region in launch.regions for op in _inner_first(region)):
        take_operands(op)
    return uses


def _parameters_for(emit: Emitter, value: Value, type_: Type) -> list[Parameter]:
    if not is_used_by_address(emit, value):
        return calling.parameters_for(emit, type_, value.name, bare=emit.bare_pointers)
    in_place = f'byval({type_text(emit.convert(type_))}) align {_TENSOR_MAP_ALIGNMENT} "nvvm.grid_constant"'
    return [Parameter(POINTER, in_place, value.name)]


def lower_kernel(emit: Emitter, kernel_name: str, lower: Callable[[Operation], None]) -> None:
    """Emits the body of the current op, a launch, as a kernel of its own."""
    launch, bare = emit.operation, emit.bare_pointers
    uses, body, ids = uses_of(launch), launch.body("body"), configuration(launch.statement)
    groups = [_parameters_for(emit, value, type_) for value, type_ in uses.parameters.items()]
    header = FunctionHeader(emit.name_of(launch), VOID, [parameter for group in groups for parameter in group])
    make_kernel(launch, header)
    with emit.function(header) as parameters:
        if not body.blocks:
            emit.effect("ret void")
            return
        passed = calling.gather_arguments(emit, list(uses.parameters.values()), parameters, bare=bare)
        for value, lowered in zip(uses.parameters, passed, strict=True):
            emit.bind(value, lowered)
        for op in uses.sunk:
            lower(op)
        arguments = [
            as_index(emit, read_id(emit, name, axis)) if value in uses.own else poison(I64)
            for value, (name, axis) in zip(body.blocks[0].arguments, ids, strict=False)
        ]
        emit.body(body, arguments + lower_attributions(emit, kernel_name, len(ids)))
