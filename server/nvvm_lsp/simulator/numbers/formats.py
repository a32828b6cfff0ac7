"""Floating-point formats, and rounding to them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import ml_dtypes
import numpy as np

from nvvm_lsp.simulator.types import Array


class Format(NamedTuple):
    dtype: np.dtype[Any]
    fraction_bits: int
    least_exponent: int  # of a normal number
    largest: float

    @staticmethod
    def of(dtype: Any) -> Format:
        facts = ml_dtypes.finfo(dtype)
        return Format(np.dtype(dtype), facts.nmant, facts.minexp, float(facts.max))


SMALL_FLOATS = {
    "e4m3": Format.of(ml_dtypes.float8_e4m3fn),
    "e5m2": Format.of(ml_dtypes.float8_e5m2),
    "e2m3": Format.of(ml_dtypes.float6_e2m3fn),
    "e3m2": Format.of(ml_dtypes.float6_e3m2fn),
    "e2m1": Format.of(ml_dtypes.float4_e2m1fn),
}
FORMATS = SMALL_FLOATS | {
    "f16": Format.of(np.float16),
    "bf16": Format.of(ml_dtypes.bfloat16),
    "tf32": Format(np.dtype(np.float32), 10, -126, (2 - 2.0**-10) * 2.0**127),
    "f32": Format.of(np.float32),
    "f64": Format.of(np.float64),
}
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
    is_tiny = bits & sign - 1 < 1 << ml_dtypes.finfo(values.dtype).nmant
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
