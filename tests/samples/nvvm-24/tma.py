from support.samples import Sample

ARGUMENTS = "%map: !llvm.ptr, %tile: !llvm.ptr<3>, %base: !llvm.ptr<1>, %x: i32, %n: i16, %h: i64"
HINT, ADDRESS = " l2_cache_hint = %h", ".override::global_address"
SAMPLES = []


def listed(keyword, value, count):
    return f" {keyword}[{', '.join([value] * count)}]" * bool(count)


def add(rank, clauses, mode, spelt, reduction="", override=True):
    name = ("reduce" if reduction else "global.shared.cta") + ".override" * override
    op = f"nvvm.cp.async.bulk.tensor.{name} %map, %tile,{' %base,' * override}{listed('box', '%x', rank)}{clauses}"
    op += f"{reduction and f', reduction = {reduction}'} mode = {mode}"
    opcode = f"cp{'.reduce' * bool(reduction)}.async.bulk.tensor.{2 if 'scatter' in mode else rank}d.global.shared::cta"
    opcode += f"{reduction and f'.{reduction}'}.{spelt}{'.L2::cache_hint' * (HINT in clauses)} "
    SAMPLES.append(Sample(ARGUMENTS, f"{op} : !llvm.ptr, !llvm.ptr<3>{', !llvm.ptr<1>' * override}", opcode))


for reduction in ("", "add"):
    add(3, "", "im2col_w", "im2col_no_offs::w.bulk_group", reduction, override=False)
    add(5, HINT, "im2col_w", "im2col_no_offs::w.bulk_group", reduction, override=False)
for reduction in ("", "xor"):
    add(2, "", "tile", f"tile.bulk_group{ADDRESS}", reduction)
    add(3, HINT, "im2col", f"im2col_no_offs.bulk_group{ADDRESS}", reduction)
    add(4, "", "im2col_w", f"im2col_no_offs::w.bulk_group{ADDRESS}", reduction)
    add(1, " tensor_size[%n]", "tile", f"tile.bulk_group{ADDRESS}.override::global_dim", reduction)
    for rank, hint in ((2, HINT), (5, "")):
        sizes = f"{listed('tensor_size', '%n', rank)}{listed('lower_stride', '%x', rank - 1)} upper_stride[%n]"
        add(rank, sizes + hint, "tile", f"tile.bulk_group{ADDRESS}.override::global_dim_stride", reduction)
add(5, "", "tile_scatter4", f"tile::scatter4.bulk_group{ADDRESS}")
