"""The kinds by which reductions and contractions combine two values."""

from __future__ import annotations

import math

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.rules import ELEMENT
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.records import Record, replace
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_llvm_float
from nvvm_lsp.ir.types import INDEX, FloatType, IntegerType, Type

family = Family()


class Combiner(Record):
    operation: str  # an instruction, or with `llvm.` an intrinsic
    reduction: str  # the end of its `llvm.vector.reduce` intrinsic, where LLVM 22 has one
    neutral: int | float  # for a signed minimum or maximum, an infinity stands for the type's extreme
    flags: tuple[str, ...] = ()  # for fast math


_ON_INTEGERS = {
    "add": Combiner("add", "add", 0),
    "mul": Combiner("mul", "mul", 1),
    "minui": Combiner("llvm.umin", "umin", -1),
    "minsi": Combiner("llvm.smin", "smin", math.inf),
    "maxui": Combiner("llvm.umax", "umax", 0),
    "maxsi": Combiner("llvm.smax", "smax", -math.inf),
    "and": Combiner("and", "and", -1),
    "or": Combiner("or", "or", 0),
    "xor": Combiner("xor", "xor", 0),
}
_ON_FLOATS = {
    "add": Combiner("fadd", "fadd", 0.0),
    "mul": Combiner("fmul", "fmul", 1.0),
    "minnumf": Combiner("llvm.minnum", "fmin", math.nan),
    "maxnumf": Combiner("llvm.maxnum", "fmax", math.nan),
    "minimumf": Combiner("llvm.minimum", "fminimum", math.inf),
    "maximumf": Combiner("llvm.maximum", "fmaximum", -math.inf),
    "minimumnumf": Combiner("llvm.minimumnum", "", math.nan),
    "maximumnumf": Combiner("llvm.maximumnum", "", math.nan),
}
_SINCE_24 = ("minimumnumf", "maximumnumf")
family.cases(
    "CombiningKind",
    {
        "add": "The sum, of integers or floats.",
        "mul": "The product, of integers or floats.",
        "minui": "The smallest unsigned integer.",
        "minsi": "The smallest signed integer.",
        "maxui": "The largest unsigned integer.",
        "maxsi": "The largest signed integer.",
        "minnumf": "The smallest float; a NaN counts as missing.",
        "maxnumf": "The largest float; a NaN counts as missing.",
        "minimumf": "The smallest float; NaN if any is.",
        "maximumf": "The largest float; NaN if any is.",
        "minimumnumf": "The smallest float; a NaN counts as missing, and -0.0 is below +0.0.",
        "maximumnumf": "The largest float; a NaN counts as missing, and -0.0 is below +0.0.",
        "and": "Bitwise and.",
        "or": "Bitwise or.",
        "xor": "Bitwise exclusive or.",
    },
)


def combiners(element: Type) -> dict[str, Combiner]:
    if isinstance(element, FloatType):
        return _ON_FLOATS
    return _ON_INTEGERS if isinstance(element, IntegerType) or element == INDEX else {}


def kinds_for(op: Statement) -> list[str]:
    """The kinds in the op's release that can combine the elements of its result."""
    return [kind for kind in combiners(element_of(op.result.type)) if op.release >= 24 or kind not in _SINCE_24]


def check_kind(op: Statement) -> Findings:
    kind, kinds = op.case("kind"), kinds_for(op)
    if kind not in kinds:
        others = f"; these do: {', '.join(kinds)}" if kinds else ""
        yield ELEMENT.at(op.span_of("kind"), f"`{kind}` does not combine {element_of(op.result.type)} elements{others}")


def require_arithmetic(type_: Type) -> None:
    element = element_of(type_)
    if isinstance(element, FloatType) and not is_llvm_float(element):
        raise CannotLowerError(f"NVPTX has no arithmetic on {element}; extend it first")


def combiner(kind: str, type_: Type) -> Combiner:
    """How a reduction of that kind combines two elements of an MLIR type."""
    require_arithmetic(type_)
    found = combiners(element_of(type_)).get(kind)
    if found is None:
        raise CannotLowerError(f"`{kind}` does not combine {element_of(type_)} elements")
    return found


def own_combiner(emit: Emitter, kind: str) -> Combiner:
    """For the elements of the current op's result, with its fast-math flags where its release gives it any."""
    op = emit.operation.statement
    how = combiner(kind, op.result.type)
    if "fastmath" not in emit.spec.attributes or not isinstance(element_of(op.result.type), FloatType):
        return how
    return replace(how, flags=tuple(flag for flag in op.cases("fastmath") if flag != "none"))


def combined(emit: Emitter, how: Combiner, left: LlvmValue, right: LlvmValue) -> LlvmValue:
    if how.operation.startswith("llvm."):
        call = " ".join(["call", *how.flags, type_text(left.type), f"@{how.operation}({left}, {right})"])
        return emit.instruction(left.type, call)
    return emit.binary(" ".join([how.operation, *how.flags]), left, right)


def folded(emit: Emitter, how: Combiner, total: LlvmValue, term: LlvmValue, enabled: LlvmValue | None) -> LlvmValue:
    """`total` with one more term, unless a mask bit turns that off."""
    new = combined(emit, how, total, term)
    return emit.select(enabled, new, total) if enabled else new


def neutral_value(how: Combiner, converted: Type) -> LlvmValue:
    element = element_of(converted)
    if isinstance(element, IntegerType) and math.isinf(how.neutral):
        half = 1 << element.width - 1
        return constant(half - 1 if how.neutral > 0 else -half, converted)
    return constant(how.neutral, converted)
