from support.samples import Sample

SUMS = {"f32": (4, "f32"), "f16": (2, "vector<2xf16>")}


def mma(op, k, types, sums, keywords, opcode):
    sparse, (count, register) = op == "sp.sync", SUMS[sums]
    a, b = ", ".join(["%a"] * (4 if sparse else k // 8)), ", ".join(["%b"] * (k // 16))
    result = f"!llvm.struct<({', '.join([register] * count)})>"
    body = (
        f"%zero = llvm.mlir.constant(0 : i32) : i32\n%r = nvvm.mma.{op} A[{a}] B[{b}] C[{', '.join(['%c'] * count)}] "
        f"{'sparseMetadata[%a] selector[%zero] ' * sparse}shape = <m = 16, n = 8, k = {k}>, "
        f"multiplicand_a_ptx_type = {types[0]}, multiplicand_b_ptx_type = {types[1]}{keywords} "
        f": (i32, i32, {register}) -> {result}"
    )
    return Sample(f"%a: i32, %b: i32, %c: {register}", body, f"{opcode}.{sums}.{'.'.join(types)}.{sums}", result)


SAMPLES = [
    *(
        mma("sync", k, types, sums, ", layout_a = row, layout_b = col", f"mma.sync.aligned.m16n8k{k}.row.col")
        for k in (16, 32)
        for types, sums in ((("e4m3", "e5m2"), "f32"), (("e5m2", "e5m2"), "f16"))
    ),
    mma("sp.sync", 64, ("e4m3", "e5m2"), "f32", "", "mma.sp.sync.aligned.m16n8k64.row.col"),
    mma("sp.sync", 64, ("e5m2", "e4m3"), "f32", ", ordered_metadata", "metadata.sync.aligned.m16n8k64.row.col"),
    *(
        mma("sp.sync", 64, types, sums, ", ordered_metadata, kind = f8f6f4", "m16n8k64.row.col.kind::f8f6f4")
        for types, sums in ((("e2m1", "e4m3"), "f32"), (("e4m3", "e3m2"), "f16"))
    ),
]
