"""The protocol of warpgroup multiplications: a whole warpgroup, a fence before, and a wait before the result."""

from __future__ import annotations

from functools import partial
from itertools import islice

from nvvm_lsp.checks.flow import Flow, Merge, Pending, Step, flow_of, proven, steps_in
from nvvm_lsp.checks.function import Found, Function, note
from nvvm_lsp.checks.sync.examples import example_kernel
from nvvm_lsp.checks.sync.groups import Groups
from nvvm_lsp.dialects.effects import Computes, Fence, Starts
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand

_MMA, _WHOLE_MMA = "nvvm.wgmma.mma_async", "nvgpu.warpgroup.mma"  # the second fences, commits and waits as well
_FENCE = "nvvm.wgmma.fence.aligned"
_COMMIT, _WAIT = "nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned"
_WARPGROUP = 128

_EXAMPLE = f"""
    %tile = llvm.load %out : !llvm.ptr<1> -> i64
    %zeros = llvm.mlir.zero : !llvm.struct<(f32, f32, f32, f32)>
    {_FENCE}
    %sums = {_MMA} %tile, %tile, %zeros, #nvvm.shape<m = 64, n = 8, k = 16>,
        D [<f32>, <one>], A [<f16>, <one>, <row>], B [<f16>, <one>, <col>]
        : !llvm.struct<(f32, f32, f32, f32)> -> !llvm.struct<(f32, f32, f32, f32)>
    {_COMMIT}
    {_WAIT} 0
    llvm.store %sums, %out : !llvm.struct<(f32, f32, f32, f32)>, !llvm.ptr<1>
"""
PARTIAL_WARPGROUP = Rule(
    "sync/partial-warpgroup",
    "All 128 threads of a warpgroup, which is four warps from a multiple of four on, must run a wgmma together.",
    wrong=example_kernel(_EXAMPLE, threads=96),
    right=example_kernel(_EXAMPLE),
    target="sm_90a",
    severity="warning",
)
UNFENCED = Rule(
    "sync/wgmma-without-fence",
    f"`{_FENCE}` orders a thread's earlier register writes before a wgmma, so one must come before the first "
    f"`{_MMA}`. `{_WHOLE_MMA}` has its own.",
    wrong=example_kernel(_EXAMPLE.replace(_FENCE, "")),
    right=example_kernel(_EXAMPLE),
    target="sm_90a",
    severity="warning",
)
IN_FLIGHT = Rule(
    "sync/wgmma-in-flight",
    "The result of a wgmma is there only after a commit, and a wait that covers its group. Until then only another "
    f"wgmma may take it. `{_WHOLE_MMA}` waits by itself, but its default `waitGroup = 1` leaves its own group out.",
    wrong=example_kernel(_EXAMPLE.replace(f"{_WAIT} 0", f"{_WAIT} 1")),
    right=example_kernel(_EXAMPLE),
    target="sm_90a",
    severity="warning",
)


def check_wgmmas(function: Function) -> Found:
    if products := steps_in(function, Starts, lambda _, start: start.queue == "wgmma"):
        flow = flow_of(function)
        yield from islice(proven(products, partial(_check_warpgroup, flow)), 1)
        yield from islice(_check_fence(flow, products), 1)
        yield from _check_results(flow, products)


def _check_warpgroup(flow: Flow, product: Step[Starts]) -> Findings:
    block, reach = flow.block, product.reach
    sizes = {group.bit_count() for group in block.groups(reach.threads, _WARPGROUP)} - {0, _WARPGROUP}
    related = [*block.notes]
    if block.limit is not None and block.limit < _WARPGROUP:
        found = f"the block has {'only' if block.is_exact else 'at most'} {block.limit}"
    elif block.is_exact and sizes and reach.uniform:
        found = f"only {max(sizes)} of one get here"
        related += [note(reach.split, "the threads part here")] if reach.split else []
    else:
        return
    message = f"a wgmma needs all {_WARPGROUP} threads of a warpgroup, but {found}"
    yield PARTIAL_WARPGROUP.at(product.op.statement.name_span, message, related=related)


def _check_fence(flow: Flow, products: list[Step[Starts]]) -> Found:
    bare = [step for step in products if flow.function.is_kernel and not flow.function.find(step.op, Fence)]
    pending = Pending[Starts](flow, [], bare, flow.steps(Fence, lambda fence: fence.kind == "wgmma"))

    def check(step: Step[Starts]) -> Findings:
        if pending.none_finished(step):
            message = f"no fence comes before this wgmma; put `{_FENCE}` after the last write to its accumulator"
            yield UNFENCED.at(step.op.statement.name_span, message)

    return proven(bare, check)


def _check_results(flow: Flow, products: list[Step[Starts]]) -> Found:
    uses = _uses_of_results(flow, products)
    groups, reported = Groups(flow, "wgmma", products, uses), set[Operation]()
    for use, product in uses.items():
        if product.op not in reported and groups.at(use, groups.bits([product])):
            reported.add(product.op)
            cause, related = groups.cause(product, use)
            message = f"this uses the result of a wgmma that may still run: {cause}"
            yield use.op, IN_FLIGHT.at(use.effect.span, message, related=related)


def _uses_of_results(flow: Flow, products: list[Step[Starts]]) -> dict[Step[Operand], Step[Starts]]:
    """The steps that need the bits of a wgmma's result, each with that wgmma."""
    function, by_position = flow.function, {step.position: step for step in products}
    unknown = {step.op for step in flow.unknown}
    merges: dict[object, list[Merge]] = {}
    for merge in flow.graph.merges.values():
        merges.setdefault(merge.node, []).append(merge)
    sources: dict[object, Step[Starts]] = {}  # by a value's key, for its latest definition
    uses: dict[Step[Operand], Step[Starts]] = {}
    for visit in flow.visits:
        for position, op in enumerate(visit.node.ops, visit.start):
            if position in by_position:
                sources |= {result.key: by_position[position] for result in op.results()}
            elif sources and not (op.regions or "terminator" in op.statement.traits or op in unknown):
                given = ((one, op.value(one)) for one in op.statement.operands)
                held = [(one, sources[value.key]) for one, value in given if value and value.key in sources]
                operation = (function.find(op, Computes) or Computes()).operation if held else ""
                if operation in ("copy", "extract"):  # these only give the registers other names
                    sources |= {result.key: held[0][1] for result in op.results()}
                elif held and operation != "insert":  # the other members of that struct may be ready
                    uses[Step(op, held[0][0], visit, position, visit.reach)] = held[0][1]
        for following in visit.successors:
            for merge in merges.get(following.node, ()):
                if (passed := merge.inputs.get(visit.node)) and passed.key in sources:
                    sources[merge.value.key] = sources[passed.key]
                elif visit is following.sources[0]:  # what an earlier pass left there is gone
                    sources.pop(merge.value.key, None)
    return uses
