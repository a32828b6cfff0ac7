"""`cvt`: between integers, floats, and the packed small floats."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nvvm_lsp.simulator.instructions.matrix.fragments import numbers, unpacked
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.numbers.formats import (
    FORMATS,
    MODES,
    SMALL_FLOATS,
    TO_INTEGER,
    bits_of,
    canonical,
    flushed,
    rounded,
    saturated,
    wide,
)
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, Reader, UnsupportedError, instruction
from nvvm_lsp.simulator.types import B8, B16, B32, BITS_OF_SIZE, F32, S32, TYPES, Array, DataType, as_bytes, from_bytes

_SCALE, _FIXED_POINT = "ue8m0", "s2f6"
_PAIRS = tuple(f"{name}x2" for name in (*SMALL_FLOATS, _SCALE, _FIXED_POINT))
_SCALE_BIAS, _SCALE_NAN, _FIXED_POINT_STEPS = 127, 255, 64


def _limits(type_: DataType) -> tuple[int, int]:
    facts = np.iinfo(type_.dtype)
    return int(facts.min), int(facts.max)


def _between_integers(op: Instruction, result: DataType, source: DataType) -> Action:
    low, high = max(_limits(result)[0], _limits(source)[0]), min(_limits(result)[1], _limits(source)[1])
    op.step.only_moves = True
    return op.computes((lambda a: a.clip(low, high)) if op.has("sat") else lambda a: a, result, source)


def _to_integer(op: Instruction, result: DataType, source: DataType) -> Action:
    to_whole, flushes, (low, high) = (
        TO_INTEGER[op.choice("rni", "rzi", "rmi", "rpi")[:2]],
        op.has("ftz"),
        _limits(result),
    )
    op.has("sat")
    of_nan = np.array(1 << result.bits - 1 if 8 in (source.size, result.size) else 0, np.uint64).astype(result.dtype)

    def convert(a: Array) -> Array:
        whole = to_whole(wide(flushed(a) if flushes else a))
        inside = np.where(whole >= high, 0, np.maximum(whole, low)).astype(result.dtype)
        return np.where(np.isnan(whole), of_nan, np.where(whole >= high, np.array(high, result.dtype), inside))

    return op.computes(convert, result, source)


def _integer_as_float(a: Array, fraction_bits: int, mode: str) -> Array:
    """As float64, such that rounding that gives what rounding the integer would."""
    if a.itemsize < 8:
        return wide(a)
    high, low = wide(a >> 32) * 2.0**32, wide(a & 0xFFFFFFFF)
    nearest = high + low
    error = low - (nearest - high)
    if fraction_bits < FORMATS["f64"].fraction_bits:
        moves = bits_of(nearest) & 1 == 0
    else:
        moves = {"rn": False, "rz": (error > 0) != (nearest > 0), "rm": error < 0, "rp": error > 0}[mode]
    return np.where((error != 0) & moves, np.nextafter(nearest, np.copysign(np.inf, error)), nearest)


class _Rounding(NamedTuple):
    """From float64 to the bits of one element."""

    name: str
    mode: str
    stays_finite: bool
    rectifies: bool
    has_one_zero: bool

    def __call__(self, values: Array, chance: Array | None = None) -> Array:
        if self.rectifies:
            values = np.where(values <= 0, 0.0, values)
        if self.name == _SCALE:
            return self._to_scale(np.abs(values))
        if self.name == _FIXED_POINT:
            return bits_of(
                np.where(np.isnan(values), 127, np.rint(values * _FIXED_POINT_STEPS).clip(-128, 127)).astype(np.int8)
            )
        format_ = FORMATS[self.name]
        values = values if self.name == "f64" else rounded(values, format_, self.mode, chance)
        values = values.clip(-format_.largest, format_.largest) if self.stays_finite else values
        values = values + 0.0 if self.has_one_zero else values
        if self.name in ("e2m3", "e3m2", "e2m1"):  # these have no NaN
            return bits_of(np.where(np.isnan(values), format_.largest, values).astype(format_.dtype))
        return bits_of(canonical(values.astype(format_.dtype)))

    def _to_scale(self, values: Array) -> Array:
        fraction, exponent = np.frexp(values)
        codes = np.where(values == 0, 0, exponent - 1 + ((fraction > 0.5) & (self.mode == "rp")) + _SCALE_BIAS)
        codes = np.where(np.isinf(values), _SCALE_NAN, codes).clip(0, _SCALE_NAN - self.stays_finite)
        return np.where(np.isnan(values), _SCALE_NAN, codes).astype(np.uint8)


def _scales(codes: Array) -> Array:
    return np.where(codes == _SCALE_NAN, np.nan, np.ldexp(1.0, codes.astype(np.int32) - _SCALE_BIAS))


def _pair_reader(op: Instruction, name: str) -> Reader:
    """Reads a pair of small floats as float64, lowest first."""
    element = name.removesuffix("x2")
    read = op.source(1, B8 if element == "e2m1" else B16)
    decoders: dict[str, Callable[[Array], Array]] = {
        _SCALE: _scales,
        _FIXED_POINT: lambda data: data.view(np.int8) / _FIXED_POINT_STEPS,
        "e2m1": lambda data: numbers(unpacked(data, 4), element),
    }
    decode = decoders.get(element, lambda data: numbers(data, element))
    return lambda threads: decode(as_bytes(read(threads)))


def _float_reader(op: Instruction, name: str, result: str, mode: str, flushes: bool) -> Reader:
    """Reads the source as float64, with a last axis for its elements."""
    if name in _PAIRS:
        return _pair_reader(op, name)
    source = TYPES[name]
    parts = [op.source(at, source) for at in ((2, 1) if result.endswith("x2") and not source.packed else (1,))]

    def read(threads: Threads) -> Array:
        values = (
            parts[0](threads)
            if source.packed
            else np.stack(np.broadcast_arrays(*(part(threads) for part in parts)), -1)
        )
        if not source.is_float:
            return _integer_as_float(values, FORMATS[result].fraction_bits, mode)
        return wide(flushed(values) if flushes and source is F32 else values)

    return read


def _to_float(op: Instruction, result: str, source: str) -> Action:
    element, flushes, saturates = result.removesuffix("x2"), op.has("ftz"), op.has("sat")
    to_whole, mode = op.choice("rni", "rzi", "rmi", "rpi")[:2], op.choice(*MODES, "rna", "rs") or "rn"
    round_ = _Rounding(element, mode, op.has("satfinite"), op.has("relu"), op.has("pzo"))
    read, last = _float_reader(op, source, result, mode, flushes), len(op.operands) - 1
    random = op.source(last, B32) if mode == "rs" else None
    scale = op.source(last, B16) if op.has("scaled::n2::ue8m0") else None
    size = TYPES[result].size if result in TYPES else 1 if element == "e2m1" else 2
    write = op.target(0, BITS_OF_SIZE[size])

    def run(threads: Threads) -> None:
        values, chance = read(threads), None
        values = TO_INTEGER[to_whole](values) if to_whole else values
        if scale:
            values = values * _scales(as_bytes(scale(threads))) ** (1 if source in _PAIRS else -1)
        if random:  # each half has as many random bits as rounding drops
            steps = 1 << FORMATS["f32"].fraction_bits - FORMATS[element].fraction_bits
            chance = from_bytes(as_bytes(random(threads)), np.uint16).astype(np.int64) % steps / steps
        bits = round_(saturated(values) if saturates else values, chance)
        bits = bits_of(flushed(bits.view(np.float32))) if flushes and result == "f32" else bits
        bits = bits[..., :1] | bits[..., 1:] << 4 if element == "e2m1" else bits
        write(threads, from_bytes(bits, BITS_OF_SIZE[size].dtype)[..., 0])

    return run


@instruction("cvt")
def compile_conversion(op: Instruction) -> Action:
    result, source = op.choice(*TYPES, *_PAIRS), op.choice(*TYPES, *_PAIRS)
    if not source:
        raise UnsupportedError(f"`.{op.modifiers[-1]}` is not modelled")
    if result in _PAIRS or TYPES[result].is_float:
        return _to_float(op, result, source)
    return (_to_integer if TYPES[source].is_float else _between_integers)(op, TYPES[result], TYPES[source])


@instruction("cvt.pack")
def compile_pack(op: Instruction) -> Action:
    narrow = op.choice(*(f"{sign}{bits}" for sign in "us" for bits in (2, 4, 8, 16)))
    op.ignore("sat", "s32", "b32")
    bits = int(narrow[1:])
    low = -(1 << bits - 1) if narrow[0] == "s" else 0

    def pack(a: Array, b: Array, rest: Array | int = 0) -> Array:
        upper, lower = (bits_of(x.clip(low, low + (1 << bits) - 1)) & (1 << bits) - 1 for x in (a, b))
        return np.asarray(rest << 2 * bits | upper << bits | lower)

    return op.computes(pack, B32, S32, S32, *[B32] * (bits < 16))
