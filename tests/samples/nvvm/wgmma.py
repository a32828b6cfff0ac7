from support.matrices import HALVES, wgmma
from support.samples import Sample


def product(n, k, types, d, suffix="", **options):
    opcode = f"wgmma.mma_async.sync.aligned.m64n{n}k{k}.{'.'.join(types)}{suffix} "
    return wgmma((64, n, k), types, d, opcode=opcode, **options)


SAMPLES = [
    Sample("", "nvvm.wgmma.fence.aligned", "wgmma.fence.sync.aligned"),
    Sample("", "nvvm.wgmma.commit.group.sync.aligned", "wgmma.commit_group.sync.aligned"),
    Sample("", "nvvm.wgmma.wait.group.sync.aligned 1", "wgmma.wait_group.sync.aligned"),
    product(256, 16, ("f32", "f16", "f16"), (128, "f32")),
    product(8, 16, ("f16", "f16", "f16"), (2, HALVES), scales=("zero", "neg", "one")),
    product(16, 16, ("f16", "f16", "f16"), (4, "i32"), layouts=("col", "col")),
    product(40, 16, ("f32", "bf16", "bf16"), (20, "f32"), layouts=("col", "row")),
    product(8, 8, ("f32", "tf32", "tf32"), (4, "f32"), scales=("one", "one", "neg")),
    product(8, 32, ("f32", "e4m3", "e5m2"), (4, "f32")),
    product(8, 32, ("f16", "e5m2", "e5m2"), (2, HALVES)),
    product(24, 32, ("s32", "u8", "u8"), (12, "i32"), overflow="wrapped"),
    product(240, 32, ("s32", "s8", "s8"), (120, "i32"), ".satfinite", overflow="satfinite"),
    product(8, 32, ("s32", "s8", "u8"), (4, "i32")),
    product(8, 32, ("s32", "u8", "s8"), (4, "i32")),
    product(8, 256, ("s32", "b1", "b1"), (4, "i32"), ".and.popc"),
]
