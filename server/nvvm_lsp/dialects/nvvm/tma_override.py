"""TMA stores and reductions that take the tensor's address, and perhaps its sizes and strides, from operands."""

from __future__ import annotations

from collections.abc import Iterator

from nvvm_lsp.catalog.chips import ANY_CHIP, Requirement, no_chip
from nvvm_lsp.dialects import effects, isa, limits
from nvvm_lsp.dialects.emitter import Emitter
from nvvm_lsp.dialects.family import Family
from nvvm_lsp.dialects.nvvm.tcgen05 import SM_107
from nvvm_lsp.dialects.nvvm.tma import COMMIT, check_coordinates, check_reduce_mode
from nvvm_lsp.dialects.nvvm.tma_store_text import emit_inline_store
from nvvm_lsp.ir.findings import Findings, Rule
from nvvm_lsp.ir.statements import Statement
from nvvm_lsp.ir.wording import counted

family = Family(isa=f"{isa.MOVEMENT}-cp-async-bulk-tensor")

_EXAMPLE = (
    "nvvm.cp.async.bulk.tensor.global.shared.cta.override %map, %tile, %base, box[%x, %x]\n"
    "  tensor_size[%n, %n] lower_stride[{}] upper_stride[%high] : !llvm.ptr, !llvm.ptr<3>, !llvm.ptr<1>"
)
TMA_OVERRIDE = Rule(
    "mlir/tma-override",
    "Only a copy in `tile` mode can replace the sizes and strides of its tensor map. It gives a `tensor_size` for "
    "each coordinate. Strides need those sizes, and are one fewer, with `lower_stride` and `upper_stride` together.",
    given="%map: !llvm.ptr, %tile: !llvm.ptr<3>, %base: !llvm.ptr<1>, %x: i32, %n: i16, %low: i32, %high: i16",
    wrong=_EXAMPLE.format("%low, %low"),
    right=_EXAMPLE.format("%low"),
    release=24,
)

_OVERRIDES = (
    "`overrideAddr` is aligned to 16 bytes, and the 128 KiB from there on must be allocated. The tensor map itself "
    "is not changed.\n\nIn `tile` mode, `tensor_size` also replaces the tensor's sizes, with 8 bits for each, and all "
    "coordinates must then be 0. From two dimensions on it needs the strides too, which count units of 16 bytes: "
    "`lower_stride` has the low 32 bits of each, and `upper_stride` packs 4 more bits for each."
)
store = family.op(
    "nvvm.cp.async.bulk.tensor.global.shared.cta.override",
    "Starts a TMA copy from this block's shared memory to one box of a tensor that lies at `overrideAddr`, and not "
    f"where its tensor map says.\n\n{_OVERRIDES}\n\nOrdinary stores to `srcMem` need an async `nvvm.fence.proxy` "
    f"before the copy. {COMMIT}",
    requires=SM_107,
)
reduce = family.op(
    "nvvm.cp.async.bulk.tensor.reduce.override",
    "Starts a TMA reduction, which combines this block's shared memory with one box of a tensor that lies at "
    f"`overrideAddr`, and not where its tensor map says.\n\n{_OVERRIDES}\n\n{COMMIT}",
    requires=SM_107,
)

reduce.isa(f"{isa.MOVEMENT}-cp-reduce-async-bulk-tensor")

(store | reduce).limits(
    limits.tensor_map("tmaDescriptor"),
    limits.tma_tile("srcMem"),
    limits.Access("overrideAddr", "the tensor of a TMA copy", 16, writes=True),
    limits.Bounds("tensorSize", "the first `tensor_size`", 0, 255),
)
(store | reduce).effects(effects.Reads("srcMem", route="bulk"), effects.Starts("bulk"))

reduce.rule(check_reduce_mode)
(store | reduce).rule(check_coordinates)


@(store | reduce).variant_limits
def _coordinate_limits(op: Statement) -> Iterator[limits.Limit]:
    if op.has("tensorSize"):
        yield limits.Bounds("coordinates", "with `tensor_size`, the first coordinate", 0, 0)


@(store | reduce).rule
def _check_overrides(op: Statement) -> Findings:
    rank, sizes, strides = (len(op.group(name)) for name in ("coordinates", "tensorSize", "lowerStride"))
    if sizes and op.case("mode") != "tile":
        message = f"only the `tile` mode takes a `tensor_size`, not `{op.case('mode')}`"
        yield TMA_OVERRIDE.at(op.span_of("tensorSize"), message)
    if sizes and sizes != rank:
        message = f"with {counted(rank, 'coordinate')}, `tensor_size` has {counted(rank, 'size')}, not {sizes}"
        yield TMA_OVERRIDE.at(op.span_of("tensorSize"), message)
    if strides and not sizes:
        yield TMA_OVERRIDE.at(op.span_of("lowerStride"), "strides can be replaced only together with `tensor_size`")
    if strides and strides != rank - 1:
        message = f"a tensor with {counted(rank, 'dimension')} has {counted(rank - 1, 'stride')}, not {strides}"
        yield TMA_OVERRIDE.at(op.span_of("lowerStride"), message)
    if bool(strides) != op.has("upperStride"):
        message = "`lower_stride` and `upper_stride` are the two parts of the strides; give both or neither"
        yield TMA_OVERRIDE.at(op.span_of("lowerStride" if strides else "upperStride"), message)


@(store | reduce).requirement
def _strides_requirement(op: Statement) -> Requirement:
    if len(op.group("tensorSize")) > 1 and not op.has("lowerStride"):
        return no_chip("from two dimensions on, `tensor_size` needs `lower_stride` and `upper_stride`")
    return ANY_CHIP


@store.lowering
def _lower_store(op: Statement, emit: Emitter) -> None:
    emit_inline_store(op, emit)


@reduce.lowering
def _lower_reduce(op: Statement, emit: Emitter) -> None:
    emit_inline_store(op, emit, op.case("redKind"))
