from support.samples import Sample

_TILE = "memref<64x64xf16, 3>"
_MAP = f"!nvgpu.tensormap.descriptor<tensor = {_TILE}, swizzle = swizzle_128b, l2promo = none, oob = zero, interleave = none>"
_MATRIX = f"!nvgpu.warpgroup.descriptor<tensor = {_TILE}>"
_SUM = "!nvgpu.warpgroup.accumulator<fragmented = vector<64x8xf32>>"


def _product(a, b, total, k, opcode, flags=""):
    left = f"!nvgpu.warpgroup.descriptor<tensor = memref<64x{k}x{a}, 3>>"
    right = f"!nvgpu.warpgroup.descriptor<tensor = memref<{k}x8x{b}, 3>>"
    result = f"!nvgpu.warpgroup.accumulator<fragmented = vector<64x8x{total}>>"
    return Sample(
        f"%a: {left}, %b: {right}, %c: {result}",
        f"%r = nvgpu.warpgroup.mma %a, %b, %c {{waitGroup = 0{flags}}} : {left}, {right}, {result} -> {result}",
        f"wgmma.mma_async.sync.aligned.m64n8k{k}.{opcode}",
        result,
    )


SAMPLES = [
    Sample(
        f"%tile: {_TILE}, %map: {_MAP}",
        f"%r = nvgpu.warpgroup.generate.descriptor %tile, %map : {_TILE}, {_MAP} -> {_MATRIX}",
        "or.b64",
        _MATRIX,
    ),
    Sample("", f"%r = nvgpu.warpgroup.mma.init.accumulator -> {_SUM}", "st.param", _SUM),
    Sample(
        f"%sum: {_SUM}, %to: memref<64x8xf32, 3>",
        f"nvgpu.warpgroup.mma.store %sum, %to : {_SUM} to memref<64x8xf32, 3>",
        "st.shared",
    ),
    _product("f16", "f16", "f32", 16, "f32.f16.f16"),
    _product("f16", "f16", "f16", 16, "f16.f16.f16", ", transposeB"),
    _product("bf16", "bf16", "f32", 16, "f32.bf16.bf16", ", transposeA, transposeB"),
    _product("tf32", "tf32", "f32", 8, "f32.tf32.tf32"),
    _product("f8E4M3FN", "f8E5M2", "f32", 32, "f32.e4m3.e5m2"),
]
