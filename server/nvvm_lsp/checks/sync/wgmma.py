"""The protocol of warpgroup multiplications: a whole warpgroup, a fence before, and a wait before the result."""

from __future__ import annotations

from nvvm_lsp.checks.facts.tracing import key_of
from nvvm_lsp.checks.flow.facts import Flow, flow_of, has_any, note
from nvvm_lsp.checks.flow.nodes import Work
from nvvm_lsp.checks.flow.pending import COMMIT, FINISH_ALL, START, Effect, Pending, waiting
from nvvm_lsp.checks.functions import Function, Steps
from nvvm_lsp.checks.sync.vocabulary import example_kernel
from nvvm_lsp.ir.findings import Finding, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand
from nvvm_lsp.ir.wording import counted

_MMA, _WHOLE_MMA = "nvvm.wgmma.mma_async", "nvgpu.warpgroup.mma"  # the second fences, commits and waits as well
_FENCE = "nvvm.wgmma.fence.aligned"
_COMMIT, _WAIT = "nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned"
_WARPGROUP = 128
# These only give the accumulator's registers other names.
_MOVES = ("llvm.extractvalue", "llvm.insertvalue", "builtin.unrealized_conversion_cast", "llvm.bitcast")
_OPS_A_STEP = 200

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


def analyse(function: Function) -> Steps:
    flow = (yield from flow_of(function)) if has_any(function, (_MMA, _WHOLE_MMA)) else None
    if flow and (products := flow.named((_MMA, _WHOLE_MMA))):
        yield from _check_warpgroup(flow, products)
        yield from _check_fence(flow)
        yield from _check_results(flow, products)


def _check_warpgroup(flow: Flow, products: list[Operation]) -> Steps:
    block, reaches = flow.block, (yield from flow.reaches())
    for op in products:
        reach = reaches.of(op)
        sizes = {group.bit_count() for group in block.groups(reach.threads, _WARPGROUP)} - {0, _WARPGROUP}
        related = [block.note] if block.note else []
        if block.limit is not None and block.limit < _WARPGROUP:
            found = f"the block has {'only' if block.is_exact else 'at most'} {block.limit}"
        elif block.is_exact and sizes and reach.uniform:
            found = f"only {max(sizes)} of one get here"
            related += [note(reach.split, "the threads part here")] if reach.split else []
        else:
            continue
        message = f"a wgmma needs all {_WARPGROUP} threads of a warpgroup, but {found}"
        yield op, PARTIAL_WARPGROUP.at(op.statement.name_span, message, related=related)
        return


def _check_fence(flow: Flow) -> Steps:
    products = flow.named([_MMA]) if flow.is_kernel else []
    pending = yield from Pending(flow.graph, dict.fromkeys(flow.named((_FENCE, _WHOLE_MMA)), FINISH_ALL)).watch(
        products
    )
    if op := next(filter(pending.nothing_finished_since_entry, products), None):
        message = f"no fence comes before this wgmma; put `{_FENCE}` after the last write to its accumulator"
        yield op, UNFENCED.at(op.statement.name_span, message)


def _effect(op: Operation) -> Effect:
    if op.name == _WHOLE_MMA:
        allowed = op.statement.integer("waitGroup") if op.statement.has("waitGroup") else 1
        return waiting(allowed)._replace(starts=True, commits=True)
    return waiting(op.statement.integer("group")) if op.name == _WAIT else COMMIT if op.name == _COMMIT else START


def _check_results(flow: Flow, products: list[Operation]) -> Steps:
    uses = yield from _uses_of_results(flow, set(products))
    effects = {op: _effect(op) for op in flow.named((_MMA, _WHOLE_MMA, _COMMIT, _WAIT))}
    pending = yield from Pending(flow.graph, effects, newest=True).watch(uses)
    commits, waits, reported = flow.named([_COMMIT]), flow.named([_WAIT]), set()
    for op, (operand, product) in uses.items():
        if product not in reported and pending.holds(product, op):
            reported.add(product)
            committed = pending.is_committed(product, op)
            commit = flow.between(commits, product, op)[:1] if committed else []
            wait = flow.between(waits, (commit or [product])[0], op)[-1:]
            yield op, _too_early(operand, product, commit, wait, committed=committed)


def _uses_of_results(flow: Flow, products: set[Operation]) -> Work[dict[Operation, tuple[Operand, Operation]]]:
    """The ops that need a result's bits, with its wgmma. A value that a loop carries back is an earlier pass's."""
    graph, unknown = flow.graph, set(flow.graph.unknown)
    sources: dict[object, Operation] = {}
    uses: dict[Operation, tuple[Operand, Operation]] = {}
    merges = sorted(graph.merges.values(), key=lambda merge: -merge.node.rank)
    for node in graph.nodes:
        while merges and merges[-1].node.rank <= node.rank:
            merge = merges.pop()
            for given, source in merge.inputs:
                if given and source.rank < node.rank and key_of(given) in sources:
                    sources[key_of(merge.value)] = sources[key_of(given)]
        for op in node.ops:
            if graph.positions[op] % _OPS_A_STEP == 0:
                yield None
            if op in products:
                sources |= {key_of(result): op for result in op.results()}
            elif sources and not (op.regions or op in unknown or "terminator" in op.statement.traits):
                values = ((operand, op.value(operand)) for operand in op.statement.operands)
                held = [(operand, sources[key_of(v)]) for operand, v in values if v and key_of(v) in sources]
                if held and op.name not in _MOVES:
                    uses[op] = held[0]
                elif held and op.name != "llvm.insertvalue":  # the other members of that struct may be ready
                    sources |= {key_of(result): held[0][1] for result in op.results()}
    return uses


def _too_early(
    operand: Operand, product: Operation, commit: list[Operation], wait: list[Operation], *, committed: bool
) -> Finding:
    related = [note(product, "the wgmma"), *(note(op, "its group is committed here") for op in commit)]
    related += [note(op, "this wait does not cover it") for op in wait]
    if not committed:
        cause = f"it is in no group yet; put `{_COMMIT}` and a wait after it"
    elif wait or product.name == _WHOLE_MMA:
        allowed = _effect((wait or [product])[0]).allows or 0
        way_out = "lower the wait's count" if wait else "give the wgmma `waitGroup = 0`"
        cause = f"the wait leaves the newest {counted(allowed, 'group')} in flight; {way_out}"
    else:
        cause = f"nothing has waited for its group; add `{_WAIT} 0`"
    return IN_FLIGHT.at(operand.span, f"this uses the result of a wgmma that may still run: {cause}", related=related)
