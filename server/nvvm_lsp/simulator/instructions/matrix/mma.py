"""`mma.sync`, dense and sparse."""

from __future__ import annotations

import numpy as np

from nvvm_lsp.simulator.instructions.matrix import fragments, sparsity
from nvvm_lsp.simulator.machine.threads import Threads
from nvvm_lsp.simulator.numbers.formats import MODES
from nvvm_lsp.simulator.ptx.instruction import Action, Instruction, UnsupportedError, instruction
from nvvm_lsp.simulator.types import B32, B64, WARP, Array, from_bytes

_LANES = np.arange(WARP)[:, None]


def take_rounding(op: Instruction) -> None:
    if op.choice(*MODES) not in ("", "rn"):
        raise UnsupportedError("a product of doubles is modelled only with rounding to nearest")


@instruction("mma")
def compile_mma(op: Instruction) -> Action:
    op.needs_whole()
    op.ignore("kind::f8f6f4", "popc")
    take_rounding(op)
    (m, n, k), is_sparse = fragments.take_shape(op), op.choice("sp", "sp::ordered_metadata")
    layouts, saturates = (op.choice("row", "col"), op.choice("row", "col")), op.has("satfinite")
    counts_differences, (d_type, a_type, b_type, c_type) = op.choice("xor", "and") == "xor", fragments.take_types(op)
    op.refuse_other_modifiers()
    word = B64 if a_type == "f64" else B32
    write, (read_a, read_b, read_c) = op.targets(0, word), (op.sources(at, word) for at in (1, 2, 3))
    if (k, a_type) == (4, "f16"):
        return lambda threads: write(
            threads, _four_products(read_a(threads), read_b(threads), read_c(threads), layouts, c_type, d_type)
        )
    metadata, selector = (op.source(4, B32), op.constant(5)) if is_sparse else (None, 0)

    def numbers(data: Array, type_: str) -> Array:
        return fragments.numbers(data >> 2 if type_ == "e2m1" else data, type_)  # it lies in the middle of its byte

    def run(threads: Threads) -> None:
        a, b = fragments.from_registers(read_a(threads), m), fragments.from_registers(read_b(threads), n)
        a = sparsity.from_registers(threads, a, metadata(threads), selector, a_type) if metadata else a
        sums = fragments.product(numbers(a, a_type), numbers(b, b_type), counts_differences=counts_differences)
        sums = sums + fragments.sums_from_registers(read_c(threads), c_type, m)
        write(threads, fragments.sums_to_registers(sums, d_type, saturates=saturates))

    return run


def _sum_places(type_: str) -> tuple[Array, Array]:
    """The row and the column of each lane's eight sums in an m8n8k4 of f16."""
    at, upper = np.arange(8), _LANES // 16 * 4
    if type_ == "f16":
        return _LANES % 4 + upper + 0 * at, at + 0 * _LANES
    return (_LANES & 1) + (at & 2) + upper, (at & 4) + (_LANES & 2) + (at & 1)


def _four_products(a: Array, b: Array, c: Array, layouts: tuple[str, str], c_type: str, d_type: str) -> Array:
    """The m8n8k4 of f16: lanes 0 to 3 and 16 to 19 compute one product, and so on."""
    pair, at, upper = _LANES // 4 % 4, np.arange(4), _LANES // 16 * 4

    def matrix(registers: Array, type_: str, rows: Array, columns: Array, width: int) -> Array:
        values = fragments.numbers(from_bytes(registers, np.uint8), type_)
        values = values.reshape(*values.shape[:-2], -1, WARP, values.shape[-1])
        whole = np.zeros((*values.shape[:-2], 4, 8, width))
        whole[..., pair, rows, columns] = values
        return whole

    along, across = (_LANES % 4 + upper, at), (at + upper, _LANES % 4)
    left = matrix(a, "f16", *(along if layouts[0] == "row" else across), 4)
    right = matrix(b, "f16", *(along if layouts[1] == "col" else across), 4)
    sums = fragments.product(left, right) + matrix(c, c_type, *_sum_places(c_type), 8)
    held = fragments.results(sums[(..., pair, *_sum_places(d_type))], d_type)
    return from_bytes(held.reshape(*held.shape[:-3], -1, 8), np.uint32)
