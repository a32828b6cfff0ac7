"""Stand-ins for libdevice, where that is not installed. They may differ from it in the last bits."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from nvvm_lsp.simulator.numbers import exact
from nvvm_lsp.simulator.numbers.formats import FORMATS, bits_of, wide
from nvvm_lsp.simulator.types import Array

_SAME_NAME = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "atan2", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh"),
    *("exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "pow", "sqrt", "cbrt", "hypot"),
    *("fabs", "floor", "ceil", "trunc", "rint", "fmod", "copysign"),
)
_FUNCTIONS: dict[str, Callable[..., Array]] = {name: getattr(np, name) for name in _SAME_NAME} | {
    "exp10": lambda a: 10.0**a,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "nearbyint": np.rint,
    "round": lambda a: np.trunc(a) + np.copysign(np.abs(a - np.trunc(a)) >= 0.5, a),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "fdivide": np.divide,
    "fmax": partial(exact.extreme, is_max=True),
    "fmin": partial(exact.extreme, is_max=False),
}
_TESTS = {
    **dict.fromkeys(("isnanf", "isnand"), np.isnan),
    **dict.fromkeys(("isinff", "isinfd"), np.isinf),
    **dict.fromkeys(("finitef", "isfinited"), np.isfinite),
}


def _as_float(bits: Array) -> Array:
    return bits.view(f"f{bits.itemsize}")


def _fused(a: Array, b: Array, c: Array) -> Array:
    return bits_of(exact.fused(_as_float(a), _as_float(b), _as_float(c), FORMATS[f"f{8 * a.itemsize}"], "rn"))


def stand_in(name: str) -> Callable[..., Array] | None:
    """A function from the bits of the arguments to those of the result."""
    if not name.startswith("__nv_"):
        return None
    name = name.removeprefix("__nv_").removeprefix("fast_")
    stem = name if name in (*_FUNCTIONS, "fma", "powi") else name.removesuffix("f")
    if name in _TESTS:
        return lambda a: _TESTS[name](_as_float(a))
    if stem == "fma":
        return _fused
    if stem == "powi":
        return lambda a, power: bits_of((wide(_as_float(a)) ** power.view(np.int32)).astype(_as_float(a).dtype))
    if stem not in _FUNCTIONS:
        return None
    return lambda *given: bits_of(
        _FUNCTIONS[stem](*(wide(_as_float(a)) for a in given)).astype(_as_float(given[0]).dtype)
    )
