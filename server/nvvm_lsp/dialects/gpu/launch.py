"""`gpu.launch`, whose body is a kernel that is written in place. `lowering.outlining` makes a function of it."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement
from nvvm_lsp.dialects import effects, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu import attributions
from nvvm_lsp.dialects.gpu.host import check_async_model, read_async_dependencies, refuse_host_code
from nvvm_lsp.dialects.gpu.ids import AXES, CLUSTERS
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import INDEX
from nvvm_lsp.syntax.op_parser import Argument, OpParser

family = Family()

LAUNCH_BODY = Rule(
    "mlir/gpu-launch-body",
    "The body of a `gpu.launch` starts with an argument for each id and size, and `gpu.terminator` is the only way "
    "out of it. A cluster has all three sizes or none.",
    given="%n: index",
    wrong="""
        gpu.launch blocks(%i, %j, %k) in (%a = %n, %b = %n, %c = %n)
                   threads(%x, %y, %z) in (%d = %n, %e = %n, %f = %n) {
          gpu.yield
        }""",
    right="""
        gpu.launch blocks(%i, %j, %k) in (%a = %n, %b = %n, %c = %n)
                   threads(%x, %y, %z) in (%d = %n, %e = %n, %f = %n) {
          gpu.terminator
        }""",
)
# Other terminators name the ops that they may end, and report a launch themselves.
_EXITS_OF_ANY_REGION = ("llvm.return", "llvm.unreachable", "ub.unreachable")

launch = family.op(
    "gpu.launch",
    "Runs its body as a kernel, on a grid of `blocks` that have `threads` each. The body may use the values around it.",
)

launch.effects(effects.Unknown()).limits(limits.Launch())
launch.rule(check_async_model)
launch.lowering(refuse_host_code)


def configuration(op: Statement) -> list[tuple[str, str]]:
    """For each of the body's first arguments, the op and the axis that give the same value."""
    names = ["gpu.block_id", "gpu.thread_id", "gpu.grid_dim", "gpu.block_dim"]
    names += ["gpu.cluster_id", "gpu.cluster_dim_blocks"] * op.has("clusterSizeX")
    return [(name, axis) for name in names for axis in AXES]


def _nameless(p: OpParser) -> Argument:
    """Up to 22, MLIR does not count the ids, and lets one go without a name."""
    if p.release >= 23:
        p.reader.fail()
    span = Span(p.reader.start, p.reader.start)
    p.names.append("")
    p.holes.append(span)
    return Argument(len(p.holes) - 1, span)


def _read_level(p: OpParser, level: str) -> tuple[list[Argument], list[Argument]]:
    """`(%x, %y, %z) in (%a = %n, %b = %n, %c = %n)`: the names of the ids, and of the sizes."""
    ids, sizes = [], []
    for opener in "(,":
        p.expect(opener)
        ids.append(p.name().typed(INDEX))
    ids.append((p.name() if p.accept(",") else _nameless(p)).typed(INDEX))
    p.expect(")", "in")
    for opener, axis in zip("(,,", "XYZ", strict=True):
        p.expect(opener)
        sizes.append(p.name().typed(INDEX))
        p.expect("=")
        p.operand(f"{level}Size{axis}")
    p.expect(")")
    return ids, sizes


launch.form(
    "`blocks(%bx, %by, %bz) in (%nbx =` $gridSizeX `, %nby =` $gridSizeY `, %nbz =` $gridSizeZ `)` "
    "`threads(%tx, %ty, %tz) in (%ntx =` $blockSizeX `, %nty =` $blockSizeY `, %ntz =` $blockSizeZ `)` $body"
)


@launch.syntax
def _parse_launch(p: OpParser) -> None:
    if p.release >= 24 and p.accept("<"):
        p.operand("asyncObject")
        p.expect(":")
        p.type_for("asyncObject")
        p.expect(">")
    read_async_dependencies(p, "asyncToken", "asyncDependencies")
    cluster_ids, cluster_sizes = _read_level(p, "cluster") if p.accept("clusters") else ([], [])
    p.expect("blocks")
    block_ids, grid_sizes = _read_level(p, "grid")
    p.expect("threads")
    thread_ids, block_sizes = _read_level(p, "block")
    if p.accept("dynamic_shared_memory_size"):
        p.operand("dynamicSharedMemorySize")
    for name in ("module", "function"):
        if p.accept(name):
            p.expect("(")
            p.attribute(name)
            p.expect(")")
    if p.release >= 23:
        p.flag("cooperative")
    buffers = attributions.read_attributions(p, attributes=False)
    p.region("body", block_ids + thread_ids + grid_sizes + block_sizes + cluster_ids + cluster_sizes + buffers)
    p.attribute_dictionary()


@launch.requirement
def _launch_requirement(op: Statement) -> Requirement:
    return CLUSTERS if op.has("clusterSizeX") else ANY_CHIP


@launch.rule
def _check_launch(op: Statement) -> Findings:
    if len({op.has(f"clusterSize{axis}") for axis in "XYZ"}) > 1:
        yield LAUNCH_BODY.at(op.name_span, "a cluster needs all three of its sizes")


@launch.context_rule
def _check_launch_in_context(op: Operation) -> Findings:
    statement, blocks = op.statement, op.regions[0].blocks
    if not blocks or (blocks[0].label and not blocks[0].label.statement.is_valid):
        return
    first, found = len(configuration(statement)), len(blocks[0].arguments)
    if found < (wanted := first + attributions.workgroup_count(statement)):
        message = f"the body needs {wanted} arguments, for the ids, the sizes and the buffers, but it has {found}"
        yield LAUNCH_BODY.at(statement.name_span, message)
    yield from attributions.check_attributions(op, first)
    for last in (block.operations[-1] for block in blocks if block.operations):
        is_foreign_exit = last.statement.kind is Kind.FOREIGN and not last.statement.successors
        if (last.name in _EXITS_OF_ANY_REGION or is_foreign_exit) and not op.regions[0].lenient:
            related = [Related(last, last.statement.name_span, "it ends here")]
            yield LAUNCH_BODY.at(statement.name_span, _wrong_exit(last), related=related)


def _wrong_exit(op: Operation) -> str:
    return f"the body of a `gpu.launch` ends with `gpu.terminator`, not `{op.name}`"


@family.op("gpu.yield", "Gives the values of a region to the gpu op around it.").effects().context_rule
def _check_yield_in_context(op: Operation) -> Findings:
    if op.parent and op.parent.name == "gpu.launch" and not op.region.lenient:
        fix = None if op.statement.operands or op.statement.generic else "gpu.terminator"
        yield LAUNCH_BODY.at(op.statement.name_span, _wrong_exit(op), fix=fix)


@family.op("gpu.terminator", "Ends the thread, in the body of a `gpu.launch`.").effects(effects.Stops()).lowering
def _lower_terminator(op: Statement, emit: Emitter) -> None:
    emit.effect("ret void")
