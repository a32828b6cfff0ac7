"""`llvm.invoke` and the ops that handle an exception. Nothing throws on a GPU, so only the normal path gets code."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.common.branches import check_edge
from nvvm_lsp.dialects.emitter import Emitter, poison
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.llvm import call_rules, call_syntax
from nvvm_lsp.dialects.llvm.calls import lower_call
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Kind, Statement
from nvvm_lsp.ir.types import ArrayType
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Unknown()])

_EXAMPLE = """
    llvm.func @work()
    llvm.func @f(){} {{
      llvm.invoke @work() to ^done unwind ^failed : () -> ()
    ^done:
      llvm.return
    ^failed:
      %caught = llvm.landingpad cleanup : !llvm.struct<(ptr, i32)>
      llvm.resume %caught : !llvm.struct<(ptr, i32)>
    }}
"""
LANDING_PAD = Rule(
    "mlir/llvm-landing-pad",
    "The block that an `llvm.invoke` unwinds to starts with `llvm.landingpad`. That op needs a function with a "
    "`personality`, and `cleanup` or a clause; what it catches is the address of a global, or null.",
    wrong=_EXAMPLE.format(""),
    right=_EXAMPLE.format(" attributes {personality = @work}"),
)

invoke, landing_pad = family.op("llvm.invoke"), family.op("llvm.landingpad")
invoke.rule(call_rules.check_variadic_type)
invoke.rule(call_rules.check_bundles)


invoke.form(
    "$callee `(` $callee_operands `)` `to` $normalDest `unwind` $unwindDest `:` functional-type(operands, results)"
)


@invoke.syntax
def _parse_invoke(p: OpParser) -> None:
    p.optional_case("CConv")
    call_syntax.read_callee(p)
    indirect = "callee" not in p.attributes
    for keyword, target in (("to", "normalDest"), ("unwind", "unwindDest")):
        p.expect(keyword)
        p.successor(target)
        p.successor_operands(f"{target}Operands")
    call_syntax.read_variadic_type(p)
    call_syntax.read_bundles(p)
    p.attribute_dictionary()
    call_syntax.read_call_types(p, "callee_operands", "result", indirect=indirect)


@invoke.context_rule
def _check_invoke_in_context(op: Operation) -> Findings:
    for position, group in enumerate(("normalDestOperands", "unwindDestOperands")):
        yield from check_edge(op, position, op.statement.group(group))


@invoke.lowering
def _lower_invoke(op: Statement, emit: Emitter) -> None:
    lower_call(op, emit)
    emit.branch(emit.successor(0), emit.operands("normalDestOperands"))


landing_pad.form("(`cleanup` $cleanup^)? attr-dict `:` type($res)")


@landing_pad.syntax
def _parse_landing_pad(p: OpParser) -> None:
    (clauses,) = p.spec.operands
    p.flag("cleanup")
    while p.accept("("):
        if not p.accept("filter"):
            p.expect("catch")
        p.operand(clauses)
        p.expect(":")
        p.type_for(clauses)
        p.expect(")")
    p.expect(":")
    p.type_for("res")


@landing_pad.context_rule
def _check_landing_pad_in_context(op: Operation) -> Findings:
    statement = op.statement
    function = next((outer.statement for outer in op.ancestors() if outer.name == "llvm.func"), None)
    if function and function.is_valid and not function.has("personality"):
        yield LANDING_PAD.at(statement.name_span, "a landing pad needs a function with a `personality` attribute")
    if not statement.has("cleanup") and not statement.operands:
        yield LANDING_PAD.at(statement.name_span, "a landing pad needs `cleanup`, or a `catch` or `filter` clause")
    for clause in statement.operands:
        value = op.value(clause)
        if isinstance(clause.type, ArrayType) or value is None or (value.block is None and value.defined_by is None):
            continue
        if value.block or value.owner.name not in ("llvm.mlir.addressof", "llvm.mlir.zero", "llvm.bitcast"):
            yield LANDING_PAD.at(clause.span, "a `catch` clause takes `llvm.mlir.addressof` or `llvm.mlir.zero`")


@invoke.context_rule
def _check_landing_pad(op: Operation) -> Findings:
    target = op.successor(1)
    first = target.operations[0].statement if target and target.operations else None
    if first and first.kind is Kind.KNOWN and first.name != "llvm.landingpad":
        successor = op.statement.successors[1]
        yield LANDING_PAD.at(
            successor.span, f"`{successor.label}` must start with `llvm.landingpad`, not `{first.name}`"
        )


@landing_pad.lowering
def _lower_landing_pad(op: Statement, emit: Emitter) -> None:
    emit.define(poison(emit.result_type))


@family.op("llvm.resume").lowering
def _lower_resume(op: Statement, emit: Emitter) -> None:
    emit.effect("unreachable")
