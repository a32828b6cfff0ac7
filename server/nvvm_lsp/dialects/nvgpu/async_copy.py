"""Asynchronous copies from global to shared memory, and their groups."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvgpu.memory import check_shared, dimensions, element_bits, indexed_address, memref_of
from nvvm_lsp.dialects.nvvm.cp_async import COPY_SIZES, CP_ASYNC, commit_group, start_copy, wait_group
from nvvm_lsp.ir.attributes import AffineMap
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, GLOBAL, SPACE_NAMES, address_space, strided_layout
from nvvm_lsp.ir.types import I32, DialectType, MemRefType, PointerType, Type
from nvvm_lsp.ir.wording import counted, one_of

family = Family(isa=f"{isa.MOVEMENT}-cp-async")
_TOKEN = constant(0)  # a token only orders ops, so nothing reads its value

_GIVEN = "%from: memref<64xf32>, %to: memref<64xf32, 3>, %i: index"
_TYPES = ": memref<64xf32> to memref<64xf32, 3>"
_RIGHT = f"%copy = nvgpu.device_async_copy %from[%i], %to[%i], 4 {_TYPES}"

COPY_STRIDE = Rule(
    "mlir/async-copy-stride",
    "An async copy moves neighbouring bytes, so the last dimension of both memrefs must have a static stride of 1.",
    given=f"{_GIVEN}, %odd: memref<64xf32, strided<[2]>>",
    wrong="%copy = nvgpu.device_async_copy %odd[%i], %to[%i], 4 : memref<64xf32, strided<[2]>> to memref<64xf32, 3>",
    right=_RIGHT,
)
COPY_ELEMENT = Rule(
    "mlir/async-copy-element-type",
    "An async copy converts nothing: source and destination have the same integer or floating-point element type.",
    given=f"{_GIVEN}, %halves: memref<64xf16>",
    wrong="%copy = nvgpu.device_async_copy %halves[%i], %to[%i], 4 : memref<64xf16> to memref<64xf32, 3>",
    right=_RIGHT,
)
COPY_INDICES = Rule(
    "mlir/async-copy-index-count",
    "The source and the destination of an async copy each take one index for every dimension.",
    given=_GIVEN,
    wrong=f"%copy = nvgpu.device_async_copy %from[%i, %i], %to[%i], 4 {_TYPES}",
    right=_RIGHT,
)
COPY_SIZE = Rule(
    "mlir/async-copy-size",
    "One async copy moves 4, 8 or 16 bytes, and exactly 16 with `bypassL1`. The op counts elements, not bytes.",
    given=_GIVEN,
    wrong=f"%copy = nvgpu.device_async_copy %from[%i], %to[%i], 16 {_TYPES}",
    right=_RIGHT,
)
COPY_SOURCE = Rule(
    "ptx/async-copy-source",
    "An async copy can only read global memory. MLIR takes a source in any memory space and the PTX assembles, but "
    "the address that it reads is undefined.",
    given=f"{_GIVEN}, %shared: memref<64xf32, 3>",
    wrong="%copy = nvgpu.device_async_copy %shared[%i], %to[%i], 4 : memref<64xf32, 3> to memref<64xf32, 3>",
    right=_RIGHT,
    severity="warning",
)

copy = family.op(
    "nvgpu.device_async_copy",
    "Starts a copy of `dstElements` elements from global to shared memory, without passing through registers.\n\n"
    "They must make 4, 8 or 16 bytes, and both addresses must be aligned to that size. With `srcElements`, only "
    "that many are read and the rest of the destination is filled with zeros. `bypassL1` caches in L2 only, and "
    "needs 16 bytes.\n\n"
    "The data is there only after `nvgpu.device_async_create_group` and `nvgpu.device_async_wait`, and other "
    "threads need a barrier after that.",
    requires=CP_ASYNC,
)
create_group = family.op(
    "nvgpu.device_async_create_group",
    "Closes a group of async copies, which `nvgpu.device_async_wait` can then wait for.\n\n"
    "The group holds every copy that this thread has started since its last group, whichever tokens are listed: "
    "they only keep the compiler from reordering the ops. A group may be empty.",
    requires=CP_ASYNC,
)
wait = family.op(
    "nvgpu.device_async_wait",
    "Waits until at most `numGroups` of this thread's newest groups of async copies are pending. The default, 0, "
    "waits for all.\n\n"
    "The count decides what is awaited, and the token does not. Copies of other threads need a barrier as well.",
    requires=CP_ASYNC,
)

wait.limits(limits.pending_groups("numGroups"))

copy.effects(effects.Starts("cp.async", "nvgpu.device_async_create_group", "nvgpu.device_async_wait"))
copy.variant_effects(lambda op: [effects.Writes("dst", "dstIndices", _copy_bytes(op), "cp.async")])
create_group.effects(effects.Commits("cp.async"))


def _may_be_contiguous(memref: MemRefType) -> bool:
    layout = strided_layout(memref)
    if layout is None:  # MLIR simplifies a map with one result, and may find strides in it that we do not
        return isinstance(memref.layout, AffineMap) and len(memref.layout.results) == 1
    return not layout.strides or layout.strides[-1] == 1


def _copy_bytes(op: Statement) -> int:
    return element_bits(memref_of(op, "dst").element) * op.integer("dstElements") // 8


def _cache_modifier(op: Statement) -> str:
    return "cg" if op.flag("bypassL1") else "ca"


@copy.rule
def _check_copy(op: Statement) -> Findings:
    sides = {"src": "source", "dst": "destination"}
    for name, side in sides.items():
        if not _may_be_contiguous(memref := memref_of(op, name)):
            message = f"the last dimension of the {side} must have the stride 1, which {memref} does not promise"
            yield COPY_STRIDE.at(op.operand(name).type_span, message)
    source, destination, span = memref_of(op, "src"), memref_of(op, "dst"), op.operand("dst").type_span
    yield from check_shared(destination, span, "the destination")
    if source.element != destination.element:
        message = f"the source holds {source.element} and the destination {destination.element}; a copy cannot convert"
        yield COPY_ELEMENT.at(span, message)
    for name, side in sides.items():
        rank, given = len(dimensions(memref_of(op, name))), len(op.group(f"{name}Indices"))
        if given != rank:
            message = f"the {side} has rank {rank}, so it takes {counted(rank, 'index', 'indices')}, not {given}"
            yield COPY_INDICES.at(op.span_of(f"{name}Indices" if given else name), message)
    if not element_bits(destination.element):
        message = f"an async copy moves integers or floats of a fixed width, not {destination.element}"
        yield COPY_ELEMENT.at(span, message)


@copy.rule
def _check_copy_size(op: Statement) -> Findings:
    element, count, span = memref_of(op, "dst").element, op.integer("dstElements"), op.span_of("dstElements")
    bypasses = op.flag("bypassL1")
    sizes = COPY_SIZES[_cache_modifier(op)]
    if _copy_bytes(op) in sizes:
        return
    bits = element_bits(element)
    counts = [size * 8 // bits for size in sizes if size * 8 % bits == 0]
    ways_out = [f"make the count {one_of(counts)}"] if counts else ["use another element type"]
    if _copy_bytes(op) in COPY_SIZES["ca"]:
        ways_out.append("drop `bypassL1`")
    found = f"{count} x {element} is {counted(_copy_bytes(op), 'byte')}"
    subject = "a copy with `bypassL1`" if bypasses else "an async copy"
    yield COPY_SIZE.at(span, f"{subject} moves {one_of(sizes)} bytes, but {found}; {', or '.join(ways_out)}")


@copy.rule
def _check_copy_source(op: Statement) -> Findings:
    source = op.operand("src")
    if (space := address_space(source.type)) in SPACE_NAMES and space not in (GENERIC, GLOBAL):
        message = f"an async copy can only read global memory, and {source.type} is in {SPACE_NAMES[space]} memory"
        yield COPY_SOURCE.at(source.type_span, f"{message}; use a load and a store")


@family.type_conversion("nvgpu.device.async.token")
def _convert_device_async_token(type_: DialectType, convert: Callable[[Type], Type]) -> Type:
    return _TOKEN.type


@copy.lowering
def _lower_copy(op: Statement, emit: Emitter) -> None:
    memref = memref_of(op, "src")
    target = indexed_address(emit, "dst", "dstIndices")
    source = emit.cast("addrspacecast", indexed_address(emit, "src", "srcIndices"), PointerType(GLOBAL))
    source_bytes = None
    if count := emit.optional("srcElements"):
        source_bytes = emit.binary("lshr", emit.binary("mul", emit.resize(count, I32), element_bits(memref.element)), 3)
    start_copy(emit, target, source, _copy_bytes(op), _cache_modifier(op), source_bytes)
    emit.define(_TOKEN)


@create_group.lowering
def _lower_create_group(op: Statement, emit: Emitter) -> None:
    commit_group(emit)
    emit.define(_TOKEN)


@wait.lowering
def _lower_wait(op: Statement, emit: Emitter) -> None:
    wait_group(emit, op.integer("numGroups") if op.has("numGroups") else 0)


@copy.variant_limits
def _copy_limits(op: Statement) -> Iterator[limits.Limit]:
    size, count = _copy_bytes(op), op.integer("dstElements")
    yield limits.Bounds("srcElements", f"the number of elements that a copy of {count} reads", 0, count)
    yield limits.Access("dst", "the destination of this copy", size, indices="dstIndices", size=size, writes=True)
    if not op.has("srcElements"):  # with it, nothing need be read
        # `COPY_SOURCE` speaks of a space that the type names.
        spaces = limits.IN_GLOBAL if address_space(op.type_of("src")) == GENERIC else ()
        yield limits.Access("src", "the source of this copy", size, spaces, "srcIndices", size)


@wait.variant_effects
def _wait_effects(op: Statement) -> Iterator[effects.Effect]:
    yield effects.Awaits("cp.async", op.integer("numGroups") if op.has("numGroups") else 0, "numGroups")
