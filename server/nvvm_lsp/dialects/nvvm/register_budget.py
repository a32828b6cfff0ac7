"""Moving registers between the warpgroups of a block."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import families, only
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import one_of

family = Family(isa="miscellaneous-instructions-setmaxnreg")

REGISTER_COUNTS = range(24, 257, 8)

REGISTER_COUNT = Rule(
    "mlir/register-count",
    "`nvvm.setmaxregister` takes a multiple of 8, from 24 to 256.",
    given="",
    wrong="nvvm.setmaxregister increase 250",
    right="nvvm.setmaxregister increase 248",
)

family.cases(
    "SetMaxRegisterAction",
    {
        "increase": "Take registers from the block's pool, and wait until it has enough.",
        "decrease": "Give the registers above the new count back to the block's pool.",
    },
)

set_maximum = family.op(
    "nvvm.setmaxregister",
    "Sets how many registers each thread of this warp owns: a multiple of 8, from 24 to 256. Warps that only start "
    "copies give registers up, so that those that compute can have more.\n\n"
    "All warps of a warpgroup must run the same op. `ptxas` ignores it unless it knows the count at the kernel's "
    "entry, as from `nvvm.maxnreg`.",
    requires=only("sm_90a", ptx=80) | families(100, 110, 120, ptx=86),
)

set_maximum.effects(effects.JoinsLanes())


@set_maximum.rule
def _check_set_maximum(op: Statement) -> Findings:
    count = op.integer("regCount")
    if count not in REGISTER_COUNTS:
        closest = [allowed for allowed in REGISTER_COUNTS if abs(allowed - count) < REGISTER_COUNTS.step]
        message = f"the register count must be a multiple of 8 from 24 to 256, not {count}"
        yield REGISTER_COUNT.at(op.span_of("regCount"), message + (f"; use {one_of(closest)}" if closest else ""))


@set_maximum.lowering
def _lower_set_maximum(op: Statement, emit: Emitter) -> None:
    direction = "inc" if op.case("action") == "increase" else "dec"
    emit.intrinsic(f"llvm.nvvm.setmaxnreg.{direction}.sync.aligned.u32", [constant(op.integer("regCount"))])
