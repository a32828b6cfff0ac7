"""`gpu.func` and `gpu.return`."""

from __future__ import annotations

from nvvm_lsp.dialects.common import calling, functions
from nvvm_lsp.dialects.emitter import Emitter, FunctionHeader, Parameter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu import attributions
from nvvm_lsp.dialects.gpu.ids import known_sizes
from nvvm_lsp.dialects.llvm.parameters import parameter_attributes
from nvvm_lsp.dialects.nvvm.kernels import add_launch_attributes
from nvvm_lsp.ir.attributes import UNIT, StringAttr, TypeAttr
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import FunctionType, listed
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

KERNEL = "gpu.kernel"
# What LLVM calls each size that a kernel states.
_BOUNDS = {"block": "nvvm.maxntid", "cluster": "nvvm.cluster_dim"}

function = family.op(
    "gpu.func",
    "A function of a `gpu.module`. With `kernel` the host can launch it. Each `workgroup` buffer is shared by a block, "
    "and each `private` buffer belongs to one thread.",
)
function.rule(functions.check_signature_attributes)


def is_kernel(op: Statement) -> bool:
    return op.attributes.get(KERNEL) == UNIT


@function.syntax
def _(p: OpParser) -> None:
    start = p.reader.start
    p.set("sym_name", StringAttr(p.reader.symbol_name()), p.reader.since(start))
    signature = functions.read_signature(p)
    if signature.inputs and not signature.arguments:
        p.reader.reject("each argument of a `gpu.func` needs a name, as in `%x: f32`", signature.span)
    p.set("function_type", TypeAttr(FunctionType(signature.inputs, signature.results)), signature.span)
    buffers = attributions.read_attributions(p, attributes=True)
    p.flag("kernel", KERNEL)
    p.attribute_dictionary("attributes")
    p.region("body", signature.arguments + buffers)


@function.rule
def _(op: Statement) -> Findings:
    if op.symbol_name is None:
        yield functions.FUNCTION_SIGNATURE.at(op.name_span, "a `gpu.func` needs its name, as the string `sym_name`")
    if is_kernel(op) and (results := functions.signature_of(op).results):
        message = f"a kernel returns nothing, not ({listed(results)}); write results to memory"
        yield functions.FUNCTION_SIGNATURE.at(op.span_of("function_type"), message)


@function.context_rule
def _(op: Operation) -> Findings:
    statement, body = op.statement, functions.body_of(op)
    if body is None:
        if op.regions[0].closed:
            yield functions.FUNCTION_SIGNATURE.at(statement.name_span, "a `gpu.func` needs a body")
        return
    yield from functions.check_entry_block(op, extra_arguments=True)
    entry, first = body.blocks[0], len(functions.signature_of(statement).inputs)
    if entry.label and not entry.label.statement.sound:
        return
    if len(entry.arguments) < (wanted := first + attributions.workgroup_count(statement)):
        message = (
            f"the body needs {wanted} arguments, its workgroup buffers included, but it has {len(entry.arguments)}"
        )
        yield functions.FUNCTION_SIGNATURE.at(statement.name_span, message)
    yield from attributions.check_attributions(op, first)


def make_kernel(op: Operation, header: FunctionHeader) -> None:
    """For a `gpu.func` or a `gpu.launch`."""
    header.keywords.append("ptx_kernel")
    for level, name in _BOUNDS.items():
        if (sizes := known_sizes(op, level)) and not op.statement.has(name):
            header.attributes.append(f'"{name}"="{",".join(map(str, sizes))}"')


def _with_attributes(emit: Emitter, position: int, parameters: list[Parameter]) -> list[Parameter]:
    """What a memref argument promises holds for its aligned pointer, the only one that is read through."""
    attributes = parameter_attributes(emit, functions.attributes_of(emit.operation.statement, position))
    carrier = min(len(parameters) - 1, 1)
    return [p._replace(attributes=attributes) if at == carrier else p for at, p in enumerate(parameters)]


@function.lowering
def _(op: Statement, emit: Emitter) -> None:
    inputs, bare = functions.signature_of(op).inputs, emit.bare_pointers and is_kernel(op)
    groups = enumerate(calling.expanded_arguments(emit, emit.operation, bare=bare))
    header = calling.header_for(emit, emit.operation, [_with_attributes(emit, *group) for group in groups])
    if is_kernel(op):
        make_kernel(emit.operation, header)
    add_launch_attributes(op, header)
    with emit.function(header) as parameters:
        arguments = calling.gather_arguments(emit, inputs, parameters, bare=bare)
        buffers = attributions.lower_attributions(emit, op.string("sym_name"), len(inputs))
        emit.body(emit.operation.body("body"), arguments + buffers)


return_ = family.op("gpu.return", "Leaves a `gpu.func`. In a kernel it ends the thread.")


@return_.context_rule
def _(op: Operation) -> Findings:
    yield from functions.check_return(op, op.parent)


@return_.lowering
def _(op: Statement, emit: Emitter) -> None:
    calling.emit_return(emit, emit.operands())
