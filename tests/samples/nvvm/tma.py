from support.samples import Sample

ARGUMENTS = "%far: !llvm.ptr<7>, %near: !llvm.ptr<3>, %map: !llvm.ptr, %x: i32, %o: i16, %h: i64, %p: i1"
# MLIR's name, the number of coordinates and of offsets, and PTX's name.
LOADS = [("tile", rank, 0, "tile") for rank in range(1, 6)] + [("tile_gather4", 5, 0, "tile::gather4")]
for rank in (3, 4, 5):
    LOADS += [("im2col", rank, rank - 2, "im2col"), ("im2col_w", rank, 2, "im2col::w")]
    LOADS.append(("im2col_w_128", rank, 2, "im2col::w::128"))
STORES = [("tile", rank, "tile") for rank in range(1, 6)] + [("im2col", rank, "im2col_no_offs") for rank in (3, 4, 5)]
SAMPLES = []


def box(rank, offsets=0):
    return f"box[{', '.join(['%x'] * rank)}]" + f" im2col[{', '.join(['%o'] * offsets)}]" * bool(offsets)


def add(op, opcode):
    SAMPLES.append(Sample(ARGUMENTS, f"nvvm.cp.async.bulk.tensor.{op}", opcode))


def load(operands, attributes, opcode):
    add(f"shared.cluster.global %far, %map, %near, {operands} {{{attributes}}} : !llvm.ptr<7>, !llvm.ptr", opcode)


for name, rank, offsets, spelt in LOADS:
    mode, place, size = f"mode = #nvvm.tma_load_mode<{name}>", box(rank, offsets), 2 if "gather" in name else rank
    load(place, mode, f"cp.async.bulk.tensor.{size}d.shared::cluster.global.{spelt}.mbarrier")
    add(
        f"shared.cluster.global %near, %map, %near, {place} {{{mode}, isCTAOnly = true}} : !llvm.ptr<3>, !llvm.ptr",
        f"cp.async.bulk.tensor.{size}d.shared::cta.global.{spelt}.mbarrier",
    )
    add(f"prefetch %map, {place} {{{mode}}} : !llvm.ptr", f"cp.async.bulk.prefetch.tensor.{size}d.L2.global.{spelt} ")
    if name in ("tile", "im2col"):
        load(f"{place} predicate = %p", mode, f"{size}d.shared::cluster.global{'.im2col' * bool(offsets)}.mbarrier")

OPTIONS = f"{box(2)} multicast_mask = %o l2_cache_hint = %h"
load(OPTIONS, "", "bytes.multicast::cluster.L2::cache_hint ")
load(OPTIONS, "group = #nvvm.cta_group<cta_1>", ".cta_group::1")
load(OPTIONS, "group = #nvvm.cta_group<cta_2>", ".cta_group::2")
load(f"{OPTIONS} predicate = %p", "group = #nvvm.cta_group<cta_1>", "bytes.multicast::cluster.L2::cache_hint ")
load(f"{OPTIONS} predicate = %p", "group = #nvvm.cta_group<cta_2>", ".cta_group::2")
add(f"shared.cluster.global %near, %map, %near, {box(1)} predicate = %p : !llvm.ptr<3>, !llvm.ptr", "shared::cluster")

TYPES = ": !llvm.ptr, !llvm.ptr<3>"
for name, rank, spelt in [*STORES, ("tile_scatter4", 5, "tile::scatter4")]:
    add(
        f"global.shared.cta %map, %near, {box(rank)} {{mode = #nvvm.tma_store_mode<{name}>}} {TYPES}",
        f"cp.async.bulk.tensor.{2 if 'scatter' in name else rank}d.global.shared::cta.{spelt}.bulk_group",
    )
add(f"global.shared.cta %map, %near, {box(2)} l2_cache_hint = %h {TYPES}", "bulk_group.L2::cache_hint")
add(f"global.shared.cta %map, %near, {box(5)}, predicate = %p {TYPES}", "5d.global.shared::cta.bulk_group")
for kind, (name, rank, spelt) in zip(("add", "min", "max", "inc", "dec", "and", "or", "xor"), STORES, strict=True):
    attributes = f"redKind = #nvvm.tma_redux_kind<{kind}>, mode = #nvvm.tma_store_mode<{name}>"
    add(
        f"reduce %map, %near, {box(rank)} {{{attributes}}} {TYPES}",
        f"cp.reduce.async.bulk.tensor.{rank}d.global.shared::cta.{kind}.{spelt}.bulk_group",
    )
