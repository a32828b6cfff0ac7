from support.samples import Sample

SAMPLES = []
GLOBAL, SHARED = ("!llvm.ptr<1>", "global"), ("!llvm.ptr<3>", "shared::cta")


def add(field, value, place, type_=""):
    (pointer, space), name = place, field.partition("[")[0]
    op = f"nvvm.tensormap.replace field = {field}, new_value = {value} in %map : {pointer}{type_ and f', {type_}'}"
    opcode = f"tensormap.replace.tile.{name}.{space}.b1024.b{type_[1:] or 32}"
    SAMPLES.append(Sample(f"%map: {pointer}, %i32: i32, %i64: i64", op, opcode))


for place in (GLOBAL, SHARED):
    for field in ("global_address", "global_stride[3]"):
        add(field, "%i64", place, "i64")
    for field in ("rank", "box_dim[0]", "global_dim[4]", "element_stride[1]"):
        add(field, "%i32", place, "i32")
for field, case, place in (
    ("elemtype", "tf32.ftz", GLOBAL),
    ("elemtype", "b4x16", SHARED),
    ("interleave_layout", "b32", SHARED),
    ("swizzle_mode", "b128", GLOBAL),
    ("swizzle_mode", "b96", SHARED),
    ("swizzle_atomicity", "b32_flip_b8", GLOBAL),
    ("fill_mode", "oob_nan", SHARED),
):
    add(field, f"#nvvm.tensormap_{field}<{case}>", place)
