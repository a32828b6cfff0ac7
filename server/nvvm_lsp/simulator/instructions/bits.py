"""Logic, shifts, and fields of bits."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.numbers.formats import bits_of
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, instruction
from nvvm_lsp.simulator.ptx.tree import Pair
from nvvm_lsp.simulator.types import B32, B64, PRED, S32, Array, as_bytes, from_bytes

LOGIC: dict[str, np.ufunc] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}
_NONE_FOUND = 0xFFFFFFFF
_REVERSED_BYTES = np.packbits(np.unpackbits(np.arange(256, dtype=np.uint8)), bitorder="little")
# For each mode of `prmt` and each of its four selectors, the plain selector that does the same.
_PERMUTATIONS = {
    "f4e": (0x3210, 0x4321, 0x5432, 0x6543),
    "b4e": (0x5670, 0x6701, 0x7012, 0x0123),
    "rc8": (0x0000, 0x1111, 0x2222, 0x3333),
    "ecl": (0x3210, 0x3211, 0x3222, 0x3333),
    "ecr": (0x0000, 0x1110, 0x2210, 0x3210),
    "rc16": (0x1010, 0x3232, 0x1010, 0x3232),
}


def _low_bits(count: Array, like: Array) -> Array:
    """NumPy, like the chip, shifts everything out when the amount is too large."""
    return np.asarray(~(~np.zeros((), like.dtype) << count.astype(like.dtype)))


def _length(values: Array) -> Array:
    """The number of bits up to the highest that is set."""
    for shift in (1, 2, 4, 8, 16, 32)[: (8 * values.itemsize).bit_length() - 1]:
        values = values | values >> shift
    return np.asarray(np.bitwise_count(values).astype(np.uint32))


@instruction(*LOGIC)
def compile_logic(op: Instruction) -> Action:
    type_ = op.type()
    return op.computes(LOGIC[op.name], type_, type_, type_)


@instruction("not", "cnot")
def compile_not(op: Instruction) -> Action:
    type_ = op.type()
    return op.computes(np.invert if op.name == "not" else np.logical_not, type_, type_)


@instruction("lop3")
def compile_truth_table(op: Instruction) -> Action:
    op.type()
    table, sources, joins = op.constant(4), [op.source(at, B32) for at in (1, 2, 3)], op.choice("or", "and")
    result = op.operands[0]
    write = op.target(result.first if isinstance(result, Pair) else result, B32)
    flag = (op.target(result.second, PRED), op.source(5, PRED)) if isinstance(result, Pair) else None

    def run(threads: Threads) -> None:
        a, b, c = (read(threads) for read in sources)
        bits = np.zeros_like(a)
        for row in (row for row in range(8) if table >> row & 1):
            bits = bits | (a if row & 4 else ~a) & (b if row & 2 else ~b) & (c if row & 1 else ~c)
        write(threads, bits)
        if flag:
            flag[0](threads, LOGIC[joins](bits != 0, flag[1](threads)))

    return run


@instruction("shl", "shr")
def compile_shift(op: Instruction) -> Action:
    type_, shift = op.type(), np.left_shift if op.name == "shl" else np.right_shift
    return op.computes(lambda a, by: shift(a, np.minimum(by, type_.bits).astype(a.dtype)), type_, type_, B32)


@instruction("shf")
def compile_funnel_shift(op: Instruction) -> Action:
    op.type()
    goes_left, clamps = op.choice("l", "r") == "l", op.choice("clamp", "wrap") == "clamp"

    def shift(low: Array, high: Array, by: Array) -> Array:
        both, by = high.astype(B64.dtype) << 32 | low, np.minimum(by, 32) if clamps else by & 31
        return np.asarray(both << by >> 32 if goes_left else both >> by)

    return op.computes(shift, B32, B32, B32, B32)


@instruction("popc", "clz", "brev", "bfind")
def compile_count(op: Instruction) -> Action:
    type_, counts_from_top = op.type(), op.has("shiftamt")

    def find(a: Array) -> Array:
        length = _length(bits_of(np.where(a < 0, ~a, a)))
        return np.where(length == 0, _NONE_FOUND, type_.bits - length if counts_from_top else length - 1)

    functions: dict[str, Callable[[Array], Array]] = {
        "popc": np.bitwise_count,
        "clz": lambda a: type_.bits - _length(a),
        "brev": lambda a: from_bytes(_REVERSED_BYTES[as_bytes(a)[..., ::-1]], a.dtype)[..., 0],
        "bfind": find,
    }
    return op.computes(functions[op.name], type_ if op.name == "brev" else B32, type_)


@instruction("bfe")
def compile_extract(op: Instruction) -> Action:
    type_ = op.type()

    def extract(a: Array, start: Array, length: Array) -> Array:
        start, length = (start & 0xFF).astype(a.dtype), (length & 0xFF).astype(a.dtype)
        mask = _low_bits(length, a)
        field = a >> start & mask
        if not type_.is_signed:
            return np.asarray(field)
        return np.where((length > 0) & (a >> start + length - 1 & 1 == 1), field | ~mask, field)

    return op.computes(extract, type_, type_, B32, B32)


@instruction("bfi")
def compile_insert(op: Instruction) -> Action:
    type_ = op.type()

    def insert(field: Array, into: Array, start: Array, length: Array) -> Array:
        start = (start & 0xFF).astype(into.dtype)
        mask = _low_bits(length & 0xFF, into) << start
        return np.asarray(into & ~mask | field << start & mask)

    return op.computes(insert, type_, type_, type_, B32, B32)


@instruction("bmsk", "szext")
def compile_width(op: Instruction) -> Action:
    type_, clamps = op.type(), op.choice("clamp", "wrap") == "clamp"

    def limited(count: Array) -> Array:
        return np.minimum(count, 32) if clamps else count & 31

    def extend(a: Array, count: Array) -> Array:
        rest = (32 - limited(count)).astype(a.dtype)
        return np.asarray(a << rest >> rest)

    def mask(start: Array, count: Array) -> Array:
        return np.asarray(_low_bits(limited(count), start) << limited(start))

    return op.computes(mask if op.name == "bmsk" else extend, type_, type_, B32)


@instruction("fns")
def compile_find_nth(op: Instruction) -> Action:
    op.type()

    def find(mask: Array, base: Array, offset: Array) -> Array:
        mask, base, offset = (values[..., None] for values in np.broadcast_arrays(mask, base, offset))
        places = base + np.arange(32) * np.sign(offset)
        is_set = (places >= 0) & (places < 32) & (mask >> places.clip(0, 31) & 1 == 1)
        is_it = is_set & (is_set.cumsum(axis=-1) == np.maximum(np.abs(offset), 1))
        return np.where(is_it.any(axis=-1), (places * is_it).sum(axis=-1), _NONE_FOUND)

    return op.computes(find, B32, B32, B32, S32)


@instruction("prmt")
def compile_permute(op: Instruction) -> Action:
    op.type()
    op.step.only_moves, mode = True, op.choice(*_PERMUTATIONS)
    plain = np.array(_PERMUTATIONS.get(mode, ()), np.uint32)

    def permute(a: Array, b: Array, selector: Array) -> Array:
        both, selector = b.astype(np.uint64) << 32 | a, plain[selector & 3] if mode else selector
        result = np.zeros_like(both)
        for place in range(4):
            choice = selector >> 4 * place
            byte = both >> (choice & 7) * 8 & 0xFF
            result = result | np.where(choice & 8, (byte >> 7) * 0xFF, byte) << 8 * place
        return np.asarray(result)

    return op.computes(permute, B32, B32, B32, B32)
