"""How the registers of a warp make up a matrix, and what the bytes of a row mean.

A matrix is an array with a last axis for the bytes of a row, which runs along K, after one for its rows.
"""

from __future__ import annotations

import re

import numpy as np

from nvvm_lsp.simulator.numbers.formats import FORMATS, SMALL_FLOATS, bits_of, canonical, narrowed
from nvvm_lsp.simulator.ptx.instruction import Instruction, UnsupportedError
from nvvm_lsp.simulator.types import TYPES, WARP, Array, from_bytes

ELEMENT_BITS = {
    **dict.fromkeys(("s8", "u8", *SMALL_FLOATS), 8),
    **{"b1": 1, "s4": 4, "u4": 4, "f16": 16, "bf16": 16, "tf32": 32, "f32": 32, "s32": 32, "f64": 64},
}
_TF32_BITS = 0xFFFFE000


def take_shape(op: Instruction) -> tuple[int, int, int]:
    for modifier in op.modifiers:
        if shape := re.fullmatch(r"m(\d{1,3})n(\d{1,3})k(\d{1,3})", modifier):
            op.has(modifier)
            return int(shape[1]), int(shape[2]), int(shape[3])
    raise UnsupportedError("it names no shape")


def take_types(op: Instruction) -> list[str]:
    return list(iter(lambda: op.choice(*ELEMENT_BITS), ""))


def from_registers(registers: Array, rows: int) -> Array:
    """Each warp's matrix. Four lanes hold a piece of a row; the registers go down the matrix first, and then along."""
    data = from_bytes(registers[..., None], np.uint8)
    *lead, threads, count, size = data.shape
    pieces = data.reshape(*lead, threads // WARP, 8, 4, count * 8 // rows, rows // 8, size)
    return np.asarray(np.einsum("...glkrb->...rgklb", pieces)).reshape(*lead, threads // WARP, rows, -1)


def sums_from_registers(registers: Array, type_: str, rows: int) -> Array:
    """Each warp's accumulator, as numbers. A lane holds two neighbours in a row."""
    pairs = registers if type_ == "f16" else from_bytes(registers, f"V{2 * registers.itemsize}")
    return numbers(from_registers(pairs, rows), type_)


def sums_to_registers(sums: Array, type_: str, *, saturates: bool = False) -> Array:
    values = results(sums, type_, saturates=saturates)
    *lead, warps, rows, columns = values.shape
    pieces = values.reshape(*lead, warps, rows // 8, 8, columns // 8, 4, 2)
    held = np.einsum("...rgklb->...glkrb", pieces).reshape(*lead, warps * WARP, -1)
    return from_bytes(held, np.uint64 if type_ == "f64" else np.uint32)


def results(sums: Array, type_: str, *, saturates: bool = False) -> Array:
    """Sums are exact in float64 as far as matters, and are rounded once."""
    if type_ != "s32":
        return canonical(narrowed(sums, FORMATS[type_]))
    return (sums.clip(-(1 << 31), (1 << 31) - 1) if saturates else sums).astype(np.int64).astype(np.int32)


def unpacked(data: Array, bits: int) -> Array:
    """One byte for each field of that many bits, lowest first."""
    fields = np.unpackbits(data, axis=-1, bitorder="little").reshape(*data.shape[:-1], -1, bits)
    return np.packbits(fields, axis=-1, bitorder="little")[..., 0]


def from_padded(data: Array, bits: int) -> Array:
    """One byte for each element, where 16 bytes hold 16 elements of that many bits and then padding."""
    return unpacked(data.reshape(*data.shape[:-1], -1, 16)[..., : 2 * bits], bits).reshape(data.shape)


def numbers(data: Array, type_: str) -> Array:
    """The elements in rows of bytes, as float64. A small float has a byte of its own."""
    if type_ in SMALL_FLOATS:
        mask = (2 << int(type_[1]) + int(type_[3])) - 1
        return (data & mask).view(SMALL_FLOATS[type_].dtype).astype(np.float64)
    if ELEMENT_BITS[type_] < 8:
        fields = unpacked(data, ELEMENT_BITS[type_]).astype(np.int8)
        return (fields << 4 >> 4 if type_ == "s4" else fields).astype(np.float64)
    values = from_bytes(data, TYPES[type_].dtype)
    return ((bits_of(values) & _TF32_BITS).view(np.float32) if type_ == "tf32" else values).astype(np.float64)


def product(a: Array, b: Array, *, counts_differences: bool = False) -> Array:
    """A times B, which has a row for each of its columns."""
    b = b.swapaxes(-1, -2)
    return np.asarray(a @ (1 - b) + (1 - a) @ b if counts_differences else a @ b)
