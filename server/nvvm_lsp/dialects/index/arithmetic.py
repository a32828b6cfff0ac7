"""Arithmetic on `index`, which has 64 bits on NVPTX."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith.casts import check_index_cast
from nvvm_lsp.dialects.arith.comparisons import INTEGER_PREDICATES
from nvvm_lsp.dialects.arith.integers import integer_operation, operation_of
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import I64

family = Family(effects=[effects.Computes()])
family.cases("IndexCmpPredicate", INTEGER_PREDICATES)

# Each means what its namesake in arith does, which has an `i` at the end.
_BINARY = (
    *("add", "sub", "mul", "and", "or", "xor", "shl", "shrs", "shru"),
    *("divs", "divu", "rems", "remu", "ceildivs", "ceildivu", "floordivs", "maxs", "maxu", "mins", "minu"),
)

binary = family.ops({f"index.{name}": f"As `arith.{name}i`, on two indices." for name in _BINARY})
compare = family.op("index.cmp", "Compares two indices. The predicate says whether they have a sign.")
literal = family.ops({"index.constant": "A constant index.", "index.bool.constant": "`true` or `false`, as an i1."})
size = family.op("index.sizeof", "The number of bits in an index: 64 on NVPTX.")
cast = family.ops(
    {
        "index.casts": "Converts between `index` and an integer, extending with the sign bit.",
        "index.castu": "Converts between `index` and an integer, extending with zeros.",
    }
)

binary.variant_effects(lambda op: [operation_of(_namesake(op))])
compare.effects(effects.Computes("icmp"))
cast["index.casts"].effects(effects.Computes("sext"))
cast["index.castu"].effects(effects.Computes("zext"))
cast.rule(check_index_cast)


@binary.lowering
def _lower_binary(op: Statement, emit: Emitter) -> None:
    emit.define(integer_operation(_namesake(op), op, emit, *emit.operands()))


@compare.lowering
def _lower_compare(op: Statement, emit: Emitter) -> None:
    emit.define(emit.compare(f"icmp {op.case('pred')}", *emit.operands()))


@literal.lowering
def _lower_literal(op: Statement, emit: Emitter) -> None:
    emit.define(constant(op.integer("value"), emit.result_type))


@size.lowering
def _lower_size(op: Statement, emit: Emitter) -> None:
    emit.define(constant(I64.width, I64))


@cast.lowering
def _lower_cast(op: Statement, emit: Emitter) -> None:
    emit.define(emit.resize(emit.operand("input"), emit.result_type, signed=op.name == "index.casts"))


def _namesake(op: Statement) -> str:
    return f"arith.{op.name.removeprefix('index.')}i"
