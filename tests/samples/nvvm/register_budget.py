from support.samples import Sample

SAMPLES = [
    Sample("", "nvvm.setmaxregister increase 232", "setmaxnreg.inc.sync.aligned.u32 \t232"),
    Sample("", "nvvm.setmaxregister decrease 40", "setmaxnreg.dec.sync.aligned.u32 \t40"),
]
