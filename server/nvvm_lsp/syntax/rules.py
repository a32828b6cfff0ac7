"""The rules that the parser reports."""

from nvvm_lsp.ir.findings import Rule

SYNTAX = Rule(
    "mlir/syntax",
    "The text does not follow the syntax of the op, type or attribute. The message lists what can stand there.",
    given="%mask: i32, %pred: i1",
    wrong="%any = nvvm.vote.sync any %mask %pred -> i1",
    right="%any = nvvm.vote.sync any %mask, %pred -> i1",
)
NESTING_LIMIT = Rule(
    "mlir/nesting-limit",
    "Regions, types or attributes nest more than 500 deep. That is our limit; `mlir-opt` overflows its stack later. "
    "It is only a hint on a type alias that takes in more than 5,000 parts from other aliases: the rest of that type "
    "is not checked, and cannot be lowered.",
)
UNKNOWN_OP = Rule(
    "mlir/unknown-op",
    "The dialect has no op of this name in the chosen MLIR release. Ops of dialects that we do not know are no error.",
    given="",
    wrong="nvvm.cp.async.commit_group",
    right="nvvm.cp.async.commit.group",
)
GENERIC_FORM_ONLY = Rule(
    "mlir/generic-form-only",
    "The op has no custom syntax. Write its name in quotes, its operands in parentheses, and a function type.",
    given="%x: i32",
    wrong="%zeros = llvm.intr.ctlz(%x) {is_zero_poison = false} : (i32) -> i32",
    right='%zeros = "llvm.intr.ctlz"(%x) <{is_zero_poison = false}> : (i32) -> i32',
)
UNKNOWN_ENUM_CASE = Rule(
    "mlir/unknown-enum-case",
    "The word is not one of the enum's cases. The message lists them, and completion offers them.",
    given="",
    wrong="nvvm.fence.proxy.release #nvvm.mem_scope<block>",
    right="nvvm.fence.proxy.release #nvvm.mem_scope<cta>",
)
UNKNOWN_DEFINITION = Rule(
    "mlir/unknown-attribute-or-type",
    "The dialect defines no attribute or type of this name, or the definition has no parameter of this name.",
    given="",
    wrong="nvvm.fence.proxy.release #nvvm.memscope<cta>",
    right="nvvm.fence.proxy.release #nvvm.mem_scope<cta>",
)
UNDEFINED_ALIAS = Rule(
    "mlir/undefined-alias",
    "An alias must be defined at the top level, above its first use and in the same `// -----` section. Only the "
    "location of an op or an argument, as in `loc(#loc7)`, may be defined further down.",
    wrong="func.func private @load(!tile)\n!tile = memref<64x64xf16, 3>",
    right="!tile = memref<64x64xf16, 3>\nfunc.func private @load(!tile)",
)
REDEFINED_ALIAS = Rule(
    "mlir/redefined-alias",
    "An alias can be defined only once in a section.",
    wrong="!tile = vector<4xf16>\n!tile = vector<8xf16>",
    right="!half_tile = vector<4xf16>\n!tile = vector<8xf16>",
)
INVALID_LITERAL = Rule(
    "mlir/invalid-literal",
    "A type or attribute is well spelt but cannot exist, such as a number that does not fit its type.",
    given="",
    wrong="%one = arith.constant 1 : f32",
    right="%one = arith.constant 1.0 : f32",
)
TYPE_COUNT = Rule(
    "mlir/type-count",
    "The op lists more or fewer types than it has operands.",
    given="%bar: !llvm.ptr<3>, %count: i32",
    wrong="nvvm.mbarrier.init %bar, %count : !llvm.ptr<3>",
    right="nvvm.mbarrier.init %bar, %count : !llvm.ptr<3>, i32",
)
COUNT = Rule(
    "mlir/count",
    "The op has the wrong number of operands, results, regions or successors. In generic form, an op with several "
    "optional operands says in `operandSegmentSizes` how many of each it has.",
    given="%mask: i32",
    wrong='"nvvm.bar.warp.sync"(%mask, %mask) : (i32, i32) -> ()',
    right='"nvvm.bar.warp.sync"(%mask) : (i32) -> ()',
)
RESULT_NAMES = Rule(
    "mlir/result-names",
    "The names before `=` must cover the op's results exactly. `%pair:2` names two, used as `%pair#0` and `%pair#1`.",
    given="",
    wrong="%done = nvvm.cp.async.commit.group",
    right="nvvm.cp.async.commit.group",
)
