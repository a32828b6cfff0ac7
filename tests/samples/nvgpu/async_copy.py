from support.samples import Sample


def _copy(sizes, opcode, options="", source="memref<8x64xf16>"):
    return Sample(
        f"%from: {source}, %to: memref<64xf16, 3>, %i: index, %n: index",
        f"%t = nvgpu.device_async_copy %from[%i, %i], %to[%i], {sizes} {options} : {source} to memref<64xf16, 3>",
        opcode,
    )


SAMPLES = [
    *(_copy(f"{count}{limit}", "cp.async.ca.shared.global") for count in (2, 4, 8) for limit in ("", ", %n")),
    _copy("8", "cp.async.cg.shared.global", "{bypassL1}"),
    _copy("8, %n", "cp.async.cg.shared.global", "{bypassL1}", "memref<?x?xf16, #gpu.address_space<global>>"),
    Sample("", "%g = nvgpu.device_async_create_group", "cp.async.commit_group"),
    Sample("%g: !nvgpu.device.async.token", "nvgpu.device_async_wait %g", "cp.async.wait_group"),
    Sample("%g: !nvgpu.device.async.token", "nvgpu.device_async_wait %g {numGroups = 2 : i32}", "cp.async.wait_group"),
]
