from support.samples import Sample

FLAGGED = "!llvm.struct<({}, i1)>"
INTEGER_REDUCTIONS = {"add": "add.s32", "min": "min.s32", "max": "max.s32", "umin": "min.u32", "umax": "max.u32"}
INTEGER_REDUCTIONS |= {kind: f"{kind}.b32" for kind in ("and", "or", "xor")}

SAMPLES = [
    Sample("", "%r = nvvm.elect.sync -> i1", "elect.sync", "i1"),
    Sample("%m: i32", "%r = nvvm.elect.sync %m -> i1", "elect.sync", "i1"),
]
for kind in ("bfly", "up", "down", "idx"):
    for type_ in ("i32", "f32"):
        for attribute, result in (("", type_), ("{return_value_and_is_valid}", FLAGGED.format(type_))):
            body = f"%r = nvvm.shfl.sync {kind} %m, %x, %n, %n {attribute} : {type_} -> {result}"
            SAMPLES.append(Sample(f"%m: i32, %x: {type_}, %n: i32", body, f"shfl.sync.{kind}.b32", result))
for kind, opcode in INTEGER_REDUCTIONS.items():
    body = f"%r = nvvm.redux.sync {kind} %x, %m : i32 -> i32"
    SAMPLES.append(Sample("%x: i32, %m: i32", body, f"redux.sync.{opcode}", "i32"))
for kind in ("min", "max"):
    for options in ((), ("abs",), ("NaN",), ("abs", "NaN")):
        attributes = ", ".join(f"{option.lower()} = true" for option in options)
        body = f"%r = nvvm.redux.sync f{kind} %x, %m {{{attributes}}} : f32 -> f32"
        SAMPLES.append(Sample("%x: f32, %m: i32", body, ".".join(["redux.sync", kind, *options, "f32"]), "f32"))
for bits in (32, 64):
    for kind, result in (("any", "i32"), ("all", FLAGGED.format("i32"))):
        body = f"%r = nvvm.match.sync {kind} %m, %x : i{bits} -> {result}"
        SAMPLES.append(Sample(f"%m: i32, %x: i{bits}", body, f"match.{kind}.sync.b{bits}", result))
