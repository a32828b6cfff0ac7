"""Fetching a cache line, or a tensor map, before it is needed."""

from __future__ import annotations

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, chip_number, since
from nvvm_lsp.dialects import isa, limits
from nvvm_lsp.dialects.emitter import Emitter, LlvmValue
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.type_facts import CONSTANT, GENERIC, GLOBAL, LOCAL, SPACE_NAMES, address_space
from nvvm_lsp.ir.types import POINTER, PointerType
from nvvm_lsp.ir.wording import code_list, one_of

family = Family(isa=f"{isa.MOVEMENT}-prefetch-prefetchu")

TENSOR_MAP_PREFETCH = since(90, ptx=80)
EVICTION_PRIORITIES = ("evict_normal", "evict_last")
_PARAMETER_POINTER = PointerType(101)

PREFETCH_OPTIONS = Rule(
    "mlir/prefetch-options",
    "A prefetch names either a cache `level` or `tensormap`. `uniform` goes with L1, an eviction priority "
    "(`evict_normal` or `evict_last`) with L2, and a predicate with `tensormap`. `nvvm.prefetch.valid_addr` has "
    "only L1.",
    given="%p: !llvm.ptr<1>",
    wrong="nvvm.prefetch level = L1, evict_priority = evict_last, %p : !llvm.ptr<1>",
    right="nvvm.prefetch level = L2, evict_priority = evict_last, %p : !llvm.ptr<1>",
)
PREFETCH_POINTER = Rule(
    "mlir/prefetch-pointer",
    "A cache line is prefetched through a generic, global or local pointer, and a tensor map through a generic or "
    "constant one. `uniform` and `in_param_space` need a generic pointer, and an eviction priority a global one.",
    given="%p: !llvm.ptr, %global: !llvm.ptr<1>",
    wrong="nvvm.prefetch level = L2, evict_priority = evict_last, %p : !llvm.ptr",
    right="nvvm.prefetch level = L2, evict_priority = evict_last, %global : !llvm.ptr<1>",
)

family.cases(
    "PrefetchCacheLevel",
    {"L1": "This multiprocessor's own cache.", "L2": "The cache that the whole device shares."},
)
family.cases(
    "CacheEvictionPriority",
    {
        "evict_normal": "The default priority.",
        "evict_first": "Evicted before other lines: for data that is read once. Not for a prefetch.",
        "evict_last": "Evicted after other lines: for data that should stay.",
        "evict_unchanged": "Keeps the priority that the line has. Not for a prefetch.",
        "no_allocate": "Is not cached at all. Not for a prefetch.",
    },
)

prefetch = family.op(
    "nvvm.prefetch",
    "Starts to bring the line at `addr` into the cache of the given `level`, or with `tensormap` the TMA descriptor "
    "there into the descriptor cache. It is only a hint, and nothing waits for it.\n\n"
    "`uniform` fills the cache for values that a whole warp shares. `in_param_space` says that the tensor map is a "
    "kernel's argument.",
    requires=ANY_CHIP,
)
valid_address = family.op(
    "nvvm.prefetch.valid_addr",
    "Starts to bring at least the 32 bytes around `addr` into the L1 cache. Nothing waits for it.\n\n"
    "Unlike `nvvm.prefetch` it may fault: the byte at `addr` must be in global memory that this thread can read.",
    requires=since(90, ptx=94),
)

valid_address.limits(limits.Access("addr", "the address of this prefetch", spaces=limits.IN_GLOBAL, size=1))

(prefetch | valid_address).effects()


