"""Floating-point formats, and rounding to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nvvm_lsp.simulator.types import Array, dtype_named


class Format(NamedTuple):
    dtype_name: str
    fraction_bits: int
    least_exponent: int  # of a normal number
    largest: float

    @property
    def dtype(self) -> np.dtype[Any]:
        return dtype_named(self.dtype_name)


def _ieee(dtype_name: str, exponent_bits: int, fraction_bits: int) -> Format:
    bias = (1 << exponent_bits - 1) - 1
    return Format(dtype_name, fraction_bits, 1 - bias, (2 - 2.0**-fraction_bits) * 2.0**bias)


SMALL_FLOATS = {
    "e4m3": Format("float8_e4m3fn", 3, -6, 448.0),
    "e5m2": _ieee("float8_e5m2", 5, 2),
    "e2m3": Format("float6_e2m3fn", 3, 0, 7.5),
    "e3m2": Format("float6_e3m2fn", 2, -2, 28.0),
    "e2m1": Format("float4_e2m1fn", 1, 0, 6.0),
}
FORMATS = SMALL_FLOATS | {
    "f16": _ieee("float16", 5, 10),
    "bf16": _ieee("bfloat16", 8, 7),
    "tf32": _ieee("float32", 8, 10),
    "f32": _ieee("float32", 8, 23),
    "f64": _ieee("float64", 11, 52),
}
_OF_DTYPE = {format_.dtype_name: format_ for name, format_ in FORMATS.items() if name != "tf32"}
TO_INTEGER: dict[str, Callable[[Array], Array]] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
    "rna": lambda x: np.trunc(x + np.copysign(0.5, x)),
}
MODES = ("rn", "rz", "rm", "rp")


def bits_of(values: Array) -> Array:
    return values.view(f"u{values.itemsize}")


def wide(values: Array) -> Array:
    return values.astype(np.float64)


def rounded(values: Array, format_: Format, mode: str, chance: Array | None = None) -> Array:
    """From float64 to the float64 that the format can hold. With `chance`, from 0 to 1, it rounds stochastically."""
    unit = np.maximum(np.frexp(values)[1] - 1, format_.least_exponent) - format_.fraction_bits
    scaled = np.ldexp(values, -unit)
    whole = TO_INTEGER[mode](scaled) if chance is None else np.trunc(scaled + np.copysign(chance, scaled))
    result = np.ldexp(whole, unit)
    if (overflows := np.abs(result) > format_.largest).any():
        stops = np.isfinite(values) & {"rz": True, "rm": values > 0, "rp": values < 0}.get(mode, False)
        result = np.where(overflows, np.copysign(np.where(stops, format_.largest, np.inf), values), result)
    return np.asarray(result)


def narrowed(values: Array, format_: Format, mode: str = "rn") -> Array:
    """From float64 to the format's own dtype."""
    is_native = mode == "rn" and format_ in (FORMATS["f16"], FORMATS["f32"], FORMATS["f64"])
    return (values if is_native else rounded(values, format_, mode)).astype(format_.dtype)


def flushed(values: Array) -> Array:
    """Subnormal numbers become zero, and keep their sign."""
    bits, sign = bits_of(values), 1 << 8 * values.itemsize - 1
    is_tiny = bits & sign - 1 < 1 << _OF_DTYPE[values.dtype.name].fraction_bits
    return np.where(is_tiny, bits & sign, bits).view(values.dtype)


def canonical(values: Array) -> Array:
    """Below 64 bits, the chip has one NaN: all ones but the sign."""
    if values.itemsize == 8 or not (is_nan := np.isnan(values)).any():
        return values
    return np.where(is_nan, (1 << 8 * values.itemsize - 1) - 1, bits_of(values)).view(values.dtype)


def clamped(values: Array, low: float, high: float) -> Array:
    """NaN stays. What is raised to a `low` of zero is +0."""
    numbers = wide(values)
    return np.where(numbers <= low, low, np.minimum(numbers, high)).astype(values.dtype)


def saturated(values: Array) -> Array:
    """To the range from 0 to 1, and NaN to 0."""
    return clamped(np.where(np.isnan(values), np.zeros_like(values), values), 0, 1)
