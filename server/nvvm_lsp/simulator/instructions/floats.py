"""Floating-point arithmetic. An approximate instruction gives the nearest value, which is within its stated error."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from nvvm_lsp.simulator.numbers import exact
from nvvm_lsp.simulator.numbers.formats import (
    FORMATS,
    MODES,
    Format,
    bits_of,
    canonical,
    clamped,
    flushed,
    narrowed,
    saturated,
    wide,
)
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, UnsupportedError, instruction
from nvvm_lsp.simulator.types import PRED, TYPES, Array, DataType

OUT_OF_BOUNDS_NAN = 0x7FF7  # in each 16 bits of what a tensor map fills with NaN
_ROUNDED: dict[str, tuple[int, Callable[..., Array]]] = {
    "add": (2, exact.add),
    "sub": (2, lambda a, b, format_, mode: exact.add(a, -b, format_, mode)),
    "mul": (2, exact.multiply),
    "fma": (3, exact.fused),
    "mad": (3, exact.fused),
    "div": (2, exact.divide),
    "rcp": (1, lambda a, format_, mode: exact.divide(np.ones_like(a), a, format_, mode)),
    "sqrt": (1, exact.square_root),
}
_APPROXIMATE: dict[str, Callable[[Array], Array]] = {
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "sin": np.sin,
    "cos": np.cos,
    "lg2": np.log2,
    "ex2": np.exp2,
    "tanh": np.tanh,
}
_TESTS: dict[str, Callable[[Array], Array]] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda a: ~np.isnan(a),
    "notanumber": np.isnan,
    "normal": lambda a: np.isfinite(a) & (flushed(a) == a),
    "subnormal": lambda a: np.isfinite(a) & (flushed(a) != a),
}


def is_float(op: Instruction) -> bool:
    return any(TYPES[modifier].is_float for modifier in op.modifiers if modifier in TYPES)


def format_of(type_: DataType) -> Format:
    return FORMATS[type_.name.removesuffix("x2")]


def _finished(op: Instruction, compute: Callable[..., Array], type_: DataType, *given: DataType) -> Action:
    """Applies the modifiers that any arithmetic may have."""
    flushes, saturates, rectifies = op.has("ftz"), op.has("sat"), op.has("relu")

    def finished(*operands: Array) -> Array:
        result = flushed(compute(*map(flushed, operands))) if flushes else compute(*operands)
        result = saturated(result) if saturates else clamped(result, 0, math.inf) if rectifies else result
        return canonical(result)

    return op.computes(finished, type_, *given)


def _zero_where_filled(compute: Callable[..., Array], a: Array, b: Array, c: Array) -> Array:
    result = compute(a, b, c)
    return np.where(
        (bits_of(a) == OUT_OF_BOUNDS_NAN) | (bits_of(b) == OUT_OF_BOUNDS_NAN), np.zeros_like(result), result
    )


@instruction("fma", "rcp", "sqrt")
def compile_rounded(op: Instruction) -> Action:
    (count, function), type_, mode = _ROUNDED[op.name], op.type(), op.choice(*MODES) or "rn"
    format_ = format_of(type_)
    narrow = op.type() if op.choice("approx", "full") == "" and is_float(op) else type_  # as in `add.f32.f16`
    given = [narrow] * (count - 1) + [type_]

    def compute(*operands: Array) -> Array:
        return function(*(operands if narrow is type_ else [x.astype(type_.dtype) for x in operands]), format_, mode)

    return _finished(op, partial(_zero_where_filled, compute) if op.has("oob") else compute, type_, *given)


@instruction(*_APPROXIMATE)
def compile_approximate(op: Instruction) -> Action:
    op.has("approx")
    function, type_ = _APPROXIMATE[op.name], op.type()
    return _finished(op, lambda a: narrowed(function(wide(a)), format_of(type_)), type_, type_)


def compile_extreme(op: Instruction) -> Action:
    type_, is_absolute, mixes_signs = op.type(), op.has("abs"), op.has("xorsign")
    choose = partial(exact.extreme, is_max=op.name == "max", keeps_nan=op.has("NaN"))

    def compute(*operands: Array) -> Array:
        result = reduce(choose, map(np.abs, operands) if is_absolute else operands)
        return np.where(np.signbit(operands[0]) != np.signbit(operands[1]), -result, result) if mixes_signs else result

    return _finished(op, compute, type_, *[type_] * (len(op.operands) - 1))


def compile_sign(op: Instruction) -> Action:
    type_, change, flushes = op.type(), np.abs if op.name == "abs" else np.negative, op.has("ftz")
    return op.computes(lambda a: change(flushed(a) if flushes else a), type_, type_)


@instruction("copysign")
def compile_copysign(op: Instruction) -> Action:
    type_ = op.type()
    return op.computes(lambda sign, magnitude: np.copysign(magnitude, sign), type_, type_, type_)


@instruction("testp")
def compile_test(op: Instruction) -> Action:
    if not (test := op.choice(*_TESTS)):
        raise UnsupportedError("it names no test")
    return op.computes(_TESTS[test], PRED, op.type())
