from support.matrices import HALVES, mma

SAMPLES = []
# The smaller k, the largest selector there, the types of A and B, their registers, and C.
FORMS = [
    (16, 3, ("f16", "f16"), HALVES, "f16", (2, HALVES), None),
    (16, 3, ("f16", "f16"), HALVES, "f32", (4, "f32"), None),
    (16, 3, ("bf16", "bf16"), "i32", "f32", (4, "f32"), None),
    (8, 3, ("tf32", "tf32"), "i32", "f32", (4, "f32"), None),
    (32, 1, ("s8", "s8"), "i32", "s32", (4, "i32"), "wrapped"),
    (32, 1, ("s8", "u8"), "i32", "s32", (4, "i32"), "satfinite"),
    (64, 1, ("u4", "u4"), "i32", "s32", (4, "i32"), "wrapped"),
    (64, 1, ("u4", "s4"), "i32", "s32", (4, "i32"), "satfinite"),
]
for number, (k, selector, types, register, sums, c, overflow) in enumerate(FORMS):
    for times in (1, 2):
        ordered = (number + times) % 2 == 0
        opcode = f"mma.sp{'::ordered_metadata' * ordered}.sync.aligned.m16n8k{k * times}.row.col"
        opcode += f"{'.satfinite' * (overflow == 'satfinite')}.{sums}.{'.'.join(types)}.{sums}"
        options = {"ordered": ordered, "selector": selector // times, "intOverflowBehavior": overflow}
        a = b = (2 * times, register)
        SAMPLES.append(mma("sp.sync", (16, 8, k * times), types, a, b, c, opcode=opcode, **options))
