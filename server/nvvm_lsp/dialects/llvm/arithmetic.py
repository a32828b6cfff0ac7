"""Arithmetic, comparisons and `select`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm.flags import opcode_of
from nvvm_lsp.ir.attributes import EnumAttr
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

_WRAPS = "It wraps around; with `overflow<nsw>` or `overflow<nuw>`, a signed or an unsigned overflow is poison."
_BY_ZERO = "Dividing by zero is undefined."
_SHIFT = "A shift by the type's width or more is poison."
_BINARY = {
    "llvm.add": f"Adds integers. {_WRAPS}",
    "llvm.sub": f"Subtracts `rhs` from `lhs`. {_WRAPS}",
    "llvm.mul": f"The low half of the product of two integers. {_WRAPS}",
    "llvm.udiv": f"Divides unsigned integers, rounding down. {_BY_ZERO}",
    "llvm.sdiv": f"Divides signed integers, rounding toward zero. {_BY_ZERO}",
    "llvm.urem": f"The remainder of an unsigned division. {_BY_ZERO}",
    "llvm.srem": f"The remainder of a signed division, with the sign of `lhs`. {_BY_ZERO}",
    "llvm.and": "The bits that are set in both operands.",
    "llvm.or": "The bits that are set in either operand. `disjoint` promises that none is set in both.",
    "llvm.xor": "The bits in which the operands differ.",
    "llvm.shl": f"Shifts `lhs` left by `rhs` bits. {_SHIFT}",
    "llvm.lshr": f"Shifts `lhs` right by `rhs` bits, bringing in zeros. {_SHIFT}",
    "llvm.ashr": f"Shifts `lhs` right by `rhs` bits, keeping its sign. {_SHIFT}",
    "llvm.fadd": "Adds floats. With the `contract` flag it may fuse with a multiplication.",
    "llvm.fsub": "Subtracts `rhs` from `lhs`. With the `contract` flag it may fuse with a multiplication.",
    "llvm.fmul": "Multiplies floats. With the `contract` flag it may fuse with an addition.",
    "llvm.fdiv": "Divides floats, correctly rounded unless a fast-math flag allows less.",
    "llvm.frem": "The remainder of a float division, with the sign of `lhs`.",
}
_OTHERS = {
    "llvm.fneg": "Flips a float's sign bit.",
    "llvm.freeze": "The operand, or where that is undef or poison, some value that then stays the same.",
    "llvm.select": "`trueValue` where the condition holds, else `falseValue`. A vector condition picks lane by lane.",
}
_RELATIONS = {"lt": "less", "le": "less or equal", "gt": "greater", "ge": "greater or equal"}

family.cases(
    "ICmpPredicate",
    {
        "eq": "Equal.",
        "ne": "Not equal.",
        **{f"s{name}": f"The left is {words}, as signed numbers." for name, words in _RELATIONS.items()},
        **{f"u{name}": f"The left is {words}, as unsigned numbers." for name, words in _RELATIONS.items()},
    },
)
family.cases(
    "FCmpPredicate",
    {
        **{
            f"{order}{name}": f"The left is {words}, {nan}."
            for order, nan in (("o", "and neither is NaN"), ("u", "or either is NaN"))
            for name, words in (_RELATIONS | {"eq": "equal", "ne": "different"}).items()
        },
        "ord": "Neither is NaN.",
        "uno": "Either is NaN.",
        "_false": "Never holds.",
        "_true": "Always holds.",
    },
)


binary, others = family.ops(_BINARY), family.ops(_OTHERS)
binary.variant_effects(lambda op: [effects.Computes(op.name.removeprefix("llvm."))])
others["llvm.freeze"].effects(effects.Computes("copy"))
others["llvm.select"].effects(effects.Computes("select"))


@binary.lowering
def _lower_binary(op: Statement, emit: Emitter) -> None:
    emit.define(emit.binary(opcode_of(emit), *emit.operands()))


@others.lowering
def _lower_others(op: Statement, emit: Emitter) -> None:
    emit.define(emit.instruction(emit.result_type, f"{opcode_of(emit)} {', '.join(map(str, emit.operands()))}"))


compare = family.ops(
    {
        "llvm.icmp": "Compares integers or pointers. The predicate, not the type, says whether they are signed.",
        "llvm.fcmp": "Compares floats. With a NaN, a predicate that starts with `o` fails, and one with `u` holds.",
    }
)

compare["llvm.icmp"].effects(effects.Computes("icmp"))


compare.form("$predicate $lhs `,` $rhs attr-dict `:` type($lhs)")


@family.directive("CmpPredicate")
def _read_predicate(p: OpParser, name: str) -> None:
    predicates, span = p.spec.attributes[name].enum, p.reader.span
    assert predicates is not None
    p.set(name, EnumAttr(p.reader.enum_cases(predicates, "quoted")), span)
    p.directive_spans["CmpPredicate"] = span  # an upgrade to MLIR 24's format keeps this text


@compare.syntax
def _parse_compare(p: OpParser) -> None:
    _read_predicate(p, "predicate")
    p.operand("lhs")
    p.expect(",")
    p.operand("rhs")
    p.attribute_dictionary()
    p.expect(":")
    p.add_types("rhs", [p.type_for("lhs")])


@compare.lowering
def _lower_compare(op: Statement, emit: Emitter) -> None:
    emit.define(emit.compare(f"{opcode_of(emit)} {op.case('predicate').lstrip('_')}", *emit.operands()))
