from support.samples import Sample

SAMPLES = []

for shape, count, kind, flags, element, spelt in (
    ("32x32b", 2, "min", "", "i32", "u32"),
    ("32x32b", 128, "max", "abs nan", "f32", "abs.NaN.f32"),
    ("32x32b", 8, "min", "abs", "f32", "abs.f32"),
    ("16x32bx2", 4, "max", "", "i32", "u32"),
    ("16x32bx2", 16, "min", "nan", "f32", "NaN.f32"),
):
    split = shape == "16x32bx2"
    body = "%n = llvm.mlir.constant(8 : i64) : i64\n" * split
    body += f"%v, %r = nvvm.tcgen05.ld.red {kind} %t{', %n' * split} shape = shape_{shape} {flags}"
    opcode = f"tcgen05.ld.red.sync.aligned.{shape}.x{count}.{kind}.{spelt}"
    SAMPLES.append(Sample("%t: !llvm.ptr<6>", f"{body} : vector<{count}x{element}>, {element}", opcode, element))
