"""`gpu.func` and `gpu.return`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common import calling, functions
from nvvm_lsp.dialects.common.visibility import check_visibility_from_24
from nvvm_lsp.dialects.emitter import Emitter, Parameter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu import attributions
from nvvm_lsp.dialects.gpu.ids import KNOWN_SIZE
from nvvm_lsp.dialects.llvm.parameters import parameter_attributes
from nvvm_lsp.dialects.nvvm.kernels import add_launch_attributes, make_kernel
from nvvm_lsp.ir.attributes import UNIT, DenseArrayAttr, StringAttr, TypeAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32, FunctionType, listed
from nvvm_lsp.syntax.op_parser import OpParser

family = Family()

_EXAMPLE = """
    gpu.module @kernels {
      gpu.func @step() kernel attributes {known_block_size = SIZES} {
        gpu.return
      }
    }"""
IGNORED_SIZE = Rule(
    "ptx/gpu-ignored-size",
    "A `gpu.func`'s `known_block_size`, `known_grid_size` or `known_cluster_size` that is not an `array<i32: ...>` is "
    "dropped when MLIR reads it, so the kernel gets no launch bound.",
    severity="warning",
    wrong=_EXAMPLE.replace("SIZES", "[128, 1, 1]"),
    right=_EXAMPLE.replace("SIZES", "array<i32: 128, 1, 1>"),
)

KERNEL = "gpu.kernel"
_KNOWN_SIZES = ("known_block_size", "known_grid_size", "known_cluster_size")

function = family.op(
    "gpu.func",
    "A function of a `gpu.module`. With `kernel` the host can launch it. Each `workgroup` buffer is shared by a block, "
    "and each `private` buffer belongs to one thread.",
)
function.rule(functions.check_signature_attributes)


def is_kernel(op: Statement) -> bool:
    return op.attributes.get(KERNEL) == UNIT


function.form("`@name` `(` `)` `kernel` attr-dict-with-keyword $body")


@function.syntax
def _parse_function(p: OpParser) -> None:
    start = p.reader.start
    p.set("sym_name", StringAttr(p.reader.symbol_name()), p.reader.since(start))
    signature = functions.read_signature(p)
    if signature.inputs and not signature.arguments:
        p.reader.reject("each argument of a `gpu.func` needs a name, as in `%x: f32`", signature.span)
    p.set("function_type", TypeAttr(FunctionType(signature.inputs, signature.results)), signature.span)
    buffers = attributions.read_attributions(p, attributes=True)
    p.flag("kernel", KERNEL)
    p.attribute_dictionary("attributes")
    for name in _KNOWN_SIZES:  # MLIR drops one of another kind without a word
        if not (isinstance(sizes := p.attributes.get(name), DenseArrayAttr) and sizes.element == I32):
            p.attributes.pop(name, None)
    p.region("body", signature.arguments + buffers)


@function.rule
def _check_function(op: Statement) -> Findings:
    if op.symbol_name is None:
        yield functions.FUNCTION_SIGNATURE.at(op.name_span, "a `gpu.func` needs its name, as the string `sym_name`")
    yield from check_visibility_from_24(op)
    if is_kernel(op) and (results := functions.signature_of(op).results):
        message = f"a kernel returns nothing, not ({listed(results)}); write results to memory"
        yield functions.FUNCTION_SIGNATURE.at(op.span_of("function_type"), message)

    for name in _KNOWN_SIZES if op.release >= 23 else ():
        if op.has(name) and (least := min(op.integers(name))) < 1:
            yield KNOWN_SIZE.at(op.span_of(name), f"each size in `{name}` is at least 1, not {least}")


@function.rule
def _check_ignored_size(op: Statement) -> Findings:
    for name in _KNOWN_SIZES:
        if name in op.key_spans and not op.has(name):
            yield IGNORED_SIZE.at(op.span_of(name), f"MLIR ignores this `{name}`; write it as `array<i32: 128, 1, 1>`")


@function.context_rule
def _check_function_in_context(op: Operation) -> Findings:
    statement, body = op.statement, functions.body_of(op)
    if body is None:
        if op.regions[0].closed:
            yield functions.FUNCTION_SIGNATURE.at(statement.name_span, "a `gpu.func` needs a body")
        return
    yield from functions.check_entry_block(op, extra_arguments=True)
    entry, first = body.blocks[0], len(functions.signature_of(statement).inputs)
    if entry.label and not entry.label.statement.is_valid:
        return
    if len(entry.arguments) < (wanted := first + attributions.workgroup_count(statement)):
        message = (
            f"the body needs {wanted} arguments, its workgroup buffers included, but it has {len(entry.arguments)}"
        )
        yield functions.FUNCTION_SIGNATURE.at(statement.name_span, message)
    yield from attributions.check_attributions(op, first)


def _with_attributes(emit: Emitter, position: int, parameters: list[Parameter]) -> list[Parameter]:
    """What a memref argument promises holds for its aligned pointer, the only one that is read through."""
    attributes = parameter_attributes(emit, functions.attributes_of(emit.operation.statement, position))
    carrier = min(len(parameters) - 1, 1)
    return [p._replace(attributes=attributes) if at == carrier else p for at, p in enumerate(parameters)]


@function.lowering
def _lower_function(op: Statement, emit: Emitter) -> None:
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

function.effects()
return_.effects(effects.Stops())


@return_.context_rule
def _check_return_in_context(op: Operation) -> Findings:
    yield from functions.check_return(op, op.parent)


@return_.lowering
def _lower_return(op: Statement, emit: Emitter) -> None:
    calling.emit_return(emit, emit.operands())
