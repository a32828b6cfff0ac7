"""The fast reciprocal of a vector."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import F32

family = Family(isa="floating-point-instructions-rcp")

RCP_MODE = Rule(
    "mlir/rcp-mode",
    "`nvgpu.rcp` exists in one mode only, `{rounding = approx, ftz}`. For a correctly rounded reciprocal, divide "
    "with `arith.divf`.",
    given="%x: vector<4xf32>",
    wrong="%y = nvgpu.rcp %x {rounding = rn, ftz} : vector<4xf32>",
    right="%y = nvgpu.rcp %x {rounding = approx, ftz} : vector<4xf32>",
)

family.cases(
    "RcpRoundingMode",
    {
        "approx": "The hardware's fast approximation, within 1 ulp; the only mode that MLIR accepts.",
        "rn": "Rounded to the nearest value, ties to even.",
        "rz": "Rounded toward zero.",
        "rm": "Rounded toward negative infinity.",
        "rp": "Rounded toward positive infinity.",
    },
)

rcp = family.op(
    "nvgpu.rcp",
    "Approximates `1 / x` for each element of an f32 vector, within 1 ulp.\n\n"
    "Subnormal inputs and results become zeros of the same sign (`ftz`), so a subnormal input gives an infinity. "
    "Only `{rounding = approx, ftz}` is accepted, which MLIR 24 writes `<approx = true, ftz = true>`.",
    requires=ANY_CHIP,
)

rcp.effects(effects.Computes())


@rcp.rule
def _check_rcp(op: Statement) -> Findings:
    if op.release >= 24:
        if op.case("rounding") != "none" or not (op.flag("approx") and op.flag("ftz")):
            message = "`nvgpu.rcp` has one mode, `<approx = true, ftz = true>`; for an exact result use `arith.divf`"
            yield RCP_MODE.at(op.span_of("rounding"), message)
        return
    if (rounding := op.case("rounding")) != "approx":
        message = f"`nvgpu.rcp` can only round as `approx`, not `{rounding}`; for an exact result use `arith.divf`"
        yield RCP_MODE.at(op.span_of("rounding"), message)
    if not op.flag("ftz"):
        message = "`nvgpu.rcp` always flushes subnormals to zero, and must say so: `{rounding = approx, ftz}`"
        yield RCP_MODE.at(op.span_of("rounding"), message)


def _reciprocals(emit: Emitter, value: LlvmValue) -> LlvmValue:
    if value.type == F32:
        return emit.intrinsic("llvm.nvvm.rcp.approx.ftz.f", [value], F32)
    return emit.pack(value.type, [_reciprocals(emit, member) for member in emit.unpack(value)])


@rcp.lowering
def _lower_rcp(op: Statement, emit: Emitter) -> None:
    emit.define(_reciprocals(emit, emit.operand("in")))
