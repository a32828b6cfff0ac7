"""Cluster launch control: a running cluster takes over the work of one that has not started."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, families, since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I1, I32

family = Family(isa=f"{isa.SYNCHRONIZATION}-clusterlaunchcontrol-try-cancel")

QUERY_RESULT_TYPE = Rule(
    "mlir/cluster-launch-query-type",
    "The `is_canceled` query returns an i1. The queries for a block's index return an i32.",
    given="%response: i128",
    wrong="%won = nvvm.clusterlaunchcontrol.query.cancel query = is_canceled, %response : i32",
    right="%won = nvvm.clusterlaunchcontrol.query.cancel query = is_canceled, %response : i1",
)

family.cases(
    "ClusterLaunchControlQueryType",
    {
        "is_canceled": "An i1 that is true if a cluster was cancelled, so that its work is now the caller's.",
        **{
            f"get_first_cta_id_{axis}": f"The {axis} index, in the grid, of the cancelled cluster's first block."
            for axis in "xyz"
        },
    },
)

try_cancel = family.op(
    "nvvm.clusterlaunchcontrol.try.cancel",
    "Asks to cancel a cluster of this grid that has not started, so that this one can do its work.\n\n"
    "The 16-byte response arrives later at `smemAddress`, which must be aligned to 16, and is counted off "
    "`mbarrier`'s transactions. With `multicast`, every block of the cluster gets both, and none may have exited. "
    "Once a block has seen a request fail, it must not make another.",
    requires=since(100, ptx=86),
)
query = family.op(
    "nvvm.clusterlaunchcontrol.query.cancel",
    "Decodes the response to `nvvm.clusterlaunchcontrol.try.cancel`, loaded as an i128.\n\n"
    "Ask `is_canceled` first: after a failed request, the block indices are undefined.",
    requires=since(100, ptx=86),
)

query.isa(f"{isa.SYNCHRONIZATION}-clusterlaunchcontrol-query-cancel")

try_cancel.limits(
    limits.Access("smemAddress", "the response", 16, limits.IN_SHARED, size=16, writes=True),
    limits.mbarrier("mbarrier"),
)

try_cancel.effects(effects.Writes("smemAddress", "", 16, "bulk"))
try_cancel.variant_effects(lambda op: [effects.BringsBytes("mbarrier", multicast=op.flag("multicast"), count=16)])
query.effects(effects.Computes())


@try_cancel.requirement
def _try_cancel_requirement(op: Statement) -> Requirement:
    return families(100, 110, 120) if op.flag("multicast") else ANY_CHIP


@try_cancel.lowering
def _lower_try_cancel(op: Statement, emit: Emitter) -> None:
    multicast = ".multicast" * op.flag("multicast")
    emit.intrinsic(f"llvm.nvvm.clusterlaunchcontrol.try_cancel.async{multicast}.shared", emit.operands())


@query.rule
def _check_query(op: Statement) -> Findings:
    kind = op.case("query_type")
    wanted = I1 if kind == "is_canceled" else I32
    if op.result.type != wanted:
        message = f"the `{kind}` query returns {wanted}, not {op.result.type}"
        yield QUERY_RESULT_TYPE.at(op.result.span, message, fix=str(wanted))


@query.lowering
def _lower_query(op: Statement, emit: Emitter) -> None:
    name = "llvm.nvvm.clusterlaunchcontrol.query_cancel." + op.case("query_type").replace("cta_id_", "ctaid.")
    emit.define(emit.intrinsic(name, emit.operands(), emit.result_type))
