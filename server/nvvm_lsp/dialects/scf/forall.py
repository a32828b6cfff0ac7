"""`scf.forall`."""

from __future__ import annotations

from nvvm_lsp.dialects.common import index_lists, structured, yields
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.attributes import ArrayAttr, DenseArrayAttr
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.type_facts import is_vague
from nvvm_lsp.ir.types import I64, INDEX
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import Argument, OpParser

family = Family(effects=[])

MAPPING = Rule(
    "mlir/scf-forall-mapping",
    "The `mapping` of an `scf.forall` names one kind of thread or block for each induction variable.",
    given="",
    wrong="scf.forall (%i, %j) in (4, 8) {\n} {mapping = [#gpu.thread<x>]}",
    right="scf.forall (%i, %j) in (4, 8) {\n} {mapping = [#gpu.thread<y>, #gpu.thread<x>]}",
)

IN_PARALLEL = Rule(
    "mlir/scf-in-parallel",
    "The region of `scf.forall.in_parallel` holds only ops that write a part of a shared output, such as "
    "`tensor.parallel_insert_slice`. Everything else belongs before it.",
    given="",
    wrong="scf.forall (%i) in (4) {\n  scf.forall.in_parallel {\n    %j = index.add %i, %i\n  }\n}",
    right="scf.forall (%i) in (4) {\n  %j = index.add %i, %i\n  scf.forall.in_parallel {\n  }\n}",
)

_LISTS = ("LowerBound", "UpperBound", "Step")

forall = family.op(
    "scf.forall",
    "A loop nest whose iterations may run at once. A `mapping` assigns them to GPU threads or blocks, which a "
    "transformation must do before lowering. Without one, one thread runs every iteration.",
)
in_parallel = family.op(
    "scf.forall.in_parallel", "Ends the body of `scf.forall` with the writes of one iteration to the shared outputs."
)


def _read_list(p: OpParser, name: str, counters: list[Argument]) -> None:
    start = p.reader.start
    index_lists.read_index_list(p, f"dynamic{name}", f"static{name}", "(")
    numbers = p.attributes[f"static{name}"]
    assert isinstance(numbers, DenseArrayAttr)
    structured.require_one_each(p, counters, len(numbers.values), start)


forall.form("`(%i) in (` $dynamicUpperBound `)` $region")


@forall.syntax
def _parse_forall(p: OpParser) -> None:
    counters = structured.read_counters(p)
    if p.accept("in"):
        _read_list(p, "UpperBound", counters)
        p.set("staticLowerBound", DenseArrayAttr(I64, (0,) * len(counters)))
        p.set("staticStep", DenseArrayAttr(I64, (1,) * len(counters)))
    else:
        for keyword, name in zip(("=", "to", "step"), _LISTS, strict=True):
            p.expect(keyword)
            _read_list(p, name, counters)
    outputs = structured.read_carried_values(p, "shared_outs", "outputs")
    p.region("region", counters + outputs)
    p.attribute_dictionary()


@forall.rule
def _check_forall(op: Statement) -> Findings:
    counts = {len(op.integers(f"static{name}")) for name in _LISTS}
    if len(counts) > 1:
        yield structured.LOOP_BOUNDS.at(op.name_span, "the loop needs as many lower bounds, upper bounds and steps")
    for name in _LISTS:
        yield from index_lists.check_index_list(op, f"dynamic{name}", f"static{name}")
    yield from yields.check_carried(op, "outputs")
    mapping = op.find("mapping", ArrayAttr)
    if mapping and mapping.items and not any(map(is_vague, mapping.items)):
        if strangers := [item for item in mapping.items if not str(item).startswith("#gpu.")]:
            yield MAPPING.at(op.span_of("mapping"), f"`{strangers[0]}` is not a mapping such as `#gpu.thread<x>`")
        given, (wanted,) = sum(not str(item).startswith("#gpu.mask") for item in mapping.items), counts
        if given != wanted:
            message = f"this maps {counted(given, 'dimension')}, but the loop has {wanted}"
            yield MAPPING.at(op.span_of("mapping"), message)


@forall.context_rule
def _check_forall_in_context(op: Operation) -> Findings:
    counters = [INDEX] * len(op.statement.integers("staticStep"))
    yield from yields.check_arguments(op, op.body("region"), [*counters, *op.statement.result_types])


@forall.lowering
def _lower_forall(op: Statement, emit: Emitter) -> None:
    if (mapping := op.find("mapping", ArrayAttr)) and mapping.items:
        raise CannotLowerError("this loop is mapped to GPU threads or blocks; distribute it over them first")
    if op.results:
        raise CannotLowerError("`shared_outs` are tensors, which NVPTX does not have; bufferize the loop first")
    region = emit.operation.body("region")
    bounds = zip(*(index_lists.index_values(emit, f"dynamic{name}", f"static{name}") for name in _LISTS), strict=True)
    structured.loop_nest(emit, list(bounds), [], lambda counters, _: emit.inline(region, counters))


in_parallel.form("$region")


@in_parallel.syntax
def _parse_in_parallel(p: OpParser) -> None:
    p.region("region")
    p.attribute_dictionary()


@in_parallel.context_rule
def _check_in_parallel_in_context(op: Operation) -> Findings:
    region = op.body("region")
    for inner in region.operations if region.closed else ():
        if inner.statement.kind is Kind.KNOWN:  # the ops that may stand here are all of dialects that we do not know
            related = [Related(inner, inner.statement.name_span, "this op")]
            message = f"`{inner.name}` writes to no shared output; move it before this op"
            yield IN_PARALLEL.at(op.statement.name_span, message, related=related)
