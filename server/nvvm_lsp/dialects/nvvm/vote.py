"""Votes across a warp."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import since
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I1, I32

family = Family(isa=f"{isa.SYNCHRONIZATION}-vote-sync")

VOTE_RESULT_TYPE = Rule(
    "mlir/vote-result-type",
    "A `ballot` vote returns an i32 with one bit for each lane. `any`, `all` and `uni` return one i1.",
    given="%mask: i32, %pred: i1",
    wrong="%bits = nvvm.vote.sync ballot %mask, %pred -> i1",
    right="%bits = nvvm.vote.sync ballot %mask, %pred -> i32",
)

family.cases(
    "VoteSyncKind",
    {
        "any": "True if the predicate holds in at least one lane of the mask.",
        "all": "True if the predicate holds in every lane of the mask.",
        "uni": "True if all lanes of the mask agree, whether on true or on false.",
        "ballot": "An i32 whose bit N is lane N's predicate.",
    },
)

vote = family.op(
    "nvvm.vote.sync",
    "Combines `pred` across the lanes in `mask`, and gives each of them the outcome.\n\n"
    "It waits until every lane in the mask that has not exited gets here with the same mask, so a lane that the "
    "mask names and that branches around the vote hangs the warp. The calling lane must be in the mask.",
    requires=since(30, ptx=60),
)

vote.limits(limits.LaneMask("mask"))

vote.effects(effects.JoinsLanes())


@vote.rule
def _check_vote(op: Statement) -> Findings:
    kind, result = op.case("kind"), op.result
    wanted, meaning = (I32, "one bit per lane") if kind == "ballot" else (I1, "one answer for the warp")
    if result.type != wanted:
        article = "an" if kind.startswith("a") else "a"
        message = f"{article} `{kind}` vote returns {wanted}, {meaning}, not {result.type}"
        yield VOTE_RESULT_TYPE.at(result.span, message, fix=str(wanted))


@vote.lowering
def _lower_vote(op: Statement, emit: Emitter) -> None:
    emit.define(emit.intrinsic(f"llvm.nvvm.vote.{op.case('kind')}.sync", emit.operands(), emit.result_type))
