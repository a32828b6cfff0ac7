from support.samples import Sample


def sample(options, space, opcode):
    return Sample(f"%p: !llvm.ptr<{space}>", f"nvvm.prefetch {options}, %p : !llvm.ptr<{space}>", opcode)


SAMPLES = [
    sample("level = L1 uniform", 0, "prefetchu.L1"),
    sample("level = L2, evict_priority = evict_last", 1, "prefetch.global.L2::evict_last"),
    sample("level = L2, evict_priority = evict_normal", 1, "prefetch.global.L2::evict_normal"),
    sample("tensormap", 0, "prefetch.tensormap"),
    sample("tensormap", 4, "prefetch.const.tensormap"),
    sample("tensormap in_param_space", 0, "prefetch.param.tensormap"),
]
for level in ("L1", "L2"):
    for space, name in ((0, ""), (1, ".global"), (5, ".local")):
        SAMPLES.append(sample(f"level = {level}", space, f"prefetch{name}.{level}"))
for space, opcode in ((0, "prefetch.tensormap"), (4, "cvta.const")):
    body = f"nvvm.prefetch tensormap, %p, predicate = %on : !llvm.ptr<{space}>, i1"
    SAMPLES.append(Sample(f"%p: !llvm.ptr<{space}>, %on: i1", body, opcode))
