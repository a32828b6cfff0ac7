"""The formats, rounding modes and clamps that a float conversion can have, in nvvm and in nvgpu."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.nvvm.cvt_instruction import F8, SCALE
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import code_list

ROUNDING_MODES = {
    "none": "No mode is chosen. Arithmetic then rounds to the nearest; no conversion accepts it.",
    "rn": "To the nearest value; a tie goes to the even one.",
    "rm": "Down, towards minus infinity.",
    "rp": "Up, towards plus infinity.",
    "rz": "Towards zero.",
    "rna": "To the nearest value; a tie goes away from zero.",
    "rs": "Stochastic: random bits are added to those that are dropped, and a carry rounds away from zero.",
}
SATURATION_MODES = {
    "none": "A value that is too large may become an infinity, or a NaN in a format that has none.",
    "satfinite": "A value that is too large becomes the largest finite one, and keeps its sign.",
    "sat": "The result is clamped to the range from 0 to 1, and a NaN becomes 0. It is for arithmetic; no "
    "conversion has it.",
}

CONVERT_FORMAT = Rule(
    "mlir/convert-format",
    "Each conversion has only some formats. In an nvvm op, the type in parentheses says which narrow float the packed "
    "bits hold: f8E4M3FN, f8E5M2 or f8E8M0FNU at 8 bits, f6E2M3FN or f6E3M2FN at 6, and f4E2M1FN at 4. f8E8M0FNU pairs "
    "with bf16 and f32, but not with f16. `nvgpu.truncf` narrows from, and `nvgpu.extf` widens to, a float of 16, 32 "
    "or 64 bits.",
    given="%pair: vector<2xf16>",
    wrong="%packed = nvvm.convert.f16x2.to.f8x2 %pair : vector<2xf16> -> i16 (f8E4M3)",
    right="%packed = nvvm.convert.f16x2.to.f8x2 %pair : vector<2xf16> -> i16 (f8E4M3FN)",
)
CONVERT_ROUNDING = Rule(
    "mlir/convert-rounding",
    "A conversion's `rnd` must suit its result: `rn`, `rz` or `rna` for tf32; `rn`, `rz` or `rs` from f32 to f16 and "
    "bf16; `rz` or `rp` for f8E8M0FNU; and otherwise `rn`. From MLIR 24, an nvvm op can also round to the other floats "
    "of 8, 6 and 4 bits with `rz`. `rs`, and no other mode, takes random bits.",
    given="%x: f32",
    wrong="%bits = nvvm.convert.float.to.tf32 %x",
    right="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>}",
)
CONVERT_CLAMPING = Rule(
    "mlir/convert-clamping",
    "A conversion to f8E4M3FN or f8E5M2 always saturates, and an nvvm op that has a `sat` must say so. `relu` does not "
    "exist with the rounding mode `rna`, nor in `nvgpu.extf` to bf16, and `pzo` not with `rs`. f8E8M0FNU has neither, "
    "and is widened with no `sat` and no scale. No conversion has the saturation mode `sat`.",
    given="%x: f32",
    wrong="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rna>, relu = true}",
    right="%bits = nvvm.convert.float.to.tf32 %x {rnd = #nvvm.fp_rnd_mode<rn>, relu = true}",
)


def _spelling(op: Statement, name: str, case: str) -> str:
    """A case of `rnd` or `sat`, as it is written in this op."""
    if op.release < 24 or op.generic or name in op.property_keys:
        return f"#nvvm.{'fp_rnd_mode' if name == 'rnd' else 'sat_mode'}<{case}>"
    return case if op.name.startswith("nvgpu.") else f"<{case}>"


def check_rounding(op: Statement, conversion: str, allowed: Sequence[str]) -> Findings:
    """`conversion` is such as "to f16"."""
    if (found := op.case("rnd")) not in allowed:
        written, first = "rnd" in op.attribute_spans, _spelling(op, "rnd", allowed[0])
        message = f"a conversion {conversion} rounds with {code_list(allowed)}"
        default = "and has no default" if found == "none" else f"not the default `{found}`"
        message += f", not `{found}`" if written else f", {default}; add `rnd = {first}`"
        fix = first if written and len(allowed) == 1 else None
        yield CONVERT_ROUNDING.at(op.span_of("rnd"), message, fix=fix, safe=False)


def check_random_bits(op: Statement, place: str) -> Findings:
    """`place` says where they are written, such as "a third operand"."""
    if op.case("rnd") == "rs" and not op.has("random_bits"):
        yield CONVERT_ROUNDING.at(op.span_of("rnd"), f"`rs` rounding needs an i32 of random bits as {place}")
    if op.case("rnd") != "rs" and op.has("random_bits"):
        message = f"only `rs` rounding takes random bits, and this is `{op.case('rnd')}`"
        yield CONVERT_ROUNDING.at(op.span_of("random_bits"), message)


def check_saturation_mode(op: Statement) -> Findings:
    if op.case("sat") == "sat":
        message = "a conversion saturates with `none` or `satfinite`, not `sat`"
        yield CONVERT_CLAMPING.at(op.span_of("sat"), message, fix=_spelling(op, "sat", "satfinite"), safe=False)


def check_narrowing_clamps(op: Statement, result: str) -> Findings:
    for flag in ("relu", "pzo") if result == SCALE else ():
        if op.flag(flag):
            yield CONVERT_CLAMPING.at(op.span_of(flag), f"{SCALE} has no sign, so it has no `{flag}` either")
    if result in F8 and op.has("sat") and op.case("sat") != "satfinite":
        wanted = _spelling(op, "sat", "satfinite")
        message = f"a conversion to {result} always saturates, and needs `sat = {wanted}`"
        fix = wanted if "sat" in op.attribute_spans else None
        yield CONVERT_CLAMPING.at(op.span_of("sat"), message, fix=fix, safe=False)


def check_widening_of_scales(op: Statement) -> Findings:
    if op.case("sat") == "satfinite":
        yield CONVERT_CLAMPING.at(op.span_of("sat"), f"every {SCALE} fits in a bf16, so there is no `satfinite`")
    if op.has("scaleFactor"):
        yield CONVERT_CLAMPING.at(op.span_of("scaleFactor"), f"{SCALE} is a scale itself, and takes no `scale_factor`")
    if op.flag("relu"):
        yield CONVERT_CLAMPING.at(op.span_of("relu"), f"{SCALE} has no sign, so it has no `relu` either")
