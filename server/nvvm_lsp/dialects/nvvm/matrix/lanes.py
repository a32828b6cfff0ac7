"""Which lane of a warp holds which element of a matrix, as tables for hover."""

from __future__ import annotations

from collections.abc import Callable

from nvvm_lsp.dialects.nvvm.matrix.fragments import ELEMENT_BITS, WARP_SIZE
from nvvm_lsp.dialects.nvvm.matrix.mma_instruction import Mma
from nvvm_lsp.dialects.nvvm.matrix.mma_tables import M8N8K4
from nvvm_lsp.ir.records import Record

_SHOWN_LANES = (0, 1, 3, 4, 31)


class Held(Record):
    """What one register holds: a run of `length` elements from `at(lane)`, along a row or down a column."""

    name: str
    at: Callable[[int], tuple[int, int]]
    length: int = 1
    down: bool = False

    def cells(self, lane: int) -> list[tuple[int, int]]:
        row, column = self.at(lane)
        return [(row + step * self.down, column + step * (not self.down)) for step in range(self.length)]


def _tile(name: str, row: int, column: int, count: int, *, down: bool = False, run: int = 0) -> Held:
    """Each four lanes share a row of a tile, or a column where `down`; `run` elements lie between their starts."""
    step = run or count

    def at(lane: int) -> tuple[int, int]:
        line, along = lane // 4, lane % 4 * step
        return (row + along, column + line) if down else (row + line, column + along)

    return Held(name, at, count, down)


def mma_lanes(mma: Mma, *, packed_accumulator: bool = False) -> list[Held]:
    """Says what each lane holds in a dense instruction. nvgpu has any accumulator in pairs; nvvm only for f16."""
    if (mma.a, mma.shape) == ("f16", M8N8K4):
        return _quad_pair_lanes(mma)
    count = max(32 // ELEMENT_BITS[mma.a], 1)
    rows, depths = range(0, mma.shape.m, 8), range(0, mma.shape.k, 4 * count)
    a = [_tile(f"A[{n}]", row, k, count) for n, (k, row) in enumerate((k, row) for k in depths for row in rows)]
    b = [_tile(f"B[{n}]", k, 0, count, down=True) for n, k in enumerate(depths)]
    packed = 2 if mma.c == "f16" or packed_accumulator else 1
    starts = [(row, column) for row in rows for column in range(0, 2, packed)]
    return [*a, *b, *(_tile(f"C[{n}]", row, column, packed, run=2) for n, (row, column) in enumerate(starts))]


def _quad_pair_lanes(mma: Mma) -> list[Held]:
    def side(name: str, register: int, along_k: bool, is_a: bool) -> Held:
        def at(lane: int) -> tuple[int, int]:
            outer, k = (lane % 4, 2 * register) if along_k else (2 * register, lane % 4)
            outer += lane // 16 * 4
            return (outer, k) if is_a else (k, outer)

        return Held(f"{name}[{register}]", at, 2, down=along_k != is_a)

    def accumulator(n: int) -> Held:
        if mma.c == "f16":
            return Held(f"C[{n}]", lambda lane: (lane % 4 + lane // 16 * 4, 2 * n), 2)
        return Held(f"C[{n}]", lambda lane: ((lane & 1) + (n & 2) + lane // 16 * 4, (n & 4) + (lane & 2) + (n & 1)))

    a = [side("A", register, mma.layouts[0] == "row", is_a=True) for register in range(2)]
    b = [side("B", register, mma.layouts[1] == "col", is_a=False) for register in range(2)]
    return [*a, *b, *map(accumulator, range(4 if mma.c == "f16" else 8))]


def _table(registers: list[Held]) -> str:
    def cell(held: Held, lane: int) -> str:
        first, last = held.cells(lane)[0], held.cells(lane)[-1]
        return "(" + ", ".join(str(a) if a == b else f"{a}-{b}" for a, b in zip(first, last, strict=True)) + ")"

    rows = [["register", *(f"lane {lane}" for lane in _SHOWN_LANES)], ["---"] * (len(_SHOWN_LANES) + 1)]
    rows += [[held.name, *(cell(held, lane) for lane in _SHOWN_LANES)] for held in registers]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def describe_mma(mma: Mma, *, packed_accumulator: bool = False) -> str:
    if not mma.requirement.chips:
        return ""
    if (mma.a, mma.shape) == ("f16", M8N8K4):
        pattern = "Lanes 0-3 and 16-19 compute one product; each further four lanes of both halves compute another."
    else:
        pattern = "Lane L is in row L / 4 of A and C and in column L / 4 of B, and L mod 4 is its place along that."
    table = _table(mma_lanes(mma, packed_accumulator=packed_accumulator))
    return f"Which (row, column) each lane holds. {pattern}\n\n{table}"


def describe_tiles(tiles: int, element_bits: int, *, transposed: bool) -> str:
    """Says which lanes get what from an `ldmatrix` of tiles with 8 rows of 16 bytes."""
    held = [_tile(f"tile {n}", 0, 0, 32 // element_bits, down=transposed) for n in range(tiles)]
    addresses = f"Lanes 0-{min(8 * tiles, WARP_SIZE) - 1} each give the address of one row, eight lanes to a tile."
    return f"Which (row, column) of each tile, as it lies in memory, each lane gets. {addresses}\n\n{_table(held)}"
