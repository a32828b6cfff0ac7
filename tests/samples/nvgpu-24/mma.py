from support.samples import Sample


def _mma(element, name, total, k, sparse=False):
    a, b, c = f"vector<{k // 8 // (1 + sparse)}x4x{element}>", f"vector<{k // 16}x4x{element}>", f"vector<2x2x{total}>"
    op = "mma.sp.sync(%a, %b, %c) metadata(%e)" if sparse else "mma.sync(%a, %b, %c)"
    return Sample(
        f"%a: {a}, %b: {b}, %c: {c}, %e: vector<2xi16>",
        f"%r = nvgpu.{op} mmaShape = [16, 8, {k}] : ({a}, {b}, {c}) -> {c}",
        f"mma{'.sp' * sparse}.sync.aligned.m16n8k{k}.row.col.{total}.{name}.{name}.{total}",
        c,
    )


SAMPLES = [
    _mma("f8E4M3FN", "e4m3", "f32", 32),
    _mma("f8E5M2", "e5m2", "f16", 16),
    _mma("f8E5M2", "e5m2", "f32", 64, sparse=True),
]
