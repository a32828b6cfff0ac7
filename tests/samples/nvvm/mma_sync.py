from support.matrices import HALVES, mma

SAMPLES = []


def add(m, k, types, a, b, c, d, tail, layouts=("row", "col"), **cases):
    opcode = f"mma.sync.aligned.m{m}n8k{k}.{'.'.join(layouts)}.{tail}"
    cases |= {"layoutA": layouts[0], "layoutB": layouts[1]}
    SAMPLES.append(mma("sync", (m, 8, k), types, a, b, c, d, opcode=opcode, **cases))


IMPLIED, TWO, HALF_SUMS, SINGLE_SUMS = (None, None), (2, HALVES), (4, HALVES), (8, "f32")
add(8, 4, IMPLIED, TWO, TWO, HALF_SUMS, HALF_SUMS, "f16.f16.f16.f16", ("row", "row"))
add(8, 4, IMPLIED, TWO, TWO, HALF_SUMS, SINGLE_SUMS, "f32.f16.f16.f16", ("col", "row"))
add(8, 4, IMPLIED, TWO, TWO, SINGLE_SUMS, SINGLE_SUMS, "f32.f16.f16.f32", ("col", "col"))
add(8, 4, IMPLIED, (1, "f64"), (1, "f64"), (2, "f64"), None, "f64.f64.f64.f64")
for k, b in ((8, 1), (16, 2)):
    add(16, k, IMPLIED, (2 * b, HALVES), (b, HALVES), TWO, None, "f16.f16.f16.f16")
    add(16, k, IMPLIED, (2 * b, HALVES), (b, HALVES), (4, "f32"), None, "f32.f16.f16.f32")
    add(16, k, ("bf16", "bf16"), (2 * b, "i32"), (b, "i32"), (4, "f32"), None, "f32.bf16.bf16.f32")
    add(16, k // 2, ("tf32", "tf32"), (2 * b, "i32"), (b, "i32"), (4, "f32"), None, "f32.tf32.tf32.f32")
for m, b in ((8, 1), (16, 1), (16, 2)):
    registers = ((m // 8 * b, "i32"), (b, "i32"), (m // 4, "i32"), None)
    for bits in (8, 4):
        signed, unsigned, k = f"s{bits}", f"u{bits}", 128 // bits * b
        add(m, k, (signed, signed), *registers, f"s32.{signed}.{signed}.s32", intOverflowBehavior="wrapped")
        tail = f"satfinite.s32.{unsigned}.{signed}.s32"
        add(m, k, (unsigned, signed), *registers, tail, intOverflowBehavior="satfinite")
    for operation in ("xor", "and"):
        add(m, 128 * b, ("b1", "b1"), *registers, f"s32.b1.b1.s32.{operation}.popc", b1Op=f"{operation}_popc")
