from support.samples import Sample

ARGUMENTS = "%id: i32, %n: i32"
SAMPLES = [
    Sample("", "nvvm.barrier0", "bar.sync \t0;"),
    Sample("", "nvvm.barrier", "bar.sync \t0;"),
    Sample(ARGUMENTS, "nvvm.barrier id = %id", "bar.sync \t%r1;"),
    Sample(ARGUMENTS, "nvvm.barrier id = %id number_of_threads = %n", "bar.sync \t%r1, %r2;"),
    Sample(ARGUMENTS, "nvvm.barrier.arrive number_of_threads = %n", "bar.arrive \t0, %r1;"),
    Sample(ARGUMENTS, "nvvm.barrier.arrive id = %id number_of_threads = %n", "bar.arrive \t%r1, %r2;"),
    Sample("%mask: i32", "nvvm.bar.warp.sync %mask : i32", "bar.warp.sync"),
]
for kind in ("popc", "and", "or"):
    SAMPLES.append(Sample("%p: i32", f"%r = nvvm.barrier #nvvm.reduction<{kind}> %p -> i32", f"bar.red.{kind}", "i32"))
for name in ("arrive", "arrive.relaxed", "wait"):
    SAMPLES += [
        Sample("", f"nvvm.cluster.{name}", f"barrier.cluster.{name};"),
        Sample("", f"nvvm.cluster.{name} {{aligned}}", f"barrier.cluster.{name}.aligned;"),
    ]
