from support.samples import Sample

TYPES = {"%t": "!llvm.ptr<6>", "%s": "i64", "%i": "i32", "%p": "i1", "%m1": "vector<4xi32>", "%m2": "vector<8xi32>"}
ARGUMENTS = ", ".join(f"{name}: {type_}" for name, type_ in TYPES.items())
SAMPLES = []


def add(name, a, rest, opcode):
    """`rest` is what follows `enableInputD`."""
    op = f"nvvm.tcgen05.{name} %t, {a}, %s, %i, %p{rest}"
    types = [TYPES.get(word.rstrip(","), "i64") for word in op.split() if word.startswith("%")]
    body = "%n = llvm.mlir.constant(3 : i64) : i64\n" * ("%n" in rest) + f"{op} : ({', '.join(types)})"
    SAMPLES.append(Sample(ARGUMENTS, body, f"tcgen05.{opcode}"))


for sparse, metadata in (("", ""), (".sp", ", %t")):
    name = f"mma{sparse}"
    add(name, "%s", f"{metadata}, kind = ti16, cta_group = <cta_1>", f"{name}.cta_group::1.kind::ti16")
    add(
        name,
        "%t",
        f"{metadata} mask = %m2, kind = ti16, cta_group = <cta_2> collector_a = lastuse collector_b = use a_shift",
        f"{name}.cta_group::2.kind::ti16.collector::a::lastuse.collector::b::use.ashift",
    )
    add(
        name,
        "%s",
        f"{metadata} scale = %n mask = %m1, kind = f16, cta_group = <cta_1> collector_b = fill",
        f"{name}.cta_group::1.kind::f16.collector::a::discard.collector::b::fill",
    )
    for a, kind, size in (("%s", "mxf8f6f4", "default"), ("%t", "mxf4nvf4", "block16")):
        clauses = f"kind = {kind}, cta_group = <cta_2> block_scale = {size} collector_a = fill collector_b = lastuse"
        opcode = f"{name}.cta_group::2.kind::{kind}.block_scale.{size}".removesuffix(".default")
        add(
            f"{name}.block_scale",
            a,
            f"{metadata}, %t, %t, {clauses}",
            f"{opcode}.collector::a::fill.collector::b::last",
        )
    for a, zeroed in (("%s", ""), ("%t", ", %s")):
        add(
            f"mma.ws{sparse}",
            a,
            f"{metadata}{zeroed} kind = ti16 collector_b_buffer = b2 collector_b = fill",
            f"mma.ws{sparse}.cta_group::1.kind::ti16.collector::b2::fill",
        )

for a, blocks, mask, size in (("%s", 1, "", ""), ("%t", 2, ", mask = %m2", "block32")):
    group, collectors = f"cta_group = <cta_{blocks}>", "collector_a = use collector_b = fill"
    used = "collector::a::use.collector::b::fill"
    opcode = f"mma.cta_group::{blocks}.kind::f8f6f4.decompress::lut::b.{used}"
    add("mma.decompress_b", a, f", %t{mask} {group} {collectors}", opcode)
    opcode = f"mma.cta_group::{blocks}.kind::mxf8f6f4.block_scale.decompress::lut::b{size and f'.{size}'}.{used}"
    add(
        "mma.block_scale.decompress_b",
        a,
        f", %t, %t, %t {group} {size and f'block_scale = {size}'} {collectors}",
        opcode,
    )
