from support.samples import Sample

SUMS = "!llvm.struct<(f32, f32, f32, f32)>"
SCALES = "scaleA[%a, %i, %i] scaleB[%b, %i, %i]"
KEYWORDS = (
    "multiplicand_a_ptx_type = e2m1, multiplicand_b_ptx_type = e2m1, scale_vec_size = x4, block_scale_format = ue8m0, "
    "kind = mxf4nvf4"
)
SAMPLES = [
    Sample(
        "%a: i32, %b: i32, %c: f32, %i: i16",
        f"%zero = llvm.mlir.constant(0 : i32) : i32\n%r = nvvm.mma.{op} A[%a, %a, %a, %a] B[{b}] C[%c, %c, %c, %c] "
        f"{sparsity} {SCALES} shape = <m = 16, n = 8, k = {k}>, {KEYWORDS} : (i32, i32, f32) -> {SUMS}",
        f"{opcode}.sync.aligned.m16n8k{k}.row.col.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue8m0",
        SUMS,
    )
    for op, opcode, k, b, sparsity in (
        ("block_scale", "mma", 64, "%b, %b", ""),
        ("sp.block_scale", "mma.sp::ordered_metadata", 128, "%b, %b, %b, %b", "sparseMetadata[%a] selector[%zero]"),
    )
]
