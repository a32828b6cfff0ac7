from support.matrices import mma

SAMPLES = [
    mma(
        op,
        (16, 8, k * times),
        types,
        (4, "i32"),
        (2 * times, "i32"),
        (4, "f32"),
        kind=kind,
        scaleVecSize=f"x{size}",
        blockScaleFormat=scales,
        opcode=f"{opcode}.sync.aligned.m16n8k{k * times}.row.col.kind::{kind}.block_scale.scale_vec::{size}X"
        f".f32.{'.'.join(types)}.f32.{scales}",
    )
    for op, opcode, times in (("block_scale", "mma", 1), ("sp.block_scale", "mma.sp::ordered_metadata", 2))
    for kind, k, types, size, scales in (
        ("mxf8f6f4", 32, ("e4m3", "e5m2"), 1, "ue8m0"),
        ("mxf8f6f4", 32, ("e3m2", "e2m3"), 1, "ue8m0"),
        ("mxf8f6f4", 32, ("e2m1", "e2m1"), 1, "ue8m0"),
        ("mxf4", 64, ("e2m1", "e2m1"), 2, "ue8m0"),
        ("mxf4nvf4", 64, ("e2m1", "e2m1"), 2, "ue8m0"),
        ("mxf4nvf4", 64, ("e2m1", "e2m1"), 4, "ue4m3"),
    )
]
