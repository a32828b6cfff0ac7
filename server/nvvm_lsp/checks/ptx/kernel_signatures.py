"""What a kernel may be named, take and return, and that nothing calls it."""

from __future__ import annotations

import re

from nvvm_lsp.catalog.chips import ptx_text
from nvvm_lsp.checks.facts.callees import CALLS
from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.function import Found, Function, is_entry
from nvvm_lsp.dialects.common.functions import attributes_of, signature_of
from nvvm_lsp.dialects.common.symbols import defined_here
from nvvm_lsp.ir.attributes import SymbolRef, TypeAttr
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.sizes import Layout, layout_of, packed_size
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.types import POINTER, VOID, MemRefType, listed

_KERNEL = "llvm.func @{}({}) attributes {{nvvm.kernel}} {{\n  llvm.return\n}}"
_CALLER = "\nllvm.func @main() attributes {nvvm.kernel} {\n  llvm.call @step() : () -> ()\n  llvm.return\n}"
KERNEL_RESULT = Rule(
    "ptx/kernel-result",
    "A kernel returns nothing. It hands its results to the host through memory.",
    wrong="llvm.func @step(%x: f32) -> f32 attributes {nvvm.kernel} {\n  llvm.return %x : f32\n}",
    right=_KERNEL.format("step", "%x: f32, %out: !llvm.ptr"),
)
KERNEL_NAME = Rule(
    "ptx/kernel-name",
    "A kernel's name goes into the PTX as it is. There a name has letters, digits, `_` and `$`, and does not start "
    "with a digit.",
    wrong=_KERNEL.format("scan.block", ""),
    right=_KERNEL.format("scan_block", ""),
)
KERNEL_CALL = Rule(
    "ptx/kernel-call",
    "A kernel can only be launched. Move the code that two kernels share into a function that is no kernel.",
    wrong=_KERNEL.format("step", "") + _CALLER,
    right="llvm.func @step() {\n  llvm.return\n}" + _CALLER,
)
PARAMETER_SIZE = Rule(
    "ptx/parameter-size",
    "A kernel's parameters may take 32764 bytes in all, and before PTX 8.1 only 4352.",
    wrong=_KERNEL.format("step", "%table: !llvm.ptr {llvm.byval = !llvm.array<8192 x f32>}"),
    right=_KERNEL.format("step", "%table: !llvm.ptr"),
)
_NAME = re.compile(r"[A-Za-z][\w$]*|[_$][\w$]+", re.ASCII)
_RESERVED = ("WARP_SZ", "function_name", "inlined_at")
_MOST_BYTES, _MOST_BYTES_BEFORE, _LARGE_PARAMETERS_PTX = 32764, 4352, 81


def check_kernel_signatures(function: Function) -> Found:
    kernel = function.op
    if is_entry(kernel) and kernel.name != "gpu.launch" and is_device_code(function):
        yield from ((kernel, finding) for finding in _check_signature(function))
    for call in function.named(*CALLS):
        reference = call.statement.find("callee", SymbolRef)
        callee = call.resolve(reference) if reference else None
        if callee and is_entry(callee) and is_device_code(function):
            message = f"`{reference}` is a kernel, which can only be launched; move its body into a plain function"
            span, related = call.statement.span_of("callee"), [defined_here(callee)]
            yield call, KERNEL_CALL.at(span, message, related=related, severity="warning")


def _check_signature(function: Function) -> Findings:
    kernel = function.op.statement
    span, name = kernel.span_of("sym_name"), kernel.symbol_name or ""
    if results := [type_ for type_ in signature_of(kernel).results if type_ != VOID]:
        message = f"a kernel cannot return {listed(results)}; store the result through a pointer argument"
        yield KERNEL_RESULT.at(span, message)
    # LLVM renames a symbol that no other module can see.
    if (not _NAME.fullmatch(name) or name in _RESERVED) and kernel.case("linkage") not in ("internal", "private"):
        reason = "PTX reserves it" if name in _RESERVED else "use letters, digits, `_` and `$`, and start with a letter"
        yield KERNEL_NAME.at(span, f"`{name}` cannot be a kernel's name in PTX; {reason}")
    size = _parameter_bytes(kernel)
    oldest = min((target.ptx for target in function.targets if target.ptx), default=_LARGE_PARAMETERS_PTX)
    most = _MOST_BYTES if oldest >= _LARGE_PARAMETERS_PTX else _MOST_BYTES_BEFORE
    if size > most:
        limit = f"{most}" + f" in PTX {ptx_text(oldest)}" * (most != _MOST_BYTES)
        message = f"the parameters take {size} bytes, but a kernel's may take {limit}; pass a pointer to the data"
        yield PARAMETER_SIZE.at(span, message)


def _parameter_bytes(kernel: Statement) -> int:
    """The fewest bytes that the parameters can take, since a memref may be passed as one pointer."""
    layouts = []
    for position, type_ in enumerate(signature_of(kernel).inputs):
        copied = attributes_of(kernel, position).get("llvm.byval")
        passed = copied.value if isinstance(copied, TypeAttr) else POINTER if isinstance(type_, MemRefType) else type_
        layouts.append(layout_of(passed) or Layout(0, 1))
    return packed_size(layouts)
