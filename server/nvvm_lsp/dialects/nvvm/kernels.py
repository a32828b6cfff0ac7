"""The attributes that make a function a kernel and bound its launch."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects.common.functions import attributes_of, signature_of
from nvvm_lsp.dialects.emitter import FunctionHeader
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.ids import known_sizes
from nvvm_lsp.ir.attributes import UNIT, DenseArrayAttr, IntegerAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I32

family = Family()

KERNEL_ATTRIBUTE = Rule(
    "mlir/kernel-attribute",
    "`nvvm.kernel` belongs on an `llvm.func`. A `gpu.func` becomes a kernel by its `kernel` keyword.",
    wrong="func.func private @step() attributes {nvvm.kernel}",
    right="llvm.func @step() attributes {nvvm.kernel}",
)
LAUNCH_BOUNDS = Rule(
    "mlir/launch-bounds",
    "`nvvm.maxntid`, `nvvm.reqntid` and `nvvm.cluster_dim` are arrays of one to three i32. `nvvm.minctasm`, "
    "`nvvm.maxnreg` and `nvvm.cluster_max_blocks` are integers. `nvvm.blocksareclusters` needs both an exact block "
    "size and a cluster shape.",
    wrong="llvm.func @step() attributes {nvvm.kernel, nvvm.maxntid = [256, 1, 1]}",
    right="llvm.func @step() attributes {nvvm.kernel, nvvm.maxntid = array<i32: 256, 1, 1>}",
)
GRID_CONSTANT = Rule(
    "mlir/grid-constant",
    "`nvvm.grid_constant` takes no value, and marks a kernel's argument that is passed by value with `llvm.byval`.",
    wrong="llvm.func @step(!llvm.ptr {nvvm.grid_constant}) attributes {nvvm.kernel}",
    right="llvm.func @step(!llvm.ptr {llvm.byval = i64, nvvm.grid_constant}) attributes {nvvm.kernel}",
)

family.attribute_docs = {
    "nvvm.kernel": "Makes this function a kernel, a `.entry` that the host launches. It must return nothing.",
    "nvvm.maxntid": "The most threads in a block, as one to three sizes whose product counts. A larger launch fails.",
    "nvvm.reqntid": "The exact number of threads in each dimension of a block. A launch with any other fails.",
    "nvvm.minctasm": "How many blocks should fit on one multiprocessor at once. `ptxas` limits registers to allow it.",
    "nvvm.maxnreg": "The most registers that a thread may use. `ptxas` spills what does not fit.",
    "nvvm.cluster_dim": "The exact number of blocks in each dimension of a cluster. From sm_90 on.",
    "nvvm.cluster_max_blocks": "The most blocks in a cluster. From sm_90 on.",
    "nvvm.blocksareclusters": "The launch's grid counts clusters, not blocks.",
    "nvvm.grid_constant": "The kernel never writes this by-value argument, so taking its address makes no copy.",
}

_SHAPES = ("nvvm.maxntid", "nvvm.reqntid", "nvvm.cluster_dim")
# The name in LLVM IR of each bound that is one number.
_LIMITS = {
    "nvvm.minctasm": "nvvm.minctasm",
    "nvvm.maxnreg": "nvvm.maxnreg",
    "nvvm.cluster_max_blocks": "nvvm.maxclusterrank",
}
# What LLVM calls each size that a kernel states, and the bound that `ptxas` refuses beside it.
_BOUNDS = {"block": ("nvvm.maxntid", "nvvm.reqntid"), "cluster": ("nvvm.cluster_dim", "nvvm.cluster_max_blocks")}
_CLUSTER_ATTRIBUTES = {
    **dict.fromkeys(("nvvm.cluster_dim", "nvvm.cluster_max_blocks"), since(90, ptx=78)),
    **dict.fromkeys(("known_cluster_size", "gpu.known_cluster_size", "clusterSizeX"), since(90, ptx=78)),
    "nvvm.blocksareclusters": since(90, ptx=90),
}
# Without `cvta.param`, LLVM copies a grid constant whose address is taken to local memory.
_IN_PLACE_ARGUMENTS = since(70, ptx=77)


@family.attribute_rule("nvvm.kernel")
def _check_kernel(op: Statement, name: str) -> Findings:
    if op.name != "llvm.func":
        yield KERNEL_ATTRIBUTE.at(
            op.key_spans.get(name, op.name_span), f"`{name}` belongs on `llvm.func`, not `{op.name}`"
        )


@family.attribute_rule(*_SHAPES)
def _check_shapes(op: Statement, name: str) -> Findings:
    shape = op.find(name, DenseArrayAttr)
    if shape is None or shape.element != I32 or not 1 <= len(shape.values) <= 3:
        message = f"`{name}` must be one to three sizes, as in `array<i32: 128, 1, 1>`, not `{op.attributes[name]}`"
        yield LAUNCH_BOUNDS.at(op.span_of(name), message, since=20 * (name in _CLUSTER_ATTRIBUTES))


@family.attribute_rule(*_LIMITS)
def _check_limits(op: Statement, name: str) -> Findings:
    if op.find(name, IntegerAttr) is None:
        message = f"`{name}` must be an integer, not `{op.attributes[name]}`"
        yield LAUNCH_BOUNDS.at(op.span_of(name), message, since=20 * (name in _CLUSTER_ATTRIBUTES))


@family.attribute_rule("nvvm.blocksareclusters")
def _check_blocksareclusters(op: Statement, name: str) -> Findings:
    if not (op.has("nvvm.reqntid") and op.has("nvvm.cluster_dim")):
        message = f"`{name}` needs both `nvvm.reqntid` and `nvvm.cluster_dim`"
        yield LAUNCH_BOUNDS.at(op.span_of(name), message, since=22)


@family.argument_rule("nvvm.grid_constant")
def _check_grid_constant(op: Statement, position: int, name: str) -> Findings:
    attributes, span = attributes_of(op, position), op.span_of_entry("arg_attrs", position)
    if not op.has("nvvm.kernel"):
        yield GRID_CONSTANT.at(span, f"`{name}` is for a kernel's arguments, and this function has no `nvvm.kernel`")
    if attributes.get(name) != UNIT:
        yield GRID_CONSTANT.at(span, f"`{name}` takes no value")
    if attributes.get("llvm.byval") is None:
        yield GRID_CONSTANT.at(span, f"`{name}` needs `llvm.byval = <type>` on the same argument")


def _grid_constants(function: Statement) -> list[int]:
    positions = range(len(signature_of(function).inputs))
    return [position for position in positions if attributes_of(function, position).get("nvvm.grid_constant")]


def launch_requirement(function: Statement) -> Requirement:
    """The targets on which a function's, or a `gpu.launch`'s, attributes take effect.

    On others LLVM drops them without an error, so this guides inference and must not be the op's `requirement`.
    """
    marked = function.has("nvvm.kernel") or function.has("gpu.kernel") or function.case("CConv") == "ptx_kernelcc"
    needs = _IN_PLACE_ARGUMENTS if function.has("nvvm.kernel") and _grid_constants(function) else ANY_CHIP
    for name in filter(function.has, _CLUSTER_ATTRIBUTES) if marked or function.name == "gpu.launch" else ():
        needs &= _CLUSTER_ATTRIBUTES[name]
    return needs


def _bound_text(name: str, numbers: tuple[int, ...]) -> str:
    if not all(0 <= number < 1 << 32 for number in numbers):
        raise CannotLowerError(f"`{name}` holds counts from 0 to 2^32 - 1, not {', '.join(map(str, numbers))}")
    return ",".join(map(str, numbers))


def make_kernel(op: Operation, header: FunctionHeader) -> None:
    """Marks the function that an op without `nvvm.kernel`, such as a `gpu.func`, becomes as a kernel."""
    header.keywords += ["ptx_kernel"] * ("ptx_kernel" not in header.keywords)
    for level, (name, *rivals) in _BOUNDS.items():
        if (sizes := known_sizes(op, level)) and not any(map(op.statement.has, (name, *rivals))):
            header.attributes.append(f'"{name}"="{",".join(map(str, sizes))}"')


def add_launch_attributes(function: Statement, header: FunctionHeader) -> None:
    """Call it last: a calling convention stands after the linkage."""
    if function.has("nvvm.kernel") and "ptx_kernel" not in header.keywords:
        header.keywords.append("ptx_kernel")
    for name in filter(function.has, _SHAPES):
        header.attributes.append(f'"{name}"="{_bound_text(name, function.integers(name))}"')
    for name in filter(function.has, _LIMITS):
        header.attributes.append(f'"{_LIMITS[name]}"="{_bound_text(name, (function.integer(name),))}"')
    if function.has("nvvm.blocksareclusters"):
        header.attributes.append('"nvvm.blocksareclusters"')
    for position in _grid_constants(function):
        parameter = header.parameters[position]
        header.parameters[position] = parameter._replace(attributes=f'{parameter.attributes} "nvvm.grid_constant"')
