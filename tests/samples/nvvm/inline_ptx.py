from support.samples import Sample

MOVES = {"i1": "pred", "i16": "b16", "f16": "b16", "i32": "b32", "f32": "f32", "i64": "b64", "f64": "f64"}
MOVES |= {"vector<2xf16>": "b32", "vector<4xi8>": "b32", "vector<2xf32>": "b64", "vector<1xf32>": "f32"}
MOVES |= {"!llvm.ptr": "b64", "!llvm.ptr<3>": "b32"}

SAMPLES = [
    Sample(
        f"%x: {type_}",
        f'%r = nvvm.inline_ptx "mov.{kind} {{$w0}}, {{$r0}};" ro(%x : {type_}) -> {type_}',
        f"mov.{kind} %",
        type_,
    )
    for type_, kind in MOVES.items()
]
SAMPLES += [
    Sample("", '%r = nvvm.inline_ptx "mov.u32 $0, %tid.x;" -> i32', "%tid.x", "i32"),
    Sample("", '%n = llvm.mlir.constant(3 : i32) : i32\nnvvm.inline_ptx "pmevent %0;" ro(%n : i32)', "pmevent 3;"),
    Sample(
        "%x: i32, %p: i1", '%r = nvvm.inline_ptx "brev.b32 $0, $1;" ro(%x : i32), predicate = %p -> i32', "@%p", "i32"
    ),
    Sample("%p: i1", 'nvvm.inline_ptx "{ pmevent 1; $L: pmevent 2; }", predicate = %p', "@!%p"),
    Sample("%r: f32, %x: f32", 'nvvm.inline_ptx "add.f32 $0, $0, $1;" ro(%x : f32) rw(%r : f32)', "add.f32", "f32"),
]
