"""One sample for each way of lowering and each requirement. `test_nvvm_floats.py` has every variant."""

from support.samples import Sample

F16X2, BF16X2, F32X2 = (f"vector<2x{element}>" for element in ("f16", "bf16", "f32"))
SAMPLES = []
for use, type_, opcode in (
    ("addf %a, %b", "f32", "add.rn.f32"),
    ("addf %a, %b", "f16", "add.rn.f16"),
    ("addf %a, %b rnd = <rm> ftz = true", F32X2, "add.rm.ftz.f32x2"),
    ("subf %a, %b rnd = <rz>", "f64", "sub.rz.f64"),
    ("subf %a, %b sat = <sat> ftz = true", F16X2, "sub.rn.ftz.sat.f16x2"),
    ("mulf %a, %b", BF16X2, "mul.rn.bf16x2"),
    ("mulf %a, %b sat = <sat>", F32X2, "mul.rn.sat.f32"),
    ("fma %a, %b, %c, rnd = <rp> ftz = true", "f32", "fma.rp.ftz.f32"),
    ("fma %a, %b, %c, rnd = <rn>", "bf16", "fma.rn.bf16"),
    ("fma %a, %b, %c, rnd = <rn> relu = true", F16X2, "fma.rn.relu.f16x2"),
    ("fma %a, %b, %c, rnd = <rn> oob = true", "f16", "fma.rn.oob.f16"),
    ("divf %a, %b approx = true", "f32", "div.approx.f32"),
    ("sqrt %a, rnd = <rz> ftz = true", "f32", "sqrt.rz.ftz.f32"),
    ("sqrt.approx %a", "f32", "sqrt.approx.f32"),
    ("rsqrt %a ftz = true", "f64", "rsqrt.approx.ftz.f64"),
    ("sin %a", "f32", "sin.approx.f32"),
    ("cos %a ftz = true", "f32", "cos.approx.ftz.f32"),
    ("log2 %a", "f32", "lg2.approx.f32"),
    ("ex2 %a", F16X2, "ex2.approx.f16x2"),
    ("ex2 %a ftz = true", BF16X2, "ex2.approx.ftz.bf16x2"),
):
    arguments = ", ".join(f"{name}: {type_}" for name in ("%a", "%b", "%c") if name in use)
    SAMPLES.append(Sample(arguments, f"%r = nvvm.{use} : {type_}", f"{opcode} ", type_))
