"""Conversions between integers, indices and floats."""

from __future__ import annotations

from nvvm_lsp.dialects.arith.flags import flagged
from nvvm_lsp.dialects.arith.floats import require_native_floats
from nvvm_lsp.dialects.common.elementwise import define_by_rows
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement

family = Family()

_INSTRUCTIONS = {
    "arith.extsi": ("sext", "Widens an integer, repeating its sign bit. An i1 `true` becomes -1."),
    "arith.extui": ("zext", "Widens an integer with zeros."),
    "arith.trunci": ("trunc", "Keeps an integer's low bits."),
    "arith.extf": ("fpext", "Widens a float, which is exact."),
    "arith.truncf": ("fptrunc", "Narrows a float, rounding to nearest unless a mode is given."),
    "arith.sitofp": ("sitofp", "The float nearest to a signed integer."),
    "arith.uitofp": ("uitofp", "The float nearest to an unsigned integer."),
    "arith.fptosi": ("fptosi", "Rounds toward zero to a signed integer. One that does not fit gives poison."),
    "arith.fptoui": ("fptoui", "Rounds toward zero to an unsigned integer. One that does not fit gives poison."),
}

bitcast = family.op("arith.bitcast", "The same bits as another type of the same width.")
index_cast = family.ops(
    {
        "arith.index_cast": "Converts between `index` and an integer, extending with the sign bit.",
        "arith.index_castui": "Converts between `index` and an integer, extending with zeros.",
    }
)


@family.ops({name: doc for name, (_, doc) in _INSTRUCTIONS.items()}).lowering
def _(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    define_by_rows(emit, lambda type_, row: emit.cast(flagged(_INSTRUCTIONS[op.name][0], op), row, type_))


@bitcast.lowering
def _(op: Statement, emit: Emitter) -> None:
    define_by_rows(emit, lambda type_, row: emit.cast("bitcast", row, type_))


@index_cast.lowering
def _(op: Statement, emit: Emitter) -> None:
    define_by_rows(emit, lambda type_, row: emit.resize(row, type_, signed=op.name == "arith.index_cast"))
