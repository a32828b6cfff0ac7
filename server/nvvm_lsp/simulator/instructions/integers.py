"""Integer arithmetic. The names that floats share are handed on from here."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from nvvm_lsp.simulator.instructions import floats
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.numbers.formats import bits_of
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, instruction
from nvvm_lsp.simulator.types import B32, PRED, TYPES, Array, DataType, as_bytes

_LOW = np.uint64(0xFFFFFFFF)


def _doubled(type_: DataType) -> DataType:
    return TYPES[f"{type_.name[0]}{2 * type_.bits}"]


def _saturated(values: Array) -> Array:
    return values.clip(-(1 << 31), (1 << 31) - 1).astype(np.int32)


def _high_product(a: Array, b: Array) -> Array:
    if a.itemsize < 8:
        twice = f"{a.dtype.kind}{2 * a.itemsize}"
        return np.asarray((a.astype(twice) * b.astype(twice) >> 8 * a.itemsize).astype(a.dtype))
    x, y = bits_of(a), bits_of(b)
    middle = (x >> 32) * (y & _LOW) + ((x & _LOW) * (y & _LOW) >> 32)
    high = (x >> 32) * (y >> 32) + (middle >> 32) + ((x & _LOW) * (y >> 32) + (middle & _LOW) >> 32)
    return np.asarray((high - y * (a < 0) - x * (b < 0)).view(a.dtype))


def _with_carry(op: Instruction, type_: DataType, terms: Callable[..., tuple[Array, Array]], count: int) -> Action:
    """For the chains of `add.cc` and `addc`. `terms` gives the two numbers to add, or to subtract."""
    sources, write = [op.source(at + 1, type_) for at in range(count)], op.target(0, type_)
    carry = op.scope.program.carry
    carry_in = op.source(carry, PRED) if op.name.endswith("c") else None
    carry_out = op.target(carry, PRED) if op.has("cc") else None
    subtracts = op.name.startswith("sub")

    def run(threads: Threads) -> None:
        a, b = map(bits_of, terms(*(read(threads) for read in sources)))
        extra = carry_in(threads).astype(a.dtype) if carry_in else np.zeros_like(a)
        result = a - b - extra if subtracts else a + b + extra
        write(threads, result.view(type_.dtype))
        if carry_out:
            low, high = (a, b) if subtracts else (result, a)
            carry_out(threads, (low < high) | ((low == high) & (extra != 0)))

    return run


@instruction("add", "sub", "addc", "subc")
def compile_sum(op: Instruction) -> Action:
    if floats.is_float(op):
        return floats.compile_rounded(op)
    type_, function = op.type(), np.add if op.name == "add" else np.subtract
    if "cc" in op.modifiers or op.name.endswith("c"):
        return _with_carry(op, type_, lambda a, b: (a, b), 2)
    if op.has("sat"):
        return op.computes(lambda a, b: _saturated(function(a.astype(np.int64), b)), type_, type_, type_)
    return op.computes(function, type_, type_, type_)


def _product_of_24_bits(shift: int, a: Array, b: Array) -> Array:
    x, y = ((values << 8 >> 8).astype(np.int64) for values in (a, b))
    return np.asarray((x * y >> shift).astype(a.dtype))


@instruction("mul", "mad", "madc", "mul24", "mad24")
def compile_product(op: Instruction) -> Action:
    if floats.is_float(op):
        return floats.compile_rounded(op)
    type_, half = op.type(), op.choice("lo", "hi", "wide")
    result = _doubled(type_) if half == "wide" else type_
    product: Callable[[Array, Array], Array] = _high_product if half == "hi" else np.multiply
    if half == "wide":
        product = partial(np.multiply, dtype=result.dtype)
    elif op.name.endswith("24"):
        product = partial(_product_of_24_bits, 16 * (half == "hi"))
    if op.name.startswith("mul"):
        return op.computes(product, result, type_, type_)
    if "cc" in op.modifiers or op.name == "madc":
        return _with_carry(op, type_, lambda a, b, c: (product(a, b), c), 3)
    if op.has("sat"):
        return op.computes(lambda a, b, c: _saturated(product(a, b).astype(np.int64) + c), type_, type_, type_, type_)
    return op.computes(lambda a, b, c: product(a, b) + c, result, type_, type_, result)


@instruction("div", "rem")
def compile_division(op: Instruction) -> Action:
    """Division by zero is no fault. Its result is not specified, and here has every bit set."""
    if floats.is_float(op):
        return floats.compile_rounded(op)
    type_, is_remainder = op.type(), op.name == "rem"

    def divide(a: Array, b: Array) -> Array:
        remainder = np.fmod(a, b)
        return np.where(b == 0, ~np.zeros_like(a), remainder if is_remainder else (a - remainder) // b)

    return op.computes(divide, type_, type_, type_)


@instruction("min", "max")
def compile_extreme(op: Instruction) -> Action:
    if floats.is_float(op):
        return floats.compile_extreme(op)
    type_, choose = op.type(), np.minimum if op.name == "min" else np.maximum
    return op.computes((lambda a, b: np.maximum(choose(a, b), 0)) if op.has("relu") else choose, type_, type_, type_)


@instruction("abs", "neg")
def compile_sign(op: Instruction) -> Action:
    if floats.is_float(op):
        return floats.compile_sign(op)
    type_ = op.type()
    return op.computes(np.abs if op.name == "abs" else np.negative, type_, type_)


@instruction("sad")
def compile_difference(op: Instruction) -> Action:
    type_ = op.type()
    return op.computes(lambda a, b, c: np.maximum(a, b) - np.minimum(a, b) + c, type_, type_, type_, type_)


@instruction("dp4a", "dp2a")
def compile_dot_product(op: Instruction) -> Action:
    first, second = op.type(), op.type()
    size, start = (1, 0) if op.name == "dp4a" else (2, 2 * (op.choice("lo", "hi") == "hi"))

    def dot(a: Array, b: Array, c: Array) -> Array:
        x = as_bytes(a).view(f"{first.dtype.kind}{size}").astype(np.int64)
        y = as_bytes(b).view(f"{second.dtype.kind}1")[..., start : start + 4 // size]
        return np.asarray((x * y).sum(axis=-1).astype(np.uint32) + c)

    return op.computes(dot, B32, first, second, B32)
