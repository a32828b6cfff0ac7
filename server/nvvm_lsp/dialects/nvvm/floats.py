"""Floating-point arithmetic that names its instruction: a rounding mode, saturation, or a fast approximation."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.float_instructions import HALVES, FloatInstruction, emit_instruction
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, shape_of
from nvvm_lsp.ir.types import BF16, F16, F32, F64, Type
from nvvm_lsp.ir.wording import code_list

family = Family()

ROUNDING_MODES = ("rn", "rz", "rm", "rp")
_INSTRUCTIONS = {"addf": "add", "subf": "sub", "mulf": "mul", "divf": "div", "log2": "lg2", "sqrt.approx": "sqrt"}
# The element types that take each modifier, in the order in which PTX writes them.
_MODIFIERS: dict[str, tuple[Type, ...]] = {"ftz": (F16, F32), "oob": HALVES, "sat": (F16, F32), "relu": HALVES}
_CONFLICTS = (("relu", "sat"), ("oob", "sat"), ("oob", "ftz"))

FLOAT_ROUNDING = Rule(
    "mlir/float-rounding",
    "f32 and f64 arithmetic rounds with `rn`, `rz`, `rm` or `rp`; f16 and bf16 only with `rn`. `nvvm.fma` and "
    "`nvvm.sqrt` need a mode. `nvvm.divf` needs exactly one of a mode, `approx` and `full`, the last two for f32 only.",
    given="%a: f16, %b: f16",
    wrong="%sum = nvvm.addf %a, %b rnd = <rz> : f16",
    right="%sum = nvvm.addf %a, %b rnd = <rn> : f16",
    release=24,
)
FLOAT_MODIFIERS = Rule(
    "mlir/float-modifiers",
    "`ftz` and `sat` are for f16 and f32, and `relu` and `oob` for f16 and bf16. `sat` goes with neither `relu` nor "
    "`oob`, and `oob` not with `ftz`. `nvvm.ex2` has its own rule: no `ftz` for f16, and always for bf16.",
    given="%a: f64, %b: f64",
    wrong="%sum = nvvm.addf %a, %b ftz = true : f64",
    right="%sum = nvvm.addf %a, %b : f64",
    release=24,
)

_FLUSH = "`ftz` takes subnormal inputs and results as zero, with their sign."
_BASIC = (
    "It rounds as `rnd` says, by default to the nearest, and is never fused with another op. `sat` clamps the result "
    f"to [0, 1], and makes a NaN 0. {_FLUSH}\n\nA vector is two such operations, in one instruction where there is one."
)

basic = family.ops(
    {
        "nvvm.addf": f"Adds two floats. {_BASIC}",
        "nvvm.subf": f"Subtracts `rhs` from `lhs`. {_BASIC}",
        "nvvm.mulf": f"Multiplies two floats. {_BASIC}",
    },
    requires=ANY_CHIP,
)
fused = family.op(
    "nvvm.fma",
    "Gives `a * b + c`, rounded only once, as `rnd` says.\n\n"
    f"`sat` clamps the result to [0, 1], and `relu` makes a negative one 0. {_FLUSH} With `oob` the result is 0 if an "
    "operand is the NaN that a TMA copy fills in beyond the edge of its tensor.",
    requires=ANY_CHIP,
)
divide = family.op(
    "nvvm.divf",
    "Divides `lhs` by `rhs`. With `rnd` the quotient is rounded as IEEE 754 asks.\n\n"
    "For f32 there are two faster forms, each within two units in the last place: `full` for any operands, and "
    f"`approx`, which gives 0 where `rhs` is beyond 2^126 in size. {_FLUSH}",
    requires=ANY_CHIP,
)
root = family.op(
    "nvvm.sqrt",
    f"The square root, rounded as IEEE 754 asks in the mode `rnd`. `nvvm.sqrt.approx` is faster. {_FLUSH}",
    requires=ANY_CHIP,
)
_ANGLE = "of an angle in radians. It loses accuracy as the angle grows, so keep that within a few turns."
approximations = family.ops(
    {
        "nvvm.sin": f"A fast approximation of the sine {_ANGLE} {_FLUSH}",
        "nvvm.cos": f"A fast approximation of the cosine {_ANGLE} {_FLUSH}",
        "nvvm.log2": f"A fast approximation of the logarithm to base 2. {_FLUSH}",
        "nvvm.ex2": f"A fast approximation of 2 to the power of `src`. {_FLUSH}\n\n"
        "From MLIR 24 on it also takes a pair of f16, without `ftz`, or of bf16, with it.",
        "nvvm.sqrt.approx": f"A fast square root, with a relative error of at most 2^-23. {_FLUSH}",
        "nvvm.rsqrt": f"A fast approximation of 1 / sqrt(`src`). {_FLUSH}\n\n"
        "For f64, `ftz` also picks a much coarser instruction, which reads and writes only the upper 32 bits.",
    },
    requires=ANY_CHIP,
)

_ALL = basic | fused | divide | root | approximations


def _instruction_name(op_name: str) -> str:
    name = op_name.removeprefix("nvvm.")
    return _INSTRUCTIONS.get(name, name)


for _op in family.knowledge:
    _ALL[_op.name].isa(f"floating-point-instructions-{_instruction_name(_op.name)}")

_ALL.effects(effects.Computes())


def _element(op: Statement) -> Type:
    return element_of(op.result.type)


def _rounding(op: Statement) -> str:
    """Empty where there is none."""
    return op.case("rnd").removeprefix("none")


def _modifiers(op: Statement) -> tuple[str, ...]:
    return tuple(name for name in _MODIFIERS if (op.case(name) == "sat" if name == "sat" else op.flag(name)))


def _approximate_forms(op: Statement) -> list[str]:
    return [form for form in ("approx", "full") if op.flag(form)]


@(basic | fused | divide | root).rule
def _check_rounding(op: Statement) -> Findings:
    modes = ROUNDING_MODES[:1] if _element(op) in HALVES else ROUNDING_MODES
    if _rounding(op) not in ("", *modes):
        message = f"`{op.name}` of {_element(op)} rounds with {code_list(modes)}, not `{_rounding(op)}`"
        yield FLOAT_ROUNDING.at(op.span_of("rnd"), message)


@(fused | root).rule
def _check_rounding_is_given(op: Statement) -> Findings:
    if not _rounding(op):
        yield FLOAT_ROUNDING.at(op.span_of("rnd"), f"`{op.name}` needs a rounding mode, such as `rn` for the nearest")


@divide.rule
def _check_division_form(op: Statement) -> Findings:
    forms = _approximate_forms(op)
    if not forms and not _rounding(op):
        others = ", `approx = true` or `full = true`" * (_element(op) == F32)
        yield FLOAT_ROUNDING.at(op.span_of("rnd"), f"this division needs a rounding mode such as `rnd = <rn>`{others}")
    if len(forms) > 1:
        yield FLOAT_ROUNDING.at(op.span_of("full"), "a division is `approx` or `full`, not both")
    if forms and _element(op) != F32:
        yield FLOAT_ROUNDING.at(op.span_of(forms[0]), f"only f32 has the `{forms[0]}` division; give a rounding mode")
    if forms and _rounding(op):
        yield FLOAT_ROUNDING.at(op.span_of("rnd"), f"the `{forms[0]}` division takes no rounding mode")


@(basic | fused | divide | root).rule
def _check_modifiers(op: Statement) -> Findings:
    given, element = _modifiers(op), _element(op)
    if op.case("sat") not in ("", "none", "sat"):
        message = f"`{op.name}` saturates with `sat`, to [0, 1]; `{op.case('sat')}` is for conversions"
        yield FLOAT_MODIFIERS.at(op.span_of("sat"), message)
    for name in given:
        if element not in _MODIFIERS[name]:
            yield FLOAT_MODIFIERS.at(op.span_of(name), f"`{op.name}` has no `{name}` for {element}")
    for name, other in _CONFLICTS:
        if name in given and other in given:
            yield FLOAT_MODIFIERS.at(op.span_of(name), f"`{name}` does not go with `{other}`")


@basic.rule
def _check_flush_in_23(op: Statement) -> Findings:
    if op.release == 23 and _element(op) == F16 and _modifiers(op) == ("ftz",):
        message = "MLIR 23 takes `ftz` for f16 only together with `sat`; MLIR 24 also takes it alone"
        yield FLOAT_MODIFIERS.at(op.span_of("ftz"), message)


@approximations["nvvm.ex2"].rule
def _check_power_of_two(op: Statement) -> Findings:
    if _element(op) == F16 and op.flag("ftz"):
        yield FLOAT_MODIFIERS.at(op.span_of("ftz"), "`nvvm.ex2` has no `ftz` for f16")
    if _element(op) == BF16 and not op.flag("ftz"):
        yield FLOAT_MODIFIERS.at(
            op.span_of("ftz"), "`nvvm.ex2` of bf16 always flushes subnormals; it needs `ftz = true`"
        )


def _instruction(op: Statement) -> FloatInstruction:
    is_rounded = op.has("rnd") and not _approximate_forms(op)
    accuracy = _rounding(op) or "rn" if is_rounded else "full" if op.flag("full") else "approx"
    return FloatInstruction(_instruction_name(op.name), accuracy, _modifiers(op))


def _pair_requirement(op: Statement) -> Requirement:
    """MLIR 23 takes a pair of f32 apart. MLIR 24 asks for the instruction that takes both."""
    is_pair = _element(op) == F32 and (shape_of(op.result.type) or (1,))[-1] == 2
    return since(100, ptx=86) if op.release >= 24 and is_pair and _instruction(op).has_f32x2 else ANY_CHIP


@basic.requirement
def _basic_requirement(op: Statement) -> Requirement:
    if _element(op) == BF16 and op.release >= 24:  # MLIR 23 lets LLVM make up for a missing instruction
        return since(90, ptx=78)
    return since(53, ptx=42) if _element(op) == F16 and _modifiers(op) else _pair_requirement(op)


@fused.requirement
def _fused_requirement(op: Statement) -> Requirement:
    if op.flag("oob"):
        return since(90, ptx=81)
    if op.flag("relu") or _element(op) == BF16:
        return since(80, ptx=70)
    return since(53, ptx=42) if _element(op) == F16 else _pair_requirement(op)


@approximations.requirement
def _approximation_requirement(op: Statement) -> Requirement:
    if _element(op) == F64 and op.flag("ftz"):
        return since(20, ptx=40)
    if _element(op) == F16:
        return since(75, ptx=70)
    return since(90, ptx=78) if _element(op) == BF16 else ANY_CHIP


@_ALL.lowering
def _lower(op: Statement, emit: Emitter) -> None:
    emit.define(emit_instruction(emit, _instruction(op), emit.operands()))
