from support.samples import Sample

ARGUMENTS = "%id: i32, %n: i32"
SAMPLES = [
    Sample(ARGUMENTS, "nvvm.barrier number_of_threads = %n", "bar.sync \t0, %r1;"),
    Sample("", "nvvm.barrier aligned = false", "barrier.sync \t0;"),
    Sample(ARGUMENTS, "nvvm.barrier id = %id number_of_threads = %n aligned = false", "barrier.sync \t%r1, %r2;"),
    Sample(ARGUMENTS, "nvvm.barrier.arrive number_of_threads = %n", "bar.arrive \t0, %r1;"),
    Sample(ARGUMENTS, "nvvm.barrier.arrive number_of_threads = %n aligned = false", "barrier.arrive \t0, %r1;"),
]
for kind in ("popc", "and", "or"):
    start = f"%r = nvvm.barrier.reduction #nvvm.reduction<{kind}> %n"
    SAMPLES += [
        Sample(ARGUMENTS, f"{start} -> i32", f"bar.red.{kind}", "i32"),
        Sample(ARGUMENTS, f"{start} id = %id -> i32 aligned = false", f"barrier.red.{kind}", "i32"),
    ]
for pointer, space in (("!llvm.ptr", ""), ("!llvm.ptr<3>", ".shared")):
    arguments, opcode = f"%bar: {pointer}, %n: i32, %p: i1", f"mbarrier.init.layout::v1{space}.b64"
    SAMPLES += [
        Sample(arguments, f"nvvm.mbarrier.init %bar, %n layout = 1 : {pointer}, i32", opcode),
        Sample(arguments, f"nvvm.mbarrier.init %bar, %n layout = 1, predicate = %p : {pointer}, i32, i1", opcode),
    ]
    for layout, keyword in enumerate(("", " layout = 1")):
        body = f"%r = nvvm.mbarrier.check_layout %bar{keyword} : {pointer} -> i1"
        SAMPLES.append(Sample(arguments, body, f"mbarrier.check_layout.layout::v{layout}{space}.b64", "i1"))
