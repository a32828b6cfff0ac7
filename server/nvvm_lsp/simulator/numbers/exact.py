"""Sums, products and quotients that are rounded once, in any direction."""

from __future__ import annotations

import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from nvvm_lsp.simulator.numbers.formats import FORMATS, Format, narrowed, wide
from nvvm_lsp.simulator.types import Array

_F32, _F64 = FORMATS["f32"], FORMATS["f64"]
_SPLITTER = 2.0**27 + 1
_SAFE_EXPONENT = 400  # within it, no part of a product of two doubles overflows or is subnormal
_ROOT_BITS = 1200


def _two_sum(a: Array, b: Array) -> tuple[Array, Array]:
    """The rounded sum, and what it lacks."""
    total = a + b
    part = total - a
    return total, (a - (total - part)) + (b - part)


def _odd_sum(a: Array, b: Array) -> Array:
    """An inexact sum gets an odd last bit, so that rounding it again gives what rounding once would."""
    total, error = _two_sum(a, b)
    moves = (np.abs(error) > 0) & (total.view(np.uint64) & 1 == 0)
    return np.where(moves, np.nextafter(total, np.copysign(np.inf, error)), total)


def _with_signed_zero(total: Array, a: Array, b: Array, mode: str) -> Array:
    """Rounding down makes x - x negative."""
    return np.where((total == 0) & (a == -b), -(-a - b), total) if mode == "rm" else total


def _from_fraction(exact: Fraction, mode: str) -> float:
    try:
        nearest = float(exact)
    except OverflowError:
        nearest = math.inf if exact > 0 else -math.inf
    goes_down = mode == "rm" or (mode == "rz" and exact > 0)
    if mode == "rn" or nearest == exact or (nearest < exact) == goes_down:
        return nearest
    return math.nextafter(nearest, -math.inf if goes_down else math.inf)


def _one_by_one(plain: Array, which: Array, exact: Callable[..., Fraction], mode: str, *operands: Array) -> Array:
    """Doubles have no wider type, so `which` of the plain results are done again with fractions."""
    result, given = plain.copy(), np.broadcast_arrays(*operands)
    for at in zip(*np.nonzero(which & np.all(np.isfinite(given), axis=0)), strict=True):
        if value := exact(*(Fraction(float(operand[at])) for operand in given)):
            result[at] = _from_fraction(value, mode)
    return result


def add(a: Array, b: Array, format_: Format, mode: str) -> Array:
    if mode == "rn":
        return np.asarray(a + b)
    a, b = wide(a), wide(b)
    if format_ is _F64:
        return _with_signed_zero(_one_by_one(a + b, np.array(True), Fraction.__add__, mode, a, b), a, b, mode)
    return narrowed(_with_signed_zero(_odd_sum(a, b), a, b, mode), format_, mode)


def multiply(a: Array, b: Array, format_: Format, mode: str) -> Array:
    if mode == "rn" and format_ in (_F32, _F64):
        return np.asarray(a * b)
    if format_ is _F64:
        return _one_by_one(a * b, np.array(True), Fraction.__mul__, mode, a, b)
    return narrowed(wide(a) * wide(b), format_, mode)


def divide(a: Array, b: Array, format_: Format, mode: str) -> Array:
    if mode == "rn":
        return np.asarray(a / b)
    if format_ is _F64:
        return _one_by_one(a / b, b != 0, Fraction.__truediv__, mode, a, b)
    return narrowed(wide(a) / wide(b), format_, mode)


def _root(square: Fraction) -> Fraction:
    """Exact, or with a last bit that says that it is not."""
    scaled = int(square * (1 << 2 * _ROOT_BITS))
    root = math.isqrt(scaled)
    return Fraction(2 * root + (root * root != scaled), 2 << _ROOT_BITS)


def square_root(a: Array, format_: Format, mode: str) -> Array:
    if mode == "rn":
        return np.asarray(np.sqrt(a))
    return (
        _one_by_one(np.sqrt(a), a > 0, _root, mode, a) if format_ is _F64 else narrowed(np.sqrt(wide(a)), format_, mode)
    )


def _halves(a: Array) -> tuple[Array, Array]:
    scaled = _SPLITTER * a
    high = scaled - (scaled - a)
    return high, a - high


def _fused_doubles(a: Array, b: Array, c: Array, mode: str) -> Array:
    """Boldo and Melquiond's emulation, on Dekker's exact product."""
    product, (a_high, a_low), (b_high, b_low) = a * b, _halves(a), _halves(b)
    rest = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, error = _two_sum(c, product)
    correction = _odd_sum(error, rest)
    is_safe = np.all([np.abs(np.frexp(x)[1]) < _SAFE_EXPONENT for x in np.broadcast_arrays(a, b, c)], axis=0)
    is_usable = is_safe & np.isfinite(total) & (correction != 0)
    plain = np.where(np.isinf(c) & np.isfinite(a) & np.isfinite(b), c, total)
    result = np.where(is_usable, total + correction, _with_signed_zero(plain, product, c, mode))
    return _one_by_one(result, ~is_safe | (mode != "rn"), lambda x, y, z: x * y + z, mode, a, b, c)


def _may_lie_halfway(total: Array, result: Array) -> bool:
    """Whether rounding a double to a float may have been a second rounding that went the wrong way."""
    ends_in_zeros = total.view(np.uint64) << 36 == 0
    return bool(ends_in_zeros.any() and (ends_in_zeros & (result != total)).any())


def fused(a: Array, b: Array, c: Array, format_: Format, mode: str) -> Array:
    """a * b + c."""
    if format_ is _F64:
        return _fused_doubles(a, b, c, mode)
    product = wide(a) * wide(b)
    if format_ is _F32 and mode == "rn":
        total = product + wide(c)
        result = total.astype(np.float32)
        if not _may_lie_halfway(total, result):
            return np.asarray(result)
    return narrowed(_with_signed_zero(_odd_sum(product, wide(c)), product, wide(c), mode), format_, mode)


def extreme(a: Array, b: Array, *, is_max: bool, keeps_nan: bool = False) -> Array:
    """The larger or smaller. -0 is below +0, and a NaN gives way to a number."""
    takes_first = (a > b if is_max else a < b) | ((a == b) & (np.signbit(a) != is_max))
    return np.where(takes_first | np.isnan(a if keeps_nan else b), a, b)
