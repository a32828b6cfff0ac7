"""The ops with which the host manages the device: async tokens, allocations and copies."""

from __future__ import annotations

from nvvm_lsp.dialects import effects
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.gpu.types import ASYNC_TOKEN
from nvvm_lsp.ir.attributes import AffineMap, StridedLayout
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import MemRefType
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[effects.Unknown()])

ALLOC_OPERANDS = Rule(
    "mlir/gpu-alloc-operands",
    "`gpu.alloc` takes one size in `( )` for each `?` of the shape, and one value in `[ ]` for each symbol of the "
    "layout.",
    given="%n: index",
    wrong="%buffer = gpu.alloc () : memref<?xf32>",
    right="%buffer = gpu.alloc (%n) : memref<?xf32>",
)
_LAUNCH = """
    HEAD blocks(%i, %j, %k) in (%a = %n, %b = %n, %c = %n)
        threads(%x, %y, %z) in (%d = %n, %e = %n, %f = %n) {
      gpu.terminator
    }"""
ASYNC_MODEL = Rule(
    "mlir/gpu-async-model",
    "From MLIR 24 on, a launch is ordered either by a stream, in `< >`, or by tokens. With tokens it is `async`, and "
    "gives a token of its own.",
    given="%n: index, %stream: !llvm.ptr",
    wrong=_LAUNCH.replace("HEAD", "%done = gpu.launch <%stream : !llvm.ptr> async"),
    right=_LAUNCH.replace("HEAD", "gpu.launch <%stream : !llvm.ptr>"),
    release=24,
)
MEMCPY_TYPES = Rule(
    "mlir/gpu-memcpy-types",
    "`gpu.memcpy` copies between memrefs of one element type and one shape. A `?` matches any size.",
    given="%device: memref<64xf32>, %host: memref<64xf32>, %short: memref<32xf32>",
    wrong="gpu.memcpy %device, %short : memref<64xf32>, memref<32xf32>",
    right="gpu.memcpy %device, %host : memref<64xf32>, memref<64xf32>",
)


def check_async_model(op: Statement) -> Findings:
    """For a launch, which alone can take a stream."""
    if op.release < 24:
        return
    if op.has("asyncDependencies") and not op.has("asyncToken"):
        message = "a launch that waits for tokens must give one too; write `%token = ... async [...]`"
        yield ASYNC_MODEL.at(op.span_of("asyncDependencies"), message)
    if op.has("asyncObject") and op.has("asyncToken"):
        yield ASYNC_MODEL.at(op.span_of("asyncObject"), "a launch takes either a stream or `async` tokens, not both")


@family.directive("AsyncDependencies")
def read_async_dependencies(p: OpParser, token: str, dependencies: str) -> None:
    span = p.reader.span
    if p.accept("async"):
        if not p.result_names:
            p.reader.reject("an `async` op gives a token, which needs a name, as in `%token = ...`", span)
        p.add_types(token, [ASYNC_TOKEN])
    if p.at("["):
        p.operands(dependencies, "[")


def refuse_host_code(op: Statement, emit: Emitter) -> None:
    raise CannotLowerError(f"`{op.name}` runs on the host, so it cannot stand in device code")


alloc, memcpy = family.op("gpu.alloc"), family.op("gpu.memcpy")
_OTHERS = ("dealloc", "memset", "wait", "host_register", "host_unregister", "set_default_device")
(alloc | memcpy | family.ops(f"gpu.{name}" for name in _OTHERS)).lowering(refuse_host_code)


def _symbol_count(layout: object) -> int:
    if isinstance(layout, StridedLayout):
        return (layout.offset, *layout.strides).count(None)
    return layout.symbols if isinstance(layout, AffineMap) else 0


@alloc.rule
def _check_alloc(op: Statement) -> Findings:
    memref = op.type_of("memref")
    assert isinstance(memref, MemRefType) and memref.shape is not None
    for group, wanted, noun in (
        ("dynamicSizes", memref.shape.count(None), "dynamic size"),
        ("symbolOperands", _symbol_count(memref.layout), "layout symbol"),
    ):
        if (given := len(op.group(group))) != wanted:
            yield ALLOC_OPERANDS.at(op.span_of(group), f"{memref} has {counted(wanted, noun)}, but this gives {given}")


@memcpy.rule
def _check_memcpy(op: Statement) -> Findings:
    target, source, span = op.type_of("dst"), op.type_of("src"), op.operand("src").type_span
    assert isinstance(target, MemRefType) and isinstance(source, MemRefType)
    if target.element != source.element:
        yield MEMCPY_TYPES.at(span, f"the source holds {source.element}, but the destination holds {target.element}")
    wanted, found = target.shape or (), source.shape or ()
    if len(wanted) != len(found) or any(
        None not in pair and pair[0] != pair[1] for pair in zip(wanted, found, strict=True)
    ):
        yield MEMCPY_TYPES.at(span, f"the source {source} does not have the shape of the destination {target}")
