"""The rules that `llvm.call` shares with the other ops that call something."""

from __future__ import annotations

from collections.abc import Sequence

from nvvm_lsp.dialects.common.symbols import defined_here, look_up
from nvvm_lsp.ir.attributes import ArrayAttr, StringAttr
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.operations import Operation
from nvvm_lsp.ir.statements import Operand, Statement
from nvvm_lsp.ir.type_facts import is_vague, same_type
from nvvm_lsp.ir.types import VOID, LlvmFunctionType, PointerType
from nvvm_lsp.ir.wording import counted

CALL = Rule(
    "mlir/llvm-call",
    "A call does not fit what it calls: its arguments or its result differ from the function's signature, a variadic "
    "function is called without `vararg(...)`, or an indirect call has no pointer.",
    wrong="llvm.func @log(i32)\nllvm.func @f(%x: i64) {\n  llvm.call @log(%x) : (i64) -> ()\n  llvm.return\n}",
    right="llvm.func @log(i32)\nllvm.func @f(%x: i32) {\n  llvm.call @log(%x) : (i32) -> ()\n  llvm.return\n}",
)
OPERAND_BUNDLES = Rule(
    "mlir/llvm-operand-bundles",
    "In generic form, `op_bundle_tags` has one string for each operand bundle, and `op_bundle_sizes` shares out the "
    "bundles' operands. The custom form sees to that itself.",
    given="%true: i1, %p: !llvm.ptr",
    wrong='"llvm.intr.assume"(%true, %p) <{op_bundle_sizes = array<i32: 1>}> : (i1, !llvm.ptr) -> ()',
    right='llvm.intr.assume %true ["nonnull"(%p : !llvm.ptr)] : i1',
)


def check_bundles(op: Statement) -> Findings:
    sizes, tags = op.integers("op_bundle_sizes"), (op.find("op_bundle_tags", ArrayAttr) or ArrayAttr(())).items
    count = len(op.group("op_bundle_operands"))
    if sum(sizes) != count or any(size < 0 for size in sizes):
        message = f"`op_bundle_sizes` must share out the {counted(count, 'operand')} of the bundles"
        yield OPERAND_BUNDLES.at(op.span_of("op_bundle_sizes"), message)
    if len(tags) != len(sizes) or not all(isinstance(tag, StringAttr) or is_vague(tag) for tag in tags):
        message = f"`op_bundle_tags` must hold {counted(len(sizes), 'string')}, one for each bundle"
        yield OPERAND_BUNDLES.at(op.span_of("op_bundle_tags"), message)


def _arguments(op: Statement) -> tuple[Operand, ...]:
    return op.group("callee_operands")[0 if op.has("callee") else 1 :]


def _check_against(op: Statement, type_: LlvmFunctionType, callee: str, related: Sequence[Related] = ()) -> Findings:
    arguments, wanted = _arguments(op), len(type_.parameters)
    if len(arguments) < wanted or (len(arguments) > wanted and not type_.variadic):
        takes = f"at least {wanted}" if type_.variadic else wanted
        message = f"this passes {counted(len(arguments), 'argument')}, but {callee} takes {takes}"
        yield CALL.at(op.span_of("callee"), message, related=related)
    for argument, parameter in zip(arguments, type_.parameters, strict=False):
        if not same_type(argument.type, parameter):
            message = f"this passes {argument.type}, but {callee} takes {parameter} here"
            yield CALL.at(argument.type_span, message, related=related)
    found = op.result.type if op.results else VOID
    if not same_type(found, type_.result) or (op.results and found == VOID):
        expects, returns = ("nothing" if one == VOID else one for one in (found, type_.result))
        message = f"this expects {expects} back, but {callee} returns {returns}"
        yield CALL.at(op.span_of("result"), message, related=related)


def check_variadic_type(op: Statement) -> Findings:
    type_ = op.type_attribute("var_callee_type") if op.has("var_callee_type") else None
    if isinstance(type_, LlvmFunctionType):
        if not type_.variadic:
            message = f"`vararg` is for a function whose parameters end in `...`, not for {type_}"
            yield CALL.at(op.span_of("var_callee_type"), message)
        yield from _check_against(op, type_, "the type in `vararg`")


def check_callee(call: Operation) -> Findings:
    op = call.statement
    if not op.has("callee"):
        pointer = op.optional("callee_operands")
        if pointer is None:
            yield CALL.at(op.name_span, "a call needs a `callee`, or a pointer as its first operand")
        elif not isinstance(pointer.type, PointerType) and not is_vague(pointer.type):
            yield CALL.at(pointer.type_span, f"an indirect call goes through a pointer, not through {pointer.type}")
        return
    kinds = ["llvm.func", "llvm.mlir.ifunc"] + ["llvm.mlir.alias"] * (op.release >= 23)
    callee = yield from look_up(call, "callee", *kinds)
    if callee is None or callee.name == "llvm.mlir.alias":  # an alias's type need not be its function's
        return
    type_ = callee.statement.type_attribute("function_type" if callee.name == "llvm.func" else "i_func_type")
    if isinstance(type_, LlvmFunctionType):
        name, related = f"`{op.attributes['callee']}`", [defined_here(callee)]
        if type_.variadic and not op.has("var_callee_type"):
            message = f"{name} is variadic, so the call needs `vararg({type_})` after its arguments"
            yield CALL.at(op.span_of("callee"), message, related=related)
        yield from _check_against(op, type_, name, related)
