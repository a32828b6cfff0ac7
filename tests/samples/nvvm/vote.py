from support.samples import Sample

SAMPLES = [
    Sample("%m: i32, %p: i1", f"%r = nvvm.vote.sync {kind} %m, %p -> {result}", f"vote.sync.{kind}", result)
    for kind, result in {"any": "i1", "all": "i1", "uni": "i1", "ballot": "i32"}.items()
]
