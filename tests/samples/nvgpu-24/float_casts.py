from support.samples import Sample


def cast(op, shape, source, result, opcode, options=""):
    source, result = (f"vector<{shape}x{element}>" if shape else element for element in (source, result))
    return Sample(f"%x: {source}, %bits: i32", f"%r = nvgpu.{op} %x{options} : {source} to {result}", opcode, result)


SAMPLES = [
    cast("truncf", "4", "f32", "f16", "cvt.rn.satfinite.f16x2.f32"),
    cast("truncf", "", "f32", "bf16", "cvt.rz.relu.bf16x2.f32", " <rnd = rz, sat = none, relu = true>"),
    cast("truncf", "2x3", "f32", "bf16", "cvt.rs.satfinite.bf16x2.f32", ", %bits <rnd = rs>"),
    cast("truncf", "8", "f32", "f8E4M3FN", "cvt.rn.satfinite.e4m3x2.f32"),
    cast("truncf", "3", "f16", "f8E5M2", "cvt.rn.satfinite.relu.e5m2x2.f16x2", " <relu = true>"),
    cast("truncf", "4", "bf16", "f8E5M2", "cvt.rn.satfinite.e5m2x2.bf16x2"),
    cast("truncf", "2", "f64", "f8E4M3FN", "cvt.rn.satfinite.e4m3x2.f32"),
    cast("truncf", "4", "f32", "f6E2M3FN", "cvt.rn.satfinite.e2m3x2.f32", " <sat = none>"),
    cast("truncf", "4", "f16", "f6E3M2FN", "cvt.rn.satfinite.e3m2x2.f16x2"),
    cast("truncf", "8", "f32", "f4E2M1FN", "cvt.rn.satfinite.e2m1x2.f32"),
    cast("truncf", "8", "bf16", "f4E2M1FN", "cvt.rn.satfinite.e2m1x2.bf16x2"),
    cast("truncf", "4", "bf16", "f8E8M0FNU", "cvt.rp.satfinite.ue8m0x2.bf16x2", " <rnd = rp>"),
    cast("truncf", "", "f16", "f8E8M0FNU", "cvt.rz.ue8m0x2.f32", " <rnd = rz, sat = none>"),
    cast("truncf", "2", "f64", "f32", "cvt.rn.f32.f64"),
    cast("truncf", "", "f64", "f16", "cvt.rn.f16.f64", " <relu = true>"),
    cast("truncf", "", "f64", "bf16", "cvt.rn.f32.f64", " <sat = none>"),
    cast("extf", "4", "f8E4M3FN", "f16", "cvt.rn.f16x2.e4m3x2"),
    cast("extf", "", "f8E5M2", "f64", "cvt.rn.relu.f16x2.e5m2x2", " <relu = true>"),
    cast("extf", "2x2", "f8E4M3FN", "bf16", "cvt.rn.bf16x2.e4m3x2"),
    cast("extf", "4", "f6E3M2FN", "f32", "cvt.rn.f16x2.e3m2x2"),
    cast("extf", "8", "f4E2M1FN", "f16", "cvt.rn.f16x2.e2m1x2"),
    cast("extf", "3", "f4E2M1FN", "bf16", "cvt.rn.bf16x2.e2m1x2"),
    cast("extf", "2", "f8E8M0FNU", "f32", "cvt.rn.bf16x2.ue8m0x2"),
    cast("extf", "2", "f16", "f32", "cvt.f32.f16", " <relu = true>"),
    cast("extf", "", "f32", "f64", "cvt.f64.f32"),
]
