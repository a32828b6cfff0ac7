import itertools

from support.samples import Sample

F8 = {"f8E4M3FN": "e4m3", "f8E5M2": "e5m2"}
F6 = {"f6E2M3FN": "e2m3", "f6E3M2FN": "e3m2"}
F4 = {"f4E2M1FN": "e2m1"}
BYTES, HALVES, BRAINS, FLOATS = "vector<2xi8>", "vector<2xf16>", "vector<2xbf16>", "vector<4xf32>"
SAMPLES = []


def add(source, op, opcode, result):
    SAMPLES.append(Sample(f"%a: {source}, %bits: i32", f"%r = nvvm.convert.{op}", opcode, result))


def options(rounding=None, relu=False, saturate=False):
    entries = [f"rnd = #nvvm.fp_rnd_mode<{rounding}>"] * bool(rounding) + ["relu = true"] * relu
    return "{" + ", ".join(entries + ["sat = #nvvm.sat_mode<satfinite>"] * saturate) + "}"


for relu, saturate in itertools.product((False, True), repeat=2):
    clamps = ".relu" * relu + ".satfinite" * saturate
    for rounding in ("rn", "rz") if relu else ("rn", "rz", "rna"):
        add("f32", f"float.to.tf32 %a {options(rounding, relu, saturate)}", f"cvt.{rounding}{clamps}.tf32.f32", "i32")
    for rounding, (half, result) in itertools.product(("rn", "rz", "rs"), (("f16", HALVES), ("bf16", BRAINS))):
        op = f"f32x2.to.{half}x2 %a, %a{', %bits' * (rounding == 'rs')} {options(rounding, relu, saturate)} : {result}"
        add("f32", op, f"cvt.{rounding}{clamps}.{half}x2.f32", result)

for relu in (False, True):
    flag, clamp = options(relu=relu), ".relu" * relu
    for name, spelt in F8.items():
        opcode = f"cvt.rn.satfinite{clamp}.{spelt}x2"
        add("f32", f"f32x2.to.f8x2 %a, %a {options('rn', relu, True)} : i16 ({name})", f"{opcode}.f32", "i16")
        add(HALVES, f"f16x2.to.f8x2 %a {flag} : {HALVES} -> {BYTES} ({name})", f"{opcode}.f16x2", BYTES)
    for bits, formats, pair, quad in (
        (8, F8, BYTES, "vector<4xi8>"),
        (6, F6, BYTES, "vector<4xi8>"),
        (4, F4, "i8", "i16"),
    ):
        for name, spelt in formats.items():
            op = f"f{bits}x2.to.f16x2 %a {flag} : {pair} ({name}) -> {HALVES}"
            add(pair, op, f"cvt.rn{clamp}.f16x2.{spelt}x2", HALVES)
            op = f"f32x4.to.f{bits}x4 %a, %bits {flag} : {FLOATS} -> {quad} ({name})"
            add(FLOATS, op, f"cvt.rs{clamp}.satfinite.{spelt}x4.f32", quad)
            if bits != 8:
                op = f"f32x2.to.f{bits}x2 %a, %a {flag} : {pair} ({name})"
                add("f32", op, f"cvt.rn.satfinite{clamp}.{spelt}x2.f32", pair)

for rounding, saturate in itertools.product(("rz", "rp"), (False, True)):
    flags, opcode = options(rounding, saturate=saturate), f"cvt.{rounding}{'.satfinite' * saturate}.ue8m0x2"
    add("f32", f"f32x2.to.f8x2 %a, %a {flags} : {BYTES} (f8E8M0FNU)", f"{opcode}.f32", BYTES)
    add(BRAINS, f"bf16x2.to.f8x2 %a {flags} : {BRAINS} -> i16 (f8E8M0FNU)", f"{opcode}.bf16x2", "i16")
add(BYTES, f"f8x2.to.bf16x2 %a : {BYTES} (f8E8M0FNU) -> {BRAINS}", "cvt.rn.bf16x2.ue8m0x2", BRAINS)
