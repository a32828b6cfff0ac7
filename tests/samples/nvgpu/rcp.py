from support.samples import Sample

SAMPLES = [
    Sample(f"%x: {vector}", f"%r = nvgpu.rcp %x {{rounding = approx, ftz}} : {vector}", "rcp.approx.ftz.f32", vector)
    for vector in ("vector<1xf32>", "vector<2x3xf32>")
]
