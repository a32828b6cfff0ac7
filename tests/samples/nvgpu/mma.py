from support.samples import Sample

# For each element: how many fill a register, and its name in PTX.
_ELEMENTS = {"f16": (2, "f16"), "bf16": (2, "bf16"), "f32": (1, "tf32"), "f64": (1, "f64")}
_ELEMENTS |= {"i8": (4, "s8"), "ui8": (4, "u8"), "i4": (8, "s4"), "ui4": (8, "u4")}


def _mma(element, total, m, k, sparse=False):
    row, name = _ELEMENTS[element]
    a = f"vector<{m * k // 32 // row // (1 + sparse)}x{row}x{element}>"
    b, c = f"vector<{k // 4 // row}x{row}x{element}>", f"vector<{m // 8}x2x{total}>"
    op = "mma.sp.sync(%a, %b, %c) metadata(%e)" if sparse else "mma.sync(%a, %b, %c)"
    total = total.replace("i", "s")
    return Sample(
        f"%a: {a}, %b: {b}, %c: {c}, %e: vector<2xi16>",
        f"%r = nvgpu.{op} {{mmaShape = [{m}, 8, {k}]{', tf32Enabled' * (element == 'f32')}}} : ({a}, {b}, {c}) -> {c}",
        f"mma{'.sp' * sparse}.sync.aligned.m{m}n8k{k}.row.col{'.satfinite' * (total == 's32')}.{total}.{name}.{name}.{total}",
        c,
    )


_HALVES = (("f16", "f16"), ("f16", "f32"), ("bf16", "f32"))
SAMPLES = [
    *(_mma(*types, 16, k) for types in _HALVES for k in (8, 16)),
    *(_mma("f32", "f32", 16, k) for k in (4, 8)),
    *(_mma("f64", "f64", m, k) for m, k in ((8, 4), (16, 4), (16, 8), (16, 16))),
    *(_mma(element, "i32", m, k) for element in ("i8", "ui8") for m, k in ((8, 16), (16, 16), (16, 32))),
    *(_mma(element, "i32", m, k) for element in ("i4", "ui4") for m, k in ((8, 32), (16, 32), (16, 64))),
    *(_mma(*types, 16, k, sparse=True) for types in _HALVES for k in (16, 32)),
    *(_mma("f32", "f32", 16, k, sparse=True) for k in (8, 16)),
    *(_mma(element, "i32", 16, k, sparse=True) for element in ("i8", "ui8") for k in (32, 64)),
    *(_mma(element, "i32", 16, k, sparse=True) for element in ("i4", "ui4") for k in (64, 128)),
]
