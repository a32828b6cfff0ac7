"""`wmma`. Which lane holds which element is not specified; here it is as for `mma.sync`, repeated as needed."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nvvm_lsp.simulator.instructions.matrix import fragments
from nvvm_lsp.simulator.instructions.matrix.mma import take_rounding
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.memory import access
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, instruction
from nvvm_lsp.simulator.types import B32, B64, WARP, Array, DataType, from_bytes


def _word(type_: str) -> DataType:
    return B64 if type_ == "f64" else B32


def _addresses(op: Instruction, address: int, registers: int) -> tuple[Callable[[Threads], Array], int, DataType]:
    """A reader of the addresses of each lane's elements, the size of one, and the type of a register."""
    op.needs_whole()
    which, is_row_major = op.choice("a", "b", "c", "d"), op.choice("row", "col") == "row"
    (m, n, k), (type_,) = fragments.take_shape(op), fragments.take_types(op)
    bits, word = fragments.ELEMENT_BITS[type_], _word(type_)
    size = max(bits // 8, 1)  # elements below a byte move as bytes
    rows, columns = {"a": (m, k), "b": (n, k)}.get(which, (m, n))
    is_along_rows = is_row_major != (which == "b")
    default = columns if is_along_rows else rows
    columns = columns * bits // (8 * size)
    run = word.size // size if which in "ab" else 2
    lane, element = np.indices((WARP, len(op.items(registers)) * word.size // size))
    piece, along = np.divmod(element % (rows * columns // WARP), run)
    row, column = piece % (rows // 8) * 8 + lane // 4, (piece // (rows // 8) * 4 + lane % 4) * run + along
    outer, inner = (row, column) if is_along_rows else (column, row)
    start, stride = op.address(address), op.source(2, B32) if op.operands[2:] else None

    def read(threads: Threads) -> Array:
        strides = threads.certain(stride(threads), "an address", is_fatal=True).view(np.int32) if stride else default
        pitch = np.asarray(strides, np.int64).reshape(-1, 1) * bits // 8
        return np.asarray(start(threads)[:, None] + outer[threads.lanes] * pitch + inner[threads.lanes] * size)

    return read, size, word


@instruction("wmma.load")
def compile_load(op: Instruction) -> Action:
    (addresses, size, word), space = _addresses(op, 1, 0), op.space()
    write = op.targets(0, word)

    def run(threads: Threads) -> None:
        data = access.load(threads, space, addresses(threads), size)
        write(threads, from_bytes(data.reshape(*data.shape[:-2], -1), word.dtype))
        threads.wave.order.meet_in_warps(threads.rows, None)

    return run


@instruction("wmma.store")
def compile_store(op: Instruction) -> Action:
    (addresses, size, word), space = _addresses(op, 0, 1), op.space()
    read = op.sources(1, word)

    def run(threads: Threads) -> None:
        data = from_bytes(read(threads), np.uint8)
        access.store(threads, space, addresses(threads), data.reshape(*data.shape[:-1], -1, size))
        threads.wave.order.meet_in_warps(threads.rows, None)

    return run


@instruction("wmma.mma")
def compile_product(op: Instruction) -> Action:
    op.needs_whole()
    op.ignore("row", "col", "popc")
    take_rounding(op)
    (m, n, k), types, saturates = fragments.take_shape(op), fragments.take_types(op), op.has("satfinite")
    d_type, a_type, b_type, c_type = types if len(types) == 4 else (types[0], "f16", "f16", types[1])
    word, counts_differences = _word(a_type), op.choice("xor", "and") == "xor"
    write, (read_a, read_b, read_c) = op.targets(0, word), (op.sources(at, word) for at in (1, 2, 3))

    def matrix(registers: Array, rows: int, type_: str) -> Array:
        count = rows * k * fragments.ELEMENT_BITS[type_] // (WARP * word.bits)
        return fragments.numbers(fragments.from_registers(registers[..., :count], rows), type_)

    def run(threads: Threads) -> None:
        a, b = matrix(read_a(threads), m, a_type), matrix(read_b(threads), n, b_type)
        sums = fragments.product(a, b, counts_differences=counts_differences)
        sums = sums + fragments.sums_from_registers(read_c(threads), c_type, m)
        write(threads, fragments.sums_to_registers(sums, d_type, saturates=saturates))

    return run