@prefetch.rule
def _check_prefetch(op: Statement) -> Findings:
    level, priority = op.case("cacheLevel"), op.case("evictPriority")
    if bool(level) == op.flag("tensormap"):
        message = "takes a `level` or `tensormap`, not both" if level else "needs `level = L1`, `L2`, or `tensormap`"
        yield PREFETCH_OPTIONS.at(op.span_of("cacheLevel"), f"a prefetch {message}")
    if level == "L2" and op.flag("uniform"):
        yield PREFETCH_OPTIONS.at(
            op.span_of("cacheLevel"), "the uniform cache is at level `L1`, not `L2`", fix="L1", safe=False
        )
    if priority and level != "L2":
        message = f"only a prefetch to `L2` has an eviction priority, and this is for `{level or 'tensormap'}`"
        yield PREFETCH_OPTIONS.at(op.span_of("evictPriority"), message)
    if priority and priority not in EVICTION_PRIORITIES:
        message = f"a prefetch's eviction priority is {code_list(EVICTION_PRIORITIES)}, not `{priority}`"
        yield PREFETCH_OPTIONS.at(op.span_of("evictPriority"), message)
    if level and op.has("predicate"):
        message = "only a `tensormap` prefetch takes a predicate; branch on it instead"
        yield PREFETCH_OPTIONS.at(op.span_of("predicate"), message)


@valid_address.rule
def _check_valid_address(op: Statement) -> Findings:
    if op.case("cacheLevel") != "L1":
        message = f"`{op.name}` has only the level `L1`; `nvvm.prefetch` has `{op.case('cacheLevel')}`"
        yield PREFETCH_OPTIONS.at(op.span_of("cacheLevel"), message)


def _allowed_spaces(op: Statement) -> tuple[str, tuple[int, ...]]:
    """What to call this variant, and the address spaces that it takes."""
    if op.flag("tensormap"):
        if op.flag("in_param_space"):
            return "a prefetch with `in_param_space`", (GENERIC,)
        return "a `tensormap` prefetch", (GENERIC, CONSTANT)
    if op.flag("uniform"):
        return "a `uniform` prefetch", (GENERIC,)
    if op.has("evictPriority"):
        return "a prefetch with an eviction priority", (GLOBAL,)
    return "a prefetch to a cache level", (GENERIC, GLOBAL, LOCAL)


@prefetch.rule
def _check_prefetch_pointer(op: Statement) -> Findings:
    (variant, spaces), address = _allowed_spaces(op), op.operand("addr")
    if address_space(address.type) not in spaces:
        allowed = one_of(f"{PointerType(space)} ({SPACE_NAMES[space]})" for space in spaces)
        yield PREFETCH_POINTER.at(address.type_span, f"{variant} takes {allowed}, not {address.type}")


@prefetch.requirement
def _prefetch_requirement(op: Statement) -> Requirement:
    if op.flag("tensormap"):
        return TENSOR_MAP_PREFETCH
    return since(80, ptx=74) if op.has("evictPriority") else ANY_CHIP


def prefetch_tensor_map(emit: Emitter, address: LlvmValue, predicate: LlvmValue | None = None) -> None:
    if predicate:  # the instruction names no state space, so it reads the address as a generic one
        emit.inline_ptx(
            "@$1 prefetch.tensormap [$0];", "l,b", [emit.cast("addrspacecast", address, POINTER), predicate]
        )
    else:
        emit.intrinsic("llvm.nvvm.prefetch.tensormap", [address])


@prefetch.lowering
def _lower_prefetch(op: Statement, emit: Emitter) -> None:
    address, predicate = emit.operand("addr"), emit.optional("predicate")
    if op.flag("tensormap"):
        if op.flag("in_param_space") and not predicate:
            address = emit.cast("addrspacecast", address, _PARAMETER_POINTER)
        prefetch_tensor_map(emit, address, predicate)
        return
    space = SPACE_NAMES[number] if (number := address_space(address.type)) else ""
    stem = "prefetchu" if op.flag("uniform") else "prefetch"
    name, priority = ".".join(filter(None, (stem, space, op.case("cacheLevel")))), op.case("evictPriority")
    if chip_number(emit.chip) >= 90 and emit.ptx >= 80:
        emit.intrinsic(f"llvm.nvvm.{name}{priority and '.' + priority.replace('_', '.')}", [address])
    else:  # the chip has the instruction, but LLVM selects its intrinsic only on newer ones
        emit.inline_ptx(f"{name}{priority and '::' + priority} [$0];", "l", [address])


@valid_address.lowering
def _lower_valid_address(op: Statement, emit: Emitter) -> None:
    space = ".global" * (address_space(op.type_of("addr")) == GLOBAL)
    emit.inline_ptx(f"prefetch{space}.L1::32B.valid_addr [$0];", "l", emit.operands())
