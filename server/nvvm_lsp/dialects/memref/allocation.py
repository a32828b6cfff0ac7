"""Buffers on the stack and the heap."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, since
from nvvm_lsp.dialects.common.indexing import index, plus, product, row_major_strides
from nvvm_lsp.dialects.common.memrefs import (
    Descriptor,
    byte_size,
    dimensions,
    from_fields,
    from_pointer,
    memref_type,
    natural_alignment,
)
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue, constant
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.memref.globals import space_of, storage_type
from nvvm_lsp.dialects.memref.rules import (
    DYNAMIC_SIZES,
    check_dynamic_sizes,
    check_kept,
    check_row_major,
    has_default_layout,
)
from nvvm_lsp.ir.attributes import AffineMap, StridedLayout
from nvvm_lsp.ir.findings import Findings, Related, Rule
from nvvm_lsp.ir.llvm_text import CannotLowerError, type_text
from nvvm_lsp.ir.operations import Block, Operation
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import GENERIC, GLOBAL, LOCAL, SHARED, same_types
from nvvm_lsp.ir.types import I1, I8, I64, POINTER, MemRefType, PointerType, listed
from nvvm_lsp.ir.wording import counted
from nvvm_lsp.syntax.op_parser import OpParser

family = Family(effects=[])

ALLOCA_SCOPE = Rule(
    "mlir/memref-alloca-scope",
    "A `memref.alloca` needs an op around it, such as a function, at whose end it is freed. A `memref.alloca_scope` "
    "is one, and must return values of the types that it declares.",
    wrong="%scratch = memref.alloca() : memref<4xf32>",
    right="func.func @f() {\n  %scratch = memref.alloca() : memref<4xf32>\n  return\n}",
)
_GROWING_STACK = since(52, ptx=73)
_HEAP_ALIGNMENT = 16  # what the device's `malloc` guarantees

alloca = family.op(
    "memref.alloca",
    "A buffer on the thread's own stack. It can stay in registers only if every index into it is a constant.",
)
alloc = family.op(
    "memref.alloc",
    "A buffer on the heap; in device code, each thread calls `malloc`. In shared memory it must have a static shape, "
    "and is one buffer for the whole block, however often the op runs.",
)
dealloc = family.op("memref.dealloc", "Frees a buffer that `memref.alloc` made.")
realloc = family.op("memref.realloc", "Changes the size of a 1-D heap buffer, and keeps the elements that still fit.")
scope = family.op("memref.alloca_scope", "Runs its region once, and then frees what `memref.alloca` made in it.")


@(alloc | alloca).rule
def _check_alloc_or_alloca(op: Statement) -> Findings:
    memref = memref_type(op)
    yield from check_dynamic_sizes(op, "dynamicSizes")
    layout, given = memref.layout, len(op.group("symbolOperands"))
    wanted = layout.symbols if isinstance(layout, AffineMap) else 0
    if isinstance(layout, StridedLayout):
        wanted = [layout.offset, *layout.strides].count(None)
    if given != wanted:
        message = f"the layout of {memref} takes {counted(wanted, 'symbol')} in `[...]`, not {given}"
        yield DYNAMIC_SIZES.at(op.span_of("symbolOperands") if given else op.result.span, message)


@alloca.context_rule
def _check_alloca_in_context(op: Operation) -> Findings:
    if not op.in_unknown_surroundings and not any("allocation-scope" in a.statement.traits for a in op.ancestors()):
        yield ALLOCA_SCOPE.at(op.statement.name_span, "`memref.alloca` has no stack here; move it into a function")


@alloca.requirement
def _alloca_requirement(op: Statement) -> Requirement:
    return _GROWING_STACK if op.group("dynamicSizes") else ANY_CHIP


def given_sizes(emit: Emitter, memref: MemRefType, operands: str) -> list[LlvmValue]:
    """The size of each dimension, where the current op has an operand for each `?`."""
    dynamic = iter(emit.operands(operands))
    return [next(dynamic) if size is None else index(size) for size in dimensions(memref)]


def row_major(
    emit: Emitter, memref: MemRefType, allocated: LlvmValue, aligned: LlvmValue, sizes: list[LlvmValue]
) -> LlvmValue:
    if not has_default_layout(memref):
        raise CannotLowerError(f"a new buffer has the row-major layout; take a view of one to get {memref}")
    return from_fields(emit, memref, [allocated, aligned, index(0), *sizes, *row_major_strides(emit, sizes)])


def _alignment(op: Statement, emit: Emitter) -> int:
    return op.integer("alignment") if op.has("alignment") else natural_alignment(emit.convert(memref_type(op).element))


def _is_in_cycle(block: Block) -> bool:
    reached, pending = set[Block](), block.successors
    while pending:
        if (following := pending.pop()) not in reached:
            reached.add(following)
            pending += following.successors
    return block in reached


def _may_outlive_its_turn(op: Operation) -> bool:
    """Whether a loop that does not free it could carry the buffer into the turn that makes the next one."""
    while op.parent is not None:
        carriers = [block for region in op.parent.regions for block in region.blocks]
        if op.parent.name != "scf.while":
            carriers = op.region.blocks[1:] if _is_in_cycle(op.block) else []
        if any(isinstance(type_, MemRefType) for block in carriers for type_ in block.argument_types):
            return True
        if "allocation-scope" in op.parent.statement.traits:
            break
        op = op.parent
    return False


def _grows_stack(op: Operation) -> bool:
    return op.name == "memref.alloca" and (bool(op.statement.operands) or _may_outlive_its_turn(op))


@alloca.lowering
def _lower_alloca(op: Statement, emit: Emitter) -> None:
    memref = memref_type(op)
    space, sizes = space_of(memref), given_sizes(emit, memref, "dynamicSizes")
    if space not in (GENERIC, LOCAL):
        raise CannotLowerError(f"the stack is in local memory, so it cannot hold {memref}; use a `memref.global`")
    if not _grows_stack(emit.operation):
        slot = emit.stack_slot(storage_type(emit, memref), _alignment(op, emit))
    elif emit.ptx < 73:
        raise CannotLowerError("a loop may keep several of these buffers alive, which needs PTX 7.3 or later")
    else:
        element = type_text(emit.convert(memref.element))
        slot = emit.instruction(POINTER, f"alloca {element}, {product(emit, sizes)}, align {_alignment(op, emit)}")
    pointer = emit.cast("addrspacecast", slot, PointerType(space))
    emit.define(row_major(emit, memref, pointer, pointer, sizes))


def _on_heap(op: Statement, emit: Emitter, sizes: list[LlvmValue]) -> LlvmValue:
    memref, alignment = memref_type(op), _alignment(op, emit)
    if space_of(memref) not in (GENERIC, GLOBAL):
        raise CannotLowerError(f"the heap is in global memory, so it cannot hold {memref}")
    size = byte_size(emit, emit.convert(memref.element), product(emit, sizes))
    padding = alignment if alignment > _HEAP_ALIGNMENT else 0
    allocated = aligned = emit.call_external("malloc", [plus(emit, size, index(padding))], POINTER)
    if padding:
        gap = emit.binary("and", emit.binary("sub", index(0), emit.cast("ptrtoint", allocated, I64)), alignment - 1)
        aligned = emit.element_address(allocated, I8, gap)
    allocated, aligned = (emit.cast("addrspacecast", p, PointerType(space_of(memref))) for p in (allocated, aligned))
    return row_major(emit, memref, allocated, aligned, sizes)


@alloc.lowering
def _lower_alloc(op: Statement, emit: Emitter) -> None:
    memref = memref_type(op)
    if space_of(memref) != SHARED:
        emit.define(_on_heap(op, emit, given_sizes(emit, memref, "dynamicSizes")))
        return
    if op.operands or not has_default_layout(memref):
        raise CannotLowerError("shared memory is laid out at compile time; take a view of `gpu.dynamic_shared_memory`")
    name, storage = emit.fresh_name("shared_buffer"), type_text(storage_type(emit, memref))
    emit.top_level(f"{name} = internal addrspace({SHARED}) global {storage} undef, align {_alignment(op, emit)}")
    emit.define(from_pointer(emit, memref, LlvmValue(PointerType(SHARED), name)))


def _free(emit: Emitter, memref: Descriptor) -> None:
    emit.call_external("free", [emit.cast("addrspacecast", memref.allocated(), POINTER)])


@dealloc.lowering
def _lower_dealloc(op: Statement, emit: Emitter) -> None:
    if space_of(memref_type(op, "memref")) != SHARED:
        _free(emit, Descriptor.of(emit, "memref"))


@realloc.rule
def _check_realloc(op: Statement) -> Findings:
    yield from check_row_major(op, "source", "_0")
    yield from check_kept(op, "source", "memory space", "element type")
    yield from check_dynamic_sizes(op, "dynamicResultSize")


@realloc.lowering
def _lower_realloc(op: Statement, emit: Emitter) -> None:
    old, (size,) = Descriptor.of(emit, "source"), given_sizes(emit, memref_type(op), "dynamicResultSize")
    new = Descriptor(emit, op.result.type, _on_heap(op, emit, [size]))
    kept = byte_size(emit, old.element, emit.intrinsic("llvm.umin", [size, old.size(0)], I64))
    emit.intrinsic("llvm.memcpy", [new.aligned(), old.aligned(), kept, constant(0, I1)])
    _free(emit, old)
    emit.define(new.value)


scope.form("(`->` type($results)^)? $bodyRegion")


@scope.syntax
def _parse_scope(p: OpParser) -> None:
    p.add_types("results", p.result_types() if p.accept("->") else [])
    p.region("bodyRegion")
    p.attribute_dictionary()


@scope.context_rule
def _check_scope_in_context(op: Operation) -> Findings:
    last = next(reversed(op.regions[0].operations), None)
    if not op.regions[0].closed or (last and not last.statement.is_valid):
        return
    ending = last if last and last.name == "memref.alloca_scope.return" else None
    returned, declared = ending.statement.operand_types if ending else (), op.statement.result_types
    if not same_types(returned, declared):
        related = [Related(ending, ending.statement.name_span, "it returns here")] if ending else []
        message = f"the scope declares ({listed(declared)}), but its region returns ({listed(returned)})"
        yield ALLOCA_SCOPE.at(op.statement.span_of("results"), message, related=related)


@scope.lowering
def _lower_scope(op: Statement, emit: Emitter) -> None:
    grows = any(map(_grows_stack, emit.operation.walk()))
    top = emit.intrinsic("llvm.stacksave", [], POINTER) if grows else None
    results = emit.inline(emit.operation.regions[0])
    if top:
        emit.intrinsic("llvm.stackrestore", [top])
    emit.define(*results)
