"""Kernels that use more shared or constant memory than the chip has, or than their buffer has."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import Target
from nvvm_lsp.checks.facts.buffers import SYMBOL_READERS, Buffer, buffer_of, first_attribution, is_only_declared
from nvvm_lsp.checks.facts.callees import SOURCES, used_by_callees
from nvvm_lsp.checks.facts.device_code import is_device_code
from nvvm_lsp.checks.facts.uses import matters
from nvvm_lsp.checks.function import Found, Function, is_entry
from nvvm_lsp.dialects.compilers import dynamic_shared_bytes
from nvvm_lsp.ir.findings import Finding, Findings, Rule
from nvvm_lsp.ir.operations import Operation, Value
from nvvm_lsp.ir.spans import Span
from nvvm_lsp.ir.type_facts import CONSTANT, SHARED, SPACE_NAMES, address_space

_EXAMPLE = """
    llvm.mlir.global internal @tile() {{addr_space = 3 : i32}} : !llvm.array<{} x f32>
    llvm.func @step(%i: i32, %x: f32) attributes {{nvvm.kernel}} {{
      %tile = llvm.mlir.addressof @tile : !llvm.ptr<3>
      %slot = llvm.getelementptr %tile[%i] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
      llvm.store volatile %x, %slot : f32, !llvm.ptr<3>
      llvm.return
    }}"""
MEMORY_SIZE = Rule(
    "ptx/memory-size",
    "A kernel, with the functions that it calls, may use 48 KiB of static shared memory and 64 KiB of constant "
    "memory. The `a` targets allow more shared memory: 227 KiB, or 99 KiB on sm_120a and sm_121a. On the others, more "
    "must be dynamic shared memory. Without a chip, the largest limit counts. A launch, or a compiler's attribute such "
    "as `ttg.shared`, that asks for more dynamic shared memory than a block of the chip can have is a warning.",
    target="sm_80",
    wrong=_EXAMPLE.format(12289),
    right=_EXAMPLE.format(12288),
)
_POOL = """
    memref.global {}@pool : memref<0xf32, 3>
    func.func @step(%i: index, %x: f32) attributes {{gpu.kernel}} {{
      %pool = memref.get_global @pool : memref<0xf32, 3>
      memref.store %x, %pool[%i] : memref<0xf32, 3>
      return
    }}"""
EMPTY_SHARED = Rule(
    "ptx/empty-shared-buffer",
    "A shared global of size zero stands for the launch's dynamic shared memory only if it is an external declaration. "
    "A private, internal or defined one becomes a static buffer of one byte, so every access to it is out of bounds.",
    severity="warning",
    wrong=_POOL.format('"private" '),
    right=_POOL.format(""),
)
_KIB = 1024
_STATIC_SHARED, _MOST_SHARED, _MOST_CONSTANT = 48 * _KIB, 227 * _KIB, 64 * _KIB
# What one block can have, static and dynamic together, where that is less than `_MOST_SHARED`.
_SHARED_BY_CHIP = {"sm_75": 64, "sm_80": 163, "sm_87": 163} | dict.fromkeys(("sm_86", "sm_89", "sm_120", "sm_121"), 99)
_NOTES = 4


def check_memory_sizes(function: Function) -> Found:
    kernel = function.op
    if not is_entry(kernel) or not is_device_code(function):
        return
    if asked := dynamic_shared_bytes(kernel):
        span = asked.op.statement.span_of(asked.name)
        yield from ((asked.op, finding) for finding in check_dynamic_shared(asked.value, span, function.targets))
    own = [value for name in SOURCES for op in function.ops.get(name, ()) for value in op.results()]
    if (first := first_attribution(kernel)) is not None:
        own += kernel.regions[0].blocks[0].arguments[first:]
    buffers: list[tuple[Buffer, Value | None]] = [(buffer_of(value), value) for value in own]
    buffers += [(buffer, None) for buffer in used_by_callees(function)]
    chip = min((target.chip for target in function.targets), key=_static_limit)
    limits = {SHARED: _static_limit(chip), CONSTANT: _MOST_CONSTANT}
    # For a kernel that takes a pointer to constant memory, `ptxas` may move the constants to global memory.
    if any(address_space(value.type) == CONSTANT for value in kernel.regions[0].blocks[0].arguments):
        del limits[CONSTANT]
    for space, limit in limits.items():
        candidates = [(buffer, value) for buffer, value in buffers if buffer.space == space and buffer.size]
        if _total({buffer for buffer, _ in candidates}) > limit:
            kept = dict.fromkeys(buffer for buffer, value in candidates if not value or matters(function, value))
            if _total(set(kept)) > limit:
                yield kernel, _too_much(kernel, list(kept), space, limit, chip)


def check_empty_buffers(function: Function) -> Found:
    for value in (value for op in function.named(*SYMBOL_READERS) for value in op.results()):
        buffer = buffer_of(value)
        is_static = buffer.kind == "dynamic shared" and not is_only_declared(buffer.op)
        if is_static and is_device_code(function) and matters(function, value):
            way_out = (
                "public, with no initial value" if buffer.op.name == "memref.global" else "`external`, with no body"
            )
            message = (
                f"this becomes one byte of static shared memory, not the launch's dynamic memory; make it {way_out}"
            )
            yield buffer.op, EMPTY_SHARED.at(buffer.span, message)


def check_dynamic_shared(asked: int, span: Span, targets: list[Target]) -> Findings:
    chip = min((target.chip for target in targets), key=_block_limit)
    if asked > (limit := _block_limit(chip)):
        message = f"a block on {chip or 'any chip'} has at most {limit} bytes of shared memory, not {asked}"
        yield MEMORY_SIZE.at(span, message, severity="warning")


def _block_limit(chip: str | None) -> int:
    return _SHARED_BY_CHIP.get((chip or "").rstrip("af"), _MOST_SHARED // _KIB) * _KIB


def _static_limit(chip: str | None) -> int:
    return _block_limit(chip) if chip is None or chip.endswith("a") else _STATIC_SHARED


def _total(buffers: set[Buffer]) -> int:
    return sum(buffer.size or 0 for buffer in buffers)


def _too_much(kernel: Operation, buffers: list[Buffer], space: int, limit: int, chip: str | None) -> Finding:
    kind, way_out = ("static shared", "dynamic shared") if space == SHARED else (SPACE_NAMES[space], "global")
    total = _total(set(buffers))
    message = f"this kernel uses {total} bytes of {kind} memory, but {chip or 'the largest chip'} allows {limit}"
    advice = f"; use {way_out} memory" * (space != SHARED or total <= _block_limit(chip))
    largest = sorted(buffers, key=lambda buffer: -(buffer.size or 0))[:_NOTES]
    notes = [buffer.note(f"`{buffer.name}` takes {buffer.size} bytes") for buffer in largest]
    return MEMORY_SIZE.at(kernel.statement.span_of("sym_name"), message + advice, related=notes)
