import itertools

from support.samples import Sample

TENSOR = "!llvm.ptr<6>"
TYPES = {"%t": TENSOR, "%s": "i64", "%i": "i32", "%p": "i1", "%m1": "vector<4xi32>", "%m2": "vector<8xi32>"}
ARGUMENTS = ", ".join(f"{name}: {type_}" for name, type_ in TYPES.items())
KINDS = ("f16", "tf32", "f8f6f4", "i8")
BLOCK_SCALES = [("mxf8f6f4", ""), ("mxf8f6f4", "block32"), ("mxf4", ""), ("mxf4", "block32")]
BLOCK_SCALES += [("mxf4nvf4", "block16"), ("mxf4nvf4", "block32")]
SAMPLES = [
    Sample(
        "%x: i32, %y: i8, %p: i1",
        "%r = nvvm.tcgen05.mma_smem_desc(%x, %x, %x, %y, %p, %y) : (i32, i32, i32, i8, i1, i8) -> i64",
        "or.b64",
        "i64",
    )
]


def add(name, operands, attributes, opcode, scale=False, mask=""):
    types = [TYPES[operand] for operand in operands] + ["i64"] * scale + ([TYPES[mask]] if mask else [])
    op = f"nvvm.tcgen05.{name} {', '.join(operands)} {'scale = %n' * scale} {mask and f'mask = {mask}'}"
    body = "%n = llvm.mlir.constant(3 : i64) : i64\n" * scale + f"{op} {{{attributes}}} : ({', '.join(types)})"
    SAMPLES.append(Sample(ARGUMENTS, body, f"tcgen05.{opcode}"))


# Each form needs its own intrinsic; the attributes that only become flags take turns.
groups, collectors = itertools.cycle((1, 2, 2)), itertools.cycle(("discard", "lastuse", "fill", "use", "discard"))
for sparse, a in itertools.product(("", ".sp"), ("%s", "%t")):
    operands = ["%t", a, "%s", "%i", "%p"] + ["%t"] * bool(sparse)
    forms = itertools.product(KINDS, (False, True), (False, True), (False, True) if a == "%t" else (False,))
    for kind, scale, masked, shift in forms:
        if scale and kind not in ("f16", "tf32"):
            continue
        blocks, collector = next(groups), "lastuse" if shift else next(collectors)
        attributes = f"kind = #nvvm.tcgen05_mma_kind<{kind}>, ctaGroup = #nvvm.cta_group<cta_{blocks}>"
        attributes += f", collectorOp = #nvvm.tcgen05_mma_collectorop<{collector}>{', aShift' * shift}"
        opcode = f"mma{sparse}.cta_group::{blocks}.kind::{kind}"
        add(f"mma{sparse}", operands, attributes, opcode, scale, f"%m{blocks}" * masked)
    for kind, size in BLOCK_SCALES:
        blocks, collector = next(groups), next(collectors)
        attributes = f"kind = #nvvm.block_scale_kind<{kind}>, ctaGroup = #nvvm.cta_group<cta_{blocks}>"
        attributes += f", collectorOp = #nvvm.tcgen05_mma_collectorop<{collector}>"
        attributes += size and f", blockScale = #nvvm.tcgen05_mma_block_scale<{size}>"
        opcode = (
            f"mma{sparse}.cta_group::{blocks}.kind::{kind}.block_scale{size and f'.{size}'}.collector::a::{collector}"
        )
        add(f"mma{sparse}.block_scale", [*operands, "%t", "%t"], attributes, opcode)
    for (buffer, kind), zeroed in itertools.product(enumerate(KINDS), ([], ["%s"])):
        collector = next(collectors)
        attributes = f"kind = #nvvm.tcgen05_mma_kind<{kind}>, collectorOp = #nvvm.tcgen05_mma_collectorop<{collector}>"
        attributes += f", collectorBBuffer = #nvvm.tcgen05_mma_collectorb<b{buffer}>"
        opcode = f"mma.ws{sparse}.cta_group::1.kind::{kind}.collector::b{buffer}::{collector}"
        add(f"mma.ws{sparse}", operands + zeroed, attributes, opcode)
