from support.samples import Sample

ARGUMENTS = "%t: !llvm.ptr<6>, %v: vector<1xi32>"
OFFSET = "%n = llvm.mlir.constant(8 : i64) : i64\n"
SAMPLES = [
    Sample(
        ARGUMENTS,
        "%r = nvvm.tcgen05.ld %t pack shape = shape_32x32b : vector<1xi32>",
        "tcgen05.ld.sync.aligned.32x32b.x1.pack::16b.b32",
        "vector<1xi32>",
    ),
    Sample(
        ARGUMENTS,
        f"{OFFSET}nvvm.tcgen05.st %t, %v, %n shape = shape_16x32bx2 : vector<1xi32>",
        "tcgen05.st.sync.aligned.16x32bx2.x1.b32",
    ),
]
