"""The kinds by which reductions and contractions combine two values."""

from __future__ import annotations

import math

from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.vector.rules import ELEMENT
from nvvm_lsp.ir.findings import Findings
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.records import Record
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import element_of, is_llvm_float
from nvvm_lsp.ir.types import INDEX, FloatType, IntegerType, Type

family = Family()


class Combiner(Record):
    operation: str  # an instruction, or with `llvm.` an intrinsic
    reduction: str  # the end of its `llvm.vector.reduce` intrinsic
    neutral: int | float  # for a signed minimum or maximum, an infinity stands for the type's extreme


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
}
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
        "and": "Bitwise and.",
        "or": "Bitwise or.",
        "xor": "Bitwise exclusive or.",
    },
)


def combiners(element: Type) -> dict[str, Combiner]:
    if isinstance(element, FloatType):
        return _ON_FLOATS
    return _ON_INTEGERS if isinstance(element, IntegerType) or element == INDEX else {}


def check_kind(op: Statement) -> Findings:
    kind, element = op.case("kind"), element_of(op.result.type)
    if kind not in combiners(element):
        others = f"; these do: {', '.join(combiners(element))}" if combiners(element) else ""
        yield ELEMENT.at(op.span_of("kind"), f"`{kind}` does not combine {element} elements{others}")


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


def combined(emit: Emitter, how: Combiner, left: LlvmValue, right: LlvmValue) -> LlvmValue:
    if how.operation.startswith("llvm."):
        return emit.intrinsic(how.operation, [left, right], left.type)
    return emit.binary(how.operation, left, right)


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
