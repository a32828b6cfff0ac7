from support.samples import Sample

SAMPLES = [
    Sample(f"%p: {source}, %rank: i32", f"%r = nvvm.mapa %p, %rank : {source} -> {result}", opcode, result)
    for source, result, opcode in (
        ("!llvm.ptr", "!llvm.ptr", "mapa.u64"),
        ("!llvm.ptr<3>", "!llvm.ptr<7>", "mapa.shared::cluster"),
    )
]
