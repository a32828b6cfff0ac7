"""Comparisons, and `arith.select`."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.arith.flags import flagged
from nvvm_lsp.dialects.arith.floats import require_native_floats
from nvvm_lsp.dialects.common.elementwise import define_by_rows
from nvvm_lsp.dialects.common.widths import check_has_bits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import boolean_like
from nvvm_lsp.ir.types import I1
from nvvm_lsp.ir.wording import one_of
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Computes()])

_ORDERS = {"lt": "less than", "le": "at most", "gt": "greater than", "ge": "at least"}
_RELATIONS = {"eq": "equal to", "ne": "different from", **_ORDERS}
INTEGER_PREDICATES = {
    "eq": "Equal.",
    "ne": "Not equal.",
    **{f"s{code}": f"`lhs` is {words} `rhs`, as signed numbers." for code, words in _ORDERS.items()},
    **{f"u{code}": f"`lhs` is {words} `rhs`, as unsigned numbers." for code, words in _ORDERS.items()},
}
family.cases("CmpIPredicate", INTEGER_PREDICATES)
family.cases(
    "CmpFPredicate",
    {
        "false": "Never true.",
        "true": "Always true.",
        "ord": "Neither is a NaN.",
        "uno": "Either is a NaN.",
        **{f"o{code}": f"Neither is a NaN, and `lhs` is {words} `rhs`." for code, words in _RELATIONS.items()},
        **{f"u{code}": f"Either is a NaN, or `lhs` is {words} `rhs`." for code, words in _RELATIONS.items()},
    },
)

SELECT_CONDITION = Rule(
    "mlir/arith-select-condition",
    "The condition of a select is one i1, or has exactly the shape of the values that it chooses between.",
    given="%c: i1, %some: tensor<?xi1>, %a: tensor<4xf32>",
    wrong="%r = arith.select %some, %a, %a : tensor<?xi1>, tensor<4xf32>",
    right="%r = arith.select %c, %a, %a : tensor<4xf32>",
)

compare_integers = family.op("arith.cmpi", "Compares integers. The predicate says whether they have a sign.")
compare_integers.rule(check_has_bits)
compare_floats = family.op(
    "arith.cmpf", "Compares floats. With a NaN, the `o` predicates are false and the `u` predicates are true."
)
select = family.op(
    "arith.select",
    "The second operand where the condition holds, else the third. A vector of conditions chooses lane by lane, and "
    "its type is then written first: `: vector<4xi1>, vector<4xf32>`.",
)

compare_integers.effects(effects.Computes("icmp"))
select.effects(effects.Computes("select"))


@(compare_integers | compare_floats).lowering
def _lower_compare_integers_or_compare_floats(op: Statement, emit: Emitter) -> None:
    require_native_floats(op)
    opcode = f"{flagged('icmp' if op.name == 'arith.cmpi' else 'fcmp', op)} {op.case('predicate')}"
    define_by_rows(emit, lambda _, left, right: emit.compare(opcode, left, right))


select.form("$condition `,` $true_value `,` $false_value attr-dict `:` type($true_value)")


@select.syntax
def _parse_select(p: OpParser) -> None:
    p.operand("condition")
    for group in ("true_value", "false_value"):
        p.expect(",")
        p.operand(group)
    p.attribute_dictionary()
    p.expect(":")
    first = p.type()
    has_condition_type = p.accept(",")
    p.add_types("condition", [first if has_condition_type else I1])
    p.add_types("result", [p.type() if has_condition_type else first])


@select.rule
def _check_select(op: Statement) -> Findings:
    condition, wanted = op.operand("condition"), boolean_like(op.result.type)
    if condition.type not in (I1, wanted):
        allowed = one_of(dict.fromkeys([I1, wanted]))
        message = f"to choose between values of {op.result.type}, the condition must be {allowed}, not {condition.type}"
        yield SELECT_CONDITION.at(condition.type_span, message)


@select.lowering
def _lower_select(op: Statement, emit: Emitter) -> None:
    if op.type_of("condition") == I1:
        emit.define(emit.select(*emit.operands()))
    else:
        define_by_rows(emit, lambda _, *rows: emit.select(*rows))
